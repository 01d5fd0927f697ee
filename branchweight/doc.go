// Package branchweight turns execution counts into what a compiler stores and
// reasons with: 32-bit branch weights, fixed-point probabilities, and the !prof
// metadata node that carries them.
//
// Counts are 64 bits wide, and weights must sum within 32. [Fit] makes that step
// without losing the ratios, or the difference between "rarely" and "never":
//
//	counts    15000000000  5000000000  2  0
//	weights    3221225467  1073741822  1  0
//
// [Probabilities] turns weights into [Probability] values that sum to exactly
// one. Both use integers only, so every machine gives the same result.
//
// This package looks at one branch at a time. For whole functions, see package
// [github.com/pgokit/pgokit/branchweight/cfg].
//
// # Transformations
//
// A pass that changes code must change its weights to match:
//
//	inline or clone      [Node.Split], [Node.Scale], [SplitCount], [ScaleCount]
//	merge two calls      [MergeCalls]
//	promote a call       [Promote]
//	change a branch      [Swap], [Remap], [Thread]
//	fold two branches    [FoldAnd], [FoldOr], [FoldSwitch]
//	change a loop        [Loop]
//
// None of these wraps, or changes its arguments. What ran keeps a count or weight of
// at least 1. Weights that come out sum within 32 bits, and give each probability to
// within 1/[Denominator], plus as much for each weight that had to be raised to 1.
//
// Nil weights mean that nothing is known of a branch. They are also the result where
// the weights given lack a slot that is named, and where fewer than two slots or only
// zeros would be left. [WeightsNode] makes no attachment of them.
package branchweight
