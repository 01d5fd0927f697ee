package annotate

import (
	"math/bits"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
)

// A Call is what a profile says of one call site.
type Call struct {
	Block, Site int    // its place in Body.Sites
	Count       uint64 // how often it ran, which is its block's count
	// Targets lists what an indirect call was seen to reach, by falling count and
	// then by function. Calls at one position share the slice.
	Targets []Target
}

// A Target is a function that an indirect call reached, and how often.
type Target struct {
	Function funcref.Ref
	Count    uint64
}

// ValueProfile returns the call's commonest targets, at most limit of them, with the
// total of all. LLVM keeps three. If the total would not fit, the counts are scaled down.
func (c Call) ValueProfile(limit int) branchweight.ValueProfile {
	p := branchweight.ValueProfile{Kind: branchweight.ValueCallTarget}
	for _, t := range c.Targets {
		addTo(&p.Total, t.Count)
	}
	shift := 0
	if p.Total == branchweight.AlreadyPromoted { // the largest uint64, which no count may be
		shift = bits.Len(uint(len(c.Targets)))
	}
	p.Total = 0
	index := map[funcref.GUID]int{}
	for _, t := range c.Targets {
		count, guid := t.Count>>shift, t.Function.GUID()
		p.Total += count
		if i, ok := index[guid]; ok {
			p.Values[i].Count += count
		} else if len(p.Values) < limit {
			index[guid] = len(p.Values)
			p.Values = append(p.Values, branchweight.ValueCount{Value: uint64(guid), Count: count})
		}
	}
	return p
}
