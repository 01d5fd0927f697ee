package exttsp

// lists holds a list for each unit, in one allocation. To fill it, reserve a place for
// each item, allocate, and then add the items.
type lists[T any] struct {
	start []int32
	items []T
}

func newLists[T any](units int) lists[T] { return lists[T]{start: make([]int32, units+1)} }

func (l *lists[T]) reserve(unit int32) { l.start[unit]++ }

// allocate leaves each start at the end of its list, from where add moves it down.
func (l *lists[T]) allocate() {
	for u := 1; u < len(l.start); u++ {
		l.start[u] += l.start[u-1]
	}
	l.items = make([]T, l.start[len(l.start)-1])
}

func (l *lists[T]) add(unit int32, item T) {
	l.start[unit]--
	l.items[l.start[unit]] = item
}

func (l *lists[T]) of(unit int32) []T { return l.items[l.start[unit]:l.start[unit+1]] }
