package rematch

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// An aligner is a hidden Markov model of an edit. It has a row of states for each old
// site: the site is now one of today's, or it was deleted, or it is unexplained. A
// path takes one state from each row. Keeping the shift is free, and each change of it
// has to be paid for by the sites that it explains:
//
//	old          today
//	1  f()  ───  1  f()
//	2       ─┐   2  // a new comment
//	3  g()  ┐└─  3                      one step of +1, paid for by three matches
//	3.1     ┐└─  4  g()
//	        └──  4.1
//
// The best path is often barely better than others, as among like cases of a switch.
// So the forward-backward algorithm sums over all paths, and gives each state a
// probability. A row keeps only a beam of likely states, which makes the time linear.
type aligner struct {
	old, today *function
	policy     policy
	length     int // of the old function, in lines
	// edit is the score of there being an edit at a given line, and unsampled that of
	// a line with code having no samples.
	edit, unsampled score

	rows []row
	// halvings counts how often the rows have been halved, to keep them in range.
	halvings int
}

type row struct {
	at     profile.Location // of the old site
	states []state          // by falling forward sum
}

type stateKind uint8

const (
	matched stateKind = iota
	deleted
	unexplained // today's function has no such location, though the line is there
)

type state struct {
	kind stateKind
	// now is the index of the last of today's sites that the path has matched, or -1.
	now int
	// nowLine is where the old line is today. For a deleted one, it is the line above.
	nowLine int
	// above and through count today's lines with code: those above nowLine, and those up to it.
	above, through int
	own            score
	// forward sums the paths up to and with this state, and backward the ways to go on.
	forward, backward float64
	probability       float64 // of a path going through this state
	// best is the largest sum of the matches on a path up to here.
	best score
}

// An alignment is what an aligner found.
type alignment struct {
	guesses []guess // by aligned site
	// best is the largest sum of the matches on a path, and all the score of all paths together.
	best, all score
}

// A guess is the likeliest of today's sites for an old one.
type guess struct {
	now         int // -1 if there is none
	probability float64
	// inPlace is the probability of the site with the old location.
	inPlace float64
	// sameCount is the probability that another old site belongs at now, but one with
	// the same count, so that the mistake would change nothing.
	sameCount float64
}

const impossible score = math.MinInt32 / 2

func newAligner(old, today *function, policy policy) *aligner {
	a := &aligner{old: old, today: today, policy: policy}
	// The old function's last line may be a stray one.
	a.length = min(old.lastLine(), 2*today.lastLine()) + headingLines
	a.edit = max(ratioScore(policy.edits, a.length), policy.leastEditRate)
	// The more of its lines were sampled, the more a missing one says. A complete
	// profile lacks only the lines that the optimizer removed, which come in long runs.
	if !policy.exactCounts {
		missing := max(len(today.lines)-len(old.lines), 0)
		a.unsampled = ratioScore(missing+1, len(today.lines)+2)
	}
	return a
}

// align places some of the old function's sites, which are in rising order.
func (a *aligner) align(sites []int) alignment {
	a.rows = make([]row, 1, len(sites)+1)
	a.rows[0].states = []state{a.start()}
	for k, shift := range a.targetShifts(sites) {
		a.extend(&a.old.sites[sites[k]], shift)
	}
	result := alignment{guesses: make([]guess, len(sites)), best: impossible}
	last := a.rows[len(a.rows)-1].states
	var total float64
	for i := range last {
		s := &last[i]
		s.backward = a.endScore(s).odds()
		total += float64(s.forward * s.backward)
		result.best = max(result.best, s.best)
	}
	result.all = scoreOf(total) + bit*score(a.halvings)
	for k := len(sites) - 1; k >= 0; k-- {
		a.rows[k+1].setProbabilities()
		result.guesses[k] = a.guess(a.rows[k+1])
		a.stepBack(a.rows[k], a.rows[k+1])
	}
	if a.policy.exactCounts {
		for k := range sites {
			g := &result.guesses[k]
			g.sameCount = a.sameCountProbability(sites, k, g.now)
		}
	}
	return result
}

// start returns the state that every path begins with: the heading is where it was.
func (a *aligner) start() state {
	s := state{now: -1, forward: 1}
	a.countLines(&s)
	return s
}

func (a *aligner) countLines(s *state) {
	above, hasCode := slices.BinarySearch(a.today.lines, s.nowLine)
	s.above = above
	s.through = above
	if hasCode {
		s.through++
	}
}

// targetShifts returns, for each site, the shift that the code further down seems to
// have: that of the next call with just one site, or else that of the function's end.
// The beam always holds it. Otherwise like cases would crowd it out, and a block
// that was inserted among them would seem to be certainly after them.
func (a *aligner) targetShifts(sites []int) []int {
	shifts := make([]int, len(sites))
	shift := 0
	for k, i := range slices.Backward(sites) {
		old := &a.old.sites[i]
		if k == len(sites)-1 {
			shift = a.today.lastLine() - line(old.at)
		}
		if len(old.calls) == 1 {
			if sites := a.today.index().sitesOf(old.calls[0]); len(sites) == 1 {
				shift = line(a.today.sites[sites[0]].at) - line(old.at)
			}
		}
		shifts[k] = shift
	}
	return shifts
}

// extend adds the row of an old site.
func (a *aligner) extend(old *site, targetShift int) {
	previous := a.rows[len(a.rows)-1]
	next := row{at: old.at}
	gap := line(old.at) - line(previous.at)
	candidates := a.candidates(previous, old, targetShift)
	next.states = make([]state, 0, len(candidates)+2*len(previous.states))
	for _, j := range candidates {
		now := &a.today.sites[j]
		if own := siteScore(a.old, old, now); own > 0 {
			next.states = append(next.states, state{kind: matched, now: j, nowLine: line(now.at), own: own})
		}
	}
	firstUnmatched := len(next.states)
	addUnmatched := func(s state) {
		isSame := func(o state) bool { return o.kind == s.kind && o.nowLine == s.nowLine }
		if !slices.ContainsFunc(next.states[firstUnmatched:], isSame) {
			next.states = append(next.states, s)
		}
	}
	ownIfDeleted := deletedScore(old, a.today) + a.policy.deletedSite
	for _, from := range previous.states {
		addUnmatched(state{kind: unexplained, now: from.now, nowLine: from.nowLine + gap})
		addUnmatched(state{kind: deleted, now: from.now, nowLine: from.lineAboveDeleted(gap), own: ownIfDeleted})
	}
	for i := range next.states {
		a.countLines(&next.states[i])
		a.sumForward(previous, &next.states[i], gap)
	}
	next.states = prune(next.states, line(old.at)+targetShift)

	_, exponent := math.Frexp(next.states[0].forward)
	for i := range next.states {
		next.states[i].forward = math.Ldexp(next.states[i].forward, -exponent)
	}
	a.halvings += exponent
	a.rows = append(a.rows, next)
}

// lineAboveDeleted returns the nowLine of a deleted site that is some lines below s.
func (s *state) lineAboveDeleted(gap int) int {
	if s.kind == deleted {
		return s.nowLine // the lines between them went too
	}
	return s.nowLine + gap - 1
}

func (a *aligner) sumForward(previous row, to *state, gap int) {
	to.best = impossible
	for i := range previous.states {
		from := &previous.states[i]
		if step := a.stepScore(from, to, line(previous.at), gap); step > impossible {
			to.forward += float64(from.forward * step.odds())
			to.best = max(to.best, from.best)
		}
	}
	to.forward *= to.own.odds()
	if to.kind == matched {
		to.best += to.own
	}
}

// prune returns the states that are worth going on from, the likeliest first. They
// include any on the target line.
func prune(states []state, targetLine int) []state {
	slices.SortStableFunc(states, func(x, y state) int { return cmp.Compare(y.forward, x.forward) })
	least := states[0].forward * furthestBehind.odds()
	kept := 0
	for _, s := range states {
		if kept < beamWidth && s.forward > least || s.nowLine == targetLine && s.forward > 0 {
			states[kept] = s
			kept++
		}
	}
	return slices.Clone(states[:kept])
}

// stepScore returns the score of following one state by another, whose old site is some
// lines further down.
func (a *aligner) stepScore(from, to *state, fromLine, gap int) score {
	newGap := to.nowLine - from.nowLine
	var edit score
	switch {
	case to.kind == unexplained && newGap != gap,
		to.kind == deleted && to.nowLine != from.lineAboveDeleted(gap),
		to.kind == matched && to.now <= from.now:
		return impossible
	case to.kind == deleted && from.kind == deleted:
		return furtherDeletedLine * score(min(gap, longestGap))
	case gap == 0 && (to.kind == deleted || from.kind == deleted && to.kind == matched):
		return impossible // a line is deleted whole
	case to.kind == deleted:
		edit = a.edit + deletion
	case newGap == gap:
	case from.kind == deleted:
		// The deletion has been paid for, and may have taken more lines or made room for new ones.
		edit = widerEdit + sizeScore(gap, newGap)
	case fromLine == 0 && from.nowLine == 0 && gap > 0:
		// Headings are reformatted, and comments added below them, more often than other lines.
		edit = a.edit + editAtTop + sizeScore(gap, newGap)
	default:
		edit = a.edit + sizeScore(gap, newGap)
	}
	return edit + a.passScore(from, to, gap)
}

// passScore is the score of the old lines between two states having no samples.
func (a *aligner) passScore(from, to *state, gap int) score {
	// The lines that were inserted cannot have had any. Those that were deleted
	// could, unless they were comments.
	inserted := to.nowLine - from.nowLine - gap
	passed := to.above - from.through - max(inserted, 0)
	if inserted < 0 {
		passed++
	}
	return a.unsampled * score(min(max(passed, 0), longestColdRun))
}

// endScore is the score of the lines below the last site having no samples.
func (a *aligner) endScore(last *state) score {
	passed := a.today.linesAbove(a.today.lastLine()+1) - last.through
	return a.unsampled * score(min(max(passed, 0), longestColdRun))
}

// stepBack sets the backward sums of a row from those of the next.
func (a *aligner) stepBack(r, next row) {
	var largest float64
	for i := range r.states {
		from := &r.states[i]
		for j := range next.states {
			to := &next.states[j]
			if step := a.stepScore(from, to, line(r.at), line(next.at)-line(r.at)); step > impossible {
				from.backward += float64((step + to.own).odds() * to.backward)
			}
		}
		largest = max(largest, from.backward)
	}
	// Only the proportions within a row matter.
	for i := range r.states {
		r.states[i].backward /= largest
	}
}

// setProbabilities needs both sums of the row.
func (r row) setProbabilities() {
	var total float64
	for _, s := range r.states {
		total += float64(s.forward * s.backward)
	}
	for i := range r.states {
		s := &r.states[i]
		s.probability = s.forward * s.backward / total
	}
}

func (a *aligner) guess(r row) guess {
	g := guess{now: -1}
	for _, s := range r.states {
		if s.kind != matched {
			continue
		}
		if s.probability > g.probability {
			g.now = s.now
			g.probability = s.probability
		}
		if a.today.sites[s.now].at == r.at {
			g.inPlace = s.probability
		}
	}
	return g
}

// sameCountProbability returns the probability that one of today's sites is a neighbour
// of sites[k] that has the same count, as the lines of one block do.
func (a *aligner) sameCountProbability(sites []int, k, now int) float64 {
	own := &a.old.sites[sites[k]]
	var sum float64
	for other := max(k-nearbySites, 0); other < min(k+nearbySites+1, len(sites)); other++ {
		if other == k || !own.isInterchangeable(&a.old.sites[sites[other]]) {
			continue
		}
		for _, s := range a.rows[other+1].states {
			if s.kind == matched && s.now == now {
				sum += s.probability
			}
		}
	}
	return sum
}

// isInterchangeable reports whether two old sites hold nothing but nearly equal counts.
func (s *site) isInterchangeable(o *site) bool {
	if len(s.calls) > 0 || len(o.calls) > 0 {
		return false
	}
	larger := max(s.count, o.count)
	return larger-min(s.count, o.count) <= larger/countNoise
}

// untouchedScore returns the score of the function not having been edited, on the
// scale of [alignment.all].
func (a *aligner) untouchedScore(sites []int) score {
	var sum score
	from := a.start()
	for _, i := range sites {
		old := &a.old.sites[i]
		to := state{nowLine: line(old.at)}
		a.countLines(&to)
		sum += a.passScore(&from, &to, to.nowLine-from.nowLine)
		switch now := a.today.siteAt(old.at); {
		case now != nil:
			sum += max(siteScore(a.old, old, now), 0)
		case a.today.partial:
			sum += optimizedAway
		case to.through > to.above:
			sum += hit + otherDiscriminator // late passes of a compiler make up a few
		}
		from = to
	}
	// The sum over all paths counts each line that an edit could be at.
	allEdits := a.edit + wholeScore(a.length)
	return sum + a.endScore(&from) + allEdits
}

// candidates returns, sorted, the sites of today's that are worth trying for an old one.
func (a *aligner) candidates(previous row, old *site, targetShift int) []int {
	n := len(a.today.sites)
	var list []int
	addRange := func(first, end int) {
		for j := max(first, 0); j < min(end, n); j++ {
			list = append(list, j)
		}
	}
	expected := func(shift int) int {
		j, _ := a.today.search(shifted(old.at, shift))
		return j
	}
	addRange(expected(targetShift), expected(targetShift)+1)
	for _, from := range previous.states {
		j := expected(from.nowLine - line(previous.at))
		addRange(j, j+1)
	}
	// A new shift is tried near the likeliest one, and where the same call is made.
	likeliest := expected(previous.states[0].nowLine - line(previous.at))
	addRange(likeliest-nearbySites, likeliest+nearbySites)
	for _, c := range old.calls[:min(len(old.calls), mostCallsCompared)] {
		list = append(list, around(a.today.index().sitesOf(c), likeliest, nearbyCalls)...)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// around returns up to n elements of a sorted list on each side of a value.
func around(sorted []int, value, n int) []int {
	i, _ := slices.BinarySearch(sorted, value)
	return sorted[max(i-n, 0):min(i+n, len(sorted))]
}

func shifted(at profile.Location, by int) profile.Location {
	at.Offset += uint16(by)
	return at
}
