package profiletest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

type model[P any] interface {
	profile.Profile
	Equal(P) bool
}

// checkGenerator tests that drawn profiles merge, and that a diff shows exactly when they are not Equal.
func checkGenerator[P model[P]](t *testing.T, gen *rapid.Generator[P]) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := gen.Draw(t, "a"), gen.Draw(t, "b")
		sum, err := profile.Merge(t.Context(), []profile.Input[P]{{Profile: a}, {Profile: b}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, other := range []P{a, b, sum} {
			if diff := cmp.Diff(a, other, profiletest.CmpOptions()); (diff == "") != a.Equal(other) {
				t.Fatalf("Equal is %v, but the diff is %q", a.Equal(other), diff)
			}
		}
	})
}

func TestGenerators(t *testing.T) {
	for _, opts := range []*profiletest.Options{nil, {Basic: true, FrontEnd: true}, {Contexts: true, Probes: true}} {
		checkGenerator(t, profiletest.Samples(opts))
		checkGenerator(t, profiletest.Instrs(opts))
	}
	checkGenerator(t, profiletest.CallGraphs(nil))
}

func TestOptionsShapeTheProfile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		opts := &profiletest.Options{Basic: true, Contexts: rapid.Bool().Draw(t, "contexts"), Probes: rapid.Bool().Draw(t, "probes")}
		s := profiletest.Samples(opts).Filter(func(s *profile.Sample) bool { return s.Len() > 0 }).Draw(t, "sample")
		var want profile.SampleFlags
		if opts.Contexts {
			want |= profile.SampleContextSensitive
		}
		if opts.Probes {
			want |= profile.SampleProbeBased
		}
		if got := s.Flags() &^ profile.SampleUniqueNames; got != want {
			t.Fatalf("flags are %v, want %v", got, want)
		}
	})
}

func TestDiffOfRecordsAndNil(t *testing.T) {
	a, b := oneLine(5), oneLine(6)
	if diff := cmp.Diff(slices.Collect(a.Records()), slices.Collect(b.Records()), profiletest.CmpOptions()); !strings.Contains(diff, "main / 3.1: f / line 2") {
		t.Errorf("the diff does not name the line:\n%s", diff)
	}
	if cmp.Equal(new(profile.Sample), (*profile.Sample)(nil), profiletest.CmpOptions()) {
		t.Error("an empty profile equals nil")
	}
}
