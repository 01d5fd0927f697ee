package verify

import (
	"math"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/profile"
)

func (c *checker) callGraph(g *profile.CallGraph) {
	switch g.Total() {
	case 0:
		c.errorf(RuleNoSamples, "the graph has %s of total weight 0, so Go ignores it; expected a weight above 0",
			plural(g.Len(), "edge"))
	case math.MaxInt64, math.MinInt64:
		c.warnf(RuleSaturated,
			"the sum of the weights is at the limit of 64 bits, past which Go finds the wrong hot set; "+
				"expected smaller weights")
	}
	var elided []string
	if g == nil {
		return
	}
	for _, name := range (*callgraph.Graph)(g).Names() {
		if name == "" {
			c.warnf(RuleUnmatchableName, "some edges have a function without a name; "+
				"expected a profile with all its symbols")
		} else if strings.Contains(name, "[...]") {
			elided = append(elided, name)
		}
	}
	if len(elided) > 0 {
		c.warnf(RuleUnmatchableName, "the type arguments are left out of %s, such as %s; "+
			"expected whole names, which Go matches exactly",
			plural(len(elided), "name"), brief(funcref.Name(elided[0])))
	}
}
