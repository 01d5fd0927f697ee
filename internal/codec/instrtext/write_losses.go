package instrtext

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/release"
)

func (e *encoder) reportLosses(onLoss loss.Func) {
	p := e.p
	if e.llvm == 0 {
		p.ReportUnlabeling(onLoss)
	} else {
		// A release labels any text with its own version.
		p.ReportRelabeling(release.LLVM(e.llvm).Indexed, onLoss)
		e.reportUnread(onLoss)
	}
	uniformity := 0
	for i := range p.Records {
		p.Records[i].ReportCut(instr.NumKinds, onLoss)
		if len(p.Records[i].Parts().Uniformity) > 0 {
			uniformity++
		}
	}
	nameless := map[funcref.GUID]bool{}
	for guid := range p.UsedGUIDs {
		if !e.hasName(guid) {
			nameless[guid] = true
		}
	}

	report := func(count int, what string) {
		onLoss.Report(loss.Unstored, funcref.Ref{}, count, "text has no place for %s (%d)", what, count)
	}
	report(len(p.BinaryIDs), "binary IDs")
	if p.Flags&instr.EntryOnly != 0 {
		report(1, "the flag of entry-only coverage")
	}
	report(len(nameless), "the GUIDs of targets and traced functions without a name")
	report(countUnusedVTables(p), "the names of vtables that no site saw")
	report(uniformity, "records' uniformity bits")
}

// reportUnread tells of the lines that are left out for the sake of an old release.
func (e *encoder) reportUnread(onLoss loss.Func) {
	if e.readsBitmaps() {
		return
	}
	lines := 0
	for i := range e.p.Records {
		if e.needsEmptyBitmap(i) {
			lines++
		}
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, lines,
		"LLVM %d cannot read the $0 lines (%d) that later releases need before a name that starts with $",
		e.llvm, lines)
}

func countUnusedVTables(p *instr.Profile) int {
	seen := map[funcref.GUID]bool{}
	for i := range p.Records {
		for kind, guid := range p.Records[i].Targets {
			if kind == instr.VTable {
				seen[guid] = true
			}
		}
	}
	unused := 0
	for _, name := range p.VTables {
		if !seen[name.GUID()] {
			unused++
		}
	}
	return unused
}
