package mincost

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// An approximation relaxes a network until its flows can be rounded to a circulation
// that is provably within the tolerance.
type approximation struct {
	arcs       []Arc // a copy, for the rounded flows
	relaxation *relaxation
	leaving    dense.Groups
	allowance  float64
	bound      float64 // below the least cost
	// triedTargets is set once meetTargets has been called, and metTargets if it succeeded.
	triedTargets, metTargets bool
	rounds                   int
	nextCheck                int
}

// firstCheck is the round by which the easier networks are done.
const firstCheck = 9

func newApproximation(nodes int, arcs []Arc) *approximation {
	tails := make([]int, len(arcs))
	for i := range arcs {
		tails[i] = arcs[i].From
	}
	return &approximation{
		arcs:       slices.Clone(arcs),
		relaxation: newRelaxation(nodes, arcs),
		leaving:    dense.GroupBy(nodes, tails),
		allowance:  allowance(arcs),
		nextCheck:  firstCheck,
	}
}

// advance takes one more round, and reports whether the arcs are now within the tolerance.
func (a *approximation) advance() bool {
	a.relaxation.round()
	a.rounds++
	if a.rounds < a.nextCheck {
		return false
	}
	// A check costs as much as a few rounds, so they get rarer.
	a.nextCheck = a.rounds + 3 + a.rounds/8
	return a.nearlyDone() && a.finish()
}

// nearlyDone rounds the flows, and reports whether they are likely to be within the tolerance
// once they are balanced. It also steers the relaxation.
func (a *approximation) nearlyDone() bool {
	if !a.relaxation.roundTo(a.arcs) {
		return false
	}
	a.bound = max(a.bound, leastCost(a.arcs, a.leaving, a.relaxation.potentials()))
	rounded := cost(a.arcs)
	imbalance, nodeShare := a.relaxation.imbalance()
	gap := rounded - a.bound
	// Balancing adds to the cost, and an attempt that fails takes as long as ten rounds.
	goal := 0.6 * a.tolerance(rounded)
	const lopsided = 8 // the ratio from which the cost lags behind the balance
	a.relaxation.steer(gap > goal && gap > lopsided*imbalance)

	// Small flows hardly count in the cost, but should have settled too.
	const settledShare = 0.005
	return gap+imbalance <= goal && nodeShare <= settledShare
}

// finish balances the rounded flows, and reports whether they are within the tolerance.
func (a *approximation) finish() bool {
	// A bound that is clear of its rounding errors shows that the targets cannot be met.
	if a.bound <= a.allowance/16 && !a.triedTargets {
		a.triedTargets = true
		a.metTargets = a.meetTargets()
		if a.metTargets {
			return true
		}
		a.relaxation.roundTo(a.arcs)
	}
	if !Balance(len(a.relaxation.nodes), a.arcs) {
		return false
	}
	balanced := cost(a.arcs)
	return balanced-a.bound <= a.tolerance(balanced)
}

func (a *approximation) tolerance(cost float64) float64 { return float64(costShare*cost) + a.allowance }

// meetTargets gives every priced arc its target, if there is such a circulation. No
// tolerance applies to targets that add up.
func (a *approximation) meetTargets() bool {
	for i := range a.arcs {
		if arc := &a.arcs[i]; arc.Priced {
			arc.Flow = max(arc.Target, arc.least())
		}
	}
	return mend(len(a.relaxation.nodes), a.arcs, isFree)
}
