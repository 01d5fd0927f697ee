package rematch

import (
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/profile"
)

// A score is evidence, in tenths of a bit: 10 more means twice as likely. Scores
// are integers so that every machine breaks ties alike.
type score int

// What it is worth to lay an old spot on one of today's, against leaving it out.
const (
	// Nearly every old location is still there, unless the description has holes.
	hit        score = 80
	partialHit score = 70

	otherDiscriminator score = -45
	faintSite          score = -12

	sameCallee     score = 60
	namesakeCallee score = 50
	// The call is indirect, or the callee has moved to another class or package.
	possibleCallee score = 25
	// Both callees are without a match, so one may be the other's new name.
	unknownCallee score = 10
	otherCallee   score = -25
	lostCall      score = -40
	// A call leaves no trace in a profile if it never ran, or was optimized away.
	unseenCall score = -20
)

// What it costs for the shift to change from one matched spot to the next.
const (
	edit score = -50
	// firstEdit is one above all the spots, such as to the function's heading.
	firstEdit score = -40
	// Longer edits are rarer, and a longer gap has more places for one.
	perDoublingOfEdit score = -10
	perDoublingOfGap  score = 6
	// A line was split, or two were joined.
	reflow score = -10
)

// confidence turns the lead of a choice over the next best into a number from 0 to 1.
func (s score) confidence() float64 {
	const certain = 400
	s = min(max(s, -certain), certain) + certain
	odds := math.Ldexp(float64(10+s%10)/10, int(s/10)-certain/10) // 2^(s/10), in straight pieces
	return odds / (1 + odds)
}

func (f *function) hitScore() score {
	if f.partial {
		return partialHit
	}
	return hit
}

// spotScore is the evidence that an old spot is now a certain spot of today's function.
func spotScore(old, now *spot, today *function) score {
	s := today.hitScore()
	if old.at.Discriminator != now.at.Discriminator {
		s += otherDiscriminator
	}
	if now.faint {
		s += faintSite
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
	case len(now.calls) > 0 || now.indirect:
		return s + unseenCall
	}
	return s
}

// mostCallsCompared bounds the work for a line of generated code with many calls.
const mostCallsCompared = 16

// callScore is the evidence that a call of an old function is now made by a spot.
func callScore(callee *function, now *spot) score {
	if _, ok := now.callOf(callee.match); ok {
		return sameCallee
	}
	best := lostCall
	if now.indirect {
		best = possibleCallee
	}
	for _, c := range now.calls[:min(len(now.calls), mostCallsCompared)] {
		switch {
		case c.name().stem == callee.name().stem:
			return namesakeCallee
		case c.name().base == callee.name().base:
			best = max(best, possibleCallee)
		case c.match == nil && callee.match == nil:
			best = max(best, unknownCallee)
		default:
			best = max(best, otherCallee)
		}
	}
	return best
}

// editScore is the cost of two matched spots being some lines apart in the old
// function, and some in today's.
func editScore(oldGap, newGap int) score {
	if oldGap == newGap {
		return 0
	}
	const longestGap = 16 // beyond which an edit is no likelier
	size := max(oldGap-newGap, newGap-oldGap)
	gap := min(oldGap, newGap, longestGap)
	s := edit + perDoublingOfEdit*log2(size) + perDoublingOfGap*log2(gap)
	if gap == 0 {
		s += reflow
	}
	return s
}

func log2(n int) score { return score(bits.Len(uint(n) >> 1)) }

// line returns a location's offset as a signed number.
func line(at profile.Location) int { return int(int16(at.Offset)) }
