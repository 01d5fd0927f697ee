package native

import (
	"context"

	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/machine/instrelf"
	"github.com/pgokit/pgokit/profile"
)

// ErrNotInstrumented means that the executable has none of LLVM's counters or, where
// it is asked for a [Correlation], was not built with -profile-correlate.
var ErrNotInstrumented = instrelf.ErrNotInstrumented

// Instr returns the profile of a run in which nothing ran: a record of zeros for each
// instrumented function. That is what [rematch.Instr] needs to know of today's build.
// The executable may be for any processor.
//
// The error wraps [ErrNotInstrumented], or [ErrNoDebugInfo] if the file is stripped.
func (e *Executable) Instr(ctx context.Context) (*profile.Instr, error) {
	tables, err := instrelf.Read(ctx, e.file)
	if err != nil {
		return nil, e.named(err)
	}
	if !e.file.HasCode() {
		return nil, e.fail(fault.ErrUnsupported, "it has only debug information; give the executable")
	}
	// The sizes decide how much is allocated, and so far are only claims.
	for _, s := range []instrraw.Span{tables.Counters, tables.Bitmap} {
		if _, err := e.file.Bytes(s.Address+s.Size-1, 1); s.Size > 0 && err != nil {
			return nil, e.named(err)
		}
	}
	version, err := instrelf.VersionWord(e.file)
	if err != nil {
		return nil, e.named(err)
	}
	if len(tables.Loaded.Records) == 0 && !isCorrelated(&tables) {
		return nil, e.lacksRecords()
	}
	decoded, err := instrraw.NewCorrelation(ctx, tables)
	if err != nil {
		return nil, e.named(err)
	}
	blank, err := instrraw.Blank(decoded, version)
	return (*profile.Instr)(blank), e.named(err)
}

// A Correlation is the type of that name in package serialize, whose ReadOptions
// take it. It is opaque, safe for concurrent use, and outlives its [Executable].
type Correlation = instrraw.Correlation

// Correlation reads the records that an executable built with -profile-correlate
// leaves out of its raw profiles. Its object files may use either mode, "binary" or
// "debug-info", or neither. It may be for any processor and, in the second mode, may
// be just a file of debug information.
//
// The error wraps [ErrNotInstrumented], or [ErrNoDebugInfo] if the file is stripped.
func (e *Executable) Correlation(ctx context.Context) (*Correlation, error) {
	tables, err := instrelf.Read(ctx, e.file)
	switch {
	case err != nil:
		return nil, e.named(err)
	case isCorrelated(&tables):
		correlation, err := instrraw.NewCorrelation(ctx, tables)
		return correlation, e.named(err)
	case tables.Loaded.Address == 0:
		return nil, e.lacksRecords()
	}
	return nil, e.fail(ErrNotInstrumented, "nothing in it is for correlation: it was built without "+
		"-profile-correlate and its raw profiles need no executable, or that part of it is stripped")
}

func isCorrelated(t *instrraw.Tables) bool { return len(t.Unloaded.Records) > 0 || len(t.Probes) > 0 }

func (e *Executable) lacksRecords() error {
	return e.fail(ErrNoDebugInfo, "the file has counters, but is stripped of their records; give an unstripped "+
		"copy, and with -profile-correlate=debug-info build with -g and without -gsplit-dwarf")
}
