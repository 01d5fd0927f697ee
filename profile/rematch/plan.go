package rematch

import (
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// A plan says where the sites of an old function are in one of today's.
type plan struct {
	old, today *function
	moves      []move // by old site
	// fit is the evidence that the two are the same code: negative if they are
	// no more alike than unrelated functions are.
	fit score
	// percent is the score as a share of a perfect one.
	percent score
	perfect score // with every site and call found
	// body has the indexes of the old sites that move with the function's text.
	body []int
	// fits says that today's function has each of those, with its calls.
	fits    bool
	guesses []guess // by body; nil if the functions have not been aligned
	policy  policy
	// forEdit is the evidence that the function has been edited.
	forEdit score
	// unchanged says that nothing moves, and nothing is dropped.
	unchanged bool
	// lostCalls says that some call is not made where it was placed, and should be.
	lostCalls bool
	// doubted says that the function has been rewritten, or that no sample could be placed.
	doubted bool
}

// A move is the fate of one old site.
type move struct {
	destination
	calls []destination // by the site's calls, which follow their callees
}

// A destination is a location of today's function, or none.
type destination struct {
	to         profile.Location
	known      bool
	confidence float64
}

// newPlan returns the plan for a pair of functions, judged on its own.
func newPlan(old, today *function) *plan {
	p := startPlan(old, today)
	if !p.fits {
		p.align()
	}
	const evenOdds = 0.5
	p.decide(evenOdds)
	return p
}

// startPlan returns a plan that has the fit of leaving each site where it is.
func startPlan(old, today *function) *plan {
	p := &plan{old: old, today: today, moves: make([]move, len(old.sites))}
	var inPlace score
	for i := range old.sites {
		s := &old.sites[i]
		if p.isOutsideBody(i) {
			continue
		}
		p.body = append(p.body, i)
		p.perfect += hit
		if s.hasWrittenCall() {
			p.perfect += sameCallee
		}
		if now := today.siteAt(s.at); now != nil {
			inPlace += max(siteScore(old, s, now), 0)
		}
	}
	p.fits = p.fitsInPlace()
	p.setFit(inPlace)
	return p
}

func (p *plan) setFit(best score) {
	p.fit = best - p.perfect*chancePercent/100
	p.percent = 100 * best / max(p.perfect, 1)
}

func (p *plan) align() {
	p.policy = policyFor(p.old, p.today)
	a := newAligner(p.old, p.today, p.policy)
	found := a.align(p.body)
	p.guesses = found.guesses
	p.forEdit = found.all - a.untouchedScore(p.body)
	if p.showsOnlyNoise() {
		p.forEdit = min(p.forEdit, 0)
	}
	p.setFit(found.best)
}

// showsOnlyNoise reports whether all that speaks for an edit is a few locations that
// today's function lacks, as when a late pass of the compiler has made them up.
func (p *plan) showsOnlyNoise() bool {
	missing := 0
	for k, i := range p.body {
		if p.today.siteAt(p.old.sites[i].at) == nil {
			missing++
		} else if p.guesses[k].inPlace < leastInPlace {
			return false
		}
	}
	return missing*noisyLocations < len(p.body)
}

// probabilityEdited applies Bayes's rule, given the share of all functions that were edited.
func (p *plan) probabilityEdited(share float64) float64 {
	if p.guesses == nil {
		return 0
	}
	edited := float64(share * p.forEdit.odds())
	return edited / (edited + (1 - share))
}

// decide moves each site whose new location is likely enough, and drops the others.
func (p *plan) decide(editedShare float64) {
	edited := p.probabilityEdited(editedShare)
	if 1-edited >= p.policy.untouched {
		p.keepInPlace()
		return
	}
	for i, s := range p.old.sites {
		p.moves[i].destination = destination{to: s.at, known: p.isOutsideBody(i)}
	}
	// Two counts must not be added up on one location, so the likelier takes it.
	holders := map[profile.Location]*destination{}
	needed := p.neededProbability(edited)
	for k, i := range p.body {
		to, harmless := p.choose(k, edited)
		holder := holders[to.to]
		if harmless < needed || holder != nil && holder.confidence >= to.confidence {
			continue
		}
		if holder != nil {
			holder.known = false
		}
		p.moves[i].destination = to
		holders[to.to] = &p.moves[i].destination
	}
	p.followNeighbours()
	p.unchanged = false
	p.lostCalls = false
	p.placeCalls()
	p.judge()
}

// neededProbability returns how sure a site's destination has to be. Inference makes up
// for a few dropped lines from the others, but not for most of a function.
func (p *plan) neededProbability(edited float64) float64 {
	if p.policy.lastResort == p.policy.needed {
		return p.policy.needed
	}
	doubtful := 0
	for k := range p.body {
		if _, harmless := p.choose(k, edited); harmless < p.policy.needed {
			doubtful++
		}
	}
	if 2*doubtful > len(p.body) {
		return p.policy.lastResort
	}
	return p.policy.needed
}

// choose weighs the guess for body[k], which holds if the function was edited, against
// leaving the site where it is. It also returns the probability that the destination
// gets the right count, whether or not from the right site.
func (p *plan) choose(k int, edited float64) (best destination, harmless float64) {
	at := p.old.sites[p.body[k]].at
	g := p.guesses[k]
	best = destination{to: at, known: true, confidence: float64(edited * g.inPlace)}
	if p.today.siteAt(at) != nil {
		best.confidence += 1 - edited
	}
	if g.now < 0 {
		return best, best.confidence
	}
	guessed := p.today.sites[g.now].at
	if moved := edited * g.probability; moved > best.confidence {
		best.to = guessed
		best.confidence = moved
	}
	if best.to != guessed {
		return best, best.confidence
	}
	return best, best.confidence + float64(edited*g.sameCount)
}

func (p *plan) keepInPlace() {
	p.unchanged = true
	p.doubted = false
	p.lostCalls = false
	for i, s := range p.old.sites {
		p.moves[i].destination = destination{to: s.at, known: true, confidence: 1}
	}
	p.placeCalls()
}

func (s *site) hasWrittenCall() bool {
	return slices.ContainsFunc(s.calls, func(c *function) bool { return !c.implicit })
}

// isOutsideBody reports whether an old site lies outside the function's own text, and
// so does not move with it. Most such sites are line 0, which a compiler gives to
// code that it has merged. Its offset is negative or, in a long file, wraps round.
func (p *plan) isOutsideBody(i int) bool {
	old := &p.old.sites[i]
	at := line(old.at)
	if at < firstNegative {
		const slack = 64 // lines that the function may have lost
		return at == p.old.lastLine() && at > 2*p.today.lastLine()+slack
	}
	// A large offset is also that of a line far down a long function. Such a line has
	// neighbours, unlike line 0, and today's function has large offsets too.
	const near = 16
	isShort := p.today.linesAbove(firstNegative) == len(p.today.lines)
	return isShort || p.old.linesAround(at, near) <= 1 && p.today.linesAround(at, near) <= 1
}

// fitsInPlace reports whether today's function has every one of the old sites, with its calls.
func (p *plan) fitsInPlace() bool {
	for _, i := range p.body {
		old := &p.old.sites[i]
		now := p.today.siteAt(old.at)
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

// followNeighbours moves the sites that today's function has no location for, if the
// nearest placed sites above and below agree on a shift. An optimized copy lacks many.
func (p *plan) followNeighbours() {
	var between []int
	shift := 0
	settle := func() {
		for _, i := range between {
			if to := shifted(p.old.sites[i].at, shift); p.today.siteAt(to) == nil {
				p.moves[i].destination = destination{to: to, known: true, confidence: sure}
			}
		}
	}
	for _, i := range p.body {
		m := p.moves[i]
		if !m.known {
			between = append(between, i)
			continue
		}
		next := line(m.to) - line(p.old.sites[i].at)
		if next == shift {
			settle()
		}
		shift = next
		between = between[:0]
	}
	settle()
}

// placeCalls sends each call with its site, unless the callee is not called there.
// Then it goes to the only site of that callee which no other call has taken.
func (p *plan) placeCalls() {
	type callSite struct {
		at     profile.Location
		callee *function
	}
	taken := map[callSite]bool{}
	var unplaced [][2]int // indexes of a site and of its call
	for i, old := range p.old.sites {
		m := &p.moves[i]
		m.calls = make([]destination, len(old.calls))
		for k, c := range old.calls {
			m.calls[k] = m.destination
			now := p.today.siteAt(m.to)
			if c.implicit {
				continue
			}
			if m.known && now != nil && callScore(c, now) >= possibleCallee {
				taken[callSite{at: m.to, callee: c}] = true
				continue
			}
			p.lostCalls = p.lostCalls || !p.today.partial && !p.isOutsideBody(i)
			if !p.unchanged {
				unplaced = append(unplaced, [2]int{i, k})
			}
		}
	}
	for _, indexes := range unplaced {
		i, k := indexes[0], indexes[1]
		callee := p.old.sites[i].calls[k]
		sites := p.today.index().sitesOf(callee)
		if len(sites) > mostCallsCompared {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(sites), func(j int) bool {
			return taken[callSite{at: p.today.sites[j].at, callee: callee}]
		})
		if len(free) == 1 {
			m := &p.moves[i]
			m.calls[k] = destination{to: p.today.sites[free[0]].at, known: true, confidence: sure}
			taken[callSite{at: m.calls[k].to, callee: callee}] = true
		}
	}
}

// judge sets unchanged and doubted.
func (p *plan) judge() {
	p.unchanged = true
	for i, old := range p.old.sites {
		moves := func(to destination) bool { return !to.known || to.to != old.at }
		if m := &p.moves[i]; moves(m.destination) || slices.ContainsFunc(m.calls, moves) {
			p.unchanged = false
		}
	}
	var placed, lost uint64
	for _, i := range p.body {
		m := &p.moves[i]
		lands := m.known && p.today.siteAt(m.to) != nil
		switch {
		case lands:
			addTo(&placed, p.old.sites[i].count)
		case !m.known || !p.today.partial: // a hole in an optimized copy is no loss
			addTo(&lost, p.old.sites[i].count)
		}
	}
	// With no samples left, the function would seem never to have run. The sites that a
	// partial function lacks are no sign that it has been rewritten.
	onlyHoles := p.unchanged && p.today.partial
	p.doubted = placed == 0 && lost > 0 || p.fit < leastFit && !onlyHoles
	p.unchanged = p.unchanged && !p.doubted
}

// moveOf returns the fate of a location that the old function has.
func (p *plan) moveOf(at profile.Location) (*site, *move) {
	i, _ := p.old.search(at)
	return &p.old.sites[i], &p.moves[i]
}

// destinationOfCall returns where a call that the old function has is now.
func (p *plan) destinationOfCall(at profile.Location, callee *function) destination {
	old, m := p.moveOf(at)
	if k, ok := old.callOf(callee); ok {
		return m.calls[k]
	}
	return m.destination
}
