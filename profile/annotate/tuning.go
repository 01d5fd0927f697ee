package annotate

// This file holds every tuned number. A gain is how much the mean error on the real
// programs of docs/accuracy.md grows without the heuristic: before inlining, and
// after -O2. A heuristic that gains under 1% is not kept.
//
// These have no number:
//
//	a copy without samples shows that its call did not run      78%    0
//	an unsampled branch follows its condition elsewhere          71%   4%
//	a copy is spliced in at its call, and solved apart           18%    0
//	a callee that left no trace is entered as its calls ran      12%    0
//	the test of a rotated loop is doubted                         3%    0
//	an unlikely slot decides a branch of two                      2%    0
//	a block takes the median of its lines, the larger on a tie    2%   2%
//	a count far above the last flow loses confidence              1%   1%
//	an unsampled branch follows its other copies                  1%    0

// The weights of observations. Only their order matters much.
const (
	// A line that only one block has.
	ownWeight = 1.0
	// A line that only one jump has. Gains 0 and 2%.
	jumpWeight = 0.01
	// A shared line, as a hint of what one of its blocks did. Gains 0 and 4%.
	sharedWeight = 0.01
	// The same, if another block is known to account for the count. Gains 0 and 10%.
	explainedWeight = 0.001
)

// The confidence of hints, on the same scale.
const (
	// A prior is a branch's split in other copies, or that of its condition. Any
	// sample overrides it.
	priorConfidence = 0.01
	// An implication is certain, but the counts that it starts from may be guesses.
	// Gains 11% and 0.
	impliedConfidence = 0.1
	// A loop of fixed turns outweighs its own samples, since once it is fully unrolled
	// it has the count of one turn. Gains 1% and 0.
	turnsConfidence = 30
)

const (
	// Counts within this many standard deviations may measure the same thing. Gains 1% and 2%.
	noiseDeviations = 3
	// outlierRatio is how many times its flow a count must be to be taken for an outlier.
	outlierRatio = 2
)

// These prevent wrong results that the real programs, each a single module, do not provoke.
const (
	// Implications decide a branch only if they account for this share of its count.
	impliedShare = 0.9
	// A record of an inlined copy does not say how often it was entered. Without the
	// callee's graph that is guessed from its first line. If the rest of its first
	// entryLines ran doubtfulRatio times as often, the guess is in doubt: either they
	// are in a loop, or the first is an instruction that was sunk into a rare path.
	entryLines    = 3
	doubtfulRatio = 8
	// dissolvedSize bounds the blocks and sites of a function that can vanish into its
	// caller. If a larger one has no samples, the profile is more likely to be stale.
	dissolvedSize = 200
)

// These keep the time in proportion to the profile.
const (
	// A copy costs time in proportion to its function's size. It is solved apart only
	// if its record has a line for about every sitesPerLine sites beyond the first freeSites.
	sitesPerLine = 64
	freeSites    = 256
	// Solving is most of the cost. A tree of more than largeTree nodes is solved again
	// only if the changes concern 1/leastChange of its flow.
	largeTree   = 4096
	leastChange = 20
	// rounds is how often a tree may be solved: from the samples, and then with hints.
	rounds = 2
)
