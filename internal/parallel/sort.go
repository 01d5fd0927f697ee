package parallel

import "slices"

// SortFunc is slices.SortFunc as a merge sort on up to that many goroutines. It
// suits costly comparisons, and is quick on input that is made of sorted runs.
func SortFunc[T any](items []T, workers int, compare func(a, b T) int) {
	mergeSort(items, make([]T, len(items)), workers, compare)
}

func mergeSort[T any](items, scratch []T, workers int, compare func(a, b T) int) {
	if len(items) <= 8 {
		slices.SortFunc(items, compare)
		return
	}
	mid := len(items) / 2
	if workers > 1 && len(items) > 2048 {
		bounds := [...]int{0, mid, len(items)}
		For(2, 2, func(_, i int) {
			mergeSort(items[bounds[i]:bounds[i+1]], scratch[bounds[i]:bounds[i+1]], (workers+i)/2, compare)
		})
	} else {
		mergeSort(items[:mid], scratch[:mid], 1, compare)
		mergeSort(items[mid:], scratch[mid:], 1, compare)
	}
	if compare(items[mid-1], items[mid]) <= 0 {
		return
	}
	left, right := scratch[:copy(scratch, items[:mid])], items[mid:]
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && compare(right[0], left[0]) < 0 {
			items[i], right = right[0], right[1:]
		} else {
			items[i], left = left[0], left[1:]
		}
	}
}
