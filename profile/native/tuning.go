package native

// The constants of the estimate from timer samples. Each comment ends with how much the
// error of machine branches grows without it, on the six programs of docs/accuracy.md.

// The time that an instruction is expected to be charged with, where a plain one has 1. A
// sample names the instruction after the one that the processor was waiting for.
const (
	// afterLoadTime follows an instruction that reads memory. (3%)
	afterLoadTime = 2.0
	// jumpTime is added for the second instruction of a block that only jumps lead to,
	// since the first has waited to be fetched. (5%)
	jumpTime = 1.6
	// blockStartTrust discounts the first instruction of a block, which is charged for the
	// end of whichever block came before, and with half the usual time. (4%)
	blockStartTrust = 0.2
	blockStartTime  = 0.5
)

const (
	// dispersion is the variance of an instruction's true time, relative to its square.
	// More samples remove only the Poisson noise, so they earn ever less trust. (7%)
	dispersion = 0.15
	// stallLimit caps an instruction's samples at so many times what the last flow
	// expects, so that one cache miss does not make its block hot. (8%)
	stallLimit = 2.0
	// timerRounds is how often the flow is inferred, each time from the one before.
	timerRounds = 2
)

const (
	// directionTrust is how many samples' worth one sighting of a branch's direction is.
	// It counts executions, where a sample counts time. (9%, at 1)
	directionTrust = 5.0
	// directionDispersion is like dispersion. Sightings favour the paths that take long. (2%)
	directionDispersion = 0.01
	// directionRounds replaces timerRounds. A direction gives only a share of the last
	// flow, so it takes a round to move each count that depends on it. (16%, at 3)
	directionRounds = 6
	// leastSightings is how often an indirect call must be seen before its targets are
	// listed. The compiler promotes the commonest, and fewer sightings are chance.
	leastSightings = 5
)
