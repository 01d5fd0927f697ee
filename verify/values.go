package verify

import (
	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/sat"
)

func (c *checker) valueProfile(node branchweight.Node, site Site) {
	if node.Len() < 5 || node.Len()%2 == 0 {
		c.errorSince22(RuleValueShape, `"VP" is followed by %s; expected a kind, a total and one or more pairs of value and count`,
			plural(node.Len()-1, "operand"))
	}
	switch kind, ok := node.Operand(1).Uint64(); {
	case !ok || kind > uint64(branchweight.ValueVTable):
		c.errorSince22(RuleValueKind, "the kind is %s; expected 0 (call targets), 1 (memory operation sizes) or 2 (vtables)", brief(node.Operand(1)))
	case kind != uint64(branchweight.ValueVTable) && site.Kind != Call && site.Kind != Invoke && site.Kind != CallBr:
		c.errorSince22(RuleNotAllowed, "a value profile of kind %d is not allowed on %s; expected it on call, invoke or callbr", kind, site.describe())
	}
	for i := 2; i < node.Len(); i++ {
		if operand := node.Operand(i); operand.Kind() != branchweight.OperandInt {
			c.warnf(RuleValueType, "operand %d is %s, so LLVM ignores the value profile or crashes; expected an i64", i, brief(operand))
		}
	}
	c.truncatedIntegers(node)
	if values, ok := node.ValueProfile(); ok {
		c.valueCounts(values)
	}
}

func (c *checker) valueCounts(p branchweight.ValueProfile) {
	var sum uint64
	previous := branchweight.AlreadyPromoted
	seen := make(map[uint64]bool, len(p.Values))
	for _, v := range p.Values {
		// Every target whose name the profile lacks is listed as 0.
		if seen[v.Value] && (v.Value != 0 || p.Kind == branchweight.ValueMemOpSize) {
			c.warnf(RuleValueRepeated, "the value %d is listed again, so LLVM may test for it twice; expected each value once", v.Value)
		}
		seen[v.Value] = true
		if v.Count == branchweight.AlreadyPromoted {
			continue
		}
		if v.Count > previous {
			c.warnf(RuleValueOrder, "the count %d follows %d, and LLVM stops at the first cold value; expected falling counts", v.Count, previous)
		}
		sum, previous = sat.Add(sum, v.Count), v.Count
	}
	if sum > p.Total {
		c.warnf(RuleValueTotal, "the counts sum to %d but the total is %d, so LLVM's remainder underflows; expected a total of at least the sum", sum, p.Total)
	}
}
