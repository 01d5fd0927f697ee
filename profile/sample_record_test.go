package profile_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

// Iterating steps through a record, and looking up searches it, in other ways.
func TestRecordLookupsAgreeWithIteration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for r := range profiletest.Samples(nil).Draw(t, "profile").Records() {
			checkLookups(t, r)
		}
	})
}

func checkLookups(t *rapid.T, r profile.SampleRecord) {
	lines := map[profile.Location]uint64{}
	for at, count := range r.Lines() {
		lines[at] = count
	}
	checkCount := func(at profile.Location) {
		want, wantFound := lines[at]
		if got, found := r.Count(at); got != want || found != wantFound {
			t.Fatalf("%v at %v: count %d, %v", r.Function(), at, got, found)
		}
	}
	for at := range lines {
		checkCount(at)
	}
	for at, inlinee := range r.Inlinees() {
		found, err := r.Inlinee(at, inlinee.Function())
		if err != nil || found != inlinee || !slices.Contains(slices.Collect(r.InlineesAt(at)), inlinee) {
			t.Fatalf("%v at %v: %v is not found again: %v", r.Function(), at, inlinee.Function(), err)
		}
		// An inlinee's lines are not its parent's.
		for inner := range inlinee.Lines() {
			checkCount(inner)
		}
		checkLookups(t, inlinee)
	}
}
