package samplewire

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// RequireNames refuses a profile with bare GUIDs, for a format that stores only
// names. A GUID spelled as a number would match no function.
func RequireNames(p *samples.Profile) error {
	if bare := p.BareGUIDs(); len(bare) > 0 {
		return fault.Refuse("only the GUID is known of %d symbols, such as %v; "+
			"write ext-binary, or merge with a profile that has their names", len(bare), bare[0].GUID)
	}
	return nil
}

// RequireCString refuses a name that a NUL would cut short.
func RequireCString(name string) error {
	if strings.IndexByte(name, 0) >= 0 {
		return fault.Refuse("name %s holds a NUL", fault.Quote(name))
	}
	return nil
}

// RequireCStrings is [RequireCString] for every symbol.
func RequireCStrings(p *samples.Profile) error {
	for _, symbol := range p.Symbols {
		if err := RequireCString(symbol.Name); err != nil {
			return err
		}
	}
	return nil
}

// RequireBasic refuses a profile that would be misread from a basic format: one
// that has neither contexts nor probes, and stores names as C strings.
func RequireBasic(p *samples.Profile) error {
	switch {
	case p.Flags&samples.ContextSensitive != 0:
		return fault.Refuse("the profile is context-sensitive; write text or ext-binary")
	case p.Flags&samples.ProbeBased != 0:
		return fault.Refuse("the profile is probe-based; write text or ext-binary")
	}
	if err := RequireNames(p); err != nil {
		return err
	}
	return RequireCStrings(p)
}

// Basic returns p without attributes and vtables, for a format that has no place
// for them, nor for flags or a symbol list. It reports all of those.
func Basic(p *samples.Profile, onLoss loss.Func) *samples.Profile {
	ReportUnstored(p, samples.AllFlags, onLoss)
	census := p.Census()
	if census.Attributes+census.VTables == 0 {
		return p
	}
	reportNoPlace(onLoss, "attributes", census.Attributes, "records")
	reportNoPlace(onLoss, "vtables", census.VTables, "counts")
	return Without(p, func(e samples.Entry) bool {
		return e.Key == samples.Attributes || e.Key.Kind() == samples.VTable
	})
}

// Without returns a copy of p that lacks some entries, which are neither records nor lines.
func Without(p *samples.Profile, unwanted func(samples.Entry) bool) *samples.Profile {
	d := p.Draft()
	for i := range d.Functions {
		f := &d.Functions[i]
		f.Entries = slices.DeleteFunc(f.Entries, unwanted)
	}
	return d.Finish(0, nil).Profile()
}

// ReportUnstored reports the given flags, if set, and the symbol list, for a
// format that has no place for them.
func ReportUnstored(p *samples.Profile, flags samples.Flags, onLoss loss.Func) {
	report := func(flag samples.Flags, name string) {
		if p.Flags&flags&flag != 0 {
			onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "the format has no place for the %s flag", name)
		}
	}
	report(samples.ProbeBased, "probe-based")
	report(samples.FlowSensitive, "flow-sensitive")
	report(samples.PreInlined, "pre-inlined")
	report(samples.Partial, "partial")
	reportNoPlace(onLoss, "the symbol list", len(p.SymbolList), "names")
}

func reportNoPlace(onLoss loss.Func, what string, count int, unit string) {
	onLoss.Report(loss.Unstored, funcref.Ref{}, count, "the format has no place for %s (%d %s)", what, count, unit)
}
