package profile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// DefaultTolerance is how much larger a share may be in one profile than in
// another without counting as a change. Caches, garbage collection and other
// programs move shares by that much between runs, however long they are.
const DefaultTolerance = 0.2

// DiffOptions adjust [CallGraph.Diff]. A nil *DiffOptions means the defaults.
type DiffOptions struct {
	// Tolerance defaults to DefaultTolerance. It must not be negative.
	Tolerance float64
}

// A CallGraphDiff says whether two graphs differ by more than sampling explains.
type CallGraphDiff struct {
	Changed bool

	// Edges, Callers and Packages list what has shifted beyond doubt, the largest
	// shift first. A caller or a package is the edges that start in it, so it can
	// stand out where none of them does. All are empty unless Changed is set, and
	// also if the change is spread so widely that only its sum stands out.
	Edges             []EdgeShift
	Callers, Packages []GroupShift
}

// An EdgeShift is an edge, and its share of the weight in two graphs.
type EdgeShift struct {
	Caller, Callee string
	Offset         int64
	Base, Test     float64
}

// A GroupShift is a function or a package, and its share of the weight in two graphs.
type GroupShift struct {
	Name       string
	Base, Test float64
}

const (
	// falseAlarms is the chance that each of the three lists is allowed of
	// naming something that has not changed.
	falseAlarms = 0.01
	// fewestToTest is the fewest samples with which a shift could stand out.
	// Smaller groups cannot raise a false alarm, so they do not raise the bar.
	fewestToTest = 8
	// leastMoved is the part of the weight that one list's shifts must add up to.
	// With enough samples, some tiny edge always stands out.
	leastMoved = 0.01

	// A widely spread change must lie this many standard deviations above what
	// sampling gives, and amount to this part of the weight. The bar is high because
	// edges are not independent: inlined calls get their samples together.
	spreadDeviations = 5
	leastSpread      = 0.03
	// tailBar is the same caution for the lightest edges: four standard deviations, squared.
	tailBar = 16
)

// preemption is the callee of samples that are taken while the runtime interrupts
// a function. Their number tells how busy the machine was.
const preemption = "runtime.asyncPreempt"

// Diff tells whether test differs from g, the base, by more than the chance of
// sampling explains. It compares shares, so the two may differ in duration, unit
// and period. Negative weights count as zero.
//
// Each edge, caller and package gets a likelihood-ratio test, and all edges
// together a chi-squared test. Calls to runtime.asyncPreempt are left out. The
// fewer the samples, the larger a change must be to show; see [CallGraph.HotSupport].
func (g *CallGraph) Diff(test *CallGraph, opts *DiffOptions) (CallGraphDiff, error) {
	tolerance := cmp.Or(orZero(opts).Tolerance, DefaultTolerance)
	if !(tolerance > 0) || math.IsInf(tolerance, 0) {
		return CallGraphDiff{}, fmt.Errorf("profile: the tolerance is %v, and must be a positive number", tolerance)
	}
	names, pairs := pairEdges(g.data(), test.data())
	pairs = slices.DeleteFunc(pairs, func(p edgePair) bool { return names[p.Callee] == preemption })
	edges := inSamples(pairs, g.data(), test.data())

	t := shiftTest{ratio: 1 + tolerance}
	for _, e := range edges {
		t.totals = t.totals.plus(e)
	}
	if t.totals.base == 0 || t.totals.test == 0 {
		return CallGraphDiff{Changed: t.totals.sum() > 0}, nil
	}

	var d CallGraphDiff
	shifted, edgesMoved := t.shifted(edges)
	for _, i := range shifted {
		p, share := pairs[i], t.shares(edges[i])
		d.Edges = append(d.Edges, EdgeShift{
			Caller: names[p.Caller], Callee: names[p.Callee], Offset: p.Offset,
			Base: share.base, Test: share.test,
		})
	}
	callers, packages := groupEdges(names, pairs, edges)
	var callersMoved, packagesMoved float64
	d.Callers, callersMoved = t.shiftedGroups(callers)
	d.Packages, packagesMoved = t.shiftedGroups(packages)

	moved := max(edgesMoved, callersMoved, packagesMoved)
	d.Changed = moved >= leastMoved || t.hasSpreadChange(edges) || t.hasShiftedTail(edges)
	if !d.Changed {
		return CallGraphDiff{}, nil
	}
	return d, nil
}

// inSamples returns the number of samples that each pair's weights stand for.
func inSamples(pairs []edgePair, base, test *callgraph.Graph) []bothSides {
	one := bothSides{base: base.WeightOfSample(), test: test.WeightOfSample()}
	counts := make([]bothSides, len(pairs))
	for i, p := range pairs {
		counts[i] = p.weights().over(one)
	}
	return counts
}

// groupEdges adds up the counts of the pairs, which are sorted, by caller and by its package.
func groupEdges(names []string, pairs []edgePair, counts []bothSides) (callers, packages map[string]bothSides) {
	callers = map[string]bothSides{}
	packages = map[string]bothSides{}
	var symbol funcref.GoSymbol
	for i, p := range pairs {
		caller := names[p.Caller]
		if i == 0 || p.Caller != pairs[i-1].Caller {
			symbol, _ = funcref.ParseGoSymbol(caller) // other names make up the package ""
		}
		callers[caller] = callers[caller].plus(counts[i])
		packages[symbol.Package] = packages[symbol.Package].plus(counts[i])
	}
	return callers, packages
}

// A shiftTest judges counts of samples against the totals that they are part of.
type shiftTest struct {
	totals bothSides
	ratio  float64 // between two shares, up to which they count as equal
}

func (t shiftTest) shares(counts bothSides) bothSides { return counts.over(t.totals) }

// shifted returns the indexes of the counts that stand out, the largest shift
// first, and the sum of those shifts.
func (t shiftTest) shifted(all []bothSides) (indexes []int, moved float64) {
	tests := 1
	for _, counts := range all {
		if counts.sum() >= fewestToTest {
			tests++
		}
	}
	// Chance exceeds a statistic x with a probability below exp(-x/2).
	bar := 2 * math.Log(float64(tests)/falseAlarms)
	shift := func(i int) float64 { return t.shares(all[i]).gap() }
	for i, counts := range all {
		if t.statistic(counts) > bar {
			indexes = append(indexes, i)
			moved += shift(i)
		}
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(shift(b), shift(a)) })
	return indexes, moved
}

func (t shiftTest) shiftedGroups(groups map[string]bothSides) (shifts []GroupShift, moved float64) {
	names := slices.Sorted(maps.Keys(groups))
	counts := make([]bothSides, len(names))
	for i, name := range names {
		counts[i] = groups[name]
	}
	indexes, moved := t.shifted(counts)
	for _, i := range indexes {
		share := t.shares(counts[i])
		shifts = append(shifts, GroupShift{Name: names[i], Base: share.base, Test: share.test})
	}
	return shifts, moved
}

// statistic returns G, twice the logarithm of the likelihood ratio, for how a
// group's samples fall between the graphs. It tests them against the most uneven
// split that the tolerance allows.
func (t shiftTest) statistic(counts bothSides) float64 {
	totals := t.totals
	if share := t.shares(counts); share.base > share.test {
		counts, totals = counts.swapped(), totals.swapped()
	}
	// The test side now has the larger share.
	allowed := float64(t.ratio * totals.test)
	expected := float64(counts.sum() * (allowed / (allowed + totals.base)))
	if counts.test <= expected {
		return 0
	}
	half := float64(counts.test * math.Log(counts.test/expected))
	if counts.base > 0 {
		half += float64(counts.base * math.Log(counts.base/(counts.sum()-expected)))
	}
	return 2 * half
}

// hasShiftedTail tests as one group the edges that are too light to be tested
// alone. It sees work that has scattered, a sample here and a sample there.
func (t shiftTest) hasShiftedTail(edges []bothSides) bool {
	var tail bothSides
	for _, e := range edges {
		if e.sum() < fewestToTest {
			tail = tail.plus(e)
		}
	}
	// What moves single shares between runs evens out over so many.
	exact := shiftTest{totals: t.totals, ratio: 1}
	return exact.statistic(tail) > tailBar && t.shares(tail).gap() >= leastSpread
}

// hasSpreadChange adds up the evidence of all the edges, most of which have too
// few samples to tell anything alone.
func (t shiftTest) hasSpreadChange(edges []bothSides) bool {
	inBase := t.totals.base / t.totals.sum()
	balance := float64(inBase * (t.totals.test / t.totals.sum()))
	// By chance, each edge adds 1 to chi-squared on average. The variance of that
	// is exact for a binomial, so that it holds for edges of one sample too.
	var excess, variance float64
	for _, e := range edges {
		n := e.sum()
		if n == 0 {
			continue
		}
		surprise := e.base - float64(n*inBase)
		term := surprise*surprise/(n*balance) - 1
		if t.statistic(e) == 0 {
			term = min(term, 0) // within the tolerance, however certain
		}
		excess += term
		variance += 2 + (1/balance-6)/max(n, 1)
	}
	// For graphs of equal size, this is the part of the weight that went to new edges.
	moved := excess / (4 * balance * t.totals.sum())
	return excess > spreadDeviations*math.Sqrt(max(variance, 1)) && moved >= leastSpread
}
