package instr

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Kind says what the values of a site are.
type Kind uint8

// The kinds, numbered as in files.
const (
	CallTarget Kind = iota
	MemOpSize
	VTable
	NumKinds
)

// String names the kind for messages.
func (k Kind) String() string {
	return [...]string{"call-target", "memop-size", "vtable"}[k]
}

// IsSymbol reports whether the values are GUIDs.
func (k Kind) IsSymbol() bool { return k != MemOpSize }

// Unknown is the GUID of any target that the profiled binary could not name.
const Unknown = 0

// IsUnknown reports whether a value of this kind is an unknown target.
func (k Kind) IsUnknown(value uint64) bool { return value == Unknown && k.IsSymbol() }

// A Value is one thing seen at a site, and how often.
type Value struct{ Value, Count uint64 }

// A Site lists values. In a Profile they are in the order of Sort, and only the
// unknown target repeats.
type Site []Value

// Sort orders the values by falling count, then by rising value. An unknown target
// comes last among its equals, because the compiler promotes no target after one
// that it cannot find.
func (s Site) Sort(kind Kind) {
	slices.SortFunc(s, func(a, b Value) int {
		switch {
		case a.Count != b.Count:
			return cmp.Compare(b.Count, a.Count)
		case kind.IsUnknown(a.Value) || kind.IsUnknown(b.Value):
			return cmp.Compare(b.Value, a.Value)
		}
		return cmp.Compare(a.Value, b.Value)
	})
}

// MaxSiteValues is the most values that files hold for a site.
const MaxSiteValues = 255

// Stored returns the part of the site that files hold.
func (s Site) Stored() Site { return s[:min(len(s), MaxSiteValues)] }

// ReportCut tells of the values that Stored leaves out of the sites of the kinds below end.
func (r *Record) ReportCut(end Kind, onLoss loss.Func) {
	if r.Extra == nil {
		return
	}
	for kind := range end {
		for i, site := range r.Extra.Sites[kind] {
			if len(site) > MaxSiteValues {
				onLoss.Report(loss.Cut, r.Function, len(site)-MaxSiteValues,
					"%v site %d has %d values, of which the %d most frequent are kept",
					kind, i, len(site), MaxSiteValues)
			}
		}
	}
}

// Targets yields the GUID of each known target at the record's sites.
func (r *Record) Targets(yield func(Kind, funcref.GUID) bool) {
	if r.Extra == nil {
		return
	}
	for _, kind := range [...]Kind{CallTarget, VTable} {
		for _, site := range r.Extra.Sites[kind] {
			for _, v := range site {
				if v.Value != Unknown && !yield(kind, funcref.GUID(v.Value)) {
					return
				}
			}
		}
	}
}
