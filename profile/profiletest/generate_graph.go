package profiletest

import (
	"cmp"
	"math"
	"slices"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// GraphOptions shape the graphs that [Graphs] draws. A nil pointer means the defaults.
type GraphOptions struct {
	// MaxBlocks is the most blocks that a graph has. Zero means 16.
	MaxBlocks int
	// Structured asks for what nested ifs and whiles give: reducible graphs with one
	// exit, in which every block is reachable and no edge leads to the entry.
	Structured bool
}

// Graphs draws control-flow graphs. By default they have all that a [cfg.Graph] may:
// irreducible loops, slots with one target, unreachable blocks, several exits or none.
func Graphs(opts *GraphOptions) *rapid.Generator[*cfg.Graph] {
	o := *cmp.Or(opts, new(GraphOptions))
	return rapid.Custom(func(t *rapid.T) *cfg.Graph {
		blocks := rapid.IntRange(1, max(cmp.Or(o.MaxBlocks, 16), 1)).Draw(t, "blocks")
		draw := drawJumps
		if o.Structured {
			draw = drawStructure
		}
		g, err := cfg.NewGraph(draw(t, blocks))
		if err != nil {
			t.Fatalf("building a graph: %v", err)
		}
		return g
	})
}

func drawJumps(t *rapid.T, blocks int) [][]int {
	successors := make([][]int, blocks)
	for b := range successors {
		for range rapid.SampledFrom([]int{2, 1, 2, 0, 1, 3, 5}).Draw(t, "slots") {
			// rapid favours small numbers, so most edges lead a little way ahead.
			ahead := rapid.IntRange(1, blocks).Draw(t, "ahead")
			successors[b] = append(successors[b], (b+ahead)%blocks)
		}
	}
	return successors
}

// drawStructure starts with one block, and puts statements after blocks that it has.
func drawStructure(t *rapid.T, blocks int) [][]int {
	successors := [][]int{nil}
	for len(successors) < blocks {
		// A statement's blocks are numbered from n. The last goes on where b did.
		n := len(successors)
		statements := [][][]int{
			{{n}},                                 // straight on
			{{n, n + 1}, {n + 1}},                 // if
			{{n}, {n, n + 1}},                     // do-while
			{{n, n + 1}, {n + 2}, {n + 2}},        // if-else
			{{n}, {n + 1, n + 2}, {n}},            // while
			{{n + 2, n, n + 1}, {n + 1}, {n + 2}}, // a switch with a case that falls through
		}
		statements = slices.DeleteFunc(statements, func(s [][]int) bool { return n+len(s) > blocks })
		statement := rapid.SampledFrom(statements).Draw(t, "statement")
		b := rapid.IntRange(0, n-1).Draw(t, "after")
		successors = append(successors, statement[1:]...)
		successors = append(successors, successors[b])
		successors[b] = statement[0]
	}
	return successors
}

// Flows draws the exact counts of some calls of a function: possibly none, and often
// billions. Each call ends in one of [cfg.Plan.Ends], for the plan that has these options.
func Flows(g *cfg.Graph, opts *cfg.PlaceOptions) *rapid.Generator[*cfg.Flow] {
	return rapid.Custom(func(t *rapid.T) *cfg.Flow {
		plan, err := g.PlaceCounters(opts)
		if err != nil {
			t.Fatalf("finding where calls end: %v", err)
		}
		n := g.NumBlocks()
		w := walker{t: t, graph: g, wayOut: waysOut(g, plan.Ends())}
		w.flow = &cfg.Flow{Blocks: make([]uint64, n), Guessed: make([]bool, n), Open: make([]bool, n)}
		for b := range n {
			w.flow.Edges = append(w.flow.Edges, make([]uint64, g.NumSlots(b)))
		}
		for range rapid.SampledFrom([]int{3, 1, 8, 2, 0}).Draw(t, "walks") {
			w.walk()
		}
		return w.flow
	})
}

const noSlot = -1

// waysOut returns, for each block, the slot that leads soonest to one of the ends.
// An end has noSlot.
func waysOut(g *cfg.Graph, ends []int) []int {
	slots := slices.Repeat([]int{noSlot}, g.NumBlocks())
	seen := make([]bool, g.NumBlocks())
	for _, b := range ends {
		seen[b] = true
	}
	predecessors := g.Predecessors()
	for queue := slices.Clone(ends); len(queue) > 0; queue = queue[1:] {
		for _, e := range predecessors[queue[0]] {
			if !seen[e.Block] {
				seen[e.Block] = true
				slots[e.Block] = e.Slot
				queue = append(queue, e.Block)
			}
		}
	}
	return slots
}

// A walker adds calls to a flow.
type walker struct {
	t      *rapid.T
	graph  *cfg.Graph
	wayOut []int
	flow   *cfg.Flow
}

// walk draws one path from the entry to an end, and how many calls take it.
func (w *walker) walk() {
	var path []cfg.Edge
	b := 0
	step := func(slot int) {
		path = append(path, cfg.Edge{Block: b, Slot: slot})
		b = w.graph.Successor(b, slot)
	}
	for steps := rapid.SampledFrom([]int{12, 40, 3, 0}).Draw(w.t, "steps"); steps > 0; steps-- {
		if w.graph.NumSlots(b) == 0 {
			break
		}
		step(rapid.IntRange(0, w.graph.NumSlots(b)-1).Draw(w.t, "slot"))
		start := slices.IndexFunc(path, func(e cfg.Edge) bool { return e.Block == b })
		if start >= 0 && sometimes(w.t, "more trips") {
			w.add(path[start:], w.times())
		}
	}
	for w.wayOut[b] != noSlot {
		step(w.wayOut[b])
	}
	calls := w.times()
	w.add(path, calls)
	w.flow.Blocks[b] += calls
	w.flow.Calls += calls
}

// times is small enough that no count of a flow overflows.
func (w *walker) times() uint64 {
	return rapid.OneOf(rapid.Uint64Range(1, 3), rapid.Uint64Range(1, 1<<40)).Draw(w.t, "times")
}

func (w *walker) add(path []cfg.Edge, times uint64) {
	for _, e := range path {
		w.flow.Blocks[e.Block] += times
		w.flow.Edges[e.Block][e.Slot] += times
	}
}

// SampledCounts draws what a sampling profiler might say of each block of a flow. A
// count c is right, or unknown, or off by up to 3√c. They shrink towards being right.
func SampledCounts(flow *cfg.Flow) *rapid.Generator[[]cfg.Count] {
	return rapid.Custom(func(t *rapid.T) []cfg.Count {
		noisy := rapid.Bool().Draw(t, "noisy")
		sparse := rapid.Bool().Draw(t, "sparse")
		counts := make([]cfg.Count, len(flow.Blocks))
		for b, count := range flow.Blocks {
			if sparse && rapid.Bool().Draw(t, "unknown") {
				continue
			}
			if noisy {
				noise := uint64(3 * math.Sqrt(float64(count)))
				count = rapid.Uint64Range(sat.Sub(count, noise), sat.Add(count, noise)).Draw(t, "count")
			}
			counts[b] = cfg.Count{Value: count, Known: true}
		}
		return counts
	})
}

// FunctionSamples draws a profile of one function that ran as the flow says. It has
// the [SampledCounts] of each block b at the location at(b), and the calls as its head.
func FunctionSamples(
	function funcref.Ref, flow *cfg.Flow, at func(block int) profile.Location,
) *rapid.Generator[*profile.Sample] {
	return generator(nil, func(d drawer) (*profile.Sample, error) {
		counts := SampledCounts(flow).Draw(d.t, "counts")
		var total uint64
		for _, count := range counts {
			total = sat.Add(total, count.Value)
		}
		var builder profile.SampleBuilder
		record := builder.AddFunction(function, total, flow.Calls)
		for b, count := range counts {
			if count.Known {
				record.AddCount(at(b), count.Value)
			}
		}
		return builder.Build(nil)
	})
}
