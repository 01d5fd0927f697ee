package verify

import (
	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/internal/sat"
)

func (c *checker) valueProfile(node branchweight.Node, site Site) {
	if node.Len() < 5 || node.Len()%2 == 0 {
		c.errorSince22(RuleValueShape, `"VP" is followed by %s; `+
			`expected a kind, a total and one or more pairs of value and count`,
			plural(node.Len()-1, "operand"))
	}
	kind, ok := node.Operand(1).Uint64()
	switch {
	case !ok || kind > uint64(branchweight.ValueVTable):
		c.errorSince22(RuleValueKind, "the kind is %s; "+
			"expected 0 (call targets), 1 (memory operation sizes) or 2 (vtables)", brief(node.Operand(1)))
	case kind != uint64(branchweight.ValueVTable) && site.Kind != Call && site.Kind != Invoke && site.Kind != CallBr:
		c.errorSince22(RuleNotAllowed, "a value profile of kind %d is not allowed on %s; "+
			"expected it on call, invoke or callbr", kind, site.describe())
	}
	for i := 2; i < node.Len(); i++ {
		operand := node.Operand(i)
		isValue := i%2 == 1
		switch {
		case operand.Kind() == branchweight.OperandInt:
		case isValue && c.LLVM >= release.StrictValues:
			c.errorf(RuleValueType, "operand %d is %s; expected a value, which is an integer constant",
				i, brief(operand))
		default:
			c.warnf(RuleValueType, "operand %d is %s, so LLVM ignores the value profile or crashes; expected an i64",
				i, brief(operand))
		}
	}
	c.truncatedIntegers(node)
	c.repeatedValues(node)
	if values, ok := node.ValueProfile(); ok {
		c.valueCounts(values)
	}
}

func (c *checker) repeatedValues(node branchweight.Node) {
	kind, _ := node.Operand(1).Uint64()
	seen := make(map[uint64]bool, node.Len()/2)
	for i := 3; i < node.Len(); i += 2 {
		value, ok := node.Operand(i).Uint64()
		if !ok {
			continue
		}
		// LLVM 22 itself lists every target whose name the profile lacks as 0.
		isUnknown := value == 0 && kind != uint64(branchweight.ValueMemOpSize)
		switch {
		case seen[value] && c.LLVM >= release.StrictValues:
			c.errorf(RuleValueRepeated, "the value %d is listed again; expected each value once", value)
		case seen[value] && !isUnknown:
			c.warnf(RuleValueRepeated,
				"the value %d is listed again, so LLVM may test for it twice; expected each value once", value)
		}
		seen[value] = true
	}
}

func (c *checker) valueCounts(p branchweight.ValueProfile) {
	var sum uint64
	previous := branchweight.AlreadyPromoted
	for _, v := range p.Values {
		if v.Count == branchweight.AlreadyPromoted {
			continue
		}
		if v.Count > previous {
			c.warnf(RuleValueOrder, "the count %d follows %d, and LLVM stops at the first cold value; "+
				"expected falling counts", v.Count, previous)
		}
		sum = sat.Add(sum, v.Count)
		previous = v.Count
	}
	if sum > p.Total {
		c.warnf(RuleValueTotal, "the counts sum to %d but the total is %d, so LLVM's remainder underflows; "+
			"expected a total of at least the sum", sum, p.Total)
	}
}
