package rematch

import (
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/profile"
)

// A score is evidence, in tenths of a bit: 10 more means twice as likely. Scores
// are integers so that every machine breaks ties alike.
type score int

const bit score = 10

// odds returns 2^(s/10), in straight pieces, which every machine computes alike.
func (s score) odds() float64 {
	const (
		largest            = 500 * bit // so that a product of two stays in range
		bias, mantissaBits = 1023, 52  // of a float64
	)
	s = min(max(s, -largest), largest) + bias*bit
	return math.Float64frombits(uint64(s/bit)<<mantissaBits + uint64(s%bit)*(1<<mantissaBits/uint64(bit)))
}

// scoreOf is the inverse of odds.
func scoreOf(odds float64) score {
	fraction, exponent := math.Frexp(odds)
	return bit*score(exponent-2) + score(math.Round(fraction*2*float64(bit)))
}

func ratioScore(part, whole int) score { return scoreOf(float64(part) / float64(whole)) }

// confidence turns the margin of a choice over the next best into a number from 0 to 1.
func (s score) confidence() float64 {
	odds := s.odds()
	return odds / (1 + odds)
}

// siteScore is the evidence that an old site is now a certain site of today's function.
func siteScore(f *function, old, now *site) score {
	s := hit
	if old.at.Discriminator != now.at.Discriminator {
		s += otherDiscriminator
	}
	best, calls := lostCall, false
	for _, c := range old.calls[:min(len(old.calls), mostCallsCompared)] {
		if !c.implicit {
			best = max(best, callScore(c, now))
			calls = true
		}
	}
	switch {
	case calls:
		return s + best
	case f.showsCalls && (len(now.calls) > 0 || now.indirect):
		return s + unseenCall
	}
	return s
}

// deletedScore is the evidence that an old site has been deleted, apart from the edit.
func deletedScore(old *site, today *function) score {
	s := hit
	// A discriminator that is found again would be a coincidence, if the line were deleted.
	if old.at.Discriminator != 0 {
		s += deletedDiscriminator
	}
	// A call that the function makes all the time is no surprise in deleted code either.
	if len(old.calls) == 1 {
		if others := len(today.index().sitesOf(old.calls[0])) - 1; others > 0 {
			s += max(sameCallee+ratioScore(others, len(today.sites)), 0)
		}
	}
	return s
}

// callScore is the evidence that a call of an old function is now made by a site.
func callScore(callee *function, now *site) score {
	if _, ok := now.callOf(callee.match); ok {
		return sameCallee
	}
	best := lostCall
	if now.indirect {
		best = possibleCallee
	}
	for _, c := range now.calls[:min(len(now.calls), mostCallsCompared)] {
		switch {
		case c.name().base == callee.name().base:
			best = max(best, possibleCallee)
		case c.match == nil && callee.match == nil:
			best = max(best, unknownCallee)
		}
	}
	return best
}

// sizeScore is the score of an edit between two sites that were some lines apart in
// the old function, and are some other number apart in today's.
func sizeScore(oldGap, newGap int) score {
	size := max(oldGap-newGap, newGap-oldGap)
	s := oneLineEdit - wholeScore(size)*sizePercent/100
	// A longer gap has more room for an edit. Without one, a line was split or joined.
	if gap := min(oldGap, newGap, longestGap); gap > 0 {
		return s + wholeScore(gap)
	}
	return s + reflow
}

// wholeScore is a quick scoreOf, for a positive integer.
func wholeScore(n int) score {
	exponent := bits.Len(uint(n)) - 1
	return bit*score(exponent-1) + bit*score(n)>>exponent
}

// firstNegative is the least offset that may stand for a line above the function's heading.
const firstNegative = 1 << 15

func line(at profile.Location) int { return int(at.Offset) }
