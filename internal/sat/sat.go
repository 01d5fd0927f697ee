// Package sat is uint64 arithmetic that stops at the largest value instead of
// wrapping. Saturating sums are commutative and associative, which is what
// lets inputs be merged in any order.
package sat

import (
	"math"
	"math/bits"
)

// Add returns a + b, or math.MaxUint64 if that overflows.
func Add(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}

// Sub returns a - b, or 0 if b is larger.
func Sub(a, b uint64) uint64 {
	return a - min(a, b)
}

// Mul returns a * b, or math.MaxUint64 if that overflows.
func Mul(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	if hi != 0 {
		return math.MaxUint64
	}
	return lo
}

// MulDiv returns a * b / d rounded down, from the exact product, or
// math.MaxUint64 if that overflows or d is 0.
func MulDiv(a, b, d uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	if hi >= d {
		return math.MaxUint64
	}
	quotient, _ := bits.Div64(hi, lo, d)
	return quotient
}
