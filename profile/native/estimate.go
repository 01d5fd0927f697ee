package native

import (
	"slices"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/machine"
)

// A timer samples time, and a compiler wants executions. Within a function the two are
// roughly in proportion, so a block's samples, divided by the time that its instructions
// are expected to take, estimate its count. That is very noisy. But counts must also
// form a flow, and [cfg.Graph.Infer] finds the flow that fits all the blocks best.
//
// Registers add sightings of where a branch was about to go. Each edge of such a
// branch gets a block of its own, whose count is the edge's share of the branch's count.
//
// Both kinds of count are weighed by the flow, so it is inferred several times.
// Products are converted to float64 before they are added to, which keeps them from being
// fused on some architectures.

// countsPerSample lets an integer flow split a block that has only a few samples.
const countsPerSample = 1000

// An estimate is the flow through one function.
type estimate struct {
	*function
	graph      *machine.Graph
	hits       map[uint64]uint64
	directions map[uint64][]direction

	samples []float64 // by instruction
	times   []float64 // by instruction: what one execution is expected to take
	sighted []sightedEdge
	flow    *cfg.Flow // the latest, in which the blocks of sighted come after the graph's
}

// A sightedEdge leaves a block whose direction was seen.
type sightedEdge struct {
	source    int
	seen, all float64 // the sightings of this edge, and of the block
}

// calls returns how often the function is entered.
func (e *estimate) calls() uint64 { return e.flow.Edges[machine.EntryBlock][0] }

func (e *estimate) instructionCounts() []uint64 {
	counts := make([]uint64, len(e.code.Instructions))
	for i := range counts {
		counts[i] = e.flow.Blocks[e.graph.BlockOf[i]]
	}
	return counts
}

func (e *estimate) infer() error {
	e.weighInstructions()
	g, err := cfg.NewGraph(e.splitSightedEdges())
	if err != nil {
		return err
	}
	toHiddenCode := cfg.Edge{Block: machine.EntryBlock, Slot: 1}
	opts := &cfg.InferOptions{Unlikely: []cfg.Edge{toHiddenCode}}
	rounds := timerRounds
	if len(e.sighted) > 0 {
		rounds = directionRounds
	}
	counts := make([]cfg.Count, g.NumBlocks())
	for range rounds {
		for b := range e.graph.Blocks {
			counts[b] = e.blockCount(b)
		}
		for n, edge := range e.sighted {
			counts[len(e.graph.Blocks)+n] = e.edgeCount(edge)
		}
		if e.flow, err = g.Infer(counts, opts); err != nil {
			return err
		}
	}
	return nil
}

func (e *estimate) weighInstructions() {
	e.samples = make([]float64, len(e.code.Instructions))
	e.times = make([]float64, len(e.code.Instructions))
	for i, in := range e.code.Instructions {
		e.samples[i] = float64(e.hits[in.Address])
		first := e.graph.Blocks[e.graph.BlockOf[i]].First
		switch {
		case i == first:
			e.times[i] = blockStartTime
		case e.code.Instructions[i-1].Loads:
			e.times[i] = afterLoadTime
		default:
			e.times[i] = 1
		}
		if i == first+1 && (first == 0 || e.code.Instructions[first-1].Kind != machine.Branch) {
			e.times[i] += jumpTime
		}
	}
}

// blockCount is unknown for a block without instructions.
func (e *estimate) blockCount(b int) cfg.Count {
	block := e.graph.Blocks[b]
	var samples, time float64
	for i := block.First; i < block.End; i++ {
		own := e.samples[i]
		trust := 1.0
		if e.flow != nil {
			expected := float64(float64(e.flow.Blocks[b]) / countsPerSample * e.times[i])
			own = min(own, stallLimit*(expected+1))
			trust = 1 / (1 + float64(dispersion*expected))
		}
		if i == block.First {
			trust *= blockStartTrust
		}
		samples += float64(trust * own)
		time += float64(trust * e.times[i])
	}
	if time == 0 {
		return cfg.Count{}
	}
	return cfg.Count{Known: true, Value: rounded(countsPerSample * samples / time), Confidence: time}
}

// edgeCount is unknown in the first round.
func (e *estimate) edgeCount(edge sightedEdge) cfg.Count {
	if e.flow == nil {
		return cfg.Count{}
	}
	source := max(float64(e.flow.Blocks[edge.source]), 1)
	worth := directionTrust * edge.all / (1 + float64(directionDispersion*edge.all))
	// A confidence of 1 makes a count worth one sample for each countsPerSample.
	confidence := worth * countsPerSample / source
	return cfg.Count{Known: true, Value: rounded(source * edge.seen / edge.all), Confidence: confidence}
}

func rounded(count float64) uint64 {
	const largest = 1 << 50 // no recording comes near, and Infer slows down soon after
	return uint64(min(count, largest) + 0.5)
}

// splitSightedEdges returns the graph's successors, with a new block on each edge of e.sighted.
func (e *estimate) splitSightedEdges() [][]int {
	successors := make([][]int, len(e.graph.Blocks))
	sightings := e.sightingsByBlock()
	for b, block := range e.graph.Blocks {
		successors[b] = block.Successors
		var all uint64
		for _, successor := range block.Successors {
			all += sightings[b][successor]
		}
		if all == 0 {
			continue
		}
		successors[b] = slices.Clone(block.Successors)
		for slot, successor := range block.Successors {
			successors[b][slot] = len(successors)
			successors = append(successors, []int{successor})
			e.sighted = append(e.sighted, sightedEdge{source: b, seen: float64(sightings[b][successor]), all: float64(all)})
		}
	}
	return successors
}

// sightingsByBlock returns how often each block was seen to lead to each other.
func (e *estimate) sightingsByBlock() map[int]map[int]uint64 {
	sightings := map[int]map[int]uint64{}
	for i, in := range e.code.Instructions {
		source := e.graph.BlockOf[i]
		successors := e.graph.Blocks[source].Successors
		switch {
		case in.Kind == machine.IndirectJump && len(successors) == 1:
			source = successors[0] // the block of its table
		case in.Kind != machine.Branch:
			continue
		}
		for _, d := range e.directions[in.Address] {
			target := machine.ExitBlock
			if to, local := e.code.Index(d.to); local {
				target = e.graph.BlockOf[to]
			}
			if sightings[source] == nil {
				sightings[source] = map[int]uint64{}
			}
			increase(sightings[source], target, d.count)
		}
	}
	return sightings
}
