package gossa

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// exactChance returns the probability of an If's first side, where the code alone settles
// it: in a test of constants, and at the only exit of a loop with a constant number of trips.
func (s *shape) exactChance(test *ssa.If) (then float64, ok bool) {
	if holds, ok := constantTruth(test.Cond); ok {
		if holds {
			return 1, true
		}
		return 0, true
	}
	b := test.Block()
	header := s.loops.Header(b.Index)
	firstLeaves := leavesLoop(s.loops, b, b.Succs[0])
	if firstLeaves == leavesLoop(s.loops, b, b.Succs[1]) || s.exits[header] != 1 {
		return 0, false
	}
	exit := b.Succs[1]
	if firstLeaves {
		exit = b.Succs[0]
	}
	// An exit that panics is not among those counted, so the loop has another.
	if s.isPanicEdge(b, exit) {
		return 0, false
	}
	c, ok := countedTest(test, s.loops)
	if !ok {
		return 0, false
	}
	c.until = firstLeaves
	passes, ok := c.passes()
	if firstLeaves {
		return 1 / (passes + 1), ok
	}
	return passes / (passes + 1), ok
}

// countExits returns, by header, how many edges leave each loop other than to panic.
func (s *shape) countExits(fn *ssa.Function) []int {
	exits := make([]int, len(fn.Blocks))
	for _, from := range fn.Blocks {
		for _, to := range from.Succs {
			if s.isPanicEdge(from, to) {
				continue
			}
			for h := s.loops.Header(from.Index); h >= 0 && !s.loops.Contains(h, to.Index); h = s.loops.Parent(h) {
				exits[h]++
			}
		}
	}
	return exits
}

func (s *shape) isPanicEdge(from, to *ssa.BasicBlock) bool {
	return s.doomed[to.Index] && !s.doomed[from.Index]
}

// A counter is an integer that goes from first by step, while "counter op limit" holds.
type counter struct {
	first, step, limit constant.Value
	op                 token.Token
	swapped            bool // the limit is on the left
	until              bool // it goes on until the comparison holds instead
	typ                *types.Basic
}

// countedTest recognizes an If that compares its loop's counter with a constant, once a trip.
func countedTest(test *ssa.If, loops *cfg.LoopForest) (counter, bool) {
	compare, ok := test.Cond.(*ssa.BinOp)
	if !ok {
		return counter{}, false
	}
	tested := compare.X
	c := counter{op: compare.Op, limit: integerOf(compare.Y)}
	if c.limit == nil {
		tested = compare.Y
		c = counter{op: compare.Op, limit: integerOf(compare.X), swapped: true}
	}
	c.typ, _ = tested.Type().Underlying().(*types.Basic)
	base, offset := splitSum(tested)
	phi, ok := base.(*ssa.Phi)
	if !ok || c.limit == nil || c.typ == nil || phi.Block().Index != loops.Header(test.Block().Index) {
		return counter{}, false
	}

	var starts, steps []constant.Value
	for i, from := range phi.Block().Preds {
		if !phi.Block().Dominates(from) {
			starts = append(starts, integerOf(phi.Edges[i]))
			continue
		}
		previous, step := splitSum(phi.Edges[i])
		if previous != phi || !test.Block().Dominates(from) {
			return counter{}, false
		}
		steps = append(steps, step)
	}
	if !areOneConstant(starts) || !areOneConstant(steps) {
		return counter{}, false
	}
	c.first = constant.BinaryOp(starts[0], token.ADD, offset)
	c.step = steps[0]
	return c, true
}

func (c counter) goesOnAt(v constant.Value) bool {
	if c.swapped {
		return constant.Compare(c.limit, c.op, v) != c.until
	}
	return constant.Compare(v, c.op, c.limit) != c.until
}

// passes returns how often the test lets the loop go on. That is not known if the counter overflows.
func (c counter) passes() (float64, bool) {
	if !c.fits(c.first) {
		return 0, false
	}
	if !c.goesOnAt(c.first) {
		return 0, true
	}
	if constant.Sign(c.step) == 0 {
		return 0, false
	}
	// The limit is reached after this many whole steps, or passed with the next.
	distance := constant.BinaryOp(c.limit, token.SUB, c.first)
	steps := constant.BinaryOp(distance, token.QUO_ASSIGN, c.step) // integer division
	for _, n := range []constant.Value{steps, constant.BinaryOp(steps, token.ADD, constant.MakeInt64(1))} {
		last := constant.BinaryOp(c.first, token.ADD, constant.BinaryOp(n, token.MUL, c.step))
		if constant.Sign(n) > 0 && c.fits(last) && !c.goesOnAt(last) {
			passes, _ := constant.Float64Val(n)
			return passes, true
		}
	}
	return 0, false
}

// fits reports whether the counter's type holds a value, where an int has 64 bits.
func (c counter) fits(v constant.Value) bool {
	bits := 8 * int((&types.StdSizes{WordSize: 8}).Sizeof(c.typ))
	if c.typ.Info()&types.IsUnsigned != 0 {
		return constant.Sign(v) >= 0 && constant.BitLen(v) <= bits
	}
	if constant.Sign(v) < 0 {
		v = constant.UnaryOp(token.XOR, v, 0)
	}
	return constant.BitLen(v) < bits
}

// splitSum returns a value as another plus a constant, which may be zero.
func splitSum(v ssa.Value) (base ssa.Value, offset constant.Value) {
	if sum, ok := v.(*ssa.BinOp); ok {
		x := integerOf(sum.X)
		y := integerOf(sum.Y)
		switch {
		case y != nil && (sum.Op == token.ADD || sum.Op == token.SUB):
			return sum.X, constant.UnaryOp(sum.Op, y, 0)
		case x != nil && sum.Op == token.ADD:
			return sum.Y, x
		}
	}
	return v, constant.MakeInt64(0)
}

// integerOf returns an integer constant, or the length of a slice of a whole array, as
// a literal is. For any other value it returns nil.
func integerOf(v ssa.Value) constant.Value {
	switch v := v.(type) {
	case *ssa.Const:
		if basic, ok := v.Type().Underlying().(*types.Basic); ok && basic.Info()&types.IsInteger != 0 {
			return constant.ToInt(v.Value)
		}
	case *ssa.Call:
		if builtin, ok := v.Call.Value.(*ssa.Builtin); ok && builtin.Name() == "len" {
			return arrayLength(v.Call.Args[0])
		}
	}
	return nil
}

func arrayLength(v ssa.Value) constant.Value {
	slice, ok := v.(*ssa.Slice)
	if !ok || slice.Low != nil || slice.High != nil {
		return nil
	}
	if pointer, ok := slice.X.Type().Underlying().(*types.Pointer); ok {
		if array, ok := pointer.Elem().Underlying().(*types.Array); ok {
			return constant.MakeInt64(array.Len())
		}
	}
	return nil
}

func areOneConstant(values []constant.Value) bool {
	differs := func(v constant.Value) bool { return v == nil || constant.Compare(v, token.NEQ, values[0]) }
	return len(values) > 0 && !slices.ContainsFunc(values, differs)
}

// constantTruth evaluates a condition that is a constant, or compares two integers that are.
func constantTruth(condition ssa.Value) (holds, ok bool) {
	switch v := condition.(type) {
	case *ssa.Const:
		if v.Value != nil {
			return constant.BoolVal(v.Value), true
		}
	case *ssa.BinOp:
		x := integerOf(v.X)
		y := integerOf(v.Y)
		if x != nil && y != nil {
			return constant.Compare(x, v.Op, y), true
		}
	}
	return false, false
}
