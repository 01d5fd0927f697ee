package serialize

import (
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplegcov"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// The first releases of LLVM that read something in a sample profile. Earlier
// ones reject the whole file.
const (
	firstLLVMWithFlatMarks = 20
	firstLLVMWithVTables   = 22
)

// forLLVM returns the profile and the options without what opts.LLVM cannot read,
// and reports what it left out.
func forLLVM(p *samples.Profile, opts WriteOptions, onLoss loss.Func) (*samples.Profile, *WriteOptions) {
	predates := func(first int) bool { return opts.LLVM != 0 && opts.LLVM < first }
	if predates(firstLLVMWithFlatMarks) && opts.Format == SampleText && opts.SplitLayout {
		opts.SplitLayout = false
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "LLVM %d cannot read the split layout in text", opts.LLVM)
	}
	holdsVTables := opts.Format == SampleText || opts.Format == SampleExtBinary
	if !predates(firstLLVMWithVTables) || !holdsVTables {
		return p, &opts
	}
	if n := p.Census().VTables; n > 0 {
		onLoss.Report(loss.Unstored, funcref.Ref{}, n, "LLVM %d cannot read vtables (%d counts)", opts.LLVM, n)
		p = samplewire.Without(p, func(e samples.Entry) bool { return e.Key.Kind() == samples.VTable })
	}
	return p, &opts
}

// formatForGCC returns the format that a release of GCC reads, or 0 for release 0.
func formatForGCC(release int) Format {
	if release == 0 {
		return 0
	}
	switch samplegcov.VersionFor(release) {
	case samplegcov.Version1:
		return SampleGCOV1
	case samplegcov.Version2:
		return SampleGCOV2
	}
	return SampleGCOV3
}

// checkSampleReaders refuses a format that the compiler named in opts cannot open.
func checkSampleReaders(opts *WriteOptions) error {
	onlyForGCC := opts.Format == SampleGCOV1 || opts.Format == SampleGCOV2 || opts.Format == SampleGCOV3
	switch {
	case opts.LLVM != 0 && (onlyForGCC || opts.Format == Pprof):
		return fmt.Errorf("%w: LLVM %d cannot read that format", ErrUnsupported, opts.LLVM)
	case opts.GCC == 0:
		return nil
	case opts.GCC < samplegcov.OldestGCC || opts.GCC > samplegcov.NewestGCC:
		return fmt.Errorf("%w: GCC %d; releases %d to %d can be written for",
			ErrUnsupported, opts.GCC, samplegcov.OldestGCC, samplegcov.NewestGCC)
	case opts.Format != formatForGCC(opts.GCC):
		return fmt.Errorf("%w: GCC %d reads only %v", ErrUnsupported, opts.GCC, formatForGCC(opts.GCC))
	}
	return nil
}
