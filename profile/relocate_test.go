package profile_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

func ExampleSample_Relocate() {
	var b profile.SampleBuilder
	f := b.AddFunction(funcref.Name("f"), 30, 1)
	f.AddCount(profile.Location{Offset: 1}, 10)
	f.AddInlinee(profile.Location{Offset: 2}, funcref.Name("g"), 20).AddCount(profile.Location{Offset: 1}, 20)
	p, _ := b.Build(nil)

	// Three lines were added at the top of g.
	p = p.Relocate(func(function funcref.Ref, at profile.Location) profile.Location {
		if function.Same(funcref.Name("g")) {
			at.Offset += 3
		}
		return at
	}, nil)
	record, _ := p.Lookup(funcref.Name("f"))
	for call, g := range record.Inlinees() {
		for at, count := range g.Lines() {
			fmt.Println(call, g.Function(), at, count)
		}
	}
	// Output: 2 g 4 20
}

func TestRelocateSampleAndBack(t *testing.T) {
	by := func(lines uint16) func(funcref.Ref, profile.Location) profile.Location {
		return func(function funcref.Ref, at profile.Location) profile.Location {
			at.Offset += lines * uint16(function.GUID())
			return at
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		p := profiletest.Samples(nil).Draw(t, "profile")
		if !p.Relocate(by(1), nil).Relocate(by(1<<16-1), nil).Equal(p) {
			t.Fatal("the profile changed")
		}
	})
}

func TestRelocateAddsUpEdges(t *testing.T) {
	var b profile.CallGraphBuilder
	b.AddEdge(profile.CallEdge{Caller: "f", Callee: "g", Offset: 1, Weight: 2})
	b.AddEdge(profile.CallEdge{Caller: "f", Callee: "g", Offset: 2, Weight: 3})
	b.SetSampling(profile.Sampling{Period: time.Millisecond})
	g, _ := b.Build(nil)
	moved := g.Relocate(func(profile.CallEdge) int64 { return 7 }, nil)
	if moved.Len() != 1 || moved.Sampling() != g.Sampling() {
		t.Errorf("got %d edges, and %+v", moved.Len(), moved.Sampling())
	}
	for e := range moved.Edges() {
		if want := (profile.CallEdge{Caller: "f", Callee: "g", Offset: 7, Weight: 5}); e != want {
			t.Errorf("got %v", e)
		}
	}
}

func TestRelocateWithNilMovesNothing(t *testing.T) {
	var samples profile.SampleBuilder
	samples.AddFunction(funcref.Name("f"), 5, 1).AddCount(profile.Location{Offset: 2}, 5)
	s, _ := samples.Build(nil)
	var edges profile.CallGraphBuilder
	edges.AddEdge(profile.CallEdge{Caller: "f", Offset: 2, Callee: "g", Weight: 5})
	g, _ := edges.Build(nil)
	if !s.Relocate(nil, nil).Equal(s) || !g.Relocate(nil, nil).Equal(g) {
		t.Error("something moved")
	}
}
