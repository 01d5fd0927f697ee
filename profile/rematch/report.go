package rematch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// A Report says how stale a profile was, and what was done about it.
//
// Weights are samples for a [profile.Sample], in which a line of an inlined copy
// counts for the function that it was written in. For a [profile.CallGraph] they
// are those of the hot edges, which count for their callers. For a [profile.Instr]
// they are the sums of counters.
type Report struct {
	// Total is the weight of the functions that the Program describes or covers.
	Total uint64
	// After is the part of Total that is at a site of today's code once repaired, and
	// Before the part that was there already. So After - Before was moved, on a guess,
	// and Total - After is lost. The site of an edge must make its call.
	Before, After uint64
	// Outside is the weight of the other functions. They are left as they were.
	Outside uint64
	// Implicit is the weight that no source accounts for: calls that the compiler
	// inserts, and samples of code without a line.
	Implicit uint64

	// Each list is sorted by falling weight, and then by function and offset. For
	// Leftovers, that is the weight which is still unmatched.
	Renames   []Rename
	Shifts    []Shift
	Leftovers []Leftover
}

// ShareBefore returns Before / Total, or 1 if Total is 0.
func (r *Report) ShareBefore() float64 { return share(r.Before, r.Total) }

// ShareAfter returns After / Total, or 1 if Total is 0.
func (r *Report) ShareAfter() float64 { return share(r.After, r.Total) }

func share(part, whole uint64) float64 {
	if whole == 0 {
		return 1
	}
	return float64(part) / float64(whole)
}

// A Rename is a function of the profile that has another name today.
type Rename struct {
	From, To funcref.Ref
	Weight   uint64
	// Confidence is 0.5 if another answer was as good, and nears 1 as this one
	// pulls ahead. It ranks decisions, and is not a measured probability.
	Confidence float64
}

// A Shift is a run of a function's sampled lines that moved by one distance.
type Shift struct {
	Function    funcref.Ref // as it is called today
	First, Last uint16      // the offsets that the run had
	By          int         // lines down; 0 if only discriminators changed
	Weight      uint64
	Confidence  float64 // the aligner's probability, for the run's least certain line
}

// A Leftover is a function with weight that did not match, before or after the repair.
type Leftover struct {
	Function funcref.Ref // as the profile called it
	// Weight is all that the function has. Before and After are as in Report.
	Weight, Before, After uint64
	Reason                Reason
}

// A Reason says why some of a function's weight is still unmatched.
type Reason uint8

// The reasons.
const (
	// Repaired means that none is.
	Repaired Reason = iota
	// Edited means that some lines or calls have no place in today's function.
	Edited
	// Doubted means that the function has changed so much, or could have changed in
	// so many ways, that none of its samples can be trusted.
	Doubted
	// Gone means that no function of today's could be found for it.
	Gone
	// Ambiguous means that it has another name today, but several would fit.
	Ambiguous
)

// String returns "repaired", "edited", "doubted", "gone" or "ambiguous".
func (r Reason) String() string {
	if names := []string{"repaired", "edited", "doubted", "gone", "ambiguous"}; int(r) < len(names) {
		return names[r]
	}
	return fmt.Sprintf("Reason(%d)", r)
}

// An item is a count of the profile and its fate.
type item struct {
	at            profile.Location
	weight        uint64
	destination   destination
	before, after bool // whether it matches
}

func addTo(sum *uint64, n uint64) { *sum = sat.Add(*sum, n) }

// tally returns the report for the items of each old function.
func (m *matcher) tally(itemsOf func(*function) (items []item, implicit uint64)) *Report {
	r := &Report{}
	for _, f := range m.old.functions {
		items, implicit := itemsOf(f)
		sum := Leftover{Function: f.ref}
		for _, it := range items {
			addTo(&sum.Weight, it.weight)
			if it.before {
				addTo(&sum.Before, it.weight)
			}
			if it.after {
				addTo(&sum.After, it.weight)
			}
		}
		if margin, ok := m.margins[f]; ok {
			rename := Rename{From: f.ref, To: f.match.ref, Weight: sum.Weight, Confidence: margin.confidence()}
			r.Renames = append(r.Renames, rename)
		}

		p := m.plans[f]
		switch {
		case p == nil && !m.countsAsGone(f):
			addTo(&r.Outside, sat.Add(sum.Weight, implicit))
			continue
		case p == nil && m.ambiguous[f]:
			sum.Reason = Ambiguous
		case p == nil:
			sum.Reason = Gone
		case p.doubted:
			sum.Reason = Doubted
		case sum.After < sum.Weight:
			sum.Reason = Edited
		}
		addTo(&r.Total, sum.Weight)
		addTo(&r.Before, sum.Before)
		addTo(&r.After, sum.After)
		addTo(&r.Implicit, implicit)
		if sum.Before < sum.Weight {
			r.Leftovers = append(r.Leftovers, sum)
		}
		if p != nil {
			r.Shifts = appendShifts(r.Shifts, f.match.ref, items)
		}
	}
	slices.SortStableFunc(r.Renames, func(a, b Rename) int { return cmp.Compare(b.Weight, a.Weight) })
	slices.SortStableFunc(r.Shifts, func(a, b Shift) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), a.Function.Compare(b.Function))
	})
	slices.SortStableFunc(r.Leftovers, func(a, b Leftover) int {
		return cmp.Compare(b.Weight-b.After, a.Weight-a.After)
	})
	return r
}

func (m *matcher) countsAsGone(f *function) bool {
	if m.covers == nil {
		return m.isGone(f)
	}
	return f.match == nil && m.covers(f.ref)
}

func appendShifts(shifts []Shift, function funcref.Ref, items []item) []Shift {
	slices.SortStableFunc(items, func(a, b item) int { return a.at.Compare(b.at) })
	inRun := false
	for _, it := range items {
		if !it.destination.known {
			continue
		}
		if it.destination.to == it.at {
			inRun = false
			continue
		}
		by := int(int16(it.destination.to.Offset - it.at.Offset))
		if !inRun || shifts[len(shifts)-1].By != by {
			shifts = append(shifts, Shift{Function: function, First: it.at.Offset, By: by, Confidence: 1})
			inRun = true
		}
		run := &shifts[len(shifts)-1]
		run.Last = it.at.Offset
		run.Confidence = min(run.Confidence, it.destination.confidence)
		addTo(&run.Weight, it.weight)
	}
	return shifts
}
