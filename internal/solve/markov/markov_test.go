package markov

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// randomChain returns a row of states, each with moves to the next and to so many others.
// The last ends the walk.
func randomChain(random *rand.Rand, states, others int) Chain {
	c := Chain{Start: []int{0}}
	for s := range states - 1 {
		left := 1.0
		for range others {
			chance := left * float64(random.IntN(4)) / 4
			left -= chance
			c.To = append(c.To, random.IntN(states-1))
			c.Chance = append(c.Chance, chance)
		}
		c.To = append(c.To, s+1)
		c.Chance = append(c.Chance, left)
		c.Start = append(c.Start, len(c.To))
	}
	c.Start = append(c.Start, len(c.To))
	return c
}

func checkBalanced(t rapid.TB, c Chain, visits []float64) {
	inflow := make([]float64, len(visits))
	inflow[0] = 1
	for s, v := range visits {
		for m := c.Start[s]; m < c.Start[s+1]; m++ {
			inflow[c.To[m]] += v * c.Chance[m]
		}
	}
	for s, v := range visits {
		if !(math.Abs(inflow[s]-v) <= 1e-10*v) {
			t.Fatalf("state %d has %v visits, but %v arrive", s, v, inflow[s])
		}
	}
	if last := visits[len(visits)-1]; math.Abs(last-1) > 1e-10 {
		t.Fatalf("%v walks end", last)
	}
}

func TestVisitsBalance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		c := randomChain(random, rapid.IntRange(1, 100).Draw(t, "states"), rapid.IntRange(0, 4).Draw(t, "others"))
		visits, ok := c.Visits()
		if !ok {
			t.Fatal("no solution")
		}
		checkBalanced(t, c, visits)
	})
}

func TestEndlessComponent(t *testing.T) {
	// Half of the walks end in state 3. The others go round 1 and 2, and stay in 2 half of the time.
	c := Chain{Start: []int{0, 2, 3, 5, 5}, To: []int{1, 3, 2, 1, 2}, Chance: []float64{0.5, 0.5, 1, 0.5, 0.5}}
	if got, _ := c.Visits(); !slices.Equal(got, []float64{1, 2048, 4096, 0.5}) {
		t.Errorf("got %v", got)
	}
}

func TestLargeDenseChains(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	c := randomChain(random, 1000, 3)
	// With no rounds to iterate for, the solution is exact.
	exact, _ := c.visits(0)
	checkBalanced(t, c, exact)
	iterated, _ := c.Visits()
	checkBalanced(t, c, iterated)
	if slices.Equal(iterated, exact) {
		t.Error("the chain was not solved by iterating")
	}

	c = randomChain(random, 2*maxMatrixStates, 20)
	if _, ok := c.visits(1); ok {
		t.Error("solved without time to settle")
	}
	iterated, _ = c.Visits()
	checkBalanced(t, c, iterated)
}
