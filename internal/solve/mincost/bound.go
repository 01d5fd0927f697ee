package mincost

import (
	"math"

	"github.com/pgokit/pgokit/internal/dense"
)

// The tolerance of an approximate flow. Its cost may exceed the least by costShare of
// itself, and by what it costs for every target to be missed by targetShare of itself and 1.
// The second part is for targets that nearly add up, whose least cost is nearly 0.
const (
	costShare   = 0.02
	targetShare = 0.005
)

// allowance returns the part of the tolerance that does not depend on the flow.
func allowance(arcs []Arc) (total float64) {
	for i := range arcs {
		if a := &arcs[i]; a.Priced {
			target := float64(a.Target)
			miss := float64(targetShare*target) + 1
			total += a.Weight * miss * miss / (2 * max(target, 1))
		}
	}
	return total
}

// cost returns how much more the arcs cost than if each met its target.
func cost(arcs []Arc) (total float64) {
	for i := range arcs {
		if a := &arcs[i]; a.Priced {
			total += a.regret(float64(a.Flow), 0)
		}
	}
	return total
}

// leastCost returns a cost that no circulation can beat. The better the potentials, which
// it changes, the closer that is to the truth.
//
// Reward each unit of flow with the rise in potential along its arc. Round a cycle that
// adds up to nothing, so it changes the cost of no circulation. And none can do better than
// if each arc were free to have the flow that now suits it best. This is Lagrange's dual.
func leastCost(arcs []Arc, leaving dense.Groups, potential []float64) (bound float64) {
	limitRewards(arcs, leaving, potential)
	for i := range arcs {
		if a := &arcs[i]; a.Priced {
			target := float64(a.Target)
			reward := potential[a.To] - potential[a.From]
			bound -= float64(reward*target) + a.regret(target, reward)
		}
	}
	return bound
}

// limitRewards lowers potentials until no arc would gain from an endless flow. That is
// Dijkstra's algorithm, from each node that is too low for one of its arcs.
func limitRewards(arcs []Arc, leaving dense.Groups, potential []float64) {
	// maxReward is the most that a priced arc may earn, as a share of its weight.
	const maxReward = 1 - 1e-6
	var queue dense.Heap
	lowerNext := func(node int) {
		for _, i := range leaving.Of(node) {
			a := &arcs[i]
			limit := potential[node]
			if a.Priced {
				limit += float64(maxReward * a.Weight)
			}
			if potential[a.To] > limit {
				potential[a.To] = limit
				queue.Push(keyOf(limit), a.To)
			}
		}
	}
	for node := range potential {
		lowerNext(node)
	}
	for !queue.Empty() {
		if queued, node := queue.Pop(); queued == keyOf(potential[node]) {
			lowerNext(node)
		}
	}
}

// keyOf returns keys that are in the order of the numbers.
func keyOf(x float64) dense.Key {
	size := int64(math.Float64bits(math.Abs(x)))
	if x < 0 {
		size = -size
	}
	return dense.Key{Hi: size}
}

// regret returns how much more a priced arc costs at a whole flow than at the one that
// suits it best, if each unit earns a reward below the arc's weight.
func (a *Arc) regret(flow, reward float64) float64 {
	margin := a.Weight - reward
	if margin <= 0 {
		return 0 // the weight is too small to show
	}
	pull := float64(a.Weight * float64(a.Target))
	best := math.Round(pull / margin)
	return float64(margin*(flow-best)) - float64(pull*halfHarmonic(best, flow))
}

// halfHarmonic returns about the sum of 1/(k+½), for k from a up to b. It follows from
// the series of the digamma function, and is off by under 0.001.
func halfHarmonic(a, b float64) float64 {
	beyondLog := func(n float64) float64 {
		if n == 0 {
			return -1.96351 // ψ(½)
		}
		return 1 / (float64(24*n*n) + 3.4)
	}
	return log(max(b, 1)/max(a, 1)) + (beyondLog(b) - beyondLog(a))
}

// log is the natural logarithm, to 11 digits. That of package math differs between machines.
func log(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction = float64(2 * fraction)
		exponent--
	}
	// The logarithm is 2 atanh(z).
	z := (fraction - 1) / (fraction + 1)
	var series float64
	for _, term := range [...]float64{1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1} {
		series = float64(series*z*z) + term
	}
	return float64(2*z*series) + float64(math.Ln2*float64(exponent))
}
