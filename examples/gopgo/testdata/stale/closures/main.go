// Closures has two closures that begin alike.
package main

import "example.com/stale/spin"

var sink int

//go:noinline
func run(f func(int)) {
	for i := range 100_000 {
		f(i)
	}
}

//go:noinline
func work() {
	// first
	run(func(i int) {
		sink += heavy(i)
	})
	run(func(i int) {
		sink -= heavy(i)
	})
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
