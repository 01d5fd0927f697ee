// Bench has a benchmark, and a generic function between its hot calls.
package main

import "example.com/stale/spin"

type word struct{ n int }

var sink int

//go:noinline
func fold[T any](s int, _ T) int {
	return mix(s) + scramble[T](s)
}

func scramble[T any](s int) int {
	for k := range 9 {
		s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
		s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
		s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
	}
	return s
}

func work() {
	for i := range 100_000 {
		sink += fold(i, word{})
		sink += fold(i, "")
	}
}

func main() { spin.Profile(work) }

func mix(s int) int {
	for k := range 9 {
		s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
		s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
		s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
	}
	return s
}
