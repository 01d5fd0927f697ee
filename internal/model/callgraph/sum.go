package callgraph

import (
	"math"
	"math/bits"
)

// A Sum adds signed weights exactly, in 192 bits of two's complement. Saturating
// at each step would not do: with mixed signs, the result depends on the order.
type Sum struct{ lo, mid, hi uint64 }

// Add adds a weight.
func (s *Sum) Add(weight int64) {
	sign := uint64(weight >> 63)
	s.AddSum(Sum{uint64(weight), sign, sign})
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
		return Sum{lo, mid, 0}.Negated()
	}
	mid, lo := bits.Mul64(uint64(weight), factor)
	return Sum{lo, mid, 0}
}

// Negated returns -s.
func (s Sum) Negated() Sum {
	s = Sum{^s.lo, ^s.mid, ^s.hi}
	s.Add(1)
	return s
}

// IsZero reports whether s is zero.
func (s Sum) IsZero() bool { return s == Sum{} }

// Int returns the nearest int64, and whether that is exact.
func (s Sum) Int() (n int64, exact bool) {
	switch sign := uint64(int64(s.lo) >> 63); {
	case s.mid == sign && s.hi == sign:
		return int64(s.lo), true
	case int64(s.hi) < 0:
		return math.MinInt64, false
	}
	return math.MaxInt64, false
}

// Float returns s, rounded.
func (s Sum) Float() float64 {
	switch n, exact := s.Int(); {
	case exact:
		return float64(n)
	case n < 0:
		return -s.Negated().Float()
	}
	return math.Ldexp(float64(s.hi), 128) + math.Ldexp(float64(s.mid), 64) + float64(s.lo)
}
