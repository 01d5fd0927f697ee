package samples_test

import (
	"slices"
	"testing"

	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// BenchmarkArena stores the functions of one real profile after another, as a merge does.
func BenchmarkArena(b *testing.B) {
	var inputs []*samples.Profile
	for _, path := range oracle.Shared(b, "corpus/android-sample/*") {
		inputs = append(inputs, codectest.SampleData(codectest.Sample(b, oracle.ReadFile(b, path))))
	}
	storeAll := func(clone func([]samples.Entry) []samples.Entry, reset func()) {
		var stored [][]samples.Entry
		for _, p := range inputs {
			reset()
			stored = stored[:0]
			for _, f := range p.Functions {
				stored = append(stored, clone(f.Entries))
			}
		}
	}
	b.Run("arena", func(b *testing.B) {
		for b.Loop() {
			storeAll(samples.NewArena())
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			storeAll(slices.Clone, func() {})
		}
	})
}
