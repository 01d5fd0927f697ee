package cfg_test

import (
	"fmt"
	"testing"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/verify"
)

// Like solve_bench_test.go, this file also builds in the release 1230e23, to measure that.

func BenchmarkRealPlaceCounters(b *testing.B) {
	benchmarkMeasured(b, func(f measuredFunction) func() error {
		return func() error { _, err := f.graph.PlaceCounters(nil); return err }
	})
}

// Slack lets pass the calls that never returned, so that there are no findings.
func BenchmarkRealVerifyFlow(b *testing.B) {
	opts := &verify.Options{Slack: 1000}
	benchmarkMeasured(b, func(f measuredFunction) func() error {
		return func() error {
			if found := verify.Flow(f.graph, f.blocks, f.edges, opts); len(found) > 0 {
				return fmt.Errorf("found %v", found)
			}
			return nil
		}
	})
}

// The digests are those of the release 1230e23.
func TestPlansOfRealFunctions(t *testing.T) {
	for program, want := range map[string]uint64{"duktape": 0xd4d31745f13e959, "gofmt": 0xe167255087caf767} {
		var digest uint64
		for _, f := range readMeasured(t, program) {
			digest = 31*digest + placeCounters(t, f.graph, nil).Hash()
			digest = 31*digest + placeCounters(t, f.graph, &cfg.PlaceOptions{Weights: f.weights}).Hash()
		}
		if digest != want {
			t.Errorf("the digest of %s is %#x", program, digest)
		}
	}
}
