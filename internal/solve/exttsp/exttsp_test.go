package exttsp

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Package cfg tests what Solve promises. These tests look at its steps.

// drawProblem draws edges that are all heavy, so that the search prices every one.
func drawProblem(t *rapid.T) *Problem {
	n := rapid.Int32Range(3, 30).Draw(t, "nodes")
	p := &Problem{}
	for from := range n {
		size := rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(0, 1200)).Draw(t, "size")
		p.Nodes = append(p.Nodes, NewNode(size, Ending(rapid.IntRange(0, 3).Draw(t, "ending")), none))
		for range rapid.IntRange(0, 3).Draw(t, "edges") {
			to := rapid.Int32Range(0, n-1).Draw(t, "to")
			p.Edges = append(p.Edges, Edge{From: from, To: to, Count: rapid.Uint64Range(10, 100).Draw(t, "count")})
		}
	}
	return p
}

func drawOrder(t *rapid.T, g *graph) []int32 {
	order := make([]int32, len(g.sizes))
	for i := range order {
		order[i] = int32(i)
	}
	copy(order[1:], rapid.Permutation(order[1:]).Draw(t, "order"))
	return order
}

// earnings adds up what the arcs earn in an order.
func (g *graph) earnings(order []int32) (bonuses, jumps int64) {
	addressOf := func(unit int32) (address int64) {
		for _, u := range order[:slices.Index(order, unit)] {
			address += g.sizes[u]
		}
		return address
	}
	for _, a := range g.arcs {
		jumps += a.count * jumpWorth(addressOf(a.to)-addressOf(a.from)+a.offset)
		if slices.Index(order, a.to) == slices.Index(order, a.from)+1 {
			bonuses += a.bonus
		}
	}
	return bonuses, jumps
}

func TestSwapsArePricedExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, _ := newGraph(drawProblem(t))
		if len(g.sizes) < 3 {
			return
		}
		s := newSequence(g, drawOrder(t, g))
		for range 3 {
			cuts := rapid.SliceOfNDistinct(rapid.Int32Range(1, s.end()), 3, 3, rapid.ID).Draw(t, "cuts")
			slices.Sort(cuts)
			m := swap{cuts[0], cuts[1], cuts[2]}
			bonuses, jumps := g.earnings(s.order)
			bonuses += s.bonusGain(m)
			jumps += s.jumpGain(m)
			s.apply(m)
			if gotBonuses, gotJumps := g.earnings(s.order); gotBonuses != bonuses || gotJumps != jumps {
				t.Fatalf("%v gives %d and %d, want %d and %d", m, gotBonuses, gotJumps, bonuses, jumps)
			}
		}
	})
}

func TestSiftingNeverLoses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, _ := newGraph(drawProblem(t))
		order := drawOrder(t, g)
		_, before := g.earnings(order)
		if _, after := g.earnings(sift(g, order)); after < before {
			t.Fatalf("the jumps earned %d, and now %d", before, after)
		}
	})
}

// bestBonuses tries every set of arcs that share no port.
func bestBonuses(arcs []arc) int64 {
	if len(arcs) == 0 {
		return 0
	}
	rest := slices.DeleteFunc(slices.Clone(arcs), func(a arc) bool { return a.from == arcs[0].from || a.to == arcs[0].to })
	return max(bestBonuses(arcs[1:]), arcs[0].bonus+bestBonuses(rest))
}

func TestMatchingIsBestOnForests(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each arc joins a new port to an old one. Exits are of even units, and entrances of odd.
		g := &graph{sizes: make([]int64, rapid.IntRange(2, 14).Draw(t, "units"))}
		for u := int32(1); int(u) < len(g.sizes); u++ {
			old := u - 1 - 2*rapid.Int32Range(0, (u-1)/2).Draw(t, "old")
			a := arc{from: u, to: old, bonus: rapid.Int64Range(1, 20).Draw(t, "bonus")}
			if u%2 == 1 {
				a.from, a.to = a.to, a.from
			}
			g.arcs = append(g.arcs, a)
		}
		var got int64
		for i, chosen := range fallThroughs(g) {
			if chosen {
				got += g.arcs[i].bonus
			}
		}
		if want := bestBonuses(g.arcs); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

// A program builds nested statements, with counts that add up.
type program struct {
	Problem
	source *rand.PCG
}

func (p *program) below(n int) int { return int(p.source.Uint64() % uint64(n)) }

func (p *program) node() int32 {
	p.Nodes = append(p.Nodes, NewNode(4+4*p.below(1<<p.below(6)), Unconditional, none))
	return int32(len(p.Nodes) - 1)
}

func (p *program) edge(from, to int32, count uint64) {
	if count > 0 {
		p.Edges = append(p.Edges, Edge{From: from, To: to, Count: count})
	}
}

// statements adds about so many nodes after one that runs count times, and returns the last.
func (p *program) statements(last int32, count uint64, nodes int) int32 {
	for end := len(p.Nodes) + nodes; len(p.Nodes) < end; {
		inner := min(end-len(p.Nodes), 1<<p.below(7)) / 3
		arm := func(from, to int32, count uint64) {
			first := p.node()
			p.edge(from, first, count)
			p.edge(p.statements(first, count, inner), to, count)
		}
		join := p.node()
		some := count * uint64(p.below(101)) / 100
		p.Nodes[last].ending = Conditional
		switch p.below(4) {
		case 0: // if
			arm(last, join, some)
			p.edge(last, join, count-some)
		case 1: // if-else
			arm(last, join, some)
			arm(last, join, count-some)
		case 2: // while
			arm(last, last, 3*some)
			p.edge(last, join, count)
		case 3: // a switch, whose last case can also be reached from its first
			p.Nodes[last].ending = Switch
			shared := p.node()
			arm(last, shared, some/2)
			p.edge(last, shared, some-some/2)
			p.edge(shared, join, some)
			arm(last, join, count-some)
		}
		last = join
	}
	return last
}

// The scores hold each constant of tuning.go to what it gains. If a change is meant, renew
// them, and see that none has fallen.
func TestGoldenScores(t *testing.T) {
	source := rand.NewPCG(1, 2)
	structured := func(nodes int) *Problem {
		p := &program{source: source}
		p.statements(p.node(), 10_000, nodes)
		return &p.Problem
	}
	// Each node leads to so many others, anywhere.
	unstructured := func(nodes, edges int) *Problem {
		p := &program{source: source}
		for range nodes {
			from := p.node()
			for range edges {
				p.edge(from, int32(p.below(nodes)), uint64(400+p.below(100)))
			}
		}
		return &p.Problem
	}
	var got []string
	for _, p := range []*Problem{
		structured(30), structured(300), structured(10_000), unstructured(200, 40), unstructured(6000, 2),
	} {
		slices.SortStableFunc(p.Edges, func(a, b Edge) int { return int(a.From - b.From) })
		got = append(got, p.score(p.Solve(), make([]placement, len(p.Nodes))).String())
	}
	if got := fmt.Sprint(got); got != "[4052770484 44369850816 1848602464140 12448600720 125372704856]" {
		t.Errorf("the scores are %s", got)
	}
}
