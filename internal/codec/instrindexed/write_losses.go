package instrindexed

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
)

func (e *encoder) reportLosses(opts Options, onLoss loss.Func) {
	p := e.p
	if opts.Version == 0 && p.InDoubt() {
		onLoss.Report(loss.Version, funcref.Ref{}, 1,
			"indexed version %d is a guess: too few hashes tell whether clang 22 or an older release made the data; "+
				"name the release with --llvm=N (WriteOptions.LLVM)", e.version)
	}
	p.ReportRelabeling(e.version, onLoss)

	var bitmaps, vtableSites, uniformity int
	for i := range p.Records {
		r := &p.Records[i]
		if r.Extra == nil {
			continue
		}
		r.ReportCut(e.kinds, onLoss)
		vtableSites += len(r.Extra.Sites[instr.VTable])
		if len(r.Extra.Bitmap) > 0 {
			bitmaps++
		}
		if len(r.Extra.Uniformity) > 0 {
			uniformity++
		}
	}
	needs := func(since, count int, what string) {
		if e.version < since {
			onLoss.Report(loss.Unstored, funcref.Ref{}, count,
				"indexed version %d has no place for %s (%d); they need version %d", e.version, what, count, since)
		}
	}
	needs(instr.VersionBinaryIDs, len(p.BinaryIDs), "binary IDs")
	if p.Flags&instr.Temporal != 0 {
		needs(instr.VersionTraces, 1, "temporal flags")
	}
	needs(instr.VersionTraces, len(p.Traces), "temporal traces")
	needs(instr.VersionBitmaps, bitmaps, "MC/DC bitmaps")
	needs(instr.VersionVTables, vtableSites, "vtable sites")
	needs(instr.VersionVTables, len(p.VTables), "vtable names")
	needs(instr.VersionUniformity, uniformity, "records' uniformity bits")

	loose := countLooseSymbols(p)
	onLoss.Report(loss.Unstored, funcref.Ref{}, loose,
		"%d functions in sites or traces have no record, so only their GUIDs are kept", loose)
}

// countLooseSymbols counts the symbols that name neither a record nor a vtable.
func countLooseSymbols(p *instr.Profile) int {
	loose := 0
	for _, name := range p.Symbols {
		_, err := p.Function(name)
		_, isVTable := slices.BinarySearchFunc(p.VTables, name, funcref.Ref.Compare)
		if err != nil && !isVTable {
			loose++
		}
	}
	return loose
}
