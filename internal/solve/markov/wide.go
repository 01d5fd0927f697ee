package markov

import "math"

// A wide is the non-negative number fraction * 2^(512*scale). Products of
// probabilities leave the range of a float64 after a thousand moves, even where
// the visits that they lead to do not.
//
// A fraction is zero, or within 2^-256 and 2^256. Each product is converted to
// float64, which forbids the compiler to fuse it with a sum on some machines.
type wide struct {
	fraction float64
	scale    int
}

var one = wide{fraction: 1}

func widen(fraction float64, scale int) wide {
	switch {
	case fraction >= 0x1p256:
		return wide{fraction: float64(fraction * 0x1p-512), scale: scale + 1}
	case fraction < 0x1p-256 && fraction != 0:
		return wide{fraction: float64(fraction * 0x1p512), scale: scale - 1}
	}
	return wide{fraction: fraction, scale: scale}
}

func (a wide) mul(b wide) wide { return widen(float64(a.fraction*b.fraction), a.scale+b.scale) }

func (a wide) div(b wide) wide { return widen(a.fraction/b.fraction, a.scale-b.scale) }

// sqrt is the same everywhere, since IEEE 754 says how square roots are rounded.
func (a wide) sqrt() wide {
	root := math.Sqrt(a.fraction)
	if a.scale&1 != 0 {
		root *= 0x1p256
	}
	return widen(root, a.scale>>1)
}

func (a wide) add(b wide) wide {
	if a.scale == b.scale {
		return widen(a.fraction+b.fraction, a.scale)
	}
	if a.less(b) {
		a, b = b, a
	}
	if a.scale != b.scale+1 {
		return a // b is zero, or too small to show
	}
	return widen(a.fraction+float64(b.fraction*0x1p-512), a.scale)
}

func (a wide) less(b wide) bool {
	if a.scale == b.scale || a.fraction == 0 || b.fraction == 0 {
		return a.fraction < b.fraction
	}
	return a.scale < b.scale
}

// float returns the nearest finite float64.
func (a wide) float() float64 {
	if a.scale == 0 {
		return a.fraction
	}
	return min(math.Ldexp(a.fraction, 512*max(-4, min(a.scale, 4))), math.MaxFloat64)
}
