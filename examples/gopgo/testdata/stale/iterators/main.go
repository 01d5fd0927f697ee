// Iterators has its hot calls in range bodies, and in closures of inlined and generic functions.
package main

import (
	"iter"

	"example.com/stale/spin"
)

var sink int

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(heavy(i)); i++ {
		}
	}
}

//go:noinline
func run(each func(func(int) bool)) {
	for i := range each {
		sink += heavy(i)
	}
}

//go:noinline
func generic[T any]() func(int) bool {
	return func(i int) bool {
		sink += heavy(i)
		return true
	}
}

//go:noinline
func work() {
	run(upTo(10_000))
	upTo(10_000)(generic[int]())
	for i := range upTo(100) {
		for j := range upTo(100) {
			sink += heavy(i + j)
		}
	}
	for i := range 10_000 {
		func() {
			sink += heavy(i)
		}()
	}
}

func main() { spin.Profile(work) }

func heavy(s int) int {
	for k := range 9 {
		s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
		s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
		s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
	}
	return s
}
