package branchweight

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/u128"
)

// PromoteOptions adjusts [Promote]. A nil pointer means the defaults, which are LLVM's.
type PromoteOptions struct {
	// MaxTargets is the most targets to promote. Zero means 3.
	MaxTargets int
	// RemainingPercent is the least share that a target must have of the calls that
	// earlier guards let through. Zero means 30, and a negative number asks for none.
	RemainingPercent int
	// TotalPercent is the least share that it must have of all the calls. Zero means
	// 5, and a negative number asks for none.
	TotalPercent int
	// MinTotal is how often the call must have run. LLVM asks for the hot threshold
	// of the profile's summary.
	MinTotal uint64
	// CanCall, if set, reports whether the function with this GUID can be called
	// directly here. The first target that cannot ends the search.
	CanCall func(guid uint64) bool
}

// A Promotion is a target that an indirect call should test for, and call directly.
type Promotion struct {
	Target uint64 // the function's GUID
	Count  uint64 // how often the direct call runs
	// Guard holds the weights of the test: this target, then any other.
	Guard []uint32
}

// Promote chooses the targets of an indirect call that are worth a direct call, from
// its value profile. It returns them in the order to test for them, and the node for
// the indirect call that comes last. That node lists every other target, and is zero
// if there is none.
//
// If nothing is chosen, or n is not a profile of call targets, n comes back unchanged.
func Promote(n Node, opts *PromoteOptions) ([]Promotion, Node) {
	if opts == nil {
		opts = &PromoteOptions{}
	}
	p, ok := n.ValueProfile()
	if !ok || p.Kind != ValueCallTarget {
		return nil, n
	}
	p = p.tidy()
	p.Kind.sortByCount(p.Values)
	first := 0 // the marks of earlier promotions sort before it
	for first < len(p.Values) && p.Values[first].Count == AlreadyPromoted {
		first++
	}

	var promotions []Promotion
	remaining := p.Total
	for _, v := range p.Values[first:] {
		if len(promotions) >= cmp.Or(opts.MaxTargets, 3) || !opts.accepts(v, remaining, p.Total) {
			break
		}
		remaining -= v.Count
		guard := twoWay(v.Count, remaining)
		promotions = append(promotions, Promotion{Target: v.Value, Count: v.Count, Guard: guard})
	}
	if len(promotions) == 0 {
		return nil, n
	}
	p.Total = remaining
	p.Values = slices.Delete(p.Values, first, first+len(promotions))
	return promotions, ValueProfileNode(p)
}

func (o *PromoteOptions) accepts(v ValueCount, remaining, total uint64) bool {
	hasPercent := func(percent int, of uint64) bool {
		return !u128.Product(v.Count, 100).Less(u128.Product(uint64(max(percent, 0)), of))
	}
	return v.Count > 0 && v.Value != unknownTarget && total >= o.MinTotal &&
		hasPercent(cmp.Or(o.RemainingPercent, 30), remaining) &&
		hasPercent(cmp.Or(o.TotalPercent, 5), total) &&
		(o.CanCall == nil || o.CanCall(v.Value))
}
