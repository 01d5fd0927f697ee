package verify

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/profile"
)

const (
	// A counter stops here, since the two values above it are marks.
	saturatedCounter = math.MaxUint64 - 2
	// No run counts this far: it would take years. LLVM draws the same line.
	implausibleCounter = 1 << 56
)

func (c *checker) instr(p *profile.Instr) {
	if !anythingRan(p) {
		c.errorf(RuleNoSamples,
			"the profile has %s and no counter above 0; expected a run that reached instrumented code",
			plural(p.Len(), "record"))
	}
	c.instrRelease((*instr.Handle)(p).Profile())
	switch flags := p.Flags(); {
	case flags&profile.InstrEntryOnly != 0:
		c.errorf(RuleCoverageOnly, "the profile covers only the entries of functions, "+
			"and LLVM refuses to optimize with it; expected counters for blocks")
	case flags&profile.InstrByteCoverage != 0:
		c.warnf(RuleCoverageOnly,
			"the counters say only whether a block ran, so LLVM cannot tell hot from warm; expected counts")
	}
	if onlyContextSensitive(p) {
		c.warnf(RuleContextOnly, "every record is context-sensitive, so nothing guides inlining; "+
			"expected a merge with the profile of the first round")
	}
	c.totalCount(p.Summary())
	c.distinctGUIDs(func(yield func(funcref.Ref) bool) {
		for r := range p.Records() {
			if !yield(r.Function()) {
				return
			}
		}
	})

	for r := range p.Records() {
		c.within(r.Function())
		c.instrRecord(r)
	}
}

func (c *checker) instrRecord(r profile.InstrRecord) {
	largest := largestInstrCount(r)
	switch {
	case largest >= saturatedCounter:
		c.warnf(RuleSaturated,
			"a count has stopped at its limit, so its ratio to the others is lost; expected smaller counts")
	case largest > implausibleCounter:
		c.warnf(RuleCountTooLarge,
			"a count is %d, which suggests damaged memory or too large a merge weight; expected at most 2^56",
			largest)
	}
}

func anythingRan(p *profile.Instr) bool {
	for r := range p.Records() {
		if r.Mark() != profile.MarkNone || slices.Max(r.Counters()) > 0 {
			return true
		}
	}
	return p.TracesSeen() > 0
}

func onlyContextSensitive(p *profile.Instr) bool {
	for r := range p.Records() {
		if !r.ContextSensitive() {
			return false
		}
	}
	return p.Len() > 0
}

func largestInstrCount(r profile.InstrRecord) uint64 {
	if r.Mark() != profile.MarkNone {
		return 0 // the counters mean nothing
	}
	largest := slices.Max(r.Counters())
	for kind := range profile.ValueVTable + 1 {
		for _, values := range r.Sites(kind) {
			if len(values) > 0 { // they come by falling count
				largest = max(largest, values[0].Count)
			}
		}
	}
	return largest
}
