package mincost

import (
	"math/bits"

	"github.com/pgokit/pgokit/internal/dense"
)

// A price is what it costs to move one unit of flow, as a signed 128-bit integer.
// Sums of prices are exact, so the search for the cheapest flow ends, and ends alike
// everywhere, however far apart the counts are.
type price struct {
	hi int64
	lo uint64
}

// unitPrice is the price that stands for a cost of 1.
const unitPrice = 0x1p48

// Prices come in three sizes, each beyond any sum of the size below.
const (
	// maxPrice bounds the price of disagreeing with one sample.
	maxPrice = 0x1p80
	// requiredHi is the high word of the price of emptying a required arc.
	requiredHi = 1 << (103 - 64)
	// blockedHi is the high word of the price of an impossible change.
	blockedHi = 1 << (126 - 64)
)

func blockedPrice() price { return price{hi: blockedHi} }

func (a price) blocked() bool { return a.hi == blockedHi }

func (a price) negative() bool { return a.hi < 0 }

func (a price) less(b price) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

func (a price) key() dense.Key { return dense.Key{Hi: a.hi, Lo: a.lo} }

func priceOf(k dense.Key) price { return price{hi: k.Hi, lo: k.Lo} }

func (a price) add(b price) price {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return price{hi: a.hi + b.hi + int64(carry), lo: lo}
}

func (a price) sub(b price) price {
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	return price{hi: a.hi - b.hi - int64(borrow), lo: lo}
}

func (a price) negated() price { return price{}.sub(a) }

// and is the price of making both changes: their sum, unless either is impossible.
func (a price) and(b price) price {
	if a.blocked() || b.blocked() {
		return blockedPrice()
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
	}
	// With this many bits fewer, maxPrice fits an int64.
	const shift = 18
	top := int64(min(x, maxPrice) / (1 << shift))
	return price{hi: top >> (64 - shift), lo: uint64(top) << shift}
}
