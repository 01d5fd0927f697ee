package gossa

// The heuristics of the estimate. After each is how much the mean error of the
// probabilities grows without it, on the six packages of BenchmarkAccuracy: each profile
// whole, and thinned to a quarter of its samples.

// A heuristic says that one side of a branch is rare.
type heuristic struct {
	odds uint64 // against that side, without samples
	// discount divides the odds that samples give it. Time overstates a rare side,
	// which pays for mispredictions and cold caches.
	discount float64
}

// These are from Ball and Larus, "Branch prediction for free" (1993), in the order
// in which they are tried.
var (
	// A side from which every path panics is rare. It is their call heuristic, for a
	// call that never returns. Gain: 5%.
	panicHeuristic = heuristic{odds: 1000, discount: 1}
	// An error is nil. It is their pointer heuristic, which Go's errors reverse. Gain: 2%, and 9% without samples.
	errorHeuristic = heuristic{odds: 50, discount: 1}
	// A loop goes round. Gain: 5%, and 3% for the discount.
	loopHeuristic = heuristic{odds: 9, discount: 9}
	// Two values are not equal. Gain: 4%, and 3% for the discount.
	opcodeHeuristic = heuristic{odds: 2, discount: 2}
	// A side that returns at once is rare. Gain: 1.1% without samples.
	returnHeuristic = heuristic{odds: 2, discount: 1}
)

// Costs are in simple machine instructions, and turn time into executions. Most SSA
// instructions cost 1. Those that become no code cost nothing, which gains 3%.
const (
	// prologueCost is that of a function's first line. Gain: 4%.
	prologueCost = 3
	// calleeCost is taken for the body of any function that is called. Gain: 4%
	// over a cost of 1, and 6% over leaving out the samples in callees.
	calleeCost = 20
	// leastSideCost is the code that one side of a branch needs for its samples to count
	// as evidence. It takes 10% off the error of the branches that are not Ambiguous.
	leastSideCost = 5
)

// mostLoopDoubt is how far the probability of a loop's exit may be from the samples' own
// figure, and still count as theirs. It moves no probability. The profiles of the six packages
// are short, so it marks 30 of their 31 sampled loops, whose mean error is 16 points.
const mostLoopDoubt = 0.1

// priorCount is how much the static estimate weighs against a block's count, of which
// one sample gives countScale over the block's cost. It gains nothing on hot branches.
// It is what keeps a few samples from making a branch certain, as Branch.Then promises.
const priorCount = 25
