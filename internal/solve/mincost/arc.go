package mincost

import "math"

// An Arc carries flow between two nodes of a network, at a cost that is convex
// in the flow.
type Arc struct {
	From, To int
	Flow     uint64
	// A priced arc costs least where its flow equals Target. Any other is free.
	Target uint64
	Weight float64 // multiplies the cost, and is at most 1
	Priced bool
	// Required puts a flow of at least 1 before all costs.
	Required bool
}

// Aim makes the arc's cost that of a sampled count.
func (a *Arc) Aim(count uint64) {
	a.Target = count
	a.Priced = true
	a.Weight = 1
}

// least returns the lowest flow that the arc may have.
func (a *Arc) least() uint64 {
	if a.Required {
		return 1
	}
	return 0
}

// slope returns the cost per unit of raising the flow from x to x+step: the
// derivative of Poisson's negative log-likelihood, flow - target * ln(flow), at the
// middle of the step. It never falls as x grows, even after rounding, and changes
// sign exactly at the target, even where a float64 cannot tell the two apart.
func (a *Arc) slope(x, step uint64) price {
	var p price
	if a.Priced {
		middle := float64(x) + float64(float64(step)/2)
		slope := float64(unitPrice*a.Weight) * (1 - float64(a.Target)/middle)
		if x+step/2 >= a.Target {
			p = positivePrice(slope)
		} else {
			p = positivePrice(-slope).negated()
		}
	}
	if a.Required && x == 0 {
		p.hi -= requiredHi
	}
	return p
}

// prices returns, by direction, the cost per unit of raising and of lowering the flow
// by step.
func (a *Arc) prices(step uint64) [2]price {
	both := [2]price{forward: blockedPrice(), backward: blockedPrice()}
	if a.Flow <= math.MaxUint64-step {
		both[forward] = a.slope(a.Flow, step)
	}
	if a.Flow >= step {
		both[backward] = a.slope(a.Flow-step, step).negated()
	}
	return both
}
