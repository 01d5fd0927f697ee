package profile_test

import (
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
)

func TestOverlapOfEachSampleFunction(t *testing.T) {
	base := codectest.Sample(t, codectest.Lines("f:0:0/ 1: 30/ 2: 10/same:0:0/ 1: 60"))
	test := codectest.Sample(t, codectest.Lines("f:0:0/ 1: 10/ 2: 30/same:0:0/ 1: 60"))
	moved, err := base.Overlap(test, nil)
	if err != nil || len(moved.Moved) != 1 {
		t.Fatalf("moved: %v, %v", moved.Moved, err)
	}
	all, err := base.Overlap(test, &profile.OverlapOptions{KeepUnmoved: true})
	if err != nil || len(all.Moved) != 2 || all.Moved[0].Common != 20.0/60 || all.Moved[1].Common != 1 {
		t.Errorf("all: %+v, %v", all.Moved, err)
	}
}

func TestOverlapOfEachFunctionsValues(t *testing.T) {
	base := codectest.Instr(t, codectest.Lines(":ir/f/1/1/4/1/1/1/2/8:3/16:1"))
	test := codectest.Instr(t, codectest.Lines(":ir/f/1/1/8/1/1/1/2/8:2/16:6"))
	o, err := base.Overlap(test, &profile.OverlapOptions{KeepUnmoved: true})
	if err != nil || len(o.Moved) != 1 {
		t.Fatalf("got %v, %v", o.Moved, err)
	}
	want := profile.OverlapScore{Similarity: 0.5, BaseTotal: 4, TestTotal: 8}
	if values := o.Moved[0].Values; len(values) != 1 || values[profile.ValueMemOpSize] != want {
		t.Errorf("got %+v, want %+v", values, want)
	}
}
