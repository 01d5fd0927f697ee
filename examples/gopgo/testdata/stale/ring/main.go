// Ring has a generic method with two instances.
package main

import "example.com/stale/spin"

type Item struct{ A, B int }

type Ring[T any] struct {
	last T
	hash int
}

func (r *Ring[T]) Push(v T) {
	s := r.hash
	for k := range 9 {
		s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
		s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
		s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
	}
	r.last, r.hash = v, s
}

var (
	items   Ring[Item]
	batches Ring[[2]Item]
)

//go:noinline
func fill() {
	for i := range 100_000 {
		items.Push(Item{A: i})
		batches.Push([2]Item{{A: i}})
	}
}

func main() { spin.Profile(fill) }
