package samples

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// RequireNames refuses a profile with bare GUIDs, for a format that stores only
// names. A GUID spelled as a number would match no function.
func (p *Profile) RequireNames() error {
	if bare := p.BareGUIDs(); len(bare) > 0 {
		return fault.Refuse("only the GUID is known of %d symbols, such as %v; write ext-binary, or merge with a profile that has their names",
			len(bare), bare[0].GUID)
	}
	return nil
}

// RequirePlain refuses a profile whose keys or offsets would be misread from a
// format that has neither contexts nor probes.
func (p *Profile) RequirePlain() error {
	switch {
	case p.Flags&ContextSensitive != 0:
		return fault.Refuse("the profile is context-sensitive; write text or ext-binary")
	case p.Flags&ProbeBased != 0:
		return fault.Refuse("the profile is probe-based; write text or ext-binary")
	}
	return nil
}

// ReportUnstored reports the given flags, if set, and the symbol list, for a
// format that has no place for them.
func (p *Profile) ReportUnstored(flags Flags, onLoss loss.Func) {
	for _, flag := range [...]struct {
		bit  Flags
		name string
	}{{ProbeBased, "probe-based"}, {FlowSensitive, "flow-sensitive"}, {PreInlined, "pre-inlined"}, {Partial, "partial"}} {
		if p.Flags&flags&flag.bit != 0 {
			onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "the format has no place for the %s flag", flag.name)
		}
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, len(p.SymbolList), "the format has no place for the symbol list (%d names)", len(p.SymbolList))
}

// Basic returns p without attributes and vtables, for a format that has no place
// for them, nor for flags or a symbol list. It reports all of those.
func (p *Profile) Basic(onLoss loss.Func) *Profile {
	p.ReportUnstored(AllFlags, onLoss)
	census := p.Census()
	if census.Attributes+census.VTables == 0 {
		return p
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, census.Attributes, "the format has no place for attributes (%d records)", census.Attributes)
	onLoss.Report(loss.Unstored, funcref.Ref{}, census.VTables, "the format has no place for vtables (%d counts)", census.VTables)
	d := p.Draft()
	for i := range d.Functions {
		d.Functions[i].Entries = slices.DeleteFunc(d.Functions[i].Entries, func(e Entry) bool {
			return e.Key == Attributes || e.Key.Kind() == VTable
		})
	}
	return d.Finish(0, nil).Profile()
}
