package mincost

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// summedCost adds up the price of every unit between an arc's target and its flow.
func summedCost(arcs []Arc) (total float64) {
	for _, a := range arcs {
		for k := min(a.Flow, a.Target); a.Priced && k < max(a.Flow, a.Target); k++ {
			total += a.Weight * math.Abs(1-float64(a.Target)/(float64(k)+0.5))
		}
	}
	return total
}

// checkNearCheapest holds a circulation to the documented tolerance.
func checkNearCheapest(t rapid.TB, nodes int, arcs []Arc) {
	checkConserved(t, nodes, arcs)
	best := slices.Clone(arcs)
	Minimize(nodes, best)
	got, least := summedCost(arcs), summedCost(best)
	tolerance := 0.02 * got
	for _, a := range arcs {
		if target := float64(a.Target); a.Priced {
			miss := 1 + 0.005*target
			tolerance += a.Weight * miss * miss / (2 * max(target, 1))
		}
	}
	if got > least+tolerance || least == 0 && got > 0 {
		t.Fatalf("the cost is %v, but %v is possible", got, least)
	}
}

func TestCirculateIsWithinTolerance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, arcs := anyArcs(t, 14)
		// It must be possible to meet the requirements.
		Minimize(nodes, arcs)
		for i := range arcs {
			arcs[i].Required = arcs[i].Required && arcs[i].Flow > 0
			arcs[i].Flow = 0
		}
		Circulate(nodes, arcs, 0)
		checkNearCheapest(t, nodes, arcs)
	})
}

func TestLeastCostIsABound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, arcs := anyArcs(t, 14)
		a := newApproximation(nodes, arcs)
		for range rapid.IntRange(0, 40).Draw(t, "rounds") {
			a.relaxation.round()
		}
		Minimize(nodes, arcs)
		least := summedCost(arcs)
		if got := cost(arcs); math.Abs(got-least) > 0.001*least+0.001 {
			t.Errorf("the cost is given as %v, but is %v", got, least)
		}
		if a.raiseBound(); a.bound > 1.001*least+0.001 {
			t.Errorf("the bound is %v, but %v is possible", a.bound, least)
		}
	})
}

func TestLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(1e-30, 1e30).Draw(t, "x")
		if got, want := log(x), math.Log(x); math.Abs(got-want) > 1e-11*math.Abs(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

// mesh returns priced arcs, each with free ones to the next and to others at random.
// Four in five have a target, which count draws.
func mesh(random *rand.Rand, size, others int, count func(*rand.Rand) float64) (nodes int, arcs []Arc) {
	for i := range size {
		a := Arc{From: 2 * i, To: 2*i + 1}
		if random.IntN(5) > 0 {
			a.Aim(uint64(count(random)))
		}
		arcs = append(arcs, a, Arc{From: a.To, To: 2 * ((i + 1) % size)})
		for range others {
			arcs = append(arcs, Arc{From: a.To, To: 2 * random.IntN(size)})
		}
	}
	return 2 * size, arcs
}

var meshCounts = map[string]func(*rand.Rand) float64{
	"equal":      func(*rand.Rand) float64 { return 1000 },
	"close":      func(r *rand.Rand) float64 { return 1000 + 30*r.NormFloat64() },
	"log-normal": func(r *rand.Rand) float64 { return 1000 * math.Exp(r.NormFloat64()) },
	"pareto":     func(r *rand.Rand) float64 { return 10 * math.Pow(1-r.Float64(), -1/0.8) },
	"sparse":     func(r *rand.Rand) float64 { return r.ExpFloat64() },
}

func TestMeshesAreApproximated(t *testing.T) {
	for name, count := range meshCounts {
		t.Run(name, func(t *testing.T) {
			nodes, arcs := mesh(rand.New(rand.NewPCG(1, 2)), 1000, 2, count)
			if outcome := Circulate(nodes, arcs, LargeCore); (outcome == Approximate) == (name == "equal") {
				t.Errorf("the outcome is %d", outcome)
			}
			checkNearCheapest(t, nodes, arcs)
		})
	}
}

// Sweeps would need many rounds to carry the one large target all round the ring.
func TestPathsOvertakeSweepsOnALongRing(t *testing.T) {
	const nodes = 5000
	arcs := make([]Arc, nodes)
	for i := range arcs {
		arcs[i] = Arc{From: i, To: (i + 1) % nodes}
	}
	arcs[0].Aim(1000)
	arcs[nodes/2].Aim(3000)
	if outcome := Circulate(nodes, arcs, 0); outcome != ExactOnLargeCore || arcs[1].Flow != 2000 {
		t.Errorf("the outcome is %d, with a flow of %d", outcome, arcs[1].Flow)
	}
}
