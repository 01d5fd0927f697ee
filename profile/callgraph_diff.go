package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// DefaultTolerance is how much larger a share may be in one profile than in
// another without counting as a change. Caches, garbage collection and other
// programs move shares by that much between runs, however long they are.
const DefaultTolerance = 0.2

// DiffOptions adjust [CallGraph.Diff]. A nil *DiffOptions means the defaults.
type DiffOptions struct {
	// Tolerance defaults to DefaultTolerance. If it is negative, there is none.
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
	// runtimeDiscount is what a shift inside the runtime counts for. The work of the
	// collector and the scheduler follows the load of the machine, and some of their
	// edges triple between runs. A new release of Go moves far more than that.
	runtimeDiscount = 0.1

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
// together a chi-squared test. What stands out must add up to 1% of the weight,
// or to 10% inside the runtime, and calls to runtime.asyncPreempt are left out. The
// fewer the samples, the larger a change must be to show; see [CallGraph.HotSupport].
func (g *CallGraph) Diff(test *CallGraph, opts *DiffOptions) (CallGraphDiff, error) {
	tolerance := max(cmp.Or(orZero(opts).Tolerance, DefaultTolerance), 0)
	if math.IsNaN(tolerance) || math.IsInf(tolerance, 0) {
		return CallGraphDiff{}, fmt.Errorf("profile: the tolerance is %v, and must be a finite number", tolerance)
	}
	names, pairs := pairEdges(g.data(), test.data())
	pairs = slices.DeleteFunc(pairs, func(p edgePair) bool { return names[p.Callee] == preemption })
	edges := inSamples(names, pairs, g.data(), test.data())

	t := newShiftTest(edges, 1+tolerance)
	if t.totals.base == 0 || t.totals.test == 0 {
		return CallGraphDiff{Changed: t.totals.sum() > 0}, nil
	}
	shiftedEdges := t.shifted(edges)
	callers := t.shifted(grouped(edges, func(e tested) string { return e.name }))
	packages := t.shifted(grouped(edges, func(e tested) string { return e.pkg }))
	moved := max(t.moved(shiftedEdges), t.moved(callers), t.moved(packages))
	if moved < leastMoved && !hasSpreadChange(edges, t.ratio) {
		return CallGraphDiff{}, nil
	}

	d := CallGraphDiff{Changed: true, Callers: t.groupShifts(callers), Packages: t.groupShifts(packages)}
	for _, e := range shiftedEdges {
		share := t.shares(e.bothSides)
		d.Edges = append(d.Edges, EdgeShift{
			Caller: e.name, Callee: names[e.key.Callee], Offset: e.key.Offset,
			Base: share.base, Test: share.test,
		})
	}
	return d, nil
}

// A tested is an edge or a group of edges, with its numbers of samples.
type tested struct {
	bothSides
	name string        // of the group, or of the edge's caller
	pkg  string        // of the callers; empty if their names have none
	key  callgraph.Key // of an edge
}

func (t tested) inRuntime() bool { return gosym.InRuntime(t.pkg) }

// inSamples turns the weights of the pairs, which are sorted, into numbers of samples.
func inSamples(names []string, pairs []edgePair, base, test *callgraph.Graph) []tested {
	one := bothSides{base: base.WeightOfSample(), test: test.WeightOfSample()}
	edges := make([]tested, len(pairs))
	var pkg string
	for i, p := range pairs {
		if i == 0 || p.Caller != pairs[i-1].Caller {
			pkg = gosym.PackageOf(names[p.Caller])
		}
		edges[i] = tested{bothSides: p.weights().over(one), name: names[p.Caller], pkg: pkg, key: p.Key}
	}
	return edges
}

// grouped adds up the edges by a name, in the order in which the names first come.
func grouped(edges []tested, nameOf func(tested) string) []tested {
	var groups []tested
	places := map[string]int{}
	for _, e := range edges {
		name := nameOf(e)
		place, ok := places[name]
		if !ok {
			place = len(groups)
			places[name] = place
			groups = append(groups, tested{name: name, pkg: e.pkg})
		}
		groups[place].bothSides = groups[place].plus(e.bothSides)
	}
	return groups
}

// A shiftTest judges counts of samples against the totals that they are part of.
type shiftTest struct {
	totals bothSides
	ratio  float64 // between two shares, up to which they count as equal
}

func newShiftTest(edges []tested, ratio float64) shiftTest {
	t := shiftTest{ratio: ratio}
	for _, e := range edges {
		t.totals = t.totals.plus(e.bothSides)
	}
	return t
}

func (t shiftTest) shares(counts bothSides) bothSides { return counts.over(t.totals) }
func (t shiftTest) shift(counts bothSides) float64    { return t.shares(counts).gap() }

// shifted returns those that stand out, the largest shift first.
func (t shiftTest) shifted(all []tested) []tested {
	tests := 1
	for _, one := range all {
		if one.sum() >= fewestToTest {
			tests++
		}
	}
	// Chance exceeds a statistic x with a probability below exp(-x/2).
	bar := 2 * math.Log(float64(tests)/falseAlarms)
	var shifted []tested
	for _, one := range all {
		if t.statistic(one.bothSides) > bar {
			shifted = append(shifted, one)
		}
	}
	slices.SortStableFunc(shifted, func(a, b tested) int {
		return cmp.Compare(t.shift(b.bothSides), t.shift(a.bothSides))
	})
	return shifted
}

func (t shiftTest) moved(shifted []tested) float64 {
	var sum float64
	for _, one := range shifted {
		shift := t.shift(one.bothSides)
		if one.inRuntime() {
			shift = float64(shift * runtimeDiscount)
		}
		sum += shift
	}
	return sum
}

func (t shiftTest) groupShifts(groups []tested) []GroupShift {
	var shifts []GroupShift
	for _, group := range groups {
		share := t.shares(group.bothSides)
		shifts = append(shifts, GroupShift{Name: group.name, Base: share.base, Test: share.test})
	}
	return shifts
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

// hasSpreadChange adds up the evidence of the edges outside the runtime, most of
// which have too few samples to tell anything alone.
func hasSpreadChange(edges []tested, ratio float64) bool {
	edges = slices.DeleteFunc(slices.Clone(edges), tested.inRuntime)
	t := newShiftTest(edges, ratio)
	return t.totals.base > 0 && t.totals.test > 0 && (t.hasShiftedTail(edges) || t.failsChiSquared(edges))
}

// hasShiftedTail tests as one group the edges that are too light to be tested
// alone. It sees work that has scattered, a sample here and a sample there.
func (t shiftTest) hasShiftedTail(edges []tested) bool {
	var tail bothSides
	for _, e := range edges {
		if e.sum() < fewestToTest {
			tail = tail.plus(e.bothSides)
		}
	}
	// What moves single shares between runs evens out over so many.
	exact := shiftTest{totals: t.totals, ratio: 1}
	return exact.statistic(tail) > tailBar && t.shift(tail) >= leastSpread
}

func (t shiftTest) failsChiSquared(edges []tested) bool {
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
		if t.statistic(e.bothSides) == 0 {
			term = min(term, 0) // within the tolerance, however certain
		}
		excess += term
		variance += 2 + (1/balance-6)/max(n, 1)
	}
	// For graphs of equal size, this is the part of the weight that went to new edges.
	moved := excess / (4 * balance * t.totals.sum())
	return excess > spreadDeviations*math.Sqrt(max(variance, 1)) && moved >= leastSpread
}
