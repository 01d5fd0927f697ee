package rematch

import "slices"

// A policy is what the aligner assumes of a function's edits, and how sure it has to be.
type policy struct {
	// edits is how many edits a function has, if it has any. However long it is, the
	// odds of one at a given line are at least leastEditRate.
	edits         int
	leastEditRate score
	// deletedSite is the evidence that a site was deleted, against a plain match.
	deletedSite score
	// sure is the probability that a location needs. Where a like run of code is not
	// among its rivals, likely is enough.
	sure, likely float64
}

// policyFor chooses by what the evidence can tell apart.
func policyFor(old, today *function) policy {
	twinned := today.percentTwinned()
	switch {
	case old.complete && twinned <= repetitivePercentIfComplete:
		// Every line is listed, so a wrong guess is a near miss. On real programs
		// such guesses give better weights than the compiler's own heuristics.
		return policy{edits: manyEdits, leastEditRate: highEditRate, deletedSite: rarelyDeleted, sure: sure, likely: bestGuess}
	case twinned <= repetitivePercent:
		return policy{edits: 1, leastEditRate: lowEditRate, deletedSite: seldomDeleted, sure: sure, likely: sure}
	}
	// Whole cases come and go with hardly a trace, and a miss is by a whole case.
	return policy{edits: manyEdits, leastEditRate: highEditRate, sure: verySure, likely: verySure}
}

// percentTwinned returns the share of a function's sites that have a twin nearby.
func (f *function) percentTwinned() int {
	twinned := 0
	for i := range f.sites {
		for j := max(i-longestPeriod, 0); j < min(i+longestPeriod+1, len(f.sites)); j++ {
			if j != i && f.areTwins(i, j) {
				twinned++
				break
			}
		}
	}
	return 100 * twinned / len(f.sites)
}

// areTwins reports whether two sites start or end runs that look the same, as the like
// cases of a switch do.
func (f *function) areTwins(i, j int) bool {
	shift := line(f.sites[j].at) - line(f.sites[i].at)
	isAlike := func(direction int) bool {
		for k := range twinRun {
			x := i + k*direction
			y := j + k*direction
			if min(x, y) < 0 || max(x, y) >= len(f.sites) {
				return false
			}
			if shifted(f.sites[x].at, shift) != f.sites[y].at || !slices.Equal(f.sites[x].calls, f.sites[y].calls) {
				return false
			}
		}
		return true
	}
	return isAlike(1) || isAlike(-1)
}
