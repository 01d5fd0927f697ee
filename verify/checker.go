package verify

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/release"
)

// Options adjust the checks. A nil *Options means the zero value.
type Options struct {
	// LLVM is the major release that will read the data. Zero means 22, and always
	// will. The rules of 14, 16, 19, 22 and 23 are known; any other release gets
	// those of the nearest older one, or of 14. [Profile] knows each release from
	// 14 to 23.
	LLVM int

	// Position is where the thing being checked lies. Each finding starts from it.
	Position Position

	// Tolerance is the share, from 0 to 1, by which counts may be off in [Flow] and
	// [Misexpect]. LLVM's -misexpect-tolerance=5 is 0.05.
	Tolerance float64

	// Slack is a difference between counts that [Flow] always lets pass. It covers
	// rounding, and counts too small for a share of them to mean anything.
	Slack uint64

	// Plan tells [Flow] where calls may end: in each of [cfg.Plan.Ends]. Set it to check
	// the flow of a plan that has [cfg.PlaceOptions.MayNotReturn].
	Plan *cfg.Plan
}

const (
	defaultLLVM = 22
	maxPerRule  = 10 // findings of one call; further ones are only counted
)

// A checker collects the findings of one call.
type checker struct {
	Options
	found   []Diagnostic
	tallies map[Rule]tally
}

type tally struct {
	breaches int
	last     int // the index in found of the latest one reported
}

func newChecker(opts *Options) checker {
	var c checker
	if opts != nil {
		c.Options = *opts
	}
	c.LLVM = cmp.Or(c.LLVM, defaultLLVM)
	if c.Tolerance > 0 { // false for NaN
		c.Tolerance = min(c.Tolerance, 1)
	} else {
		c.Tolerance = 0
	}
	return c
}

func (c *checker) report(severity Severity, rule Rule, format string, args ...any) {
	if c.tallies == nil {
		c.tallies = map[Rule]tally{}
	}
	t := c.tallies[rule]
	t.breaches++
	if t.breaches <= maxPerRule {
		t.last = len(c.found)
		c.found = append(c.found, Diagnostic{
			Position: c.Position,
			Severity: severity,
			Rule:     rule,
			Message:  fmt.Sprintf(format, args...),
		})
	}
	c.tallies[rule] = t
}

func (c *checker) errorf(rule Rule, format string, args ...any) {
	c.report(Error, rule, format, args...)
}

func (c *checker) warnf(rule Rule, format string, args ...any) {
	c.report(Warning, rule, format, args...)
}

// errorSince22 reports what LLVM 22 rejects and older releases let through.
func (c *checker) errorSince22(rule Rule, format string, args ...any) {
	if c.LLVM >= release.StrictVerifier {
		c.errorf(rule, format, args...)
	} else {
		c.warnf(rule, format+"; LLVM 22 rejects this", args...)
	}
}

func (c *checker) findings() []Diagnostic {
	for _, t := range c.tallies {
		if t.breaches > maxPerRule {
			c.found[t.last].Message += fmt.Sprintf(" (and %d more like it)", t.breaches-maxPerRule)
		}
	}
	return c.found
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// brief spells a value for a message, shortened if it is long.
func brief(value fmt.Stringer) string {
	const most = 80
	text := value.String()
	if len(text) > most {
		text = text[:most] + "..."
	}
	return fault.Printable(text)
}
