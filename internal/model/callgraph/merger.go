package callgraph

import (
	"math"
	"slices"
	"time"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/sat"
)

// A Merger adds up the time that graphs stand for. Graphs that agree on what a
// weight means are added as they are; a mix comes out in nanoseconds. The zero
// Merger is ready for use.
type Merger struct {
	// Each tick has a sum of its own until the end, when it is known whether they mix.
	byTick map[time.Duration]*tickSum

	unit     Unit          // Nanoseconds if any input has them
	period   time.Duration // the longest
	anyTimed bool          // whether any input says what time its weights stand for
	untimed  []string      // the inputs that do not
}

// A tickSum is the inputs in which a weight of one stands for the same time.
type tickSum struct {
	edges     Builder
	oneSample uint64 // the weight of the heaviest sample
}

// Add adds a graph, with its weights multiplied by factor. The name is for reports.
func (m *Merger) Add(name string, g *Graph, factor uint64) {
	if len(g.edges) == 0 {
		return // an idle machine has no say in the unit
	}
	s := g.sampling
	m.unit = max(m.unit, s.Unit)
	if s.LacksPeriod() {
		m.untimed = append(m.untimed, name)
	} else {
		m.anyTimed = true
		m.period = max(m.period, s.Period)
	}

	if m.byTick == nil {
		m.byTick = map[time.Duration]*tickSum{}
	}
	sum := m.byTick[s.Tick()]
	if sum == nil {
		sum = new(tickSum)
		m.byTick[s.Tick()] = sum
	}
	sum.edges.AddGraph(g, factor)
	sum.oneSample = max(sum.oneSample, sat.Mul(uint64(s.OneSample()), factor))
}

// Graph returns the sum. It reports weights that saturate, and inputs whose period it had to assume.
func (m *Merger) Graph(onLoss loss.Func) *Graph {
	sampling := Sampling{Unit: m.unit, Period: m.period}
	if m.anyTimed && len(m.untimed) > 0 {
		sampling.Period = max(sampling.Period, DefaultPeriod)
		m.reportUntimed(onLoss)
	}

	total := new(tickSum)
	for tick, sum := range m.byTick {
		if len(m.byTick) == 1 {
			total = sum
			break
		}
		sampling.Unit = Nanoseconds
		total.addTime(sum, tick)
	}
	total.edges.Sampling = sampling.WithOneSample(int64(min(total.oneSample, math.MaxInt64)))
	return total.edges.Graph(onLoss)
}

// addTime adds the sum for a tick, in nanoseconds.
func (t *tickSum) addTime(sum *tickSum, tick time.Duration) {
	t.oneSample = max(t.oneSample, sat.Mul(sum.oneSample, uint64(tick)))
	ids := t.edges.IDs(sum.edges.names)
	for key, weight := range sum.edges.sums {
		if tick > 1 {
			n, _ := weight.Int() // if n has saturated, so does the product, which is reported
			weight = Product(n, uint64(tick))
		}
		t.edges.Add(key.Renumbered(ids), weight)
	}
}

func (m *Merger) reportUntimed(onLoss loss.Func) {
	if onLoss == nil {
		return
	}
	for _, name := range slices.Sorted(slices.Values(m.untimed)) {
		reportNoPeriod(func(l loss.Loss) {
			l.Input = name
			onLoss(l)
		})
	}
}

func reportNoPeriod(onLoss loss.Func) {
	onLoss.Report(loss.Ambiguous, funcref.Ref{}, 1,
		"its weights have no period, so each was taken for a sample of %v, as Go's profiler takes them", DefaultPeriod)
}
