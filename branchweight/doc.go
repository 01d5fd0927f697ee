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
package branchweight
