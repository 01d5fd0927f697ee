package profile_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func callEdge(caller, callee string, offset, weight int64) profile.CallEdge {
	return profile.CallEdge{Caller: caller, Callee: callee, Offset: offset, Weight: weight}
}

func graphOf(edges ...profile.CallEdge) *profile.CallGraph {
	var b profile.CallGraphBuilder
	for _, e := range edges {
		b.AddEdge(e)
	}
	g, err := b.Build(nil)
	if err != nil {
		panic(err)
	}
	return g
}

func TestCallGraphOrder(t *testing.T) {
	want := []profile.CallEdge{
		callEdge("z", "z", 0, 6), callEdge("B", "a", 0, 5), callEdge("a", "y", 20, 5), callEdge("a", "z", -1, 5),
		callEdge("a", "z", 9, 5), callEdge("a", "z", 10, 5), callEdge("b", "a", 0, 5), callEdge("a", "a", 0, 0), callEdge("A", "a", 0, -1),
	}
	rapid.Check(t, func(t *rapid.T) {
		g := graphOf(rapid.Permutation(want).Draw(t, "edges")...)
		if diff := cmp.Diff(want, slices.Collect(g.Edges())); diff != "" || g.Len() != 9 || g.Total() != 35 {
			t.Fatalf("%d edges of weight %d\n%s", g.Len(), g.Total(), diff)
		}
	})
	if zero := new(profile.CallGraph); !zero.Equal(graphOf()) || zero.Equal(nil) || zero.Equal(graphOf(want...)) {
		t.Error("the zero graph is not the empty one")
	}
}

func TestCallGraphHotEdges(t *testing.T) {
	for weights, want := range map[[2]int64]int{{99, 1}: 2, {991, 9}: 1, {1, -1}: 0, {math.MaxInt64, math.MaxInt64}: 2} {
		g := graphOf(callEdge("f", "a", 1, weights[0]), callEdge("f", "b", 1, weights[1]))
		if got := slices.Collect(g.HotEdges(profile.DefaultHotPercent)); len(got) != want {
			t.Errorf("weights %v: got %v, want %d edges", weights, got, want)
		}
	}
}

func TestCallGraphMergeIgnoresOrder(t *testing.T) {
	// Saturating at each step would give anything from -1 to the maximum.
	var inputs []profile.Input[*profile.CallGraph]
	for _, weight := range []int64{math.MaxInt64, math.MaxInt64, -math.MaxInt64, -math.MaxInt64, 7} {
		inputs = append(inputs, profile.Input[*profile.CallGraph]{Weight: 3, Profile: graphOf(callEdge("f", "g", 1, weight), callEdge("h", "g", 1, 1<<61))})
	}
	want := graphOf(callEdge("f", "g", 1, 21), callEdge("h", "g", 1, math.MaxInt64))
	rapid.Check(t, func(t *rapid.T) {
		var losses []profile.Loss
		got, err := profile.Merge(t.Context(), rapid.Permutation(inputs).Draw(t, "inputs"),
			&profile.MergeOptions{OnLoss: func(l profile.Loss) { losses = append(losses, l) }})
		if err != nil || !got.Equal(want) || len(losses) != 1 || losses[0].Kind != profile.LossSaturated || losses[0].Function.String() != "h" {
			t.Fatalf("got %v, %v, with losses %v", got, err, losses)
		}
	})
}

func TestSampleCallGraph(t *testing.T) {
	main, f, g, h := funcref.Name("main"), funcref.Name("f"), funcref.Name("g"), funcref.Name("h")
	at := func(offset uint16) profile.Location { return profile.Location{Offset: offset} }
	check := func(b *profile.SampleBuilder, wantLost int, want ...profile.CallEdge) {
		t.Helper()
		s, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		lost := 0
		got, err := s.CallGraph(&profile.TransformOptions{OnLoss: func(l profile.Loss) { lost += l.Count }})
		if err != nil || !got.Equal(graphOf(want...)) || lost != wantLost {
			t.Errorf("got %v, %v, and lost %d", got, err, lost)
		}
	}

	var flat profile.SampleBuilder
	top := flat.AddFunction(main, 100, 1)
	top.AddCallTarget(at(65533), f, 5)
	top.AddCallTarget(profile.Location{Offset: 65533, Discriminator: 2}, f, 6)
	top.AddCallTarget(at(1), g, 0)
	top.AddCallTarget(at(1), funcref.FromGUID(7), 9)
	top.AddInlinee(at(2), f, 40).AddInlinee(at(3), g, 30).AddCallTarget(at(4), h, 8)
	duplicate := top.AddInlinee(at(5), g, 3)
	duplicate.AddAttributes(profile.AttributeDuplicatedInBase)
	duplicate.AddCallTarget(at(4), h, 2)
	check(&flat, 1, callEdge("main", "f", -3, 11), callEdge("main", "f", 2, 48), callEdge("f", "g", 3, 38), callEdge("g", "h", 4, 8), callEdge("main", "g", 5, 3))

	var contexts profile.SampleBuilder
	inMain := func(offset uint16) profile.Frame { return profile.Frame{Function: main, Location: at(offset)} }
	contexts.AddContext([]profile.Frame{{Function: main}}, 10, 0).AddCallTarget(at(1), f, 4)
	contexts.AddContext([]profile.Frame{inMain(1), {Function: f}}, 50, 4)
	contexts.AddContext([]profile.Frame{inMain(2), {Function: g}}, 20, 0)
	contexts.AddContext([]profile.Frame{{Function: h}, inMain(2), {Function: g}}, 1, 0)
	check(&contexts, 0, callEdge("main", "f", 1, 4), callEdge("main", "g", 2, 21))

	top.SetChecksum(1)
	s, err := flat.Build(nil)
	if err == nil {
		_, err = s.CallGraph(nil)
	}
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("probe-based: got %v", err)
	}
}

func TestCallGraphTransforms(t *testing.T) {
	g := graphOf(callEdge("f", "g", 1, 5), callEdge("f", "h", 1, 3), callEdge("g", "k", 2, 1))
	var losses []string
	opts := &profile.TransformOptions{OnLoss: func(l profile.Loss) { losses = append(losses, l.Kind.String()+" "+l.Function.String()) }}

	renamed := g.Rename(func(function funcref.Ref) funcref.Ref {
		switch function.String() {
		case "g":
			return funcref.Name("h")
		case "k":
			return funcref.FromGUID(7)
		}
		return function
	}, opts)
	filtered := g.Filter(func(e profile.CallEdge) bool { return e.Weight > 1 }, opts)
	if !renamed.Equal(graphOf(callEdge("f", "h", 1, 8), callEdge("h", "k", 2, 1))) ||
		!filtered.Equal(graphOf(callEdge("f", "g", 1, 5), callEdge("f", "h", 1, 3))) ||
		!slices.Equal(losses, []string{"unstored k", "removed g"}) {
		t.Errorf("renamed %v, filtered %v, losses %q", renamed, filtered, losses)
	}
}

func TestGoldenCallGraphOverlap(t *testing.T) {
	base := graphOf(callEdge("f", "a", 1, 8), callEdge("f", "b", 2, 4), callEdge("g", "a", 1, 4), callEdge("h", "a", 1, -1))
	test := graphOf(callEdge("f", "a", 1, 4), callEdge("f", "b", 2, 20), callEdge("k", "a", 1, 8))
	got, err := base.Overlap(test, &profile.OverlapOptions{HotPercent: 70})
	want := profile.Overlap{
		OverlapScore: profile.OverlapScore{Similarity: 0.375, BaseTotal: 16, TestTotal: 32, BaseOnly: 4, TestOnly: 8},
		Functions:    profile.OverlapSets{Both: 1, BaseOnly: 2, TestOnly: 1},
		Moved: []profile.FunctionOverlap{
			{Function: funcref.Name("f"), OverlapScore: profile.OverlapScore{Similarity: 0.5, BaseTotal: 12, TestTotal: 24}, Drift: 0.375, Common: 8.0 / 28},
			{Function: funcref.Name("g"), OverlapScore: profile.OverlapScore{BaseTotal: 4, BaseOnly: 4}, Drift: 0.125},
			{Function: funcref.Name("k"), OverlapScore: profile.OverlapScore{TestTotal: 8, TestOnly: 8}, Drift: 0.125},
		},
		Common:       0.2,
		HotFunctions: profile.OverlapSets{Both: 1, TestOnly: 1},
		HotCounts:    profile.OverlapSets{Both: 1, BaseOnly: 1, TestOnly: 1},
		Entered:      []profile.CallEdge{callEdge("k", "a", 1, 8)},
		Left:         []profile.CallEdge{callEdge("f", "a", 1, 8)},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}

	empty := graphOf()
	for pair, want := range map[[2]*profile.CallGraph]float64{{base, base}: 1, {empty, empty}: 1, {base, empty}: 0, {empty, base}: 0} {
		if got, err := pair[0].Overlap(pair[1], nil); err != nil || got.Similarity != want || got.Common != want {
			t.Errorf("%v: got %+v, %v", pair, got, err)
		}
	}
}
