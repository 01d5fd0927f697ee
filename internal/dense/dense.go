// Package dense holds containers for items that are numbered from 0, such as the
// nodes of a graph.
package dense

import "slices"

// None stands for no item.
const None = -1

// Filled returns n copies of a value.
func Filled[T any](n int, value T) []T { return slices.Repeat([]T{value}, n) }

// Pop removes and returns the last element of a stack.
func Pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}

// Groups holds a list of numbers for each key. That of key k is
// Members[Start[k]:Start[k+1]].
type Groups struct{ Start, Members []int }

// GroupBy lists, for each key below n, the indexes at which keys holds it, in
// ascending order. It leaves out those that hold None.
func GroupBy(n int, keys []int) Groups {
	start := make([]int, n+1)
	for _, k := range keys {
		if k != None {
			start[k]++
		}
	}
	// Each start is first the end of its group, and moves down as the group is filled.
	for k := range n {
		start[k+1] += start[k]
	}
	members := make([]int, start[n])
	for i, k := range slices.Backward(keys) {
		if k != None {
			start[k]--
			members[start[k]] = i
		}
	}
	return Groups{Start: start, Members: members}
}

// Of returns the list of a key.
func (g Groups) Of(key int) []int { return g.Members[g.Start[key]:g.Start[key+1]] }

// Sets is a union-find forest of fewer than 2^31 items.
type Sets []int32 // each item's parent; the root of a set is its own

// NewSets puts each item in a set of its own.
func NewSets(items int) Sets {
	s := make(Sets, items)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// Find returns the root of an item's set, and halves the path to it.
func (s Sets) Find(item int) int {
	for int(s[item]) != item {
		s[item] = s[s[item]]
		item = int(s[item])
	}
	return item
}

// Join adds the set that has a root to another, whose root stays.
func (s Sets) Join(root, into int) { s[root] = int32(into) }
