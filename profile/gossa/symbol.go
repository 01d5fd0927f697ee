package gossa

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

func isRangeBody(fn *ssa.Function) bool {
	_, ok := fn.Syntax().(*ast.RangeStmt)
	return ok
}

func declaredName(fn *ssa.Function) string {
	if number, ok := strings.CutPrefix(fn.Name(), "init#"); ok {
		n, _ := strconv.Atoi(number) // SSA counts from 1, and the compiler from 0
		return "init." + strconv.Itoa(n-1)
	}
	name := gosym.WithoutTypeArgs(fn.Name())
	if fn.Signature.Recv() == nil {
		return name
	}
	format := "%s.%s"
	receiver := types.Unalias(fn.Signature.Recv().Type())
	if pointer, ok := receiver.(*types.Pointer); ok {
		format = "(*%s).%s"
		receiver = types.Unalias(pointer.Elem())
	}
	if named, ok := receiver.(*types.Named); ok {
		return fmt.Sprintf(format, named.Obj().Name(), name)
	}
	return name
}

// A numbering gives closures the steps that lead to them from the declared function, such as ".func1.2".
type numbering map[*ssa.Function]string

// numberings returns each way in which a compiler may number a function's closures.
// It skips those in code that it sees to be dead, but does not see all such code. And
// Go 1.26, unlike 1.27, numbers the closures in a range body with those around it.
func numberings(declared *ssa.Function) []numbering {
	dead := map[*ssa.Function]bool{}
	markDead(declared, dead)
	var all []numbering
	for _, skipped := range []map[*ssa.Function]bool{nil, dead} {
		for _, flatRanges := range []bool{false, true} {
			n := numbering{}
			n.add(declared, skipped, flatRanges)
			all = append(all, n)
		}
	}
	return all
}

// certainSteps returns the numbering of a function's closures, if there is only one.
func certainSteps(declared *ssa.Function) (numbering, bool) {
	all := numberings(declared)
	if slices.ContainsFunc(all, func(n numbering) bool { return !maps.Equal(n, all[0]) }) {
		return nil, false
	}
	return all[0], true
}

// add numbers the closures in a function, at every depth.
func (n numbering) add(parent *ssa.Function, skipped map[*ssa.Function]bool, flatRanges bool) {
	closures := slices.Clone(parent.AnonFuncs)
	for i := 0; flatRanges && i < len(closures); i++ {
		if isRangeBody(closures[i]) && !skipped[closures[i]] {
			closures = append(closures, closures[i].AnonFuncs...)
		}
	}
	// Package variables are compiled in the order of initialization, as in SSA.
	if parent.Syntax() != nil {
		slices.SortStableFunc(closures, func(a, b *ssa.Function) int {
			return cmp.Compare(a.Syntax().Pos(), b.Syntax().Pos())
		})
	}
	counts := map[string]int{} // by mark
	for _, closure := range closures {
		if skipped[closure] {
			continue
		}
		mark := ".func"
		if isRangeBody(closure) {
			mark = "-range"
		} else if parent.Parent() != nil {
			mark = "."
		}
		counts[mark]++
		n[closure] = n[parent] + mark + strconv.Itoa(counts[mark])
		if !flatRanges || !isRangeBody(closure) {
			n.add(closure, skipped, flatRanges)
		}
	}
}

// markDead marks the closures of a function, at every depth, that constant conditions cut off.
func markDead(fn *ssa.Function, dead map[*ssa.Function]bool) {
	if len(fn.AnonFuncs) == 0 || len(fn.Blocks) == 0 {
		return
	}
	for _, closure := range fn.AnonFuncs {
		dead[closure] = true
	}
	reached := map[*ssa.BasicBlock]bool{fn.Blocks[0]: true}
	var operands []*ssa.Value
	for work := []*ssa.BasicBlock{fn.Blocks[0]}; len(work) > 0; work = work[1:] {
		for _, instr := range work[0].Instrs {
			operands = instr.Operands(operands[:0])
			for _, operand := range operands {
				if closure, ok := (*operand).(*ssa.Function); ok && closure.Parent() == fn {
					delete(dead, closure)
				}
			}
		}
		for _, to := range liveSuccessors(work[0]) {
			if !reached[to] {
				reached[to] = true
				work = append(work, to)
			}
		}
	}
	for _, closure := range fn.AnonFuncs {
		markDead(closure, dead)
	}
}

func liveSuccessors(b *ssa.BasicBlock) []*ssa.BasicBlock {
	test, ok := last(b).(*ssa.If)
	if !ok {
		return b.Succs
	}
	value := constantOf(test.Cond)
	// SSA does not fold the comparisons that it makes for a switch.
	if compare, ok := test.Cond.(*ssa.BinOp); ok && compare.Op == token.EQL {
		if x, y := constantOf(compare.X), constantOf(compare.Y); x != nil && y != nil && x.Kind() == y.Kind() {
			value = constant.MakeBool(constant.Compare(x, token.EQL, y))
		}
	}
	switch {
	case value == nil:
		return b.Succs
	case constant.BoolVal(value):
		return b.Succs[:1]
	}
	return b.Succs[1:]
}

func constantOf(v ssa.Value) constant.Value {
	if c, ok := v.(*ssa.Const); ok {
		return c.Value
	}
	return nil
}
