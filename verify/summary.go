package verify

import (
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/release"
)

// The behaviours of a module flag that constrain its value.
const (
	behaviourRequire      = 3
	behaviourAppend       = 5
	behaviourAppendUnique = 6
	behaviourMax          = 7
	behaviourMin          = 8 // since LLVM 15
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
	switch {
	case flag.Len() != 3:
		c.errorf(RuleSummaryFlag, "the %s flag has %s; expected a behaviour, the key and a value",
			key, plural(flag.Len(), "operand"))
	case !c.behaviourSuits(behaviour, value):
		c.errorf(RuleSummaryFlag, "the %s flag has the behaviour %s, which does not suit its value; expected i32 1",
			key, brief(flag.Operand(0)))
	case behaviour != behaviourRequire && !site.Repeated:
		c.summary(value.Node())
	}
}

// behaviourSuits reports whether a module flag may have both a behaviour and a value.
func (c *checker) behaviourSuits(behaviour uint64, value branchweight.Operand) bool {
	switch behaviour {
	case behaviourRequire:
		return value.Node().Len() == 2 // the key of another flag, and its value
	case behaviourAppend, behaviourAppendUnique:
		return isTuple(value) || value.Kind() == branchweight.OperandMetadata
	case behaviourMax:
		return isInteger(value)
	case behaviourMin:
		return isInteger(value) && c.LLVM >= release.MinBehavior
	}
	return behaviour > 0 && behaviour < behaviourMin
}

// A summaryField is a pair of a key and a value, in a summary.
type summaryField struct {
	key      string
	value    string // what is valid, for a message
	valid    func(branchweight.Operand) bool
	optional bool
}

func summaryFields() []summaryField {
	return []summaryField{
		{key: "ProfileFormat", value: `"InstrProf", "CSInstrProf" or "SampleProfile"`, valid: isSummaryFormat},
		{key: "TotalCount", value: "an integer", valid: isInteger},
		{key: "MaxCount", value: "an integer", valid: isInteger},
		{key: "MaxInternalCount", value: "an integer", valid: isInteger},
		{key: "MaxFunctionCount", value: "an integer", valid: isInteger},
		{key: "NumCounts", value: "an integer", valid: isInteger},
		{key: "NumFunctions", value: "an integer", valid: isInteger},
		{key: "IsPartialProfile", value: "an integer", valid: isInteger, optional: true},
		{key: "PartialProfileRatio", value: "a double", valid: isDouble, optional: true},
		{key: "DetailedSummary", value: "a list of cutoffs", valid: isTuple},
	}
}

// summary follows LLVM's reader, which takes the fields in one order and gives
// up at the first surprise.
func (c *checker) summary(fields branchweight.Node) {
	next := 0
	for _, want := range summaryFields() {
		field := fields.Operand(next).Node()
		if want.optional && field.Tag() != want.key {
			continue
		}
		if field.Tag() != want.key || field.Len() != 2 || !want.valid(field.Operand(1)) {
			found := "missing"
			if next < fields.Len() {
				found = outline(fields.Operand(next))
			}
			c.warnf(RuleSummaryShape, "field %d of the summary is %s, so LLVM ignores the summary; expected %q and %s",
				next, found, want.key, want.value)
			return
		}
		c.truncatedIntegers(field)
		next++
	}
	if next < fields.Len() {
		c.warnf(RuleSummaryShape, `the summary has %s after "DetailedSummary"; expected none`,
			plural(fields.Len()-next, "field"))
	}
	detailed := fields.Operand(next - 1).Node()
	c.cutoffs(detailed.Operand(1).Node())
}

func (c *checker) cutoffs(list branchweight.Node) {
	var previous uint64
	for i := range list.Len() {
		entry := list.Operand(i).Node()
		if !isCutoff(entry) {
			c.warnf(RuleSummaryShape, "cutoff %d is %s, so LLVM ignores the summary; expected three integers",
				i, outline(list.Operand(i)))
			return
		}
		c.truncatedIntegers(entry)
		share, _ := entry.Operand(0).Uint64()
		if share < previous {
			c.warnf(RuleSummaryCutoffs, "the cutoff %d follows %d, which misleads LLVM's binary search; "+
				"expected rising cutoffs", share, previous)
		}
		previous = share
	}
	if previous < lastCutoff {
		c.warnf(RuleSummaryCutoffs, "the cutoffs end at %d, which aborts LLVM's optimizer; expected them to reach %d",
			previous, lastCutoff)
	}
}

// isCutoff reports whether a tuple is a share, a count and a number of counts.
func isCutoff(entry branchweight.Node) bool {
	return entry.Len() == 3 && isInteger(entry.Operand(0)) && isInteger(entry.Operand(1)) && isInteger(entry.Operand(2))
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
