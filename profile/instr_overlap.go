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
// accident. They count like any other. LLVM compares them too, but leaves them out
// of the totals; [OverlapOptions.LLVMTotals] does the same.
//
// Profiles that [Merge] would not mix give a *[MixError], but single-byte
// coverage can be compared with counts.
func (p *Instr) Overlap(test *Instr, opts *OverlapOptions) (Overlap, error) {
	names := [2]string{"the base profile", "the test profile"}
	if err := instrmerge.CheckComparable(names, [2]*instr.Profile{p.data(), test.data()}); err != nil {
		return Overlap{}, err
	}
	var c instrComparison
	bases := c.base.gather(p, orZero(opts))
	tests := c.test.gather(test, orZero(opts))
	for part := range c.scores {
		c.scores[part].BaseTotal = c.base.exact[part]
		c.scores[part].TestTotal = c.test.exact[part]
	}
	// Both lists are sorted by name. Each round takes the least name that is left off both.
	for len(bases) > 0 || len(tests) > 0 {
		next := bases
		if len(bases) == 0 || len(tests) > 0 && tests[0].Function.Compare(bases[0].Function) < 0 {
			next = tests
		}
		inBase := instr.LeadingRecords(bases, next[0].Function)
		inTest := instr.LeadingRecords(tests, next[0].Function)
		c.addFunction(bases[:inBase], tests[:inTest])
		bases = bases[inBase:]
		tests = tests[inTest:]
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
func (t *instrTotals) gather(p *Instr, opts OverlapOptions) []instr.Record {
	var records []instr.Record
	for r := range p.Records() {
		isWanted := r.ContextSensitive() == opts.ContextSensitive
		byAccident := !isWanted && !opts.ContextSensitive && p.Flags()&InstrContextSensitive == 0
		if isWanted || byAccident && !opts.LLVMTotals {
			t.addRecord(r.record)
		}
		if isWanted || byAccident {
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
	if len(bases) == 0 {
		for i := range tests {
			c.addNew(&tests[i])
		}
		return
	}
	var oldBases, newTests []*instr.Record
	for len(bases) > 0 || len(tests) > 0 {
		switch {
		case len(tests) == 0 || len(bases) > 0 && bases[0].Hash < tests[0].Hash:
			oldBases = append(oldBases, &bases[0])
			bases = bases[1:]
		case len(bases) == 0 || tests[0].Hash < bases[0].Hash:
			newTests = append(newTests, &tests[0])
			tests = tests[1:]
		default:
			c.addPair(&bases[0], &tests[0])
			bases = bases[1:]
			tests = tests[1:]
		}
	}
	for _, test := range newTests {
		var base *instr.Record
		if len(oldBases) > 0 {
			base = oldBases[0]
			oldBases = oldBases[1:]
		}
		c.addPair(base, test)
	}
	for _, base := range oldBases {
		c.addPair(base, nil)
	}
}

// An instrPair is two records, of which one may be absent, and their scores.
type instrPair struct {
	FunctionOverlap
	base, test instrTotals
	scores     [numParts]OverlapScore
}

// newPair scores two records as if they had nothing in common. One may be nil.
func (c *instrComparison) newPair(base, test *instr.Record) instrPair {
	either := cmp.Or(test, base)
	pair := instrPair{FunctionOverlap: FunctionOverlap{Function: either.Function, Hash: either.Hash}}
	if base != nil {
		pair.base.addRecord(base)
	}
	if test != nil {
		pair.test.addRecord(test)
	}
	baseShare := shareOf(pair.base.float[counterPart], c.base.float[counterPart])
	testShare := shareOf(pair.test.float[counterPart], c.test.float[counterPart])
	pair.Drift = (baseShare + testShare) / 2
	for part := range pair.scores {
		pair.scores[part] = OverlapScore{BaseTotal: pair.base.exact[part], TestTotal: pair.test.exact[part]}
	}
	return pair
}

// addNew adds a record whose name the base lacks.
func (c *instrComparison) addNew(test *instr.Record) {
	pair := c.newPair(nil, test)
	c.functions.TestOnly++
	for part := range pair.scores {
		pair.scores[part].TestOnly = pair.test.exact[part]
	}
	c.include(&pair)
}

// addPair compares two records of a name that the base has. One may be nil.
func (c *instrComparison) addPair(base, test *instr.Record) {
	pair := c.newPair(base, test)
	switch {
	case test == nil:
		c.functions.BaseOnly++
		for part := range pair.scores {
			pair.scores[part].BaseOnly = pair.base.exact[part]
		}
	case pair.test.exact[counterPart] == 0:
		c.functions.Both++
	case base == nil || !sameShape(base, test):
		c.functions.Mismatched++
		for part := range pair.scores {
			pair.scores[part].Mismatched = pair.test.exact[part]
		}
	default:
		c.functions.Both++
		c.scoreMatch(&pair, base, test)
	}
	c.include(&pair)
}

// include adds a scored pair to the result.
func (c *instrComparison) include(pair *instrPair) {
	pair.OverlapScore = pair.scores[counterPart]
	pair.Values = valueScores(&pair.scores)
	c.moved = append(c.moved, pair.FunctionOverlap)
	for part, s := range pair.scores {
		sum := &c.scores[part]
		sum.BaseOnly = sat.Add(sum.BaseOnly, s.BaseOnly)
		sum.TestOnly = sat.Add(sum.TestOnly, s.TestOnly)
		sum.Mismatched = sat.Add(sum.Mismatched, s.Mismatched)
	}
}

func sameShape(a, b *instr.Record) bool {
	for kind := range instr.NumKinds {
		if len(a.Parts().Sites[kind]) != len(b.Parts().Sites[kind]) {
			return false
		}
	}
	return a.Hash == b.Hash && len(a.Counters) == len(b.Counters)
}

// scoreMatch scores two records of one shape.
func (c *instrComparison) scoreMatch(pair *instrPair, base, test *instr.Record) {
	var distance float64
	tests := countersOf(test)
	for i, count := range countersOf(base) {
		distance += c.scoreCounts(pair, counterPart, count, tests[i])
	}
	pair.Drift = distance / 2
	for kind, sites := range base.Parts().Sites {
		for i, site := range sites {
			c.scoreSites(pair, kind, site, test.Extra.Sites[kind][i])
		}
	}
}

// scoreCounts adds what two counts have in common to the similarity of the pair,
// and of the profiles. It returns how far apart their shares of the profiles are.
func (c *instrComparison) scoreCounts(pair *instrPair, part int, base, test uint64) float64 {
	own := min(pair.base.share(part, base), pair.test.share(part, test))
	pair.scores[part].Similarity = min(pair.scores[part].Similarity+own, 1)

	baseShare := c.base.share(part, base)
	testShare := c.test.share(part, test)
	c.scores[part].Similarity += min(baseShare, testShare)
	return math.Abs(baseShare - testShare)
}

// scoreSites scores the values that two sites both have.
func (c *instrComparison) scoreSites(pair *instrPair, part int, base, test instr.Site) {
	base = byValue(base)
	test = byValue(test)
	for len(base) > 0 && len(test) > 0 {
		switch {
		case base[0].Value < test[0].Value:
			base = base[1:]
		case test[0].Value < base[0].Value:
			test = test[1:]
		default:
			c.scoreCounts(pair, part, base[0].Count, test[0].Count)
			base = base[1:]
			test = test[1:]
		}
	}
}

// byValue returns a sorted copy. The sort is stable, so unknown targets meet by rank.
func byValue(site instr.Site) instr.Site {
	return slices.SortedStableFunc(slices.Values(site), func(a, b instr.Value) int {
		return cmp.Compare(a.Value, b.Value)
	})
}
