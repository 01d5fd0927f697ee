package verify

import (
	"math"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/profile"
)

// sampleExtremes is the largest counts of a record and all that is inlined into it.
type sampleExtremes struct {
	line       uint64
	other      uint64 // of totals, heads, call targets and vtables
	hasVTables bool
}

func (e *sampleExtremes) add(r profile.SampleRecord) {
	e.other = max(e.other, r.Total(), r.Head())
	for at, count := range r.Lines() {
		e.line = max(e.line, count)
		for _, count := range r.CallTargets(at) {
			e.other = max(e.other, count)
		}
	}
	for at := range r.VTableSites() {
		e.hasVTables = true
		for _, count := range r.VTables(at) {
			e.other = max(e.other, count)
		}
	}
	for _, inlinee := range r.Inlinees() {
		e.add(inlinee)
	}
}

func (e *sampleExtremes) include(other sampleExtremes) {
	e.line = max(e.line, other.line)
	e.other = max(e.other, other.other)
	e.hasVTables = e.hasVTables || other.hasVTables
}

func (c *checker) sample(p *profile.Sample) {
	// Findings on the whole profile come first, and need the extremes of every record.
	records := slices.Collect(p.Records())
	extremes := make([]sampleExtremes, len(records))
	var all sampleExtremes
	for i, r := range records {
		extremes[i].add(r)
		all.include(extremes[i])
	}
	if all.line == 0 && all.other == 0 {
		c.errorf(RuleNoSamples, "the profile has %s and no samples; expected a count above 0",
			plural(p.Len(), "record"))
	}
	if all.hasVTables && c.LLVM < release.SampleVTables {
		c.errorf(RuleTooNew, "the profile has vtable counts, which need LLVM 22; "+
			"expected none for LLVM %d, as after %s", c.LLVM, c.remedy())
	}
	c.totalCount(p.Summary())
	c.distinctGUIDs(p.Refs())
	c.matchableNames(p)

	for i, r := range records {
		c.within(r.Function())
		c.sampleRecord(r, extremes[i], p.Flags())
	}
}

func (c *checker) sampleRecord(r profile.SampleRecord, e sampleExtremes, flags profile.SampleFlags) {
	switch {
	case max(e.line, e.other) == math.MaxUint64:
		c.warnf(RuleSaturated,
			"a count has stopped at 2^64-1, so its ratio to the others is lost; expected smaller counts")
	case e.line > math.MaxUint32:
		c.warnf(RuleCountTooLarge,
			"a line has %d samples, which LLVM clamps or wraps to 32 bits; expected at most %d",
			e.line, uint32(math.MaxUint32))
	}
	if r.Total() == 0 && e.line > 0 {
		c.warnf(RuleZeroTotal, "a line has %d samples but the total is 0, so LLVM skips the function; "+
			"expected a total that covers the lines", e.line)
	}
	if flags&profile.SampleProbeBased != 0 && r.Checksum() == 0 && e.line > 0 {
		c.warnf(RuleMissingChecksum, "the record has no checksum, so LLVM takes it for stale; "+
			"expected one in a probe-based profile")
	}
}

// A nameTally counts the names that share a fault, and keeps the first as an example.
type nameTally struct {
	count   int
	example funcref.Ref
}

func (t *nameTally) add(function funcref.Ref) {
	if t.count == 0 {
		t.example = function
	}
	t.count++
}

// matchableNames reports each kind of fault once. It lies with the tool that made
// the profile, so it is in many names or in none.
func (c *checker) matchableNames(p *profile.Sample) {
	var numeric, suffixed nameTally
	for r := range p.Records() {
		name, _ := r.Function().Name()
		if _, err := strconv.ParseUint(name, 10, 64); err == nil {
			numeric.add(r.Function())
		} else if funcref.ElideSelected.Canonical(name) != name {
			suffixed.add(r.Function())
		}
	}
	if numeric.count > 0 {
		c.warnf(RuleUnmatchableName, "the name is a number in %s, such as %s, "+
			"and LLVM does not take it for a GUID; expected names, or an MD5 profile",
			plural(numeric.count, "record"), brief(numeric.example))
	}
	if suffixed.count > 0 {
		c.warnf(RuleUnmatchableName, "the name ends in .llvm.N or .part.N in %s, such as %s, "+
			"and LLVM cuts that off before it looks; expected names without it",
			plural(suffixed.count, "record"), brief(suffixed.example))
	}
}
