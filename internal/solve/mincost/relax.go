package mincost

import "math"

// A relaxation brings real-valued flows ever closer to the cheapest circulation, by the
// alternating direction method of multipliers (Boyd and others, 2011).
//
// Flow need not be conserved on the way. Instead each node has a price, at which it buys
// what arrives and sells what leaves, and which falls as its surplus grows. In a sweep,
// each arc in turn takes the flow that pays best at those prices. What is left of each
// surplus then moves the node's price for good.
//
// A sweep carries news about one arc further. So a few hundred are enough where all nodes
// are close to one another, which is just where searches for paths are slow.
//
// Each product is converted to float64, which forbids the compiler to fuse it with a sum
// on some machines.
type relaxation struct {
	free   []realArc
	active int // the free arcs after so many have no flow, and are far from wanting any
	priced []pricedArc
	unit   float64 // the weight that stands for 1: their average, by weight times target
	nodes  []market
	// These are by node.
	potential []float64 // the price without a surplus
	surplus   []float64
	volume    []float64 // the flow on its arcs, averaged over the last rounds
	// These fade from round to round. The constants of their first values explain them.
	slack, softening, drag float64
	softness               float64
}

type market struct {
	price   float64
	penalty float64 // the fall in price for each unit of surplus
}

type realArc struct {
	from, to int32
	index    int32 // in arcs
	flow     float64
	// give is the change of flow that moves the prices at its ends together by 1.
	give float64
}

type pricedArc struct {
	realArc
	weight, target float64
}

// These decide only how soon the flows are within the tolerance. They were tuned on random
// meshes with several kinds of noise, and none is critical.
const (
	sweepsPerRound = 8
	// Softness is the surplus that lowers a node's price by 1, as a share of its volume.
	// Soft prices let flow change its way quickly, and hard ones make it add up quickly.
	// So some is added at first.
	leastSoftness  = 0.5
	mostSoftness   = 100
	firstSoftening = 2
	softeningFade  = 0.85
	// firstSlack, times the mean target, is added to every volume, so that large flows can
	// find their way through quiet nodes before small ones are settled.
	firstSlack = 10
	slackFade  = 0.7
	// firstDrag is the share of its flow that a free arc gives up in each sweep. That
	// spreads flow over the ways that cost the same, and empties cycles that serve nothing.
	firstDrag = 0.02
	dragFade  = 0.6
	// nearlyPaying is the fall in potential up to which an empty free arc is still swept.
	nearlyPaying = 0.05
)

func newRelaxation(nodes int, arcs []Arc) *relaxation {
	r := &relaxation{
		unit:      1,
		softness:  leastSoftness,
		nodes:     make([]market, nodes),
		potential: make([]float64, nodes),
		surplus:   make([]float64, nodes),
		volume:    make([]float64, nodes),
		softening: firstSoftening,
		drag:      firstDrag,
	}
	var priced int
	var pull, weighted float64
	for i := range arcs {
		if a := &arcs[i]; a.Priced {
			priced++
			own := float64(a.Weight * float64(a.Target))
			pull += own
			weighted += float64(a.Weight * own)
		}
	}
	if weighted > 0 {
		r.unit = weighted / pull
		r.slack = firstSlack * pull / (r.unit * float64(priced))
	}
	r.priced = make([]pricedArc, 0, priced)
	r.free = make([]realArc, 0, len(arcs)-priced)
	for i := range arcs {
		a := &arcs[i]
		relaxed := realArc{from: int32(a.From), to: int32(a.To), index: int32(i)}
		switch {
		case a.From == a.To: // it affects no other
		case a.Priced:
			relaxed.flow = float64(a.Target)
			r.priced = append(r.priced, pricedArc{realArc: relaxed, weight: a.Weight / r.unit, target: relaxed.flow})
		default:
			r.free = append(r.free, relaxed)
		}
	}
	return r
}

// all yields the arcs that are swept.
func (r *relaxation) all(yield func(*realArc) bool) {
	for i := range r.active {
		if !yield(&r.free[i]) {
			return
		}
	}
	for i := range r.priced {
		if !yield(&r.priced[i].realArc) {
			return
		}
	}
}

func (r *relaxation) round() {
	r.chooseActive()
	r.setPenalties()
	for range sweepsPerRound {
		r.sweep()
	}
	r.softening = float64(r.softening * softeningFade)
	r.slack = float64(r.slack * slackFade)
	r.drag = float64(r.drag * dragFade)
}

// chooseActive sets aside the free arcs that would stay empty: with noisy targets, most.
func (r *relaxation) chooseActive() {
	r.active = 0
	for i, a := range r.free {
		if a.flow > 0 || r.potential[a.from]-r.potential[a.to] < nearlyPaying {
			r.free[i] = r.free[r.active]
			r.free[r.active] = a
			r.active++
		}
	}
}

// steer makes prices softer if the flows add up but still cost too much, and otherwise
// lets them harden again.
func (r *relaxation) steer(costly bool) {
	if costly {
		r.softness = min(3*r.softness, mostSoftness)
	} else {
		r.softness = max(0.6*r.softness, leastSoftness)
	}
}

// imbalance returns about what it would cost to move the surpluses, and the share of its
// volume that the average node is off by.
func (r *relaxation) imbalance() (cost, share float64) {
	for n, m := range r.nodes {
		surplus := math.Abs(r.potential[n]-m.price) / m.penalty
		cost += surplus
		share += surplus / (r.volume[n] + surplus + 1)
	}
	return float64(cost * r.unit / 2), share / float64(len(r.nodes))
}

// potentials returns a copy of them, in the units of the arcs' weights.
func (r *relaxation) potentials() []float64 {
	scaled := make([]float64, len(r.potential))
	for n, p := range r.potential {
		scaled[n] = p * r.unit
	}
	return scaled
}

// roundTo gives the arcs the nearest whole flows, unless those are too large for a router.
func (r *relaxation) roundTo(arcs []Arc) (ok bool) {
	for i := range arcs {
		a := &arcs[i]
		a.Flow = a.least()
		if a.Priced && a.From == a.To {
			a.Flow = max(a.Flow, a.Target)
		}
	}
	var total float64
	for a := range r.all {
		total += a.flow
		arcs[a.index].Flow = max(arcs[a.index].Flow, uint64(int64(a.flow+0.5)))
	}
	return total < 0x1p62
}

// setPenalties makes each node's price as soft as its volume is large, so that small and
// large flows settle at the same pace.
func (r *relaxation) setPenalties() {
	clear(r.surplus)
	for n := range r.volume {
		r.volume[n] = float64(r.volume[n] / 2)
	}
	for a := range r.all {
		r.surplus[a.from] -= a.flow
		r.surplus[a.to] += a.flow
		share := float64(a.flow / 2)
		r.volume[a.from] += share
		r.volume[a.to] += share
	}
	soft := r.softness + r.softening
	for n := range r.nodes {
		penalty := 1 / (soft * (r.volume[n] + r.slack + 1))
		r.nodes[n] = market{price: r.potential[n] - float64(penalty*r.surplus[n]), penalty: penalty}
	}
	for a := range r.all {
		a.give = 1 / (r.nodes[a.from].penalty + r.nodes[a.to].penalty)
	}
}

func (r *relaxation) sweep() {
	nodes := r.nodes
	keep := 1 - r.drag
	for i := range r.active {
		a := &r.free[i]
		from, to := &nodes[a.from], &nodes[a.to]
		wanted := float64(keep*a.flow) + float64(a.give*(to.price-from.price))
		// This is max(wanted, 0), without a branch that could not be predicted.
		a.set(float64((wanted+math.Abs(wanted))/2), from, to)
	}
	for i := range r.priced {
		a := &r.priced[i]
		from, to := &nodes[a.from], &nodes[a.to]
		// At the best flow x, weight * (1 - target/x) equals the difference of the prices
		// that x leads to. That is a quadratic equation.
		b := a.flow + float64(a.give*(to.price-from.price-a.weight))
		root := math.Sqrt(float64(b*b) + float64(4*a.give*a.weight*a.target))
		a.set(float64((b+root)/2), from, to)
	}
	for n := range nodes {
		price := nodes[n].price
		nodes[n].price += price - r.potential[n]
		r.potential[n] = price
	}
}

func (a *realArc) set(flow float64, from, to *market) {
	change := flow - a.flow
	a.flow = flow
	from.price += float64(change * from.penalty)
	to.price -= float64(change * to.penalty)
}
