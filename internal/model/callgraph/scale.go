package callgraph

import (
	"math"
	"slices"
	"time"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// fadedShare is the part of one period below which a decayed edge is dropped.
// Without a floor, every call that was ever sampled would stay in the file.
const fadedShare = 0.1

// Decay returns g in nanoseconds, multiplied by a factor from 0 to 1, and without
// the edges that have faded. Whole samples would not do: a tenth off a weight
// of 1 would leave either all of it or nothing.
func (g *Graph) Decay(factor float64, onLoss loss.Func) *Graph {
	if g.sampling.LacksPeriod() && len(g.edges) > 0 {
		reportNoPeriod(onLoss)
	}
	period := g.sampling.PeriodOrDefault()
	scale := float64(g.sampling.Tick()) * factor

	var b Builder
	b.Sampling = inNanoseconds(period, float64(g.sampling.OneSample())*scale)
	ids := b.IDs(g.names)
	var faded int
	var fadedTime, allTime float64
	for _, e := range g.edges {
		weight := float64(float64(e.Weight) * scale)
		allTime += math.Abs(weight)
		if math.Abs(weight) < float64(fadedShare*float64(period)) {
			faded++
			fadedTime += math.Abs(weight)
			continue
		}
		b.Add(e.Renumbered(ids), rounded(weight))
	}
	percent := 100.0
	if allTime > 0 {
		percent = 100 * fadedTime / allTime
	}
	onLoss.Report(loss.Removed, funcref.Ref{}, faded,
		"%d edges faded below a tenth of a sample and were rounded away: %.2f%% of the decayed weight", faded, percent)
	return b.Graph(onLoss)
}

func inNanoseconds(period time.Duration, oneSample float64) Sampling {
	weight, _ := rounded(oneSample).Int()
	return Sampling{Unit: Nanoseconds, Period: period}.WithOneSample(max(weight, 1))
}

// wholeShare is the fixed-point number that stands for all of an input. Integers
// add up alike in any order, and this many bits keep a millionth of a millionth.
const wholeShare = 1 << 40

// A Blend adds up graphs so that each has a set part of the result, however much
// time it stands for. The zero Blend is ready for use.
type Blend struct {
	shares Builder // each edge's share of its input, times the input's parts
	parts  Sum
	time   Sum // in nanoseconds
	period time.Duration
	// noise has, for each input, its parts squared over its number of samples:
	// what it adds to the variance of a share.
	noise      []float64
	weightless int
}

// Add adds a graph that is to have so many parts of the result.
func (b *Blend) Add(g *Graph, parts uint64) {
	total := g.Total().Float()
	if total <= 0 {
		b.weightless++
		return
	}
	ids := b.shares.IDs(g.names)
	for _, e := range g.edges {
		share, _ := rounded(float64(e.Weight) / total * wholeShare).Int()
		b.shares.Add(e.Renumbered(ids), Product(share, parts))
		b.time.AddSum(Product(e.Weight, uint64(g.sampling.Tick())))
	}
	b.parts.AddSum(Product(1, parts))
	b.period = max(b.period, g.sampling.PeriodOrDefault())
	samples := total / g.WeightOfSample()
	b.noise = append(b.noise, float64(parts)*float64(parts)/samples)
}

// Graph returns the blend in nanoseconds. It stands for as much time as all the inputs together.
func (b *Blend) Graph(onLoss loss.Func) *Graph {
	onLoss.Report(loss.SkippedInput, funcref.Ref{}, b.weightless,
		"%d inputs have no weight, so the others took their share", b.weightless)
	if b.parts.IsZero() {
		return new(Graph)
	}
	parts := b.parts.Float()
	timePerPart := b.time.Float() / parts

	var noise float64
	for _, term := range slices.Sorted(slices.Values(b.noise)) {
		noise += term
	}
	var result Builder
	result.Sampling = inNanoseconds(b.period, timePerPart*noise/parts)
	ids := result.IDs(b.shares.names)
	for key, share := range b.shares.sums {
		result.Add(key.Renumbered(ids), rounded(share.Float()/wholeShare*timePerPart))
	}
	return result.Graph(onLoss)
}
