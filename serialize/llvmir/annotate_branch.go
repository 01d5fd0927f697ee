package llvmir

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/profile/annotate"
)

// A test is a br or a switch, seen as a function of one value.
type test struct {
	block   int
	operand string
	// subject is what the operand was before any casts and comparisons with
	// constants. The steps are those comparisons, the last first.
	subject string
	steps   []comparison
	slots   map[int64]int // by the value after the steps; any other takes slot 0
}

type comparison struct {
	with  int64
	equal bool // as opposed to "not equal"
}

func (v *values) test(block int, end Instruction) test {
	operands := end.operands()
	t := test{block: block, operand: operands.value(0), slots: map[int64]int{}}
	t.subject = t.operand
	if end.Opcode() == "br" {
		t.slots[0] = 1
	} else {
		// Operand i ends with the value of slot i.
		for slot := 1; slot < v.function.graph.NumSlots(block); slot++ {
			if k, ok := constant(operands.value(slot)); ok {
				t.slots[k] = slot
			}
		}
	}
	for range maxSteps {
		d := v.definition(t.subject)
		k, isConstant := constant(d.value(1))
		switch {
		case d.castOf() != "":
			t.subject = d.castOf()
		case d.opcode == "xor" && d.value(1) == "true":
			t.subject = d.value(0)
			t.steps = append(t.steps, comparison{with: 0, equal: true})
		case d.opcode == "icmp" && isConstant && (d.predicate() == "eq" || d.predicate() == "ne"):
			t.subject = d.value(0)
			t.steps = append(t.steps, comparison{with: k, equal: d.predicate() == "eq"})
		default:
			return t
		}
	}
	return t
}

// edge returns the edge that is taken if the subject has a value.
func (t test) edge(value int64) cfg.Edge {
	for _, step := range slices.Backward(t.steps) {
		holds := (value == step.with) == step.equal
		value = 0
		if holds {
			value = 1
		}
	}
	return cfg.Edge{Block: t.block, Slot: t.slots[value]}
}

// describeBranches adds to a body what the IR shows of its branches.
func (d *describer) describeBranches(f *Function, body *annotate.Body) {
	if len(f.blocks) == 1 {
		return
	}
	v := newValues(f)
	for b, block := range f.Blocks() {
		end := block.Terminator()
		opcode := end.Opcode()
		if f.graph.NumSlots(b) < 2 || opcode != "br" && opcode != "switch" {
			continue
		}
		t := v.test(b, end)
		// The optimizer folds a test of a constant, so it has no samples, and no other hint matters.
		if result, ok := d.constantResult(v.definition(t.subject).callee); ok {
			for slot := range f.graph.Successors(b) {
				if edge := (cfg.Edge{Block: b, Slot: slot}); edge != t.edge(result) {
					body.Unlikely = append(body.Unlikely, edge)
				}
			}
			continue
		}
		body.Implications = v.appendFlags(body.Implications, t, t.subject, b, maxSteps)
		if opcode != "br" {
			continue
		}
		body.Implications = append(body.Implications, v.fixedTurns(b, t.operand)...)
		if c, ok := v.condition(t); ok {
			body.Conditions = append(body.Conditions, c)
		}
	}
}

// constantResult returns what a function is known to return.
func (d *describer) constantResult(callee string) (int64, bool) {
	// This holds only where a caller passes a constant, and such calls fold away.
	if strings.HasPrefix(callee, "llvm.is.constant.") {
		return 0, true
	}
	f := d.defined[callee]
	if f == nil || len(f.blocks) != 1 {
		return 0, false
	}
	return constant(f.Block(0).Terminator().operands().value(0))
}

// appendFlags appends the implications of a test of a phi that has constant inputs,
// as clang makes for && and ||, and for leaving a scope. The value is that of the
// subject at the end of the block.
func (v *values) appendFlags(
	all []annotate.Implication, t test, value string, block, steps int,
) []annotate.Implication {
	phi := v.definition(value)
	if phi.opcode != "phi" || steps == 0 || !v.leadsStraight(phi.block, block) {
		return all
	}
	for _, a := range v.arrivals(phi) {
		if k, ok := constant(a.value); ok {
			all = append(all, annotate.Implication{If: a.edge, Then: t.edge(k)})
		} else if v.function.graph.NumSlots(a.edge.Block) == 1 && a.edge.Block != block {
			all = v.appendFlags(all, t, a.value, a.edge.Block, steps-1)
		}
	}
	return all
}

// leadsStraight reports whether control goes from one block to another without a choice.
func (v *values) leadsStraight(from, to int) bool {
	g := v.function.graph
	for range maxSteps {
		if from == to || g.NumSlots(from) != 1 {
			break
		}
		from = g.Successor(from, 0)
	}
	return from == to
}

// condition names what a br tests, if that is a predicate function or a field of a
// structure. Other expressions are too common to say anything of each other.
func (v *values) condition(t test) (annotate.Condition, bool) {
	if callee := v.definition(t.subject).callee; callee != "" && t.edge(0) != t.edge(1) {
		return annotate.Condition{Key: callee, True: t.edge(1)}, true
	}
	var shape strings.Builder
	v.writeShape(&shape, t.operand, shapeDepth)
	key := shape.String()
	return annotate.Condition{Key: key, True: cfg.Edge{Block: t.block}}, strings.Contains(key, "getelementptr")
}

// writeShape writes the expression that computes a value, with no local name in it.
func (v *values) writeShape(w *strings.Builder, value string, depth int) {
	if !strings.HasPrefix(value, "%") {
		w.WriteString(value)
		return
	}
	d := v.definition(value)
	switch {
	case d.callee != "":
		w.WriteString(d.callee)
		return
	case depth == 0 || slices.Contains([]string{"", "phi", "call", "invoke", "alloca"}, d.opcode):
		w.WriteByte('_')
		return
	}
	w.WriteString(d.opcode)
	w.WriteByte('(')
	for i, tokens := range d.operands {
		for _, token := range tokens {
			switch {
			case d.opcode != "getelementptr":
				v.writeShape(w, token, depth-1)
			case i == 0 || !strings.HasPrefix(token, "%"):
				w.WriteString(token) // the type and the constant indexes name the field
			default:
				w.WriteByte('_')
			}
			w.WriteByte(' ')
		}
	}
	w.WriteByte(')')
}
