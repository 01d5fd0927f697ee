package cfg

import (
	"math"
	"math/bits"
)

// A rate is the non-negative number mantissa * 2^exponent: a floating-point number
// made of integers, since stored plans depend on its every bit. Nested loops and long
// chains of branches would soon leave the range of a fixed-point one.
//
// The mantissa is 0 or has exactly rateBits bits. Operations round down.
type rate struct {
	mantissa uint64
	exponent int64
}

const rateBits = 62

func newRate(mantissa uint64, exponent int64) rate {
	excess := bits.Len64(mantissa) - rateBits
	switch {
	case mantissa == 0:
		return rate{}
	case excess > 0:
		mantissa >>= excess
	default:
		mantissa <<= -excess
	}
	return rate{mantissa: mantissa, exponent: exponent + int64(excess)}
}

func wholeRate(n uint64) rate { return newRate(n, 0) }

func (a rate) add(b rate) rate {
	if a.mantissa == 0 || b.mantissa != 0 && a.exponent < b.exponent {
		a, b = b, a
	}
	if b.mantissa == 0 {
		return a
	}
	return newRate(a.mantissa+b.mantissa>>(a.exponent-b.exponent), a.exponent)
}

func (a rate) mul(b rate) rate {
	hi, _ := bits.Mul64(a.mantissa<<(64-rateBits), b.mantissa<<(64-rateBits))
	return newRate(hi, a.exponent+b.exponent+2*rateBits-64)
}

// div needs a b above 0.
func (a rate) div(b rate) rate {
	quotient, _ := bits.Div64(a.mantissa>>2, a.mantissa<<62, b.mantissa)
	return newRate(quotient, a.exponent-b.exponent-62)
}

// trips returns 1/(1-a): how often a loop goes round if a is the chance of another
// trip. It is at most 2^40, which is also the figure for a loop that is never left.
func (a rate) trips() rate {
	const one = 1 << rateBits
	chance := uint64(one)
	switch {
	case a.mantissa == 0:
		chance = 0
	case a.exponent <= -rateBits:
		chance = a.mantissa >> (-rateBits - a.exponent)
	}
	return wholeRate(one).div(wholeRate(max(one-chance, one>>40)))
}

// rank returns a number that orders rates by their first ten bits, rounded, so that
// rates which differ only by rounding errors mostly tie.
func (a rate) rank() int64 {
	const kept = 10
	if a.mantissa == 0 {
		return math.MinInt64
	}
	// Each exponent spans 2^(kept-1) ranks, since the first bit is always set.
	rounded := (a.mantissa>>(rateBits-kept-1) + 1) >> 1
	return a.exponent<<(kept-1) + int64(rounded)
}
