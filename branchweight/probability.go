package branchweight

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/internal/sat"
)

// Denominator is the fixed denominator of every [Probability].
const Denominator uint32 = 1 << 31

const one = uint64(Denominator)

// A Probability is a multiple of 1/[Denominator] from zero to one, as in LLVM.
// The zero value is the probability zero, and values can be compared with ==.
//
// No operation fails: a result outside the range stops at its nearer end.
// "Nearest" rounds halves up. There is no value for "unknown".
type Probability struct{ n uint32 }

func clamp(n uint64) Probability { return Probability{n: uint32(min(n, one))} }

// One returns the probability of what always happens.
func One() Probability { return Probability{n: Denominator} }

// FromNumerator returns n/[Denominator].
func FromNumerator(n uint32) Probability { return clamp(uint64(n)) }

// FromFloat64 returns the probability nearest to p. NaN gives zero.
func FromFloat64(p float64) Probability {
	if p > 0 {
		return clamp(uint64(math.Round(min(p, 1) * float64(one))))
	}
	return Probability{}
}

// MarshalText returns p as a decimal fraction, such as "0.75", that reads back exactly.
func (p Probability) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, p.Float64(), 'f', -1, 64), nil
}

// UnmarshalText sets p to the probability nearest to a number from 0 to 1.
func (p *Probability) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(0 <= value && value <= 1) {
		return &SyntaxError{Reason: "a probability is a number from 0 to 1"}
	}
	*p = FromFloat64(value)
	return nil
}

// Ratio returns the probability nearest to n/d. It is zero if n is 0, whatever
// d is, and otherwise one if n is at least d.
func Ratio(n, d uint64) Probability {
	if n == 0 {
		return Probability{}
	}
	if n >= d {
		return One()
	}
	quotient, remainder := share(n, d, one)
	if remainder >= d-remainder { // at least half, without overflow
		quotient++
	}
	return clamp(quotient)
}

// share divides n * units by d, which is positive and at least n.
func share(n, d, units uint64) (quotient, remainder uint64) {
	hi, lo := bits.Mul64(n, units)
	return bits.Div64(hi, lo, d)
}

// Numerator returns p * [Denominator].
func (p Probability) Numerator() uint32 { return p.n }

// Float64 returns p exactly.
func (p Probability) Float64() float64 { return float64(p.n) / float64(one) }

// Compare returns -1, 0 or +1 as p is less than, equal to or greater than q.
func (p Probability) Compare(q Probability) int { return cmp.Compare(p.n, q.n) }

// Equal reports whether p == q.
func (p Probability) Equal(q Probability) bool { return p == q }

// Complement returns 1 - p.
func (p Probability) Complement() Probability { return One().Sub(p) }

// Add returns p + q.
func (p Probability) Add(q Probability) Probability { return clamp(uint64(p.n) + uint64(q.n)) }

// Sub returns p - q.
func (p Probability) Sub(q Probability) Probability { return Probability{n: p.n - min(p.n, q.n)} }

// Mul returns the probability nearest to p * q.
func (p Probability) Mul(q Probability) Probability {
	return clamp((uint64(p.n)*uint64(q.n) + one/2) / one)
}

// Div returns the probability nearest to p / q, by the rules of [Ratio].
func (p Probability) Div(q Probability) Probability { return Ratio(uint64(p.n), uint64(q.n)) }

// MulInt returns p * k.
func (p Probability) MulInt(k uint64) Probability { return clamp(sat.Mul(uint64(p.n), k)) }

// DivInt returns p / k, rounded down. If k is 0 it is one, unless p is zero.
func (p Probability) DivInt(k uint64) Probability {
	if p.n == 0 {
		return p
	}
	return clamp(sat.MulDiv(uint64(p.n), 1, k))
}

// Scale returns count * p, rounded down.
func (p Probability) Scale(count uint64) uint64 { return sat.MulDiv(count, uint64(p.n), one) }

// ScaleInverse returns count / p, rounded down, or [math.MaxUint64] if that is
// less. A count of 0 gives 0 even if p is zero.
func (p Probability) ScaleInverse(count uint64) uint64 {
	if count == 0 {
		return 0
	}
	return sat.MulDiv(count, one, uint64(p.n))
}

// String returns p as LLVM prints it: "0x2aaaaaab / 0x80000000 = 33.33%".
func (p Probability) String() string {
	hundredths := uint32(math.RoundToEven(p.Float64() * 10000)) // the product is exact
	return fmt.Sprintf("0x%08x / 0x%08x = %d.%02d%%", p.n, Denominator, hundredths/100, hundredths%100)
}

// Probabilities returns each weight's share of the sum. Weights that are all zero
// share evenly.
//
// The results sum to exactly one, unless there are none. Each is its exact share
// rounded down or up, to the nearest whenever that gives the right sum. Zero stays
// zero, and a larger weight never gets a smaller probability. Of equal weights, the
// earlier may get one unit more.
func Probabilities(weights []uint32) []Probability {
	if len(weights) == 0 {
		return nil
	}
	counts := make([]uint64, len(weights))
	for slot, w := range orEven(weights) {
		counts[slot] = uint64(w)
	}
	apportion(counts, one)
	result := make([]Probability, len(weights))
	for slot, n := range counts {
		result[slot] = clamp(n)
	}
	return result
}

// orEven returns the weights, or as many ones if they are all zero.
func orEven(weights []uint32) []uint32 {
	if sum(weights) == 0 {
		return slices.Repeat([]uint32{1}, len(weights))
	}
	return weights
}

// apportion replaces each count by its share of so many units. The shares are
// rounded down, and the units that are left go to the largest remainders. The sum of
// the counts must be positive, and fit in 64 bits.
func apportion(counts []uint64, units uint64) {
	var total uint64
	for _, c := range counts {
		total += c
	}
	type loss struct {
		slot      int
		remainder uint64
	}
	losses := make([]loss, len(counts))
	left := units
	for slot, c := range counts {
		quotient, remainder := share(c, total, units)
		counts[slot] = quotient
		losses[slot] = loss{slot: slot, remainder: remainder}
		left -= quotient
	}
	slices.SortFunc(losses, func(a, b loss) int {
		return cmp.Or(cmp.Compare(b.remainder, a.remainder), cmp.Compare(a.slot, b.slot))
	})
	for _, l := range losses[:left] {
		counts[l.slot]++
	}
}
