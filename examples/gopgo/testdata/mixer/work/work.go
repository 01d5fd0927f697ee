// Package work has a hot interface call, and a hot function that is too large
// to be inlined without a profile.
package work

type Mixer interface{ Mix(x uint64) uint64 }

type Shifter struct{}

func (Shifter) Mix(x uint64) uint64 {
	for range 20 {
		x ^= x<<13 ^ x>>7
	}
	return x
}

func large(x uint64) uint64 {
	for i := range uint64(8) {
		if x%1024 != 0 { // likely
			x = x*31 + x>>3 + x>>5 + x>>7 + x>>9 + x>>11 + x>>13 + i
			x = x*37 + x>>4 + x>>6 + x>>8 + x>>10 + x>>12 + x>>14 + i
			x = x*41 + x>>3 + x>>5 + x>>7 + x>>9 + x>>11 + x>>13 + i
			continue
		}
		x = x*43 + x>>4 + x>>6 + x>>8 + x>>10 + x>>12 + x>>14 + 1
	}
	return x
}

func Run(m Mixer, n int) uint64 {
	x := uint64(1)
	for range n {
		x = m.Mix(x)
		x = large(x)
	}
	return x
}
