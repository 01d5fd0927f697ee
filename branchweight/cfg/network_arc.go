package cfg

import "math"

// An arc carries flow between two nodes of a network, at a cost that is convex
// in the flow.
type arc struct {
	from, to int
	flow     uint64
	// A priced arc costs least where its flow equals target. Any other is free.
	target uint64
	weight float64 // multiplies the cost, and is at most 1
	priced bool
	// required puts a flow of at least 1 before all costs.
	required bool
}

// aim makes the arc's cost that of a sampled count.
func (a *arc) aim(count uint64) {
	a.target = count
	a.priced = true
	a.weight = 1
}

// slope returns the cost per unit of raising the flow from x to x+step: the
// derivative of Poisson's negative log-likelihood, flow - target * ln(flow), at the
// middle of the step. It never falls as x grows, even after rounding, and changes
// sign exactly at the target, even where a float64 cannot tell the two apart.
func (a *arc) slope(x, step uint64) price {
	var p price
	if a.priced {
		middle := float64(x) + float64(float64(step)/2)
		slope := float64(unitPrice*a.weight) * (1 - float64(a.target)/middle)
		if x+step/2 >= a.target {
			p = positivePrice(slope)
		} else {
			p = positivePrice(-slope).negated()
		}
	}
	if a.required && x == 0 {
		p.hi -= requiredHi
	}
	return p
}

// prices returns, by direction, the cost per unit of raising and of lowering the flow
// by step.
func (a *arc) prices(step uint64) [2]price {
	both := [2]price{forward: blockedPrice(), backward: blockedPrice()}
	if a.flow <= math.MaxUint64-step {
		both[forward] = a.slope(a.flow, step)
	}
	if a.flow >= step {
		both[backward] = a.slope(a.flow-step, step).negated()
	}
	return both
}
