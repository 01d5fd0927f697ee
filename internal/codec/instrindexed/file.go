package instrindexed

import (
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/source"
)

// A File finds functions through the hash table of a file that it never reads
// whole. It is safe for concurrent use.
type File struct {
	header
	parts       *source.Parts
	buckets     uint64
	summariesAt uint64

	loaders sync.Pool // of *loader

	mu          sync.Mutex
	vtableNames map[funcref.GUID][]funcref.Ref // read when first needed
}

// Open reads the header of a file.
func Open(parts *source.Parts) (*File, error) {
	f := &File{parts: parts}
	c, err := f.read(0, min(maxHeaderSize, f.parts.Size))
	if err != nil {
		return nil, err
	}
	f.header, err = readHeader(c)
	if err != nil {
		return nil, err
	}
	f.summariesAt = uint64(c.Pos())
	c, err = f.read(f.table, tableHeaderSize)
	if err != nil {
		return nil, err
	}
	f.buckets, _ = readTableSize(c, f.parts.Size-f.table-tableHeaderSize)
	if c.Err() != nil {
		return nil, c.Err()
	}
	return f, nil
}

// Version returns the version in the file's header.
func (f *File) Version() int { return f.version }

// Flags returns the known flags in the file's header.
func (f *File) Flags() instr.Flags { return f.flags & instr.KnownFlags }

func (f *File) read(offset, size uint64) (*cursor.Cursor, error) {
	data, err := f.parts.Read(offset, size)
	return cursor.New(data, int64(offset)), err
}

// Summaries returns the main summary that the file stores, and that of the
// context-sensitive records, which is zero if there are none.
func (f *File) Summaries() (summaries [2]summary.Summary, err error) {
	if f.version < versionSummary {
		return summaries, fault.AtOffset(versionOffset, fault.ErrUnsupported,
			"indexed version %d stores no summary", f.version)
	}
	offset := f.summariesAt
	for i := range f.summaries() {
		c, err := f.read(offset, summaryHeaderSize)
		if err != nil {
			return summaries, err
		}
		// Counts cut to the size of the file still overrun it, but cannot overflow.
		fields := min(c.Uint64(), f.parts.Size)
		cutoffs := min(c.Uint64(), f.parts.Size)
		size := summaryHeaderSize + 8*fields + cutoffSize*cutoffs
		c, err = f.read(offset, size)
		if err != nil {
			return summaries, err
		}
		summaries[i] = readSummary(c)
		offset += size
	}
	return summaries, nil
}

func (f *File) loadVTables() (map[funcref.GUID][]funcref.Ref, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.vtableNames != nil || f.vtables == 0 {
		return f.vtableNames, nil
	}
	c, err := f.read(f.vtables, 8)
	if err != nil {
		return nil, err
	}
	c, err = f.read(f.vtables+8, c.Uint64())
	if err != nil {
		return nil, err
	}
	names, err := instrwire.ReadVTableNames(c, source.New(nil, f.parts.Limits))
	if err != nil {
		return nil, err
	}
	f.vtableNames = map[funcref.GUID][]funcref.Ref{}
	for _, name := range names {
		f.vtableNames[name.GUID()] = append(f.vtableNames[name.GUID()], name)
	}
	return f.vtableNames, nil
}
