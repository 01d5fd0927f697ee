// Lo profiles reports on orders, written with generic functions and iterators.
package main

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/samber/lo/it"

	"example.com/programs/load"
)

type order struct {
	id, price int
	customer  string
	items     []int
}

type tree[K cmp.Ordered, V any] struct {
	key         K
	value       V
	left, right *tree[K, V]
}

func (t *tree[K, V]) put(key K, value V) *tree[K, V] {
	switch {
	case t == nil:
		return &tree[K, V]{key: key, value: value}
	case cmp.Less(key, t.key):
		t.left = t.left.put(key, value)
	default:
		t.right = t.right.put(key, value)
	}
	return t
}

func (t *tree[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if t == nil {
			return
		}
		for key, value := range t.left.all() {
			if !yield(key, value) {
				return
			}
		}
		if yield(t.key, t.value) {
			t.right.all()(yield)
		}
	}
}

// pairs nests one range body in another.
func pairs[T any](a, b iter.Seq[T]) iter.Seq2[T, T] {
	return func(yield func(T, T) bool) {
		for x := range a {
			for y := range b {
				if !yield(x, y) {
					return
				}
			}
		}
	}
}

var sink int

func pipelines(orders []order) {
	dear := it.Filter(slices.Values(orders), func(o order) bool { return o.price%3 != 0 })
	items := it.FlatMap(dear, func(o order) iter.Seq[int] { return slices.Values(o.items) })
	sink += it.Sum(it.Map(items, func(item int) int { return item * item }))
	for chunk := range it.Chunk(it.Uniq(items), 8) {
		for x, y := range pairs(slices.Values(chunk), it.Range(20)) {
			sink += x ^ y
		}
	}
	var byPrice *tree[int, order]
	for o := range dear {
		byPrice = byPrice.put(o.price, o)
	}
	for price, o := range byPrice.all() {
		sink += price * it.Reduce(slices.Values(o.items), func(sum, item int) int { return sum + item }, 0)
	}
}

func reports(orders []order) {
	groups := lo.GroupBy(orders, func(o order) string { return o.customer })
	totals := lo.MapValues(groups, func(group []order, _ string) int {
		return lo.SumBy(group, func(o order) int { return o.price })
	})
	sink += len(slices.Sorted(maps.Values(totals)))
	sorted := slices.SortedFunc(slices.Values(orders), func(a, b order) int { return cmp.Compare(a.price, b.price) })
	sink += len(lo.UniqBy(sorted, func(o order) int { return o.price }))
}

func main() {
	orders := lo.Times(500, func(i int) order {
		return order{id: i, price: i * 7919 % 1009, customer: strconv.Itoa(i % 37), items: lo.RangeFrom(i, 20)}
	})
	load.Run(func() { pipelines(orders); reports(orders) }, func() { reports(orders) })
}
