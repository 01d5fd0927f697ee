package branchweight

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/u128"
)

// Fit returns one 32-bit weight for each of n counts, where n < 2^32.
//
// The weights' sum fits in 32 bits, even after a consumer raises every zero to one.
// Counts that already meet this are unchanged. Others are scaled by one factor, to
// a total above 2^32 - 1 - 2n. Zero stays zero, non-zero stays non-zero, a larger
// count never gets a smaller weight, and equal counts get equal weights.
//
// These properties are the promise; the exact scaled values are not.
func Fit(counts []uint64) []uint32 { return AppendFit(nil, counts) }

// AppendFit appends the weights of [Fit] to dst and returns the extended slice.
// It does not allocate if dst has room.
func AppendFit(dst []uint32, counts []uint64) []uint32 {
	dst = slices.Grow(dst, len(counts))
	var total u128.Uint
	var raised uint64 // the sum with every zero raised to one
	for _, c := range counts {
		total = total.Add(u128.From(c))
		raised = sat.Add(raised, max(c, 1))
	}
	// One unit per count is held back, for zeros and for what would round to zero.
	budget := sat.Sub(math.MaxUint32, uint64(len(counts)))
	for _, c := range counts {
		if raised > math.MaxUint32 && c > 0 {
			c = max(1, scale(c, budget, total))
		}
		dst = append(dst, uint32(c))
	}
	return dst
}

// scale returns count * budget / total rounded down, for count <= total < 2^96
// and budget < 2^32.
func scale(count, budget uint64, total u128.Uint) uint64 {
	if total.Hi == 0 {
		return sat.MulDiv(count, budget, total.Lo)
	}
	// Dividing by the total's top 64 bits gives the quotient, or one more.
	shift := bits.Len64(total.Hi)
	hi, lo := bits.Mul64(count, budget)
	divisor := total.Hi<<(64-shift) | total.Lo>>shift
	quotient, _ := bits.Div64(hi>>shift, hi<<(64-shift)|lo>>shift, divisor)

	// It is one more if quotient * total exceeds the product, so that subtracting borrows.
	backHi, backLo := bits.Mul64(quotient, total.Lo)
	_, borrow := bits.Sub64(lo, backLo, 0)
	_, borrow = bits.Sub64(hi, backHi+quotient*total.Hi, borrow)
	return quotient - borrow
}

// LLVMSumDivisor returns the number by which LLVM divides a branch's weights,
// rounding down, before it makes probabilities of them: 1 if their sum fits in
// 32 bits, and otherwise sum/(2^32-1) + 1.
//
// It is for predicting what LLVM will do. It can turn a non-zero weight into zero
// and waste half the range, so make weights with [Fit], whose divisor is always 1.
func LLVMSumDivisor(weights []uint32) uint64 {
	if total := sum(weights); total > math.MaxUint32 {
		return total/math.MaxUint32 + 1
	}
	return 1
}

func sum(weights []uint32) uint64 {
	var total uint64
	for _, w := range weights {
		total += uint64(w)
	}
	return total
}
