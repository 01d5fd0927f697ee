package branchweight

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/u128"
)

// unknownTarget is the value of every call target or vtable whose name the profile lacks.
const unknownTarget = 0

func (k ValueKind) isUnknown(value uint64) bool { return value == unknownTarget && k != ValueMemOpSize }

// distinct returns the values, each once, in rising order.
//
// Several unknown targets are different functions. Their sum would pass for one hot
// function, and stand in the way of those that can be promoted, so only the largest
// stays. The others are still in the total.
func (k ValueKind) distinct(values []ValueCount) []ValueCount {
	var result []ValueCount
	byValue := func(a, b ValueCount) int { return cmp.Compare(a.Value, b.Value) }
	for _, v := range slices.SortedFunc(slices.Values(values), byValue) {
		if len(result) == 0 || result[len(result)-1].Value != v.Value {
			result = append(result, v)
			continue
		}
		last := &result[len(result)-1]
		if k.isUnknown(v.Value) || last.Count == AlreadyPromoted || v.Count == AlreadyPromoted {
			last.Count = max(last.Count, v.Count)
		} else {
			last.Count = min(sat.Add(last.Count, v.Count), maxCount)
		}
	}
	return result
}

// sortByCount puts values in the order that LLVM tries them in. It gives up at an
// unknown target, so that comes last among equal counts.
func (k ValueKind) sortByCount(values []ValueCount) {
	slices.SortFunc(values, func(a, b ValueCount) int {
		if a.Count != b.Count {
			return cmp.Compare(b.Count, a.Count)
		}
		if k.isUnknown(a.Value) || k.isUnknown(b.Value) {
			return cmp.Compare(b.Value, a.Value)
		}
		return cmp.Compare(a.Value, b.Value)
	})
}

// tidy returns a profile that arithmetic is safe on: each value is listed once, and
// the counts sum to no more than the total, which is at most maxCount. A total that
// is too small is raised, and if the sum does not fit, all is scaled down.
func (p ValueProfile) tidy() ValueProfile { return p.merge(ValueProfile{}) }

// merge returns the tidy sum of two profiles.
func (p ValueProfile) merge(q ValueProfile) ValueProfile {
	values := slices.Concat(p.Values, q.Values)
	total := u128.From(p.Total).Add(u128.From(q.Total))
	if listed := listedSum(values); total.Less(listed) {
		total = listed
	}
	divisor := uint64(1)
	if u128.From(maxCount).Less(total) {
		divisor = total.Hi + 2 // one more than it takes, to leave room for counts that are raised to 1
	}
	sum := ValueProfile{Kind: p.Kind}
	sum.Total, _ = bits.Div64(total.Hi, total.Lo, divisor)

	for i, v := range values {
		values[i] = v.scale(1, divisor)
	}
	sum.Values = p.Kind.distinct(values)
	sum.Total = max(sum.Total, listedSum(sum.Values).Lo)
	return sum
}

func listedSum(values []ValueCount) u128.Uint {
	var total u128.Uint
	for _, v := range values {
		if v.Count != AlreadyPromoted {
			total = total.Add(u128.From(v.Count))
		}
	}
	return total
}

func (v ValueCount) scale(numerator, denominator uint64) ValueCount {
	if v.Count != AlreadyPromoted {
		v.Count = ScaleCount(v.Count, numerator, denominator)
	}
	return v
}

// scale needs a tidy profile, and a denominator above 0.
func (p ValueProfile) scale(numerator, denominator uint64) ValueProfile {
	if ScaleCount(p.Total, numerator, denominator) > maxCount {
		numerator = maxCount
		denominator = p.Total
	}
	scaled := ValueProfile{Kind: p.Kind, Values: make([]ValueCount, len(p.Values))}
	for i, v := range p.Values {
		scaled.Values[i] = v.scale(numerator, denominator)
	}
	scaled.Total = max(ScaleCount(p.Total, numerator, denominator), listedSum(scaled.Values).Lo)
	return scaled
}

// split needs a tidy profile.
func (p ValueProfile) split(part, whole uint64) (clone, original ValueProfile) {
	clone = ValueProfile{Kind: p.Kind, Values: slices.Clone(p.Values)}
	original = ValueProfile{Kind: p.Kind, Values: slices.Clone(p.Values)}
	for i, v := range p.Values {
		if v.Count != AlreadyPromoted {
			clone.Values[i].Count, original.Values[i].Count = SplitCount(v.Count, part, whole)
		}
	}
	// Rounding must leave neither total below the counts that it covers.
	clone.Total, _ = SplitCount(p.Total, part, whole)
	clone.Total = max(clone.Total, listedSum(clone.Values).Lo)
	clone.Total = min(clone.Total, p.Total-listedSum(original.Values).Lo)
	original.Total = p.Total - clone.Total
	return clone, original
}
