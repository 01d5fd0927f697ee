package llvmir

// This file holds every tuned number. A gain is how much the mean error on the real
// programs of docs/accuracy.md grows without the heuristic: before inlining, and after -O2.
//
// These have no number:
//
//	tests of one predicate function agree          69%    0
//	a jump's line is weak evidence                  3%   1%
//	a test of a flag follows the edges that set it  3%    0
//	a test of a constant function is decided        3%    0
//	line 0 is no evidence                            0   6%

const (
	// rareOdds is the least odds against all the unsampled slots of a branch together.
	// Gains 0 and 5%.
	rareOdds = 100
	// Tests of one field agree. This depth reaches the address in a test such as
	// (p->flags & 8) != 0. Gains 1% and 4%.
	shapeDepth = 5
	// A small loop with a fixed number of turns is unrolled in full, and its lines then
	// have the count of a single turn. Larger loops are not. Gains 8% and 0.
	maxTurns      = 256
	maxLoopBlocks = 32
	// maxSteps bounds each walk back through definitions or blocks. What a front end
	// wraps around a test takes only a few steps, and unreachable code may have cycles.
	maxSteps = 8
)

// These prevent wrong results that the real programs do not provoke.
const (
	// If no more than this share of a function's samples are at its lines, those are
	// there by chance.
	leastMatchedShare = 1.0 / 3
	// Up to this line of a file, absolute lines look like a few deleted comments.
	mostLinesDeleted = 16
)
