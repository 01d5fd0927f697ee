package cfg

import "math/bits"

// A price is a signed 128-bit integer. Sums of prices are exact, so the search for
// the cheapest flow ends, and ends alike everywhere, however far apart the counts are.
type price struct {
	hi int64
	lo uint64
}

// Prices come in three sizes, each beyond any sum of the size below.
const (
	// maxPrice bounds the price of disagreeing with one sample.
	maxPrice = 0x1p80
	// requiredHi is the high word of the price of emptying a required arc.
	requiredHi = 1 << (103 - 64)
	// blockedHi is the high word of the price of an impossible change.
	blockedHi = 1 << (126 - 64)
)

func (a price) blocked() bool { return a.hi == blockedHi }

func (a price) negative() bool { return a.hi < 0 }

func (a price) less(b price) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

func (a price) add(b price) price {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return price{a.hi + b.hi + int64(carry), lo}
}

func (a price) sub(b price) price {
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	return price{a.hi - b.hi - int64(borrow), lo}
}

// and is the price of making both changes.
func (a price) and(b price) price {
	if a.blocked() || b.blocked() {
		return price{hi: blockedHi}
	}
	return a.add(b)
}

// positivePrice returns x rounded down, but within 1 and maxPrice.
func positivePrice(x float64) price {
	switch {
	case x < 1:
		return price{lo: 1}
	case x < 0x1p63:
		return price{lo: uint64(int64(x))}
	case x > maxPrice:
		x = maxPrice
	}
	top := int64(x * 0x1p-18)
	return price{top >> (64 - 18), uint64(top) << 18}
}
