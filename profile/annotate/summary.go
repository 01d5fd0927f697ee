package annotate

import (
	"math"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/profile"
)

// A SummaryFormat says what kind of profile a module's counts come from.
type SummaryFormat uint8

// The formats of a summary.
const (
	SampleProfile        SummaryFormat = iota // a sample profile
	PartialSampleProfile                      // one in which code without samples need not be cold
	InstrProf                                 // an instrumentation profile
	CSInstrProf                               // a context-sensitive one, whose summary goes beside that of InstrProf
)

// SummaryNode returns the ProfileSummary flag, to be listed in a module's
// !llvm.module.flags. Without it, LLVM takes no code for hot or cold, whatever its counts.
func SummaryNode(format SummaryFormat, s profile.Summary) branchweight.Node {
	key := "ProfileSummary"
	name := "SampleProfile"
	var partial uint64
	switch format {
	case PartialSampleProfile:
		partial = 1
	case InstrProf:
		name = "InstrProf"
	case CSInstrProf:
		key = "CSProfileSummary"
		name = "CSInstrProf"
	}

	tuple := func(operands ...branchweight.Operand) branchweight.Operand {
		return branchweight.NodeOperand(branchweight.NewNode(operands...))
	}
	text := branchweight.StringOperand
	i32 := func(n uint64) branchweight.Operand { return branchweight.IntOperand(32, min(n, math.MaxUint32)) }
	i64 := func(n uint64) branchweight.Operand { return branchweight.IntOperand(64, n) }
	var cutoffs []branchweight.Operand
	for _, c := range s.Cutoffs {
		cutoffs = append(cutoffs, tuple(i32(uint64(c.Millionths)), i64(c.MinCount), i32(c.NumCounts)))
	}
	ratio, _ := branchweight.ParseNode(`!{!"PartialProfileRatio", double 0.000000e+00}`)

	const behaviourError = 1 // linking modules whose summaries differ fails
	return branchweight.NewNode(i32(behaviourError), text(key), tuple(
		tuple(text("ProfileFormat"), text(name)),
		tuple(text("TotalCount"), i64(s.TotalCount)),
		tuple(text("MaxCount"), i64(s.MaxCount)),
		tuple(text("MaxInternalCount"), i64(s.MaxInternalCount)),
		tuple(text("MaxFunctionCount"), i64(s.MaxFunctionCount)),
		tuple(text("NumCounts"), i64(s.NumCounts)),
		tuple(text("NumFunctions"), i64(s.NumFunctions)),
		// LLVM always writes these two fields, so a summary without them would differ.
		tuple(text("IsPartialProfile"), i64(partial)),
		branchweight.NodeOperand(ratio),
		tuple(text("DetailedSummary"), tuple(cutoffs...)),
	))
}
