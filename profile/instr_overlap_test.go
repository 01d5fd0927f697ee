package profile_test

import (
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
)

func TestAnOldProfileOverlapsItselfExactly(t *testing.T) {
	p := codectest.InstrOf(t, ":ir/f/1/1/8/g/0x1000000000000001/1/8")
	for opts, want := range map[profile.OverlapOptions]float64{{}: 1, {LLVMTotals: true}: 2} {
		if o, err := p.Overlap(p, &opts); err != nil || o.Similarity != want {
			t.Errorf("%+v: got %v, %v; want %v", opts, o.Similarity, err, want)
		}
	}
}
