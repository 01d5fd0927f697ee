package parallel_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/testing/codectest"
)

// BenchmarkSortByName compares the radix sort with the plain alternative, on the
// names of real profiles, in the order in which their text gives them.
func BenchmarkSortByName(b *testing.B) {
	var names []string
	seen := map[string]bool{}
	for _, name := range codectest.AndroidNames(b) {
		if !seen[string(name)] {
			seen[string(name)] = true
			names = append(names, string(name))
		}
	}
	unsorted := make([]uint32, len(names))
	for i := range unsorted {
		unsorted[i] = uint32(i)
	}
	b.Run("radix", func(b *testing.B) {
		for b.Loop() {
			parallel.SortByName(slices.Clone(unsorted), parallel.Workers(0), func(i uint32) string { return names[i] }, nil)
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			slices.SortFunc(slices.Clone(unsorted), func(a, b uint32) int { return strings.Compare(names[a], names[b]) })
		}
	})
}
