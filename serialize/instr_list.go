package serialize

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/instrindexed"
	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/codec/instrtext"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// An InstrListing is one file of instrumentation data as it stands, for tools
// that show or debug files. Unlike in a [profile.Instr], everything is in the
// file's own order, the values at a site too, and what the file repeats is not
// added up. It is safe for concurrent use. Make one with [ListInstr].
type InstrListing struct {
	format Format
	// content is unsorted, so it must not get out: only its iterators work.
	content profile.Instr
}

// ListInstr reads an instrumentation profile in any format without settling it;
// use [ReadInstr] to compute with one. A memory profile, and the uniform counters
// of a raw GPU profile, are not listed. An error is a *[ReadError].
func ListInstr(r io.Reader, opts *ReadOptions) (*InstrListing, error) {
	opts = copyOf(opts)
	src, format, _, err := begin[*profile.Instr](context.Background(), r, opts)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	content, err := listInstr(src, format, opts)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	listing := &InstrListing{format: format}
	data := (*instr.Handle)(&listing.content).Profile()
	data.Header = content.Header
	data.Records = content.Records
	data.NameSymbols(slices.Concat(content.Symbols, content.VTables), nil)
	return listing, nil
}

func listInstr(src *source.Source, format Format, opts *ReadOptions) (*instr.Profile, error) {
	switch format {
	case InstrRaw:
		return instrraw.List(src, opts.Correlations...)
	case InstrIndexed:
		return instrindexed.List(src)
	}
	return instrtext.List(src)
}

// Format returns [InstrRaw], [InstrIndexed] or [InstrText].
func (l *InstrListing) Format() Format { return l.format }

// Version returns the version of the file's format, or 0 for text, which has none.
func (l *InstrListing) Version() int {
	if l.format == InstrRaw {
		return l.content.RawVersion()
	}
	return l.content.Version()
}

// Flags returns the flags that the file states.
func (l *InstrListing) Flags() profile.InstrFlags { return l.content.Flags() }

// Records yields the records. Several may have one name and hash.
func (l *InstrListing) Records() iter.Seq[profile.InstrRecord] { return l.content.Records() }

// BinaryIDs yields copies of the build IDs of the profiled binaries.
func (l *InstrListing) BinaryIDs() iter.Seq[[]byte] { return l.content.BinaryIDs() }

// Traces yields the temporal traces.
func (l *InstrListing) Traces() iter.Seq[profile.InstrTrace] { return l.content.Traces() }

// TracesSeen returns how many traces the file says were recorded.
func (l *InstrListing) TracesSeen() uint64 { return l.content.TracesSeen() }
