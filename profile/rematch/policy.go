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
	// untouched is how probable it must be that a function was not edited, to keep it as it is.
	untouched float64
	// needed is the probability that a location needs, and lastResort what is enough if
	// most of the function would otherwise be dropped.
	needed, lastResort float64
	// exactCounts says that the lines of one block have nearly equal counts, even if zero.
	exactCounts bool
}

// policyFor chooses by what the evidence can tell apart.
func policyFor(old, today *function) policy {
	twinned := today.percentTwinned()
	switch {
	case old.complete && twinned <= repetitivePercentIfComplete:
		return completePolicy(old, today, twinned)
	case twinned <= repetitivePercent:
		p := policy{edits: 1, leastEditRate: lowEditRate, deletedSite: seldomDeleted, untouched: sure}
		if !old.showsCalls { // nothing anchors the lines, so the model is trusted less
			return p.needing(sureWithoutCalls)
		}
		return p.needing(sure)
	}
	// Whole cases come and go with hardly a trace, and a miss is by a whole case.
	return policy{edits: manyEdits, leastEditRate: highEditRate, untouched: verySure}.needing(verySure)
}

// completePolicy is for a profile that lists the lines without samples too.
func completePolicy(old, today *function, percentTwinned int) policy {
	p := policy{edits: manyEdits, leastEditRate: lowEditRate, deletedSite: rarelyDeleted, untouched: sure, exactCounts: true}
	if percentTwinned > repetitivePercent {
		return p.needing(sure)
	}
	p = p.needing(likely)
	// The sites that the optimizer removed from the profiled binary are rivals for every
	// line, though none could have had its samples. Where they are many, the best guess
	// gives better weights than the compiler's own heuristics.
	if 100*len(old.sites) < optimizedPercent*len(today.sites) {
		p.lastResort = bestGuess
	}
	return p
}

func (p policy) needing(probability float64) policy {
	p.needed = probability
	p.lastResort = probability
	return p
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
