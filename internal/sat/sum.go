package sat

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// A Sum is an exact total of 128 bits, for where saturating would lose what is needed.
// The zero Sum is 0.
type Sum struct{ High, Low uint64 }

// Add adds n.
func (s *Sum) Add(n uint64) {
	var carry uint64
	s.Low, carry = bits.Add64(s.Low, n, 0)
	s.High += carry
}

// AddProduct adds a * b. The caller keeps the total below 2^128.
func (s *Sum) AddProduct(a, b uint64) {
	high, low := bits.Mul64(a, b)
	s.Add(low)
	s.High += high
}

// Compare returns -1, 0 or 1 as s is less than, equal to or greater than o.
func (s Sum) Compare(o Sum) int {
	if s.High != o.High {
		return cmp.Compare(s.High, o.High)
	}
	return cmp.Compare(s.Low, o.Low)
}

// Float64 returns the total, rounded. A larger Sum never gives a smaller result.
func (s Sum) Float64() float64 {
	// The bits that are shifted out cannot matter to a float64, but for breaking a tie.
	shift := bits.Len64(s.High)
	return math.Ldexp(float64(s.High<<(64-shift)|s.Low>>shift), shift)
}

// String returns the total in decimal.
func (s Sum) String() string {
	total := new(big.Int).SetUint64(s.High)
	total.Lsh(total, 64)
	return total.Add(total, new(big.Int).SetUint64(s.Low)).String()
}
