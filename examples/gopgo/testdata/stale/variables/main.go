// Variables has closures that make no calls, and are themselves the hot callees.
package main

import "example.com/stale/spin"

var sink int

//go:noinline
func work() {
	// first
	up := func(s int) int {
		for k := range 9 {
			s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
			s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
			s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
		}
		for k := range 9 {
			s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
			s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
			s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
		}
		return s
	}
	down := func(s int) int {
		for k := range 9 {
			s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
			s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
			s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
		}
		for k := range 9 {
			s = s*31 + k ^ s>>3 + s<<5 ^ s>>7 + s<<11 ^ s>>13 + s*17 ^ s>>2
			s = s*33 + k ^ s>>4 + s<<6 ^ s>>8 + s<<12 ^ s>>14 + s*19 ^ s>>1
			s = s*35 + k ^ s>>5 + s<<7 ^ s>>9 + s<<13 ^ s>>15 + s*21 ^ s>>3
		}
		return -s
	}
	for i := range 100_000 {
		sink += up(i) + up(-i)
		sink += down(i) + down(-i)
	}
}

func main() { spin.Profile(work) }
