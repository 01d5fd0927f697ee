package callgraph

import (
	"math"
	"math/bits"
)

// A Sum adds signed weights exactly, in 192 bits of two's complement. Saturating
// at each step would not do: with mixed signs, the result depends on the order.
type Sum struct{ lo, mid, hi uint64 }

// signWord returns the word that extends n to the left: all ones if n is negative.
func signWord(n int64) uint64 { return uint64(n >> 63) }

// Add adds a weight.
func (s *Sum) Add(weight int64) {
	sign := signWord(weight)
	s.AddSum(Sum{lo: uint64(weight), mid: sign, hi: sign})
}

// AddSum adds another sum.
func (s *Sum) AddSum(o Sum) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, o.lo, 0)
	s.mid, carry = bits.Add64(s.mid, o.mid, carry)
	s.hi += o.hi + carry
}

// Product returns weight times factor.
func Product(weight int64, factor uint64) Sum {
	if weight < 0 {
		mid, lo := bits.Mul64(-uint64(weight), factor)
		return Sum{lo: lo, mid: mid}.Negated()
	}
	mid, lo := bits.Mul64(uint64(weight), factor)
	return Sum{lo: lo, mid: mid}
}

// rounded returns the nearest whole number. Outside the range of an int64, it
// returns some sum that is outside too, on the same side.
func rounded(x float64) Sum {
	switch {
	case x >= 1<<63:
		return Product(math.MaxInt64, 2)
	case x < -1<<63:
		return Product(math.MinInt64, 2)
	}
	return Product(int64(math.Round(x)), 1)
}

// Negated returns -s.
func (s Sum) Negated() Sum {
	negated := Sum{lo: ^s.lo, mid: ^s.mid, hi: ^s.hi}
	negated.Add(1)
	return negated
}

// IsZero reports whether s is zero.
func (s Sum) IsZero() bool { return s == Sum{} }

// Int returns the nearest int64, and whether that is exact.
func (s Sum) Int() (n int64, exact bool) {
	sign := signWord(int64(s.lo))
	switch {
	case s.mid == sign && s.hi == sign:
		return int64(s.lo), true
	case int64(s.hi) < 0:
		return math.MinInt64, false
	}
	return math.MaxInt64, false
}

// Float returns s, rounded.
func (s Sum) Float() float64 {
	n, exact := s.Int()
	switch {
	case exact:
		return float64(n)
	case n < 0:
		return -s.Negated().Float()
	}
	return math.Ldexp(float64(s.hi), 128) + math.Ldexp(float64(s.mid), 64) + float64(s.lo)
}
