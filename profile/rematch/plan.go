package rematch

import (
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// A plan says where the spots of an old function are in one of today's.
type plan struct {
	old, today *function
	moves      []move // by old spot
	// fit is the evidence that the two are the same code: negative if they are
	// no more alike than unrelated functions are.
	fit score
	// percent is the score as a share of a perfect one.
	percent score
	// unchanged says that nothing moves, and nothing is dropped.
	unchanged bool
	// lostCalls says that some call is not made where it was placed, and should be.
	lostCalls bool
	// doubted says that too little could be placed for the rest to be trusted.
	doubted bool
}

// A move is the fate of one old spot.
type move struct {
	place
	calls []place // by the spot's calls, which follow their callees
}

// A place is a location of today's function, or none.
type place struct {
	to    profile.Location
	known bool
	lead  score
}

// Shares of the score that a function would have if every spot and call were found in place.
const (
	chancePercent = 40 // what an unrelated function reaches
	intactPercent = 55 // one with a few edits
	twinPercent   = 80 // one with hardly any
)

// leastFit is the fit below which a function has been rewritten.
const leastFit score = -100

// firmLead is the lead of a place that is twice as likely as any other. A function
// is doubted unless most of its samples have such a place.
const firmLead score = 10

func newPlan(old, today *function, h habit) *plan {
	p := &plan{old: old, today: today, moves: make([]move, len(old.spots))}
	var lines []int // the spots to align
	var perfect, inPlace score
	for i := range old.spots {
		s := &old.spots[i]
		if p.isAdrift(i) {
			p.moves[i].place = place{to: s.at, known: true}
			continue
		}
		lines = append(lines, i)
		perfect += today.hitScore()
		if s.hasWrittenCall() {
			perfect += sameCallee
		}
		if now := today.spotAt(s.at); now != nil {
			inPlace += max(spotScore(s, now, today), 0)
		}
	}

	best := inPlace
	p.unchanged = h.score(0) == 0 && p.fitsInPlace(lines)
	if !p.unchanged {
		var steps []step
		steps, best = align(old, today, lines, h)
		p.follow(steps, lines)
		// Late passes of a compiler make up a few locations, which are no sign of an edit.
		// Nor is a shift that only moves spots which fit where they are.
		isEdit := func(s step) bool {
			return p.shiftOf(s) != 0 && (h.score(0) != 0 || !p.fitsInPlace([]int{s.old}))
		}
		nearlyInPlace := 10*inPlace >= 9*best && 10*len(steps) >= 8*len(lines)
		p.unchanged = nearlyInPlace && !slices.ContainsFunc(steps, isEdit)
	}
	p.fit = best - perfect*chancePercent/100
	p.percent = 100 * best / max(perfect, 1)
	if p.unchanged {
		p.keepInPlace()
	} else {
		p.placeCalls()
		p.judge(lines)
	}
	return p
}

func (p *plan) keepInPlace() {
	p.unchanged = true
	p.doubted = false
	p.lostCalls = false
	for i, s := range p.old.spots {
		p.moves[i].place = place{to: s.at, known: true, lead: hit}
	}
	p.placeCalls()
}

func (s *spot) hasWrittenCall() bool {
	return slices.ContainsFunc(s.calls, func(c *function) bool { return !c.implicit })
}

// isAdrift reports whether an old spot lies outside the function's own text, and
// so does not move with it. Most such spots are line 0, which a compiler gives to
// code that it has merged. Its offset is negative or, in a long file, wraps round.
func (p *plan) isAdrift(i int) bool {
	at := p.old.spots[i].at
	if line(at) < 0 {
		return true
	}
	const slack = 64 // lines that the function may have lost
	isLast := p.old.lastLine() == line(at)
	return isLast && line(at) > 2*p.today.lastLine()+slack
}

// lastLine returns the largest offset that is not negative.
func (f *function) lastLine() int {
	i, _ := f.search(profile.Location{Offset: 1 << 15})
	if i == 0 {
		return 0
	}
	return line(f.spots[i-1].at)
}

// fitsInPlace reports whether today's function has every one of the old spots, with its calls.
func (p *plan) fitsInPlace(lines []int) bool {
	for _, i := range lines {
		old := &p.old.spots[i]
		now := p.today.spotAt(old.at)
		if now == nil {
			return false
		}
		for _, c := range old.calls {
			if !c.implicit && callScore(c, now) <= 0 {
				return false
			}
		}
	}
	return true
}

func (p *plan) shiftOf(s step) int {
	return line(p.today.spots[s.now].at) - line(p.old.spots[s.old].at)
}

// follow places the spots that the chain links with confidence. A spot that it
// skips goes with its neighbours, if they agree on a shift.
func (p *plan) follow(steps []step, lines []int) {
	shift, lead := 0, hit // of the last step
	for _, i := range lines {
		if len(steps) > 0 && steps[0].old == i {
			shift = p.shiftOf(steps[0])
			lead = steps[0].lead
			p.moves[i].place = place{to: p.today.spots[steps[0].now].at, known: lead > 0, lead: lead}
			steps = steps[1:]
			continue
		}
		to := shifted(p.old.spots[i].at, shift)
		if (len(steps) == 0 || p.shiftOf(steps[0]) == shift) && p.today.spotAt(to) == nil {
			p.moves[i].place = place{to: to, known: lead > 0, lead: lead}
		}
	}
}

// placeCalls sends each call with its spot, unless the callee is not called there.
// Then it goes to the only site of that callee which no other call has taken.
func (p *plan) placeCalls() {
	const onlySiteLead = sameCallee / 2
	type site struct {
		at     profile.Location
		callee *function
	}
	taken := map[site]bool{}
	var astray [][2]int // indexes of a spot and of its call
	for i, old := range p.old.spots {
		m := &p.moves[i]
		m.calls = make([]place, len(old.calls))
		for k, c := range old.calls {
			m.calls[k] = m.place
			now := p.today.spotAt(m.to)
			if c.implicit {
				continue
			}
			if m.known && now != nil && callScore(c, now) >= possibleCallee {
				taken[site{at: m.to, callee: c}] = true
				continue
			}
			p.lostCalls = p.lostCalls || !p.today.partial && !p.isAdrift(i)
			if !p.unchanged {
				astray = append(astray, [2]int{i, k})
			}
		}
	}
	for _, indexes := range astray {
		i, k := indexes[0], indexes[1]
		callee := p.old.spots[i].calls[k]
		sites := p.today.index().sitesOf(callee)
		if len(sites) > mostCallsCompared {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(sites), func(j int) bool {
			return taken[site{at: p.today.spots[j].at, callee: callee}]
		})
		if len(free) == 1 {
			m := &p.moves[i]
			m.calls[k] = place{to: p.today.spots[free[0]].at, known: true, lead: onlySiteLead}
			taken[site{at: m.calls[k].to, callee: callee}] = true
		}
	}
}

// judge sets unchanged and doubted.
func (p *plan) judge(lines []int) {
	p.unchanged = true
	for i, old := range p.old.spots {
		moves := func(to place) bool { return !to.known || to.to != old.at }
		if m := &p.moves[i]; moves(m.place) || slices.ContainsFunc(m.calls, moves) {
			p.unchanged = false
		}
	}
	var placed, lost uint64
	for _, i := range lines {
		m := &p.moves[i]
		lands := m.known && p.today.spotAt(m.to) != nil
		// A lone spot can be on the wrong line, but cannot be hotter than another.
		isFirm := m.lead >= firmLead || len(lines) == 1
		switch {
		case lands && isFirm:
			addTo(&placed, p.old.spots[i].count)
		case lands || !m.known || !p.today.partial:
			addTo(&lost, p.old.spots[i].count)
		}
	}
	// The spots that a partial function lacks are no evidence against it.
	onlyHoles := p.unchanged && p.today.partial
	p.doubted = lost > placed || p.fit < leastFit && !onlyHoles
	p.unchanged = p.unchanged && !p.doubted
}

// moveOf returns the fate of a location that the old function has.
func (p *plan) moveOf(at profile.Location) (*spot, *move) {
	i, _ := p.old.search(at)
	return &p.old.spots[i], &p.moves[i]
}

// placeOfCall returns where a call that the old function has is now.
func (p *plan) placeOfCall(at profile.Location, callee *function) place {
	old, m := p.moveOf(at)
	if k, ok := old.callOf(callee); ok {
		return m.calls[k]
	}
	return m.place
}
