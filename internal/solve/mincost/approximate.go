package mincost

import "github.com/pgokit/pgokit/internal/dense"

// An approximation relaxes a network until its flows can be rounded to a circulation
// that is provably within the tolerance.
type approximation struct {
	arcs       []Arc // for the rounded flows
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
const firstCheck = 8

func newApproximation(nodes int, arcs []Arc) *approximation {
	return &approximation{
		arcs:       arcs,
		relaxation: newRelaxation(nodes, arcs),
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
	rounded := cost(a.arcs)
	imbalance, nodeShare := a.relaxation.imbalance()
	// Balancing adds to the cost, and an attempt that fails takes as long as ten rounds.
	goal := 0.6 * a.tolerance(rounded)
	if rounded > goal || a.triedTargets {
		a.raiseBound()
	}
	gap := rounded - a.bound
	const lopsided = 8 // the ratio from which the cost lags behind the balance
	a.relaxation.steer(gap > goal && gap > lopsided*imbalance)

	// Small flows hardly count in the cost, but should have settled too.
	const settledShare = 0.005
	return gap+imbalance <= goal && nodeShare <= settledShare
}

func (a *approximation) raiseBound() {
	if a.leaving.Start == nil {
		tails := make([]int, len(a.arcs))
		for i := range a.arcs {
			tails[i] = a.arcs[i].From
		}
		a.leaving = dense.GroupBy(len(a.relaxation.nodes), tails)
	}
	a.bound = max(a.bound, leastCost(a.arcs, a.leaving, a.relaxation.potentials()))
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
