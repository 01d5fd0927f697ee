package instrmerge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/sat"
)

// reconcile adds up what it can of finished variants that differ in shape. The
// counters are settled first, then the bitmap and each kind of site on its own, so
// that a disagreement over one part costs no other.
func reconcile(variants []*variant, onLoss loss.Func) *variant {
	counters := func(s shape) form { return form{length: s.counters, marked: s.marked} }
	variants = heaviest(variants, "counters", counters, onLoss)
	if len(variants) == 1 {
		return variants[0]
	}
	first := variants[0]
	sum := &variant{terms: manyTerms}
	sum.Function = first.Function
	sum.Hash = first.Hash
	sum.Counters = make([]uint64, len(first.Counters))
	for _, v := range variants {
		sum.addCounters(&v.Record, 1)
		sum.addUniformity(v.Parts().Uniformity)
		sum.saturated = max(sum.saturated, v.saturated)
	}

	bitmap := func(s shape) form { return form{length: s.bitmap} }
	for _, v := range heaviest(variants, "bitmap bytes", bitmap, onLoss) {
		sum.addBitmap(v.Extra.Bitmap)
	}
	for kind := range instr.NumKinds {
		sites := func(s shape) form { return form{length: s.sites[kind]} }
		for _, v := range heaviest(variants, kind.String()+" sites", sites, onLoss) {
			sum.addSites(kind, v.Extra.Sites[kind], 1)
		}
	}
	sum.finish()
	return sum
}

// A form is the shape of one part of a record.
type form struct {
	length uint32
	marked bool
}

// A camp is the variants that agree on the form of a part.
type camp struct {
	form
	total    uint64 // of their counters; a mark weighs nothing
	variants []*variant
}

// compareCamps puts the largest total first. A mark wins a tie, and after that the shorter part does.
func compareCamps(a, b *camp) int {
	switch {
	case a.total != b.total:
		return cmp.Compare(b.total, a.total)
	case a.marked && !b.marked:
		return -1
	case b.marked && !a.marked:
		return 1
	}
	return cmp.Compare(a.length, b.length)
}

// describe takes the words that follow the length.
func (c *camp) describe(unit string) string {
	if c.marked {
		unit += " and a hot or warm mark"
	}
	return fmt.Sprintf("%d%s (total count %d)", c.length, unit, c.total)
}

// heaviest returns the first camp among the variants that have some part, and reports the others.
func heaviest(variants []*variant, part string, formOf func(shape) form, onLoss loss.Func) []*variant {
	camps := map[form]*camp{}
	for _, v := range variants {
		f := formOf(v.shape)
		if f.length == 0 {
			continue
		}
		if camps[f] == nil {
			camps[f] = &camp{form: f}
		}
		c := camps[f]
		c.variants = append(c.variants, v)
		if !f.marked {
			c.total = sat.Add(c.total, v.Total())
		}
	}
	if len(camps) == 0 {
		return nil
	}
	ranked := slices.SortedFunc(maps.Values(camps), compareCamps)
	winner := ranked[0]
	for _, loser := range ranked[1:] {
		v := loser.variants[0]
		onLoss.Report(loss.Conflict, v.Function, 1, "hash %#x: dropped %s in favor of %s",
			v.Hash, loser.describe(" "+part), winner.describe(""))
	}
	return winner.variants
}
