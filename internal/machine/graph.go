package machine

import "slices"

// A Graph is the control flow of a function. Three blocks without instructions come first.
type Graph struct {
	Blocks  []Block
	BlockOf []int // by instruction
}

// The blocks that have no instructions.
const (
	// EntryBlock leads to the function's first instruction.
	EntryBlock = iota
	// ExitBlock is where returns and tail calls lead.
	ExitBlock
	// HiddenBlock leads to the code that nothing else is seen to reach, such as landing
	// pads. EntryBlock leads to it by slot 1, and so does each jump without a known table.
	HiddenBlock
)

// A Block is a run of instructions, from First up to but not including End.
type Block struct {
	First, End int
	// Successors has, after a [Branch], the target and then the next block. It is
	// empty after a trap, or a call that no code follows.
	Successors []int
}

// Graph returns the graph of f.
func (f *Function) Graph(memory Memory) *Graph {
	b := graphBuilder{Function: f, tables: f.jumpTargets(memory), dispatch: map[*int]int{}}
	b.splitBlocks()
	for block := HiddenBlock + 1; block < len(b.Blocks) && b.Blocks[block].End > 0; block++ {
		successors := b.successors(b.Blocks[block].End - 1)
		b.Blocks[block].Successors = successors
	}
	entry, _ := f.Index(f.Entry)
	b.Blocks[EntryBlock].Successors = []int{b.BlockOf[entry], HiddenBlock}
	b.reachHidden()
	return &Graph{Blocks: b.Blocks, BlockOf: b.BlockOf}
}

type graphBuilder struct {
	*Function
	Blocks   []Block
	BlockOf  []int
	tables   map[int][]int
	dispatch map[*int]int // the block that the jumps through one table share
}

func (b *graphBuilder) splitBlocks() {
	starts := make([]bool, len(b.Instructions)+1)
	entry, _ := b.Index(b.Entry)
	starts[0] = true
	starts[entry] = true
	for i, in := range b.Instructions {
		if target, ok := b.localTarget(i); ok {
			starts[target] = true
		}
		if !in.Kind.goesOn() || in.Kind == Branch || !b.HasNext(i) {
			starts[i+1] = true
		}
		for _, target := range b.tables[i] {
			starts[target] = true
		}
	}
	b.Blocks = make([]Block, HiddenBlock+1)
	b.BlockOf = make([]int, len(b.Instructions))
	for i := range b.Instructions {
		// Padding that nothing reaches must not hide that the code after it is not reached either.
		endsDeadPadding := i > 0 && b.Instructions[i].Kind != Padding && b.isPadding(b.Blocks[len(b.Blocks)-1])
		if starts[i] || endsDeadPadding {
			b.Blocks = append(b.Blocks, Block{First: i})
		}
		b.BlockOf[i] = len(b.Blocks) - 1
		b.Blocks[len(b.Blocks)-1].End = i + 1
	}
}

func (b *graphBuilder) isPadding(block Block) bool {
	return !slices.ContainsFunc(b.Instructions[block.First:block.End], func(in Instruction) bool {
		return in.Kind != Padding
	})
}

// successors returns the blocks that can follow the last instruction of one.
func (b *graphBuilder) successors(last int) []int {
	next := ExitBlock
	if b.HasNext(last) {
		next = b.BlockOf[last+1]
	}
	target := ExitBlock
	if i, ok := b.localTarget(last); ok {
		target = b.BlockOf[i]
	}
	switch kind := b.Instructions[last].Kind; {
	case kind == Trap, kind.IsCall() && !b.HasNext(last):
		return nil
	case kind == Branch:
		return []int{target, next}
	case kind == Jump, kind == Return:
		return []int{target}
	case kind == IndirectJump && len(b.tables[last]) > 0:
		return []int{b.dispatchBlock(b.tables[last])}
	case kind == IndirectJump:
		return []int{ExitBlock, HiddenBlock}
	}
	return []int{next}
}

// dispatchBlock returns an empty block that leads to a table's targets. Sharing
// it keeps the graph of a threaded interpreter linear in size.
func (b *graphBuilder) dispatchBlock(targets []int) int {
	table := &targets[0] // jumps through one table have one slice
	if _, ok := b.dispatch[table]; !ok {
		var block Block
		for _, i := range targets {
			block.Successors = append(block.Successors, b.BlockOf[i])
		}
		b.dispatch[table] = len(b.Blocks)
		b.Blocks = append(b.Blocks, block)
	}
	return b.dispatch[table]
}

// reachHidden gives HiddenBlock the successors that make all code but padding reachable.
func (b *graphBuilder) reachHidden() {
	reached := make([]bool, len(b.Blocks))
	b.markFrom(EntryBlock, reached)
	led := make([]bool, len(b.Blocks))
	for _, block := range b.Blocks {
		for _, successor := range block.Successors {
			led[successor] = led[successor] || block.End == 0 || !b.isPadding(block)
		}
	}
	hidden := []int{ExitBlock}
	// The blocks that nothing leads to come first. Whatever is left then lies on a cycle.
	for _, onCycle := range []bool{false, true} {
		for n, block := range b.Blocks {
			if !reached[n] && led[n] == onCycle && !b.isPadding(block) {
				hidden = append(hidden, n)
				b.markFrom(n, reached)
			}
		}
	}
	b.Blocks[HiddenBlock].Successors = hidden
}

func (b *graphBuilder) markFrom(start int, reached []bool) {
	reached[start] = true
	for stack := []int{start}; len(stack) > 0; {
		block := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, successor := range b.Blocks[block].Successors {
			if !reached[successor] {
				reached[successor] = true
				stack = append(stack, successor)
			}
		}
	}
}
