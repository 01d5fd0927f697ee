package exttsp

// The gains below are changes in the score, as a share of LLVM's, on gofmt as wazero
// compiles it, or on synthetic functions where that is said. They look small because
// plain greedy chaining already has 0.98 of LLVM's score.
const (
	// switchDiscount is taken off the worth of falling through from a switch. The score does
	// not know that most switches jump through a table, so a branch that is nearly as heavy
	// should have the target. It costs no score, and saves 0.4% of the taken branches in
	// synthetic functions of 3,000 blocks.
	switchDiscount = scale * 3 / 100

	// maxChain is the most units that are chained before any jump is looked at, and
	// largeCluster the most that are gathered before smaller clusters are. Without either, the
	// side paths of a long function end up beyond the reach of its main path, which
	// loses 1% on a synthetic row of 5,000 branches.
	maxChain     = 128
	largeCluster = maxChain / 4

	// negligible is the share of the counts, as one part in so many, that is not worth a
	// search. Leaving it out loses about 0.001%.
	negligible = 2048

	// swapPasses gains 0.19% with the first and 0.01% with the second.
	swapPasses = 2
	// maxBonusLoss is the most that a swap may lose in bonuses, for each count of the arc that
	// it serves, and still have its jumps priced: about what one jump can earn.
	maxBonusLoss = shortestJumpWorth
	// maxSwapSpan is the most units that a swap may move. In a huge function, a few swaps
	// from end to end would otherwise use up the budget.
	maxSwapSpan = 2048
	// swapBudget bounds the units and arcs that swaps may visit, for each that there is. It
	// keeps time linear on dense graphs. Real functions gain nothing from more.
	swapBudget = 64

	// siftPasses gains 0.24% with the first, and with the second 0.05% on a wide switch.
	siftPasses = 2
	// siftRange is how many chains one may pass in a turn. Twice as many gain 0.003%.
	siftRange = 16
)
