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
		got, err := s.CallGraph(&profile.MergeOptions{OnLoss: func(l profile.Loss) { lost += l.Count }})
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
