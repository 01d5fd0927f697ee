package dense

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestGroupBy(t *testing.T) {
	groups := GroupBy(4, []int{2, None, 0, 2})
	for key, want := range [][]int{{2}, {}, {0, 3}, {}} {
		if got := groups.Of(key); !slices.Equal(got, want) {
			t.Errorf("key %d has %v, want %v", key, got, want)
		}
	}
}

func TestSets(t *testing.T) {
	sets := NewSets(5)
	for item := range 3 {
		sets.Join(sets.Find(0), item+1)
	}
	for item, want := range []int{3, 3, 3, 3, 4} {
		if got := sets.Find(item); got != want {
			t.Errorf("item %d has the root %d, want %d", item, got, want)
		}
	}
}

func TestHeapSortsStably(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "keys")
		var h Heap
		for item, k := range keys {
			h.Push(Key{Hi: int64(k/3 - 1), Lo: uint64(k % 3)}, item)
		}
		for _, want := range GroupBy(10, keys).Members {
			if k, item := h.Pop(); item != want || int(k.Lo) != keys[want]%3 {
				t.Fatalf("got item %d with key %v, want item %d", item, k, want)
			}
		}
		if !h.Empty() {
			t.Fatal("the heap is not empty")
		}
	})
}
