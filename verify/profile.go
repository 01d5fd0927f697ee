package verify

import (
	"iter"
	"math"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// Profile checks a profile for whatever would make a compiler reject, ignore or
// misuse it. Findings about the whole profile come first. The others follow the
// order of its records, with [Position.Function] set, and a record breaks each
// rule once at most.
func Profile(p profile.Profile, opts *Options) []Diagnostic {
	c := newChecker(opts)
	switch p := p.(type) {
	case *profile.Sample:
		c.sample(p)
	case *profile.Instr:
		c.instr(p)
	case *profile.CallGraph:
		c.callGraph(p)
	case nil:
		c.errorf(RuleNoSamples, "there is no profile; expected one with counts")
	}
	return c.findings()
}

// within makes a function the position of the findings that follow.
func (c *checker) within(function funcref.Ref) {
	name, named := function.Name()
	if !named {
		name = function.String()
	}
	c.Position.Function = name
}

func (c *checker) totalCount(s profile.Summary) {
	if s.TotalCount == math.MaxUint64 {
		c.warnf(RuleSaturated,
			"the sum of all counts does not fit in 64 bits, so LLVM's hot and cold thresholds are wrong; "+
				"expected smaller counts")
	}
}

// distinctGUIDs looks for collisions among functions, which may repeat.
func (c *checker) distinctGUIDs(functions iter.Seq[funcref.Ref]) {
	first := map[funcref.GUID]funcref.Ref{}
	var previous funcref.Ref
	for function := range functions {
		if _, named := function.Name(); !named || function.Equal(previous) {
			continue
		}
		previous = function
		if other, ok := first[function.GUID()]; !ok {
			first[function.GUID()] = function
		} else if !other.Equal(function) {
			c.warnf(RuleAmbiguousGUID, "%s and %s share the GUID %v, so LLVM confuses them; "+
				"expected one name for each GUID",
				brief(other), brief(function), function.GUID())
		}
	}
}
