package serialize

import (
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/release"
)

// forLLVM returns the profile and the options without what opts.LLVM cannot read,
// and reports what it left out.
func forLLVM(p *samples.Profile, opts WriteOptions, onLoss loss.Func) (*samples.Profile, *WriteOptions) {
	predates := func(first int) bool { return opts.LLVM != 0 && opts.LLVM < first }
	if predates(release.FlatMarks) && opts.Format == SampleText && opts.SplitLayout {
		opts.SplitLayout = false
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "LLVM %d cannot read the split layout in text", opts.LLVM)
	}
	holdsVTables := opts.Format == SampleText || opts.Format == SampleExtBinary
	if !predates(release.SampleVTables) || !holdsVTables {
		return p, &opts
	}
	if n := p.Census().VTables; n > 0 {
		onLoss.Report(loss.Unstored, funcref.Ref{}, n, "LLVM %d cannot read vtables (%d counts)", opts.LLVM, n)
		p = samplewire.Without(p, func(e samples.Entry) bool { return e.Key.Kind() == samples.VTable })
	}
	return p, &opts
}

// formatForGCC returns the format that a release of GCC reads, or 0 for release 0.
func formatForGCC(gcc int) Format {
	if gcc == 0 {
		return 0
	}
	return [...]Format{1: SampleGCOV1, 2: SampleGCOV2, 3: SampleGCOV3}[release.GCOVVersion(gcc)]
}

// checkSampleReaders refuses a format that the compiler named in opts cannot open.
func checkSampleReaders(opts *WriteOptions) error {
	onlyForGCC := opts.Format == SampleGCOV1 || opts.Format == SampleGCOV2 || opts.Format == SampleGCOV3
	switch {
	case opts.LLVM != 0 && (onlyForGCC || opts.Format == Pprof):
		return fmt.Errorf("%w: LLVM %d cannot read that format", ErrUnsupported, opts.LLVM)
	case opts.GCC == 0:
		return nil
	case opts.GCC < release.OldestGCC || opts.GCC > release.NewestGCC:
		return fmt.Errorf("%w: GCC %d; releases %d to %d can be written for",
			ErrUnsupported, opts.GCC, release.OldestGCC, release.NewestGCC)
	case opts.Format != formatForGCC(opts.GCC):
		return fmt.Errorf("%w: GCC %d reads only %v", ErrUnsupported, opts.GCC, formatForGCC(opts.GCC))
	}
	return nil
}
