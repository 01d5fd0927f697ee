// Package u128 is unsigned 128-bit arithmetic, for exact sums and products of counts.
package u128

import (
	"math/bits"
	"strconv"
)

// A Uint is the number Hi * 2^64 + Lo.
type Uint struct{ Hi, Lo uint64 }

// From widens n.
func From(n uint64) Uint { return Uint{Lo: n} }

// Product returns a * b.
func Product(a, b uint64) Uint {
	hi, lo := bits.Mul64(a, b)
	return Uint{Hi: hi, Lo: lo}
}

// Add returns a + b, which must fit.
func (a Uint) Add(b Uint) Uint {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	return Uint{Hi: a.Hi + b.Hi + carry, Lo: lo}
}

// Sub returns a - b, or 0 if b is larger.
func (a Uint) Sub(b Uint) Uint {
	if a.Less(b) {
		return Uint{}
	}
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	return Uint{Hi: a.Hi - b.Hi - borrow, Lo: lo}
}

// Less reports whether a < b.
func (a Uint) Less(b Uint) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// IsZero reports whether a is 0.
func (a Uint) IsZero() bool { return a == Uint{} }

// Float returns a, rounded.
func (a Uint) Float() float64 { return float64(float64(a.Hi)*0x1p64) + float64(a.Lo) }

// String returns a in decimal.
func (a Uint) String() string {
	if a.Hi == 0 {
		return strconv.FormatUint(a.Lo, 10)
	}
	lo, digit := bits.Div64(a.Hi%10, a.Lo, 10)
	return Uint{Hi: a.Hi / 10, Lo: lo}.String() + strconv.FormatUint(digit, 10)
}
