package rematch

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// A side is the functions of one version of the code: the old, as the profile
// shows it, or today's, as the Program does.
type side struct {
	byRef     funcref.Map[*function]
	functions []*function // sorted by name, once finished
}

// A function is all that one side knows of a source function, from all its copies.
type function struct {
	ref     funcref.Ref
	rank    int    // the index in side.functions, which breaks every tie
	spots   []spot // sorted by location; none if the function is only called
	callers []*function
	lines   []int // those that have spots, in rising order
	last    int   // see lastLine
	// showsCalls says that a spot without calls is unlikely to have made one.
	showsCalls bool
	// complete says that the profile lists the lines without samples too.
	complete bool
	partial  bool // as in Function
	// implicit is as in Program.
	implicit bool
	spelling *spelling // made when first needed
	sites    *siteIndex

	// match is the function of the other side. Several old ones can share one of today's.
	match *function
}

// A spot is one location of a function.
type spot struct {
	at    profile.Location
	calls []*function // inlined or not, sorted by rank

	count uint64 // old side: the samples

	indirect bool // today's side: as in Site, for any site here
	faint    bool // today's side: as in Site, for every site here
}

// function returns the entry for a function, making it if need be.
func (s *side) function(ref funcref.Ref) *function {
	f, err := s.byRef.Lookup(ref)
	if err != nil {
		f = &function{ref: ref}
		// A GUID that two names share is neither, so its entry is not kept.
		_ = s.byRef.Set(ref, f)
	}
	return f
}

// finish sorts the side, and adds up what was said of one location or call.
func (s *side) finish() {
	for ref, f := range s.byRef.All() {
		f.ref = ref
		f.rank = len(s.functions)
		s.functions = append(s.functions, f)
	}
	for _, f := range s.functions {
		f.spots = mergeSpots(f.spots)
		f.findLines()
		for callee := range f.callees() {
			if n := len(callee.callers); n == 0 || callee.callers[n-1] != f {
				callee.callers = append(callee.callers, f)
			}
		}
	}
}

func (f *function) findLines() {
	// The body may run on into the offsets that are otherwise negative, but not by a leap.
	const longestLeap = 1 << 12
	for _, s := range f.spots {
		at := line(s.at)
		if len(f.lines) == 0 || f.lines[len(f.lines)-1] != at {
			f.lines = append(f.lines, at)
		}
		if at < firstNegative || at-f.last < longestLeap {
			f.last = at
		}
	}
}

// lastLine returns the offset at which the body ends.
func (f *function) lastLine() int { return f.last }

// linesAbove counts the lines with spots above an offset.
func (f *function) linesAbove(offset int) int {
	n, _ := slices.BinarySearch(f.lines, offset)
	return n
}

// linesAround counts the lines with spots within a distance of an offset.
func (f *function) linesAround(offset, distance int) int {
	return f.linesAbove(offset+distance+1) - f.linesAbove(offset-distance)
}

func mergeSpots(spots []spot) []spot {
	slices.SortFunc(spots, func(a, b spot) int { return a.at.Compare(b.at) })
	var merged []spot
	for _, s := range spots {
		if len(merged) == 0 || merged[len(merged)-1].at != s.at {
			merged = append(merged, spot{at: s.at, faint: true})
		}
		last := &merged[len(merged)-1]
		last.calls = append(last.calls, s.calls...)
		last.count = sat.Add(last.count, s.count)
		last.indirect = last.indirect || s.indirect
		last.faint = last.faint && s.faint
	}
	for i := range merged {
		slices.SortFunc(merged[i].calls, byRank)
		merged[i].calls = slices.Compact(merged[i].calls)
	}
	return merged
}

func byRank(a, b *function) int { return cmp.Compare(a.rank, b.rank) }

func (s *side) hasDiscriminators() bool {
	return slices.ContainsFunc(s.functions, func(f *function) bool {
		return slices.ContainsFunc(f.spots, func(s spot) bool { return s.at.Discriminator != 0 })
	})
}

// describe returns today's side. For an old side that knows only lines, as GCC's
// profiles often do, it leaves out the discriminators.
func describe(functions []Function, old *side) *side {
	linesOnly := !old.hasDiscriminators()
	today := &side{}
	for _, described := range functions {
		f := today.function(described.Name)
		if len(described.Sites) > 0 {
			f.partial = described.Partial && (f.partial || len(f.spots) == 0)
		}
		for _, site := range described.Sites {
			s := spot{at: site.Location, indirect: site.Indirect, faint: site.Faint}
			if linesOnly {
				s.at.Discriminator = 0
			}
			if !site.Callee.IsZero() {
				s.calls = []*function{today.function(site.Callee)}
			}
			f.spots = append(f.spots, s)
		}
	}
	today.finish()
	return today
}

func (f *function) hasBody() bool { return len(f.spots) > 0 }

// callees yields a function once for each spot that calls it.
func (f *function) callees() iter.Seq[*function] {
	return func(yield func(*function) bool) {
		for _, s := range f.spots {
			for _, c := range s.calls {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// search returns the index of the first spot at or after a location, and whether it is at it.
func (f *function) search(at profile.Location) (int, bool) {
	return slices.BinarySearchFunc(f.spots, at, func(s spot, at profile.Location) int { return s.at.Compare(at) })
}

// spotAt returns nil if the function has no such location.
func (f *function) spotAt(at profile.Location) *spot {
	if i, ok := f.search(at); ok {
		return &f.spots[i]
	}
	return nil
}

// callOf returns the index of the spot's call of a function of its own side, if it has one.
func (s *spot) callOf(callee *function) (int, bool) {
	if s == nil || callee == nil {
		return 0, false
	}
	return slices.BinarySearchFunc(s.calls, callee, byRank)
}

// mayCall reports whether a spot of today's, which may be nil, can call a function, which may be too.
func (s *spot) mayCall(callee *function) bool {
	_, direct := s.callOf(callee)
	return direct || s != nil && s.indirect
}

// A siteIndex finds the spots that make a call. Its lists are sorted indexes of spots.
type siteIndex struct {
	byCallee map[*function][]int
	byStem   map[string][]int
	indirect []int
}

func (f *function) index() *siteIndex {
	if f.sites != nil {
		return f.sites
	}
	x := &siteIndex{byCallee: map[*function][]int{}, byStem: map[string][]int{}}
	for i, s := range f.spots {
		if s.indirect {
			x.indirect = append(x.indirect, i)
		}
		for _, c := range s.calls {
			x.byCallee[c] = append(x.byCallee[c], i)
			stem := c.name().stem
			if list := x.byStem[stem]; len(list) == 0 || list[len(list)-1] != i {
				x.byStem[stem] = append(list, i)
			}
		}
	}
	f.sites = x
	return x
}

// sitesOf returns the spots that call an old function's match or, failing those, a namesake.
func (x *siteIndex) sitesOf(old *function) []int {
	if sites := x.byCallee[old.match]; len(sites) > 0 {
		return sites
	}
	return x.byStem[old.name().stem]
}
