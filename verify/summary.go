package verify

import (
	"strings"

	"github.com/pgokit/pgokit/branchweight"
)

// The behaviours of a module flag that constrain its value.
const (
	behaviourRequire = 3
	behaviourMax     = 7
	behaviourMin     = 8 // since LLVM 15
)

// lastCutoff is the share, in millionths, at which LLVM looks up its cold threshold.
const lastCutoff = 999999

func (c *checker) moduleFlag(flag branchweight.Node, site Site) {
	key, _ := flag.Operand(1).Text()
	if key != "ProfileSummary" && key != "CSProfileSummary" {
		return
	}
	behaviour, _ := flag.Operand(0).Uint64()
	if site.Repeated && behaviour != behaviourRequire {
		c.errorf(RuleRepeated, "the module has a %s flag already; expected one at most", key)
	}
	value := flag.Operand(2)
	switch isNode := isTuple(value) || value.Kind() == branchweight.OperandMetadata; {
	case flag.Len() != 3:
		c.errorf(RuleSummaryFlag, "the %s flag has %s; expected a behaviour, the key and a value", key, plural(flag.Len(), "operand"))
	case behaviour == 0, behaviour > behaviourMin, behaviour == behaviourMin && c.LLVM < 16,
		behaviour >= behaviourMax && value.Kind() != branchweight.OperandInt,
		behaviour > 4 && behaviour < behaviourMax && !isNode, // the two that append
		behaviour == behaviourRequire && value.Node().Len() != 2:
		c.errorf(RuleSummaryFlag, "the %s flag has the behaviour %s, which does not suit its value; expected i32 1", key, brief(flag.Operand(0)))
	case behaviour != behaviourRequire && !site.Repeated:
		c.summary(value.Node())
	}
}

// summary follows LLVM's reader, which takes the fields in one order and gives
// up at the first surprise.
func (c *checker) summary(fields branchweight.Node) {
	next := 0
	for _, want := range []struct {
		key, value string
		optional   bool
		valid      func(branchweight.Operand) bool
	}{
		{"ProfileFormat", `"InstrProf", "CSInstrProf" or "SampleProfile"`, false, isSummaryFormat},
		{"TotalCount", "an integer", false, isInteger},
		{"MaxCount", "an integer", false, isInteger},
		{"MaxInternalCount", "an integer", false, isInteger},
		{"MaxFunctionCount", "an integer", false, isInteger},
		{"NumCounts", "an integer", false, isInteger},
		{"NumFunctions", "an integer", false, isInteger},
		{"IsPartialProfile", "an integer", true, isInteger},
		{"PartialProfileRatio", "a double", true, isDouble},
		{"DetailedSummary", "a list of cutoffs", false, isTuple},
	} {
		field := fields.Operand(next).Node()
		if want.optional && field.Tag() != want.key {
			continue
		}
		if field.Tag() != want.key || field.Len() != 2 || !want.valid(field.Operand(1)) {
			found := "missing"
			if next < fields.Len() {
				found = outline(fields.Operand(next))
			}
			c.warnf(RuleSummaryShape, "field %d of the summary is %s, so LLVM ignores the summary; expected %q and %s", next, found, want.key, want.value)
			return
		}
		c.truncatedIntegers(field)
		next++
	}
	if next < fields.Len() {
		c.warnf(RuleSummaryShape, `the summary has %s after "DetailedSummary"; expected none`, plural(fields.Len()-next, "field"))
	}
	c.cutoffs(fields.Operand(next - 1).Node().Operand(1).Node())
}

func (c *checker) cutoffs(list branchweight.Node) {
	var previous uint64
	for i := range list.Len() {
		entry := list.Operand(i).Node()
		if entry.Len() != 3 || !isInteger(entry.Operand(0)) || !isInteger(entry.Operand(1)) || !isInteger(entry.Operand(2)) {
			c.warnf(RuleSummaryShape, "cutoff %d is %s, so LLVM ignores the summary; expected three integers", i, outline(list.Operand(i)))
			return
		}
		c.truncatedIntegers(entry)
		share, _ := entry.Operand(0).Uint64()
		if share < previous {
			c.warnf(RuleSummaryCutoffs, "the cutoff %d follows %d, which misleads LLVM's binary search; expected rising cutoffs", share, previous)
		}
		previous = share
	}
	if previous < lastCutoff {
		c.warnf(RuleSummaryCutoffs, "the cutoffs end at %d, which aborts LLVM's optimizer; expected them to reach %d", previous, lastCutoff)
	}
}

// outline spells an operand without the tuples nested in it. A module may share
// those so that the whole text would be exponentially long.
func outline(o branchweight.Operand) string {
	if !isTuple(o) {
		return brief(o)
	}
	const most = 4
	var parts []string
	for i := range min(o.Node().Len(), most) {
		if part := o.Node().Operand(i); isTuple(part) {
			parts = append(parts, "!{...}")
		} else {
			parts = append(parts, brief(part))
		}
	}
	if o.Node().Len() > most {
		parts = append(parts, "...")
	}
	return "!{" + strings.Join(parts, ", ") + "}"
}

func isInteger(o branchweight.Operand) bool { return o.Kind() == branchweight.OperandInt }

func isTuple(o branchweight.Operand) bool { return o.Kind() == branchweight.OperandNode }

func isDouble(o branchweight.Operand) bool {
	return o.Kind() == branchweight.OperandConstant && strings.HasPrefix(o.String(), "double ")
}

func isSummaryFormat(o branchweight.Operand) bool {
	format, _ := o.Text()
	return format == "InstrProf" || format == "CSInstrProf" || format == "SampleProfile"
}
