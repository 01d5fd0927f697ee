package llvmir

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/irtoken"
)

// The parser skips operands. This file reads the few that say something of a branch.
// It assumes nothing of their form: what it does not recognize is an unknown value.

// operands is the tokens of an instruction after its opcode, split at commas, without
// attachments. A phi's "[ value, label ]" thus spans two.
type operands [][]string

func (in Instruction) operands() operands {
	var all operands
	var tokens []string
	s := irtoken.At(in.module.text[:in.end], in.start)
	for s.Next(); s.Kind != irtoken.EOF && s.Kind != irtoken.MetaName; s.Next() {
		if s.Kind == irtoken.Comma {
			all = append(all, tokens)
			tokens = nil
		} else {
			tokens = append(tokens, s.Text())
		}
	}
	if tokens != nil {
		all = append(all, tokens)
	}
	return all
}

// token returns a token of an operand, counting from the end if index is negative,
// or "" if there is none.
func (o operands) token(operand, index int) string {
	if operand >= len(o) {
		return ""
	}
	tokens := o[operand]
	if index < 0 {
		index += len(tokens)
	}
	if index < 0 || index >= len(tokens) {
		return ""
	}
	return tokens[index]
}

// value returns the value of an operand, which follows its flags and type.
func (o operands) value(operand int) string { return o.token(operand, -1) }

// predicate returns that of an icmp.
func (o operands) predicate() string {
	if o.token(0, 0) == "samesign" {
		return o.token(0, 1)
	}
	return o.token(0, 0)
}

// resultName returns the name that the instruction defines, with its %, or "".
func (in Instruction) resultName() string {
	before := strings.TrimRight(in.module.text[:in.start], " \t")
	for _, marker := range [...]string{"musttail", "notail", "tail"} {
		before = strings.TrimRight(strings.TrimSuffix(before, marker), " \t")
	}
	before, ok := strings.CutSuffix(before, "=")
	if !ok {
		return ""
	}
	before = strings.TrimRight(before, " \t")
	return before[max(strings.LastIndexByte(before, '%'), 0):]
}

// constant returns the value of a literal integer, or of a null pointer.
func constant(token string) (int64, bool) {
	switch {
	case token == "true":
		return 1, true
	case token == "false" || token == "null":
		return 0, true
	case strings.HasPrefix(token, "%"):
		return 0, false // spares ParseInt the making of an error
	}
	n, err := strconv.ParseInt(token, 10, 64)
	return n, err == nil
}

// values finds the definitions in one function.
type values struct {
	function *Function
	index    map[string]int32 // of the instructions, by the names that they define
	read     map[int32]*definition
	// These are made for the first phi that is read.
	blocks   map[string]int // by label
	incoming [][]cfg.Edge
}

// A definition is an instruction that yields a value. The zero definition stands
// for an argument, a global or a constant.
type definition struct {
	opcode string
	callee string
	block  int
	operands
}

func newValues(f *Function) *values {
	v := &values{function: f, index: map[string]int32{}, read: map[int32]*definition{}}
	for i := range f.instructions {
		if name := (Instruction{f.module, &f.instructions[i]}).resultName(); name != "" {
			v.index[name] = int32(i)
		}
	}
	return v
}

func (v *values) definition(name string) *definition {
	i, ok := v.index[name]
	if !ok {
		return &definition{}
	}
	d := v.read[i]
	if d == nil {
		in := Instruction{v.function.module, &v.function.instructions[i]}
		d = &definition{opcode: in.Opcode(), operands: in.operands()}
		d.callee, _ = in.Callee()
		d.block, _ = slices.BinarySearchFunc(v.function.blocks, i+1, func(b block, end int32) int {
			return int(b.end - end)
		})
		v.read[i] = d
	}
	return d
}

// castOf returns the value that a definition merely widens, narrows or freezes, or "".
func (d *definition) castOf() string {
	switch d.opcode {
	case "zext", "sext", "trunc":
		return d.token(0, -3) // as in "i8 %x to i32"
	case "freeze":
		return d.value(0)
	}
	return ""
}

// An arrival is an edge into a phi's block, with the value that the phi then has.
type arrival struct {
	edge  cfg.Edge
	value string
}

func (v *values) arrivals(phi *definition) []arrival {
	v.indexBlocks()
	byBlock := map[int]string{}
	for i := 0; i+1 < len(phi.operands); i += 2 {
		label := strings.TrimPrefix(phi.token(i+1, 0), "%")
		if from, ok := v.blocks[irtoken.Unquote(label)]; ok {
			byBlock[from] = phi.value(i)
		}
	}
	var arrivals []arrival
	for _, edge := range v.incoming[phi.block] {
		arrivals = append(arrivals, arrival{edge: edge, value: byBlock[edge.Block]})
	}
	return arrivals
}

func (v *values) indexBlocks() {
	if v.blocks != nil {
		return
	}
	v.blocks = map[string]int{}
	v.incoming = make([][]cfg.Edge, len(v.function.blocks))
	for b, block := range v.function.Blocks() {
		v.blocks[block.Name()] = b
		for slot, to := range v.function.graph.Successors(b) {
			v.incoming[to] = append(v.incoming[to], cfg.Edge{Block: b, Slot: slot})
		}
	}
}
