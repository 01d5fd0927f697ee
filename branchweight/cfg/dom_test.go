package cfg

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// anyGraph draws graphs with repeated slots, irreducible loops, loops without an
// exit, edges to the entry and unreachable blocks.
func anyGraph(t *rapid.T, maxBlocks int) *Graph {
	successors := make([][]int, rapid.IntRange(1, maxBlocks).Draw(t, "blocks"))
	for b := range successors {
		successors[b] = rapid.SliceOfN(rapid.IntRange(0, len(successors)-1), 0, 3).Draw(t, "successors")
		if b+1 < len(successors) && rapid.IntRange(0, 3).Draw(t, "falls through") < 3 {
			successors[b] = append(successors[b], b+1)
		}
	}
	return mustGraph(t, successors)
}

// reachableFrom marks the blocks that paths from one block reach without entering another.
func reachableFrom(g *Graph, from, avoid int) []bool {
	seen := make([]bool, g.NumBlocks())
	var visit func(int)
	visit = func(b int) {
		if b != avoid && !seen[b] {
			seen[b] = true
			for _, to := range g.Successors(b) {
				visit(to)
			}
		}
	}
	visit(from)
	return seen
}

func TestDominatorsAgainstDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 40)
		tree, reachable := g.Dominators(), reachableFrom(g, 0, none)
		for a := range g.NumBlocks() {
			without := reachableFrom(g, 0, a)
			for b := range g.NumBlocks() {
				if want := reachable[b] && !without[b]; tree.Dominates(a, b) != want {
					t.Fatalf("Dominates(%d, %d) is not %v", a, b, want)
				}
				if p := tree.Parent(b); (p != none && tree.Dominates(a, p)) != (a != b && tree.Dominates(a, b)) {
					t.Fatalf("Parent(%d) = %d is wrong about %d", b, p, a)
				}
			}
			if tree.Reachable(a) != reachable[a] {
				t.Fatalf("Reachable(%d) is wrong", a)
			}
		}
	})
}

// shapes are graphs of about n blocks that tend to make algorithms deep or quadratic.
var shapes = map[string]func(n, b int) []int{
	"chain":      func(_, b int) []int { return []int{b + 1} },
	"descending": func(n, b int) []int { return []int{(b + n - 1) % n} },
	"diamonds":   func(n, b int) []int { return [][]int{{b + 1, min(b+2, n-1)}, {min(b+2, n-1)}, {b + 1}}[b%3] },
	"falling": func(n, b int) []int {
		if b > 0 {
			return []int{b + 1, n - 1}
		}
		cases := make([]int, n-1)
		for i := range cases {
			cases[i] = i + 1
		}
		return cases
	},
	"ladder": func(n, b int) []int { return []int{b + 1, n - 1} },
	"nest":   func(n, b int) []int { return []int{b + 1, min(b+1, n-1-b)} },
	"switch": func(n, b int) []int {
		if b > 0 {
			return []int{n - 1}
		}
		cases := make([]int, n-2)
		for i := range cases {
			cases[i] = i + 1
		}
		return cases
	},
}

func shapeGraph(t rapid.TB, name string, n int) *Graph {
	successors := make([][]int, n)
	for b := range n - 1 {
		successors[b] = shapes[name](n, b)
	}
	if name == "descending" {
		successors[n-1], successors[1] = []int{n - 2}, nil
	}
	return mustGraph(t, successors)
}

func TestMillionBlockChain(t *testing.T) {
	const n = 1_000_000
	tree := shapeGraph(t, "chain", n).Dominators()
	if in, out := tree.Interval(n - 1); in != n-1 || out != n || tree.Parent(n-1) != n-2 {
		t.Errorf("the last block has [%d, %d] and parent %d", in, out, tree.Parent(n-1))
	}
}

// benchmarkShapes times what prepare returns, on each shape at n and 10n blocks.
func benchmarkShapes(b *testing.B, n int, prepare func(*Graph) func() error) {
	for _, name := range []string{"chain", "descending", "diamonds", "falling", "ladder", "nest", "switch"} {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dx", name, times), func(b *testing.B) {
				run := prepare(shapeGraph(b, name, n*times))
				b.ReportAllocs()
				for b.Loop() {
					if err := run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkScalingDominators(b *testing.B) {
	benchmarkShapes(b, 100_000, func(g *Graph) func() error {
		return func() error { g.Dominators(); return nil }
	})
}
