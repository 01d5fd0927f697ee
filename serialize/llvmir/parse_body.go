package llvmir

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/irtoken"
)

// A body is the function being parsed. Its storage serves the next one too.
type body struct {
	blocks         []block
	instructions   []instruction
	targets        []target // of all the terminators, in order
	targetEnds     []int    // for each block, where its targets end
	named          map[string]int
	numbered       []int  // the blocks without names; their numbers rise
	next           uint32 // the number of the next value or block that has no name
	hasUnreachable bool
	unlisted       bool // the latest target stands outside any square brackets
}

// A target is a mention of a block, which may be defined later.
type target struct {
	label  string // as written, without the %
	offset int
}

// maxReusedLabels is the size of the largest map of labels that serves another
// function. Clearing a map costs as much as it ever held.
const maxReusedLabels = 256

func (b *body) reset() {
	if b.named == nil || len(b.named) > maxReusedLabels {
		b.named = map[string]int{}
	}
	clear(b.named)
	*b = body{
		blocks:       b.blocks[:0],
		instructions: b.instructions[:0],
		targets:      b.targets[:0],
		targetEnds:   b.targetEnds[:0],
		named:        b.named,
		numbered:     b.numbered[:0],
	}
}

// define accounts for a value or block, given its name as written or "" for none.
// Parameters, results and blocks share one count, which may skip forwards.
func (b *body) define(name string) (number uint32, numbered bool) {
	if name == "" || name == `""` {
		number = b.next
		numbered = true
	} else {
		number, numbered = irtoken.Number(name)
	}
	if numbered {
		b.next = number + 1
	}
	return number, numbered
}

func (b *block) label() string {
	if b.name == "" {
		return strconv.FormatUint(uint64(b.number), 10)
	}
	return b.name
}

// blocks reads a body from its opening brace on.
func (p *parser) blocks(f *Function) {
	p.Expect("{")
	p.block() // there is at least one
	for !p.Is("}") && !p.Is("uselistorder") && p.Kind != irtoken.EOF {
		p.block()
	}
	for p.Accept("uselistorder") {
		for !p.atListEnd() {
			p.Skip()
		}
		p.Expect(",")
		p.Skip()
	}
	p.Expect("}")
	if p.Err != nil {
		return
	}
	f.graph = p.graph()
	f.hasUnreachable = p.body.hasUnreachable
	f.blocks = slices.Clone(p.body.blocks)
	f.instructions = slices.Clone(p.body.instructions)
}

func (p *parser) block() {
	this := p.blockLabel()
	ended := false
	for !ended && p.Err == nil {
		if p.atDebugRecord() {
			p.Next()
			p.Skip() // its operands
		} else {
			ended = p.instruction()
		}
	}
	b := &p.body
	this.end = int32(len(b.instructions))
	b.blocks = append(b.blocks, this)
	b.targetEnds = append(b.targetEnds, len(b.targets))
}

// blockLabel reads the label of the next block, if it has one, and makes the block
// known to [body.find].
func (p *parser) blockLabel() block {
	b := &p.body
	index := len(b.blocks)
	label := ""
	if p.Kind == irtoken.Label {
		label = p.Text()
	}

	var this block
	if number, numbered := b.define(label); numbered {
		if n := len(b.numbered); n > 0 && number <= b.blocks[b.numbered[n-1]].number {
			p.Fail(p.Start, "block %d is out of order: numbers must rise", number)
		}
		this.number = number
		b.numbered = append(b.numbered, index)
	} else {
		this.name = p.name(label)
		// A map that does not grow had the name, which saves looking it up first.
		before := len(b.named)
		b.named[this.name] = index
		if len(b.named) == before {
			p.Fail(p.Start, "label %s is defined twice", fault.Quote(this.name))
		}
	}
	if label != "" {
		p.Next()
	}
	return this
}

func (p *parser) atDebugRecord() bool {
	return p.Kind == irtoken.Hash && strings.HasPrefix(p.Text(), "#dbg_")
}

func (p *parser) graph() *cfg.Graph {
	b := &p.body
	targets := make([]int, len(b.targets))
	for i, t := range b.targets {
		index, found := b.find(t.label)
		if !found {
			p.Fail(t.offset, "label %s is not defined", fault.Quote(irtoken.Unquote(t.label)))
			return nil
		}
		targets[i] = index
	}
	successors := make([][]int, len(b.blocks))
	start := 0
	for i, end := range b.targetEnds {
		successors[i] = targets[start:end]
		start = end
	}
	graph, _ := cfg.NewGraph(successors) // there is a block, and every target is one
	return graph
}

// find returns the index of the block with a label, given as it is written.
func (b *body) find(label string) (int, bool) {
	number, numbered := irtoken.Number(label)
	if !numbered {
		index, found := b.named[irtoken.Unquote(label)]
		return index, found
	}
	i, found := slices.BinarySearchFunc(b.numbered, number, func(index int, number uint32) int {
		return cmp.Compare(b.blocks[index].number, number)
	})
	if !found {
		return 0, false
	}
	return b.numbered[i], true
}
