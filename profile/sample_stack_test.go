package profile_test

import (
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

func ExampleSampleBuilder_AddStack() {
	// Line 2 of check, which is inlined at line 7 of main, calls fail.
	stack := []profile.Frame{
		{Function: funcref.Name("main"), Location: profile.Location{Offset: 7}},
		{Function: funcref.Name("check"), Location: profile.Location{Offset: 2}},
	}
	var builder profile.SampleBuilder
	builder.AddStack(stack, 40).AddCallTarget(stack[1].Location, funcref.Name("fail"), 38)
	builder.AddStack(stack[:1], 5)
	samples, err := builder.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	for depth := range stack {
		record, _ := samples.LookupStack(stack[:depth+1])
		fmt.Println(record.Function(), record.Total())
	}
	// Output:
	// main 45
	// check 40
}

func TestAddStackEqualsAddingEachFrame(t *testing.T) {
	frames := rapid.Custom(func(t *rapid.T) profile.Frame {
		name := funcref.Name(rapid.SampledFrom([]string{"f", "g"}).Draw(t, "function"))
		function := rapid.SampledFrom([]funcref.Ref{name, name, funcref.FromGUID(name.GUID())}).Draw(t, "form")
		return profile.Frame{Function: function, Location: profile.Location{Offset: rapid.Uint16Max(1).Draw(t, "line")}}
	})
	build := func(t *rapid.T, b *profile.SampleBuilder) (p *profile.Sample, saturated bool) {
		p, err := b.Build(&profile.MergeOptions{OnLoss: func(profile.Loss) { saturated = true }})
		if err != nil {
			t.Fatal(err)
		}
		return p, saturated
	}
	rapid.Check(t, func(t *rapid.T) {
		var whole, byFrame profile.SampleBuilder
		for _, stack := range rapid.SliceOf(rapid.SliceOfN(frames, 1, 3)).Draw(t, "stacks") {
			count := profiletest.Counts().Draw(t, "count")
			whole.AddStack(stack, count)
			record := byFrame.AddFunction(stack[0].Function, count, 0)
			for i, frame := range stack[1:] {
				record = record.AddInlinee(stack[i].Location, frame.Function, count)
			}
			record.AddCount(stack[len(stack)-1].Location, count)
		}
		got, gotLoss := build(t, &whole)
		want, wantLoss := build(t, &byFrame)
		if diff := cmp.Diff(want, got, profiletest.CmpOptions()); diff != "" || gotLoss != wantLoss {
			t.Fatalf("a loss is reported: %v, want %v\n%s", gotLoss, wantLoss, diff)
		}
	})
}

func TestAddStackAllocatesOnlyForNewStacks(t *testing.T) {
	stack := slices.Repeat([]profile.Frame{{Function: funcref.Name("f")}}, 5)
	var b profile.SampleBuilder
	if allocations := testing.AllocsPerRun(100, func() { b.AddStack(stack, 1) }); allocations > 0 {
		t.Errorf("%v allocations for each repeat", allocations)
	}
	b.AddStack(nil, 1)
	if _, err := b.Build(nil); err == nil {
		t.Error("an empty stack was accepted")
	}
}
