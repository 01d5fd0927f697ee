package gossa

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight"
)

// A Branch is the estimate for one If instruction.
type Branch struct {
	If  *ssa.If
	Pos token.Pos // of the condition or near it; NoPos in code that has no source, and for a constant
	// Then is the probability of the block's first successor. The fewer the
	// samples, the nearer it is to the static estimate. It is never 0 or 1.
	Then branchweight.Probability
	// Static is set if Then comes from the code alone. Either the samples say nothing of
	// this branch, or the code settles it, as in a loop with a constant number of trips.
	Static bool
	// Ambiguous is set if the branch has samples, but shares them with its
	// neighbours on a line, as each half of "a || b" does, or if neither side has
	// enough code to be sampled, or if it leaves a loop whose trips the samples do
	// not show. A quite different probability would explain the samples as well,
	// so Then is a guess.
	Ambiguous bool
}

// InSource reports whether the programmer wrote the branch, unlike the checks
// that SSA adds around a range over a function, and before one over an integer.
// A constant condition, as in "if debug", is not one either: it compiles to no branch.
func (b Branch) InSource() bool {
	block := b.If.Block()
	// SSA tests such a loop once before it, and then at its foot.
	body := block.Succs[0]
	isEntryTest := body.Comment == "rangeint.body" && !body.Dominates(block) && len(body.Preds) > 1
	return b.Pos.IsValid() && !isEntryTest && !slices.ContainsFunc(block.Succs, isRangeFuncCheck)
}

func isRangeFuncCheck(b *ssa.BasicBlock) bool {
	if b.Comment == "rangefunc.done" {
		return false // the code after the loop
	}
	return strings.HasPrefix(b.Comment, "rangefunc.") || b.Comment == "yield-invalid"
}

// Condition returns the condition as it is written, and the probability that it
// holds. That is not always Then: SSA drops a "!" and swaps the successors, and
// it tests a range over an integer only after each trip.
//
// A test that SSA made is "(loop goes on)" for a range, and "(case matches)" for
// a switch or a select. The SSA must be built in the mode [ssa.GlobalDebug].
func (b Branch) Condition() (text string, holds branchweight.Probability) {
	block := b.If.Block()
	function := block.Parent().Syntax()
	expr := conditionExpr(b.If)
	if b.followsSureTrip() {
		// Each time the loop is entered, it goes on once more than at its foot.
		return "(loop goes on)", shortOfCertain(1 / (2 - b.Then.Float64()))
	}
	if expr == nil || function == nil {
		if strings.HasPrefix(block.Comment, "range") || strings.HasPrefix(block.Succs[0].Comment, "range") {
			return "(loop goes on)", b.Then
		}
		return "(case matches)", b.Then
	}
	for node := range ast.Preorder(function) {
		not, ok := node.(*ast.UnaryExpr)
		if ok && not.Op == token.NOT && ast.Unparen(not.X) == expr {
			return types.ExprString(not), b.Then.Complement()
		}
	}
	return types.ExprString(expr), b.Then
}

// followsSureTrip reports whether a branch is at the foot of a range over a positive constant.
func (b Branch) followsSureTrip() bool {
	block := b.If.Block()
	body := block.Succs[0]
	compare, ok := b.If.Cond.(*ssa.BinOp)
	if !ok || body.Comment != "rangeint.body" || !body.Dominates(block) || conditionExpr(b.If) != nil {
		return false
	}
	limit := integerOf(compare.Y)
	return limit != nil && constant.Sign(limit) > 0
}

// isConstantExpr reports whether an If tests a constant expression, of which SSA keeps no position.
func isConstantExpr(test *ssa.If) bool {
	_, ok := test.Cond.(*ssa.Const)
	return ok && conditionExpr(test) == nil
}

// conditionExpr returns the expression that an If tests, or nil if SSA made the test.
func conditionExpr(test *ssa.If) ast.Expr {
	for _, instr := range slices.Backward(test.Block().Instrs) {
		if ref, ok := instr.(*ssa.DebugRef); ok && ref.X == test.Cond {
			return ref.Expr
		}
	}
	return nil
}
