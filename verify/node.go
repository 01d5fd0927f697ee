package verify

import (
	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/release"
)

// A SiteKind is the keyword, in LLVM's textual IR, of what a node is attached
// to. An instruction without a constant here is its opcode: SiteKind("load").
type SiteKind string

// The instructions that can carry branch weights.
const (
	Br         SiteKind = "br"
	Switch     SiteKind = "switch"
	IndirectBr SiteKind = "indirectbr"
	Select     SiteKind = "select"
	Call       SiteKind = "call"
	Invoke     SiteKind = "invoke"
	CallBr     SiteKind = "callbr"
)

// The sites that are not instructions.
const (
	Definition  SiteKind = "define"  // a function with a body
	Declaration SiteKind = "declare" // a function without one
	Variable    SiteKind = "global"  // a global variable or constant
	Alias       SiteKind = "alias"
	IFunc       SiteKind = "ifunc"
	// ModuleFlag is an element of !llvm.module.flags, with its tuples nested in
	// place. Only the keys ProfileSummary and CSProfileSummary are checked.
	ModuleFlag SiteKind = "llvm.module.flags"
)

// A Site describes what a node is attached to.
type Site struct {
	Kind SiteKind

	// Successors is the number of successor slots of a br, switch, indirectbr or
	// callbr. A switch's default counts, and so does each mention of a target.
	Successors int

	// Unreachable, which is optional, says for each slot whether it can only end
	// at an "unreachable" instruction, without a call that is marked noreturn.
	Unreachable []bool

	// Repeated says that an earlier !prof is attached to the same site, or that an
	// earlier module flag has the same key.
	Repeated bool
}

// Node checks a !prof node against its site. It finds an [Error] exactly where
// the verifier of the target release rejects the pair or crashes on it. The zero
// Node, which is no attachment, passes anywhere.
func Node(node branchweight.Node, site Site, opts *Options) []Diagnostic {
	if node.IsZero() {
		return nil
	}
	c := newChecker(opts)
	switch site.Kind {
	case Variable: // LLVM gives these no meaning, and takes any
	case Declaration:
		c.errorf(RuleNotAllowed, "!prof is not allowed on a function declaration; expected it on the definition")
	case Alias, IFunc:
		c.errorf(RuleNotAllowed, "!prof is not allowed on an %s; expected it on a function definition", site.Kind)
	case Definition:
		c.functionNode(node, site)
	case ModuleFlag:
		c.moduleFlag(node, site)
	default:
		c.instructionNode(node, site)
	}
	return c.findings()
}

// tagged checks that a node has a tag and something after it.
func (c *checker) tagged(node branchweight.Node, example string) bool {
	switch {
	case node.Len() == 0:
		c.errorf(RuleMissingTag, "the node is empty; expected a tag such as !%q", example)
	case node.Operand(0).Kind() != branchweight.OperandString:
		c.errorf(RuleMissingTag, "the first operand is %s; expected a tag such as !%q", brief(node.Operand(0)), example)
	case node.Len() == 1:
		c.errorf(RuleMissingOperand, "nothing follows the tag %s; expected at least one operand",
			brief(node.Operand(0)))
	default:
		return true
	}
	return false
}

func (c *checker) instructionNode(node branchweight.Node, site Site) {
	if site.Repeated {
		c.warnf(RuleRepeated, "this !prof replaces an earlier one on the same %s; expected one", site.Kind)
	}
	if node.Tag() == branchweight.TagBranchWeights {
		c.branchWeights(node, site)
		return
	}
	if !c.tagged(node, branchweight.TagBranchWeights) {
		return
	}
	switch node.Tag() {
	case branchweight.TagValueProfile:
		c.valueProfile(node, site)
	case branchweight.TagUnknown:
		if _, most := site.weightRange(c.LLVM); most == 0 {
			c.errorSince22(RuleNotAllowed, `"unknown" is not allowed on %s; expected it only where weights could be`,
				site.describe())
		}
		c.unknownMarker(node)
	default:
		c.errorSince22(RuleWrongTag, `the tag is %s; expected "branch_weights", "VP" or "unknown" on an instruction`,
			brief(node.Operand(0)))
	}
}

func (c *checker) unknownMarker(node branchweight.Node) {
	if pass, _ := node.Operand(1).Text(); pass == "" {
		c.errorSince22(RuleUnknownMarker, `"unknown" is followed by %s; expected the name of a pass`,
			brief(node.Operand(1)))
	}
	if node.Len() > 2 {
		c.errorSince22(RuleUnknownMarker, `"unknown" is followed by %d operands; expected only the name of a pass`,
			node.Len()-1)
	}
}

func (c *checker) functionNode(node branchweight.Node, site Site) {
	if site.Repeated {
		c.errorf(RuleRepeated, "the function has a !prof already; expected one at most")
	}
	if !c.tagged(node, branchweight.TagEntryCount) {
		return
	}
	tag := node.Tag()
	switch {
	case tag == branchweight.TagEntryCount || tag == branchweight.TagSyntheticEntryCount:
		c.entryCount(node)
	case tag == branchweight.TagUnknown && c.LLVM >= release.UnknownWeights:
		c.unknownMarker(node)
	case tag == branchweight.TagUnknown:
		c.errorf(RuleWrongTag, `"unknown" on a function needs LLVM 22; expected "function_entry_count" for LLVM %d`,
			c.LLVM)
	default:
		c.errorf(RuleWrongTag, `the tag is %s; expected "function_entry_count" on a function`, brief(node.Operand(0)))
	}
}

func (c *checker) entryCount(node branchweight.Node) {
	switch count := node.Operand(1); count.Kind() {
	case branchweight.OperandInt: // as it should be
	case branchweight.OperandConstant:
		c.warnf(RuleEntryCountType, "the entry count is %s, which LLVM reads as garbage; expected an i64", brief(count))
	default:
		c.errorf(RuleEntryCountType, "the entry count is %s; expected an i64", brief(count))
	}
	for i := 2; i < node.Len(); i++ {
		if guid := node.Operand(i); guid.Kind() != branchweight.OperandInt {
			c.warnf(RuleEntryCountType, "operand %d is %s; expected the i64 GUID of a function to import",
				i, brief(guid))
		}
	}
	c.truncatedIntegers(node)
}

func (c *checker) truncatedIntegers(node branchweight.Node) {
	for i := range node.Len() {
		if operand := node.Operand(i); operand.Truncated() {
			value, _ := operand.Uint64()
			c.warnf(RuleIntegerTruncated, "LLVM reads %s as %d; expected a number that fits in %d bits",
				brief(operand), value, min(operand.Bits(), 64))
		}
	}
}
