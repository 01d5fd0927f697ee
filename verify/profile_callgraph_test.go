package verify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/verify"
)

func TestCallGraph(t *testing.T) {
	for edges, want := range map[string][]verify.Rule{
		"p.f\np.g\n1 1\n":                 nil,
		"":                                {verify.RuleNoSamples},
		"p.f\np.g\n1 1\np.f\np.g\n2 -1\n": {verify.RuleNoSamples},
		"p.f\np.g\n1 9223372036854775807\np.f\np.g\n2 1\n": {verify.RuleSaturated},
		"p.f[...]\n\n1 1\np.g[...]\n\n1 1\n":               {verify.RuleUnmatchableName, verify.RuleUnmatchableName},
	} {
		g, err := serialize.ReadCallGraph(strings.NewReader("GO PREPROFILE V1\n"+edges), nil)
		if err != nil {
			t.Fatal(err)
		}
		got := verify.Profile(g, nil)
		if !slices.EqualFunc(got, want, func(d verify.Diagnostic, rule verify.Rule) bool { return d.Rule == rule }) {
			t.Errorf("%q: got %v, want %v", edges, got, want)
		}
	}
}
