package profile

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/sat"
)

// Overlap compares p, the base, with a test profile, and gives the scores of
// "llvm-profdata overlap".
//
// Two records match if they have the same name, hash, and numbers of counters
// and sites. The similarity is the sum, over the counters of matching records,
// of the smaller of the two shares that a counter has of its profile's total.
// Each kind of value is scored likewise, over equal values at the same site. A
// record of the test profile that never ran is not counted as a mismatch.
//
// Hashes from before LLVM 9 can have the bit of a context-sensitive record by
// accident. As in LLVM, such records are compared, but are not in the totals,
// so the similarity of two such profiles can exceed 1.
//
// Profiles that [Merge] would not mix give a *[MixError].
func (p *Instr) Overlap(test *Instr, opts *OverlapOptions) (Overlap, error) {
	names := [2]string{"the base profile", "the test profile"}
	if err := instrmerge.CheckMix(names, [2]*instr.Profile{p.data(), test.data()}); err != nil {
		return Overlap{}, err
	}
	var c instrComparison
	context := orZero(opts).ContextSensitive
	bases, tests := c.base.gather(p, context), c.test.gather(test, context)
	for part := range c.scores {
		c.scores[part].BaseTotal, c.scores[part].TestTotal = c.base.exact[part], c.test.exact[part]
	}
	for len(bases) > 0 || len(tests) > 0 {
		next := bases
		if len(bases) == 0 || len(tests) > 0 && tests[0].Function.Compare(bases[0].Function) < 0 {
			next = tests
		}
		inBase, inTest := instr.LeadingRecords(bases, next[0].Function), instr.LeadingRecords(tests, next[0].Function)
		c.addFunction(bases[:inBase], tests[:inTest])
		bases, tests = bases[inBase:], tests[inTest:]
	}

	for part, score := range c.scores {
		if score.Similarity < 1+1e-9 {
			c.scores[part].Similarity = min(score.Similarity, 1) // only rounding passed it
		}
	}
	return Overlap{
		OverlapScore: c.scores[counterPart],
		Functions:    c.functions,
		Moved:        byFallingDrift(c.moved, opts),
		Values:       valueScores(&c.scores),
	}, nil
}

// valueScores returns the scores of the kinds of value that have counts, or nil.
func valueScores(scores *[numParts]OverlapScore) map[ValueKind]OverlapScore {
	var values map[ValueKind]OverlapScore
	for kind, score := range scores[:instr.NumKinds] {
		if score.BaseTotal == 0 && score.TestTotal == 0 {
			continue
		}
		if values == nil {
			values = map[ValueKind]OverlapScore{}
		}
		values[ValueKind(kind)] = score
	}
	return values
}

// The parts of a record that are scored apart: each kind of value, and the counters.
const (
	counterPart = int(instr.NumKinds)
	numParts    = counterPart + 1
)

// instrTotals are the sums of each part. Shares come from the floating-point
// sums, which go on where the integers saturate.
type instrTotals struct {
	exact [numParts]uint64
	float [numParts]float64
}

func (t *instrTotals) add(part int, count uint64) {
	t.exact[part] = sat.Add(t.exact[part], count)
	t.float[part] += float64(count)
}

func (t *instrTotals) addRecord(r *instr.Record) {
	for _, count := range countersOf(r) {
		t.add(counterPart, count)
	}
	for kind, sites := range r.Parts().Sites {
		for _, site := range sites {
			for _, v := range site {
				t.add(kind, v.Count)
			}
		}
	}
}

// gather returns the records to compare, and adds them up.
func (t *instrTotals) gather(p *Instr, context bool) []instr.Record {
	var records []instr.Record
	for r := range p.Records() {
		if r.ContextSensitive() == context {
			t.addRecord(r.record)
		}
		if r.ContextSensitive() == context || !context && p.Flags()&InstrContextSensitive == 0 {
			records = append(records, *r.record)
		}
	}
	return records
}

func (t *instrTotals) share(part int, count uint64) float64 {
	return shareOf(float64(count), t.float[part])
}

// countersOf returns zeros for a marked record, whose counters mean nothing.
func countersOf(r *instr.Record) []uint64 {
	if r.Mark != instr.Unmarked {
		return make([]uint64, len(r.Counters))
	}
	return r.Counters
}

type instrComparison struct {
	base, test instrTotals
	scores     [numParts]OverlapScore
	functions  OverlapSets
	moved      []FunctionOverlap
}

// addFunction compares the records of one name. Those without a match of the
// same hash are paired in order, as old and new versions of the function.
func (c *instrComparison) addFunction(bases, tests []instr.Record) {
	var oldBases, newTests []*instr.Record
	known := len(bases) > 0
	for len(bases) > 0 || len(tests) > 0 {
		switch {
		case len(tests) == 0 || len(bases) > 0 && bases[0].Hash < tests[0].Hash:
			oldBases, bases = append(oldBases, &bases[0]), bases[1:]
		case len(bases) == 0 || tests[0].Hash < bases[0].Hash:
			newTests, tests = append(newTests, &tests[0]), tests[1:]
		default:
			c.addPair(&bases[0], &tests[0], true)
			bases, tests = bases[1:], tests[1:]
		}
	}
	for _, test := range newTests {
		var base *instr.Record
		if len(oldBases) > 0 {
			base, oldBases = oldBases[0], oldBases[1:]
		}
		c.addPair(base, test, known)
	}
	for _, base := range oldBases {
		c.addPair(base, nil, true)
	}
}

// addPair compares two records, of which one may be nil. known tells whether the
// base has the name at all.
func (c *instrComparison) addPair(base, test *instr.Record, known bool) {
	var own [2]instrTotals
	for i, r := range [...]*instr.Record{base, test} {
		if r != nil {
			own[i].addRecord(r)
		}
	}
	either := cmp.Or(test, base)
	f := FunctionOverlap{Function: either.Function, Hash: either.Hash}
	f.Drift = (shareOf(own[0].float[counterPart], c.base.float[counterPart]) + shareOf(own[1].float[counterPart], c.test.float[counterPart])) / 2

	var scores [numParts]OverlapScore
	for part := range scores {
		scores[part] = OverlapScore{BaseTotal: own[0].exact[part], TestTotal: own[1].exact[part]}
	}
	classify := func(members *int, set func(*OverlapScore)) {
		*members++
		for part := range scores {
			set(&scores[part])
		}
	}
	switch {
	case test == nil:
		classify(&c.functions.BaseOnly, func(s *OverlapScore) { s.BaseOnly = s.BaseTotal })
	case !known:
		classify(&c.functions.TestOnly, func(s *OverlapScore) { s.TestOnly = s.TestTotal })
	case own[1].exact[counterPart] == 0:
		c.functions.Both++
	case base == nil || !sameShape(base, test):
		classify(&c.functions.Mismatched, func(s *OverlapScore) { s.Mismatched = s.TestTotal })
	default:
		c.functions.Both++
		f.Drift = c.addMatch(base, test, &own, &scores)
	}

	f.OverlapScore = scores[counterPart]
	f.Values = valueScores(&scores)
	c.moved = append(c.moved, f)
	for part, s := range scores {
		sum := &c.scores[part]
		sum.BaseOnly, sum.TestOnly = sat.Add(sum.BaseOnly, s.BaseOnly), sat.Add(sum.TestOnly, s.TestOnly)
		sum.Mismatched = sat.Add(sum.Mismatched, s.Mismatched)
	}
}

func sameShape(a, b *instr.Record) bool {
	x, y := a.Parts(), b.Parts()
	return a.Hash == b.Hash && len(a.Counters) == len(b.Counters) &&
		slices.EqualFunc(x.Sites[:], y.Sites[:], func(a, b []instr.Site) bool { return len(a) == len(b) })
}

// addMatch scores two matching records, and returns their drift. It puts their
// own similarities in scores.
func (c *instrComparison) addMatch(base, test *instr.Record, own *[2]instrTotals, scores *[numParts]OverlapScore) (drift float64) {
	score := func(part int, a, b uint64) (distance float64) {
		x, y := c.base.share(part, a), c.test.share(part, b)
		c.scores[part].Similarity += min(x, y)
		shared := min(own[0].share(part, a), own[1].share(part, b))
		scores[part].Similarity = min(scores[part].Similarity+shared, 1)
		return math.Abs(x - y)
	}
	tests := countersOf(test)
	for i, count := range countersOf(base) {
		drift += score(counterPart, count, tests[i])
	}
	for kind, sites := range base.Parts().Sites {
		for i, site := range sites {
			// The sort is stable, so unknown targets meet by rank.
			for a, b := byValue(site), byValue(test.Extra.Sites[kind][i]); len(a) > 0 && len(b) > 0; {
				order := cmp.Compare(a[0].Value, b[0].Value)
				if order == 0 {
					score(kind, a[0].Count, b[0].Count)
				}
				if order <= 0 {
					a = a[1:]
				}
				if order >= 0 {
					b = b[1:]
				}
			}
		}
	}
	return drift / 2
}

func byValue(site instr.Site) instr.Site {
	return slices.SortedStableFunc(slices.Values(site), func(a, b instr.Value) int { return cmp.Compare(a.Value, b.Value) })
}
