package rematch

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// An alignment is a chain of links, each from an old spot to one of today's, that
// goes down both functions. The best chain has the largest sum of its links'
// spotScores and of the stepScores between them. So a constant shift is free, and
// each change of the shift has to be paid for by the spots that it explains:
//
//	old          today
//	1  f()  ───  1  f()
//	2       ─┐   2  // a new comment
//	3  g()  ┐└─  3                      one step of +1, paid for by three hits
//	3.1     ┐└─  4  g()
//	        └──  4.1
//
// The search takes the old spots in turn. It tries only a few links for each, and
// continues only the best few chains, so its time is linear.
const (
	beamWidth = 32
	// The beam keeps few chains of one shift, and none that is far behind the best.
	perShift             = 3
	furthestBehind score = 600
	// Every link is tried in a function with this many spots.
	smallFunction = 48
	// In a larger one, each chain is continued to where its shift leads. The best
	// few are also continued to the spots around there, and to the nearest that
	// make the same call.
	guides      = 4
	aroundGuide = 10
	aroundCall  = 4
)

const (
	impossible score = math.MinInt32 / 2
	// A rival that is further behind than this is not looked at.
	greatestLead = hit + sameCallee
)

// A link lays an old spot on one of today's. The first link of every chain is
// that of the function's own first line, whose indexes are -1.
type link struct {
	old, now         int // indexes of spots
	oldLine, nowLine int
	own              score
	// before is the score of the best chain that ends with this link, and
	// after that of the best way to go on from it.
	before, after score
	previous      int
	// promise is before, less what the chain is bound to lose by running out of lines.
	promise score
}

// A row is the links that were tried for one old spot.
type row struct {
	first, end int   // in aligner.links
	beam       []int // the links that they could follow
}

type aligner struct {
	old, today *function
	habit      habit
	links      []link
	rows       []row
	best       int // the last link of the best chain so far
	// room is the largest shift at which the old function still fits into today's,
	// and perLine what each line more is taken to cost.
	room    int
	perLine score
}

// A step is a link of the best chain.
type step struct {
	old, now int
	lead     score // over the best chain that lays the old spot elsewhere
}

// align returns the best chain for some of an old function's spots, and its score.
func align(old, today *function, spots []int, h habit) ([]step, score) {
	a := aligner{old: old, today: today, habit: h, links: []link{{old: -1, now: -1}}}
	if len(spots) > 0 {
		length := line(old.spots[spots[len(spots)-1]].at)
		a.room = today.lastLine() - length
		// Deleted lines further down may yet make room, so not all of a line's hits are lost.
		const percentLost = 40
		a.perLine = min(hit*score(len(spots))/score(length+1), hit) * percentLost / 100
	}
	a.links[0].promise = a.promise(&a.links[0])
	beam := []int{0}
	for _, i := range spots {
		beam = a.extend(beam, i)
	}
	a.lookAhead()

	var steps []step
	r := len(a.rows) - 1
	for l := a.best; l != 0; l = a.links[l].previous {
		for l < a.rows[r].first {
			r--
		}
		steps = append(steps, step{old: a.links[l].old, now: a.links[l].now, lead: a.lead(l, a.rows[r])})
	}
	slices.Reverse(steps)
	return steps, a.links[a.best].before
}

// extend adds the row of an old spot. It returns the new beam, best first.
func (a *aligner) extend(beam []int, i int) []int {
	first := len(a.links)
	next := slices.Clone(beam)
	old := &a.old.spots[i]
	for _, j := range a.candidates(beam, old) {
		now := &a.today.spots[j]
		l := link{old: i, now: j, oldLine: line(old.at), nowLine: line(now.at), own: spotScore(old, now, a.today)}
		if l.own > 0 && l.nowLine >= 0 && a.attach(&l, beam) {
			next = append(next, len(a.links))
			a.links = append(a.links, l)
		}
	}
	next = a.prune(next)

	// The row keeps only the links that are in the beam.
	tried := slices.Clone(a.links[first:])
	a.links = a.links[:first]
	for k, l := range next {
		if l >= first {
			next[k] = len(a.links)
			a.links = append(a.links, tried[l-first])
		}
		if a.links[next[k]].before > a.links[a.best].before {
			a.best = next[k]
		}
	}
	a.rows = append(a.rows, row{first: first, end: len(a.links), beam: beam})
	return next
}

// attach puts a link at the end of the best chain that it can follow, if there is one.
func (a *aligner) attach(l *link, beam []int) bool {
	best := impossible
	for _, from := range beam {
		previous := &a.links[from]
		if previous.before <= best || previous.now >= l.now {
			continue
		}
		if s := previous.before + a.stepScore(previous, l); s > best {
			best = s
			l.previous = from
		}
	}
	l.before = best + l.own
	l.promise = a.promise(l)
	return best > impossible
}

func (l *link) shift() int { return l.nowLine - l.oldLine }

func (a *aligner) promise(l *link) score {
	return l.before - a.perLine*score(max(l.shift()-a.room, 0))
}

// prune returns the links that are worth going on from, best first.
func (a *aligner) prune(links []int) []int {
	slices.SortFunc(links, func(x, y int) int {
		return cmp.Or(cmp.Compare(a.links[y].promise, a.links[x].promise), cmp.Compare(x, y))
	})
	beam := make([]int, 0, min(len(links), beamWidth))
	for _, l := range links {
		if len(beam) == beamWidth || a.links[l].promise < a.links[links[0]].promise-furthestBehind {
			break
		}
		if a.countWithShift(beam, a.links[l].shift()) < perShift {
			beam = append(beam, l)
		}
	}
	return beam
}

func (a *aligner) countWithShift(links []int, shift int) int {
	n := 0
	for _, l := range links {
		if a.links[l].shift() == shift {
			n++
		}
	}
	return n
}

// stepScore returns the cost of following one link by another.
func (a *aligner) stepScore(from, to *link) score {
	switch {
	case to.now <= from.now:
		return impossible
	case from.oldLine == 0 && from.nowLine == 0 && to.oldLine > 0:
		return a.habit.score(to.shift())
	case from.old < 0:
		return habit(nil).score(to.shift())
	}
	return editScore(to.oldLine-from.oldLine, to.nowLine-from.nowLine)
}

// candidates returns, sorted, the spots of today's that are worth trying for an old one.
func (a *aligner) candidates(beam []int, old *spot) []int {
	list := make([]int, 0, 2*guides*aroundGuide+beamWidth)
	n := len(a.today.spots)
	if n <= smallFunction {
		for j := range n {
			list = append(list, j)
		}
		return list
	}
	shifts := 0
	for rank, from := range beam {
		guide := &a.links[from]
		if a.countWithShift(beam[:rank], guide.shift()) > 0 {
			continue
		}
		expected, exists := a.today.search(shifted(old.at, guide.shift()))
		if exists {
			list = append(list, expected)
		}
		if shifts++; shifts > guides {
			continue
		}
		for j := max(expected-aroundGuide, guide.now+1); j < min(expected+aroundGuide, n); j++ {
			list = append(list, j)
		}
		if rank == 0 {
			for _, c := range old.calls[:min(len(old.calls), mostCallsCompared)] {
				list = append(list, around(a.today.index().sitesOf(c), expected, aroundCall)...)
			}
		}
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

// lookAhead sets each link's after.
func (a *aligner) lookAhead() {
	for _, r := range slices.Backward(a.rows) {
		for l := r.first; l < r.end; l++ {
			next := &a.links[l]
			if next.before+next.after < a.links[a.best].before-greatestLead {
				continue
			}
			for _, from := range r.beam {
				previous := &a.links[from]
				previous.after = max(previous.after, a.stepScore(previous, next)+next.own+next.after)
			}
		}
	}
}

func (a *aligner) lead(chosen int, r row) score {
	through := func(l int) score { return a.links[l].before + a.links[l].after }
	lead := greatestLead
	for l := r.first; l < r.end; l++ {
		if l != chosen {
			lead = min(lead, through(chosen)-through(l))
		}
	}
	return lead
}
