package serialize

import (
	"io"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrindexed"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// An InstrFile finds functions in an [InstrIndexed] file through the file's own
// hash table, and decodes only those. It is safe for concurrent use if its
// reader is. Make one with [OpenInstr].
type InstrFile struct {
	name string
	file *instrindexed.File
}

// OpenInstr reads the header of an indexed profile of the given size. It keeps
// r, which must stay readable and unchanged. An error is a *[ReadError], whose
// cause is [ErrUnsupported] for a raw, text or gzipped profile: use [ReadInstr] for those.
//
// The size limit applies to each part that is read, not to the file. A memory
// profile needs no consent, since it stays in the file.
func OpenInstr(r io.ReaderAt, size int64, opts *ReadOptions) (*InstrFile, error) {
	opts = copyOf(opts)
	if err := requireIndex(r, size, InstrIndexed); err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	file, err := instrindexed.Open(source.NewParts(r, size, opts.limits()))
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	return &InstrFile{name: opts.Name, file: file}, nil
}

// Flags returns the flags of the profile.
func (f *InstrFile) Flags() profile.InstrFlags {
	return profile.InstrFlags(f.file.Flags() >> instr.PublicShift)
}

// Version returns the version of the file's format.
func (f *InstrFile) Version() int { return f.file.Version() }

// Summary returns the summary that the file stores, from which a compiler takes
// its thresholds. It is not checked against the records. Unlike
// [profile.Instr.Summary], it leaves out the front-end records whose hashes happen
// to have bit 60. An error is a *[ReadError], whose cause is [ErrUnsupported] for
// versions 1 to 3, which store none.
func (f *InstrFile) Summary() (profile.Summary, error) { return f.summary(0) }

// ContextSummary is like [InstrFile.Summary] for the context-sensitive records.
// It is zero unless the flags have [profile.InstrContextSensitive].
func (f *InstrFile) ContextSummary() (profile.Summary, error) { return f.summary(1) }

func (f *InstrFile) summary(i int) (profile.Summary, error) {
	stored, err := f.file.Summaries()
	if err != nil {
		return profile.Summary{}, fault.Named(f.name, err)
	}
	return publicSummary(stored[i]), nil
}

// Lookup is like [profile.Instr.Lookup]. Damage to the file gives a *[ReadError].
func (f *InstrFile) Lookup(function funcref.Ref, hash uint64) (profile.InstrRecord, error) {
	loaded, err := f.file.Load(function)
	if err != nil {
		return profile.InstrRecord{}, fault.Named(f.name, err)
	}
	return (*profile.Instr)(loaded).Lookup(function, hash)
}

// LookupAll is like [profile.Instr.LookupAll]. Damage to the file gives a *[ReadError].
func (f *InstrFile) LookupAll(function funcref.Ref) ([]profile.InstrRecord, error) {
	loaded, err := f.file.Load(function)
	if err != nil {
		return nil, fault.Named(f.name, err)
	}
	return (*profile.Instr)(loaded).LookupAll(function)
}
