package llvmir

import (
	"iter"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/verify"
)

// A Module is the text of an IR file, what [Read] found in it, and the changes
// asked for since. It may be read from many goroutines while none changes it.
type Module struct {
	name      string
	text      string
	functions []*Function
	globals   []global // declarations, and other globals that have a !prof
	groups    map[uint32]*attributes
	metadata  metadata
	profs     []*prof
	flags     moduleFlags

	discriminators profile.DiscriminatorEncoding
	probeList      int // the offset of the tuple in !llvm.pseudo_probe_desc, or 0
	// fromClang15 searches the text, and so waits until it is needed.
	fromClang15 func() bool

	indexOnce sync.Once
	index     funcref.Map[*Function]
}

// A global is anything named with @ that has no body.
type global struct {
	site
	kind       verify.SiteKind
	name       string
	attributes attributes
}

// Functions yields the functions that the module defines, in the order of the
// text. Declarations are left out.
func (m *Module) Functions() iter.Seq[*Function] { return slices.Values(m.functions) }

// Lookup returns the definition of a function. The error is [funcref.ErrNotFound] or
// [funcref.ErrAmbiguous]. A GUID is matched with that of [Function.Name].
func (m *Module) Lookup(ref funcref.Ref) (*Function, error) {
	m.indexOnce.Do(func() {
		// Backwards, so that the first of two definitions with one name stays.
		for _, f := range slices.Backward(m.functions) {
			_ = m.index.Set(funcref.Name(f.name), f) // only a bare GUID can fail
		}
	})
	return m.index.Lookup(ref)
}

// A Function is a function definition.
type Function struct {
	site
	module         *Module
	name           string
	attributes     attributes
	graph          *cfg.Graph
	blocks         []block
	instructions   []instruction
	hasUnreachable bool
}

type block struct {
	name   string // if it is empty, the block has a number
	number uint32
	end    int32 // the index of the instruction after its terminator
}

type instruction struct {
	site
	callee int // the offset of a direct callee's name, or noCallee, or indirectCallee
}

const (
	noCallee       = 0 // not a call, or one of inline assembly or of a constant
	indirectCallee = -1
)

// Name returns the function's name, without its @, quotes or escapes.
func (f *Function) Name() string { return f.name }

// Attribute returns the value of a string attribute, such as "use-sample-profile",
// and whether the function has it, itself or through an attribute group.
func (f *Function) Attribute(key string) (value string, ok bool) {
	for _, id := range slices.Backward(f.attributes.groups) {
		if group := f.module.groups[id]; group != nil {
			if value, ok := group.strings[key]; ok {
				return value, true
			}
		}
	}
	value, ok = f.attributes.strings[key]
	return value, ok
}

// Subprogram returns the function's debug information, if it has any.
func (f *Function) Subprogram() (Subprogram, bool) { return f.module.metadata.subprogram(f.dbg) }

// Graph returns the function's control flow. Blocks are numbered in the order of
// the text, and slots in the order of branch weights.
func (f *Function) Graph() *cfg.Graph { return f.graph }

// Block returns the block with a number of [Function.Graph]. Like a slice, it
// panics if the number is out of range.
func (f *Function) Block(number int) Block {
	var start int32
	if number > 0 {
		start = f.blocks[number-1].end
	}
	b := &f.blocks[number]
	return Block{module: f.module, block: b, instructions: f.instructions[start:b.end]}
}

// Blocks yields each block with its number in [Function.Graph].
func (f *Function) Blocks() iter.Seq2[int, Block] {
	return func(yield func(int, Block) bool) {
		for number := range f.blocks {
			if !yield(number, f.Block(number)) {
				return
			}
		}
	}
}

// Prof returns the function's !prof node, or the zero Node.
func (f *Function) Prof() branchweight.Node { return f.module.profOf(&f.site) }

// SetProf attaches a node in place of any that the function has. The zero Node
// removes them. The node is not checked until [Module.Verify].
func (f *Function) SetProf(node branchweight.Node) { f.module.setProf(&f.site, node, " !prof ") }

// A Block is a basic block of a [Function].
type Block struct {
	module       *Module
	block        *block
	instructions []instruction
}

// Name returns the block's label, without its %, quotes or escapes. For a block
// without a name, it is the number that LLVM gives it.
func (b Block) Name() string { return b.block.label() }

// Instructions yields the block's instructions, the terminator last. Debug
// records are not instructions.
func (b Block) Instructions() iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		for i := range b.instructions {
			if !yield(Instruction{module: b.module, instruction: &b.instructions[i]}) {
				return
			}
		}
	}
}

// Terminator returns the block's last instruction.
func (b Block) Terminator() Instruction {
	return Instruction{module: b.module, instruction: &b.instructions[len(b.instructions)-1]}
}

// An Instruction is an instruction of a [Block]. Two are == if they are the same one.
type Instruction struct {
	module *Module
	*instruction
}

// Opcode returns the instruction's keyword, such as "br", "phi" or "call". A tail
// call is a "call".
func (in Instruction) Opcode() string {
	s := irtoken.At(in.module.text, in.start)
	return s.Text()
}

// Callee returns the name that a call, invoke or callbr calls directly. It returns
// false for any other instruction, and for a call of a pointer, of inline assembly
// or of a constant expression.
func (in Instruction) Callee() (string, bool) {
	if in.callee == noCallee || in.callee == indirectCallee {
		return "", false
	}
	s := irtoken.At(in.module.text, in.callee)
	return irtoken.Unquote(s.Text()[1:]), true
}

// IsIndirectCall reports whether the instruction calls a pointer that is computed
// at run time, and so may have a profile of call targets.
func (in Instruction) IsIndirectCall() bool { return in.callee == indirectCallee }

// Frames yields the instruction's debug location and then, if it was inlined, that
// of each call that it was inlined at, outwards. The last lies in the function
// itself. There are none if the location is missing or lies in no subprogram.
func (in Instruction) Frames() iter.Seq[Frame] {
	return func(yield func(Frame) bool) { in.module.metadata.frames(in.dbg, yield) }
}

// Prof returns the instruction's !prof node, or the zero Node. If there are
// several it is the last, which is the one that LLVM keeps.
func (in Instruction) Prof() branchweight.Node { return in.module.profOf(&in.site) }

// SetProf attaches a node in place of any that the instruction has. The zero Node
// removes them. The node is not checked until [Module.Verify].
func (in Instruction) SetProf(node branchweight.Node) { in.module.setProf(&in.site, node, ", !prof ") }
