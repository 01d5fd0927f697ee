package rematch

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// A version is the functions of one version of the code: the old, as the profile
// shows it, or today's, as the Program does.
type version struct {
	byRef     funcref.Map[*function]
	functions []*function // sorted by name, once finished
}

// A function is all that one version knows of a source function, from all its copies.
type function struct {
	ref     funcref.Ref
	rank    int    // the index in version.functions, which breaks every tie
	sites   []site // sorted by location; none if the function is only called
	callers []*function
	lines   []int // those that have sites, in rising order
	last    int   // see lastLine
	// showsCalls says that a site without calls is unlikely to have made one.
	showsCalls bool
	// complete says that the profile lists the lines without samples too.
	complete bool
	partial  bool // as in Function
	// implicit is as in Program.
	implicit   bool
	parsedName *parsedName // made when first needed
	callSites  *siteIndex

	// match is the function of the other version. Several old ones can share one of today's.
	match *function
}

// A site is one location of a function.
type site struct {
	at    profile.Location
	calls []*function // inlined or not, sorted by rank

	count uint64 // old version: the samples

	indirect bool // today's version: as in Site, for any site here
}

// function returns the entry for a function, making it if need be.
func (s *version) function(ref funcref.Ref) *function {
	f, err := s.byRef.Lookup(ref)
	if err != nil {
		f = &function{ref: ref}
		// A GUID that two names share is neither, so its entry is not kept.
		_ = s.byRef.Set(ref, f)
	}
	return f
}

// finish sorts the version, and adds up what was said of one location or call.
func (s *version) finish() {
	for ref, f := range s.byRef.All() {
		f.ref = ref
		f.rank = len(s.functions)
		s.functions = append(s.functions, f)
	}
	for _, f := range s.functions {
		f.sites = mergeSites(f.sites)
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
	for _, s := range f.sites {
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

// linesAbove counts the lines with sites above an offset.
func (f *function) linesAbove(offset int) int {
	n, _ := slices.BinarySearch(f.lines, offset)
	return n
}

// linesAround counts the lines with sites within a distance of an offset.
func (f *function) linesAround(offset, distance int) int {
	return f.linesAbove(offset+distance+1) - f.linesAbove(offset-distance)
}

func mergeSites(sites []site) []site {
	slices.SortFunc(sites, func(a, b site) int { return a.at.Compare(b.at) })
	var merged []site
	for _, s := range sites {
		if len(merged) == 0 || merged[len(merged)-1].at != s.at {
			merged = append(merged, site{at: s.at})
		}
		last := &merged[len(merged)-1]
		last.calls = append(last.calls, s.calls...)
		last.count = sat.Add(last.count, s.count)
		last.indirect = last.indirect || s.indirect
	}
	for i := range merged {
		slices.SortFunc(merged[i].calls, byRank)
		merged[i].calls = slices.Compact(merged[i].calls)
	}
	return merged
}

func byRank(a, b *function) int { return cmp.Compare(a.rank, b.rank) }

func (s *version) hasDiscriminators() bool {
	return slices.ContainsFunc(s.functions, func(f *function) bool {
		return slices.ContainsFunc(f.sites, func(s site) bool { return s.at.Discriminator != 0 })
	})
}

// describe returns today's version. For an old version that knows only lines, as GCC's
// profiles often do, it leaves out the discriminators.
func describe(functions []Function, old *version) *version {
	linesOnly := !old.hasDiscriminators()
	today := &version{}
	for _, described := range functions {
		f := today.function(described.Name)
		if len(described.Sites) > 0 {
			f.partial = described.Partial && (f.partial || len(f.sites) == 0)
		}
		for _, given := range described.Sites {
			s := site{at: given.Location, indirect: given.Indirect}
			if linesOnly {
				s.at.Discriminator = 0
			}
			if !given.Callee.IsZero() {
				s.calls = []*function{today.function(given.Callee)}
			}
			f.sites = append(f.sites, s)
		}
	}
	today.finish()
	return today
}

func (f *function) hasBody() bool { return len(f.sites) > 0 }

// callees yields a function once for each site that calls it.
func (f *function) callees() iter.Seq[*function] {
	return func(yield func(*function) bool) {
		for _, s := range f.sites {
			for _, c := range s.calls {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// search returns the index of the first site at or after a location, and whether it is at it.
func (f *function) search(at profile.Location) (int, bool) {
	return slices.BinarySearchFunc(f.sites, at, func(s site, at profile.Location) int { return s.at.Compare(at) })
}

// siteAt returns nil if the function has no such location.
func (f *function) siteAt(at profile.Location) *site {
	if i, ok := f.search(at); ok {
		return &f.sites[i]
	}
	return nil
}

// callOf returns the index of the site's call of a function of its own version, if it has one.
func (s *site) callOf(callee *function) (int, bool) {
	if s == nil || callee == nil {
		return 0, false
	}
	return slices.BinarySearchFunc(s.calls, callee, byRank)
}

// mayCall reports whether a site of today's, which may be nil, can call a function, which may be too.
func (s *site) mayCall(callee *function) bool {
	_, direct := s.callOf(callee)
	return direct || s != nil && s.indirect
}

// A siteIndex finds the sites that make a call. Its lists are sorted indexes of sites.
type siteIndex struct {
	byCallee map[*function][]int
	byStem   map[string][]int
	indirect []int
}

func (f *function) index() *siteIndex {
	if f.callSites != nil {
		return f.callSites
	}
	x := &siteIndex{byCallee: map[*function][]int{}, byStem: map[string][]int{}}
	for i, s := range f.sites {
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
	f.callSites = x
	return x
}

// sitesOf returns the sites that call an old function's match or, failing those, a namesake.
func (x *siteIndex) sitesOf(old *function) []int {
	if sites := x.byCallee[old.match]; len(sites) > 0 {
		return sites
	}
	return x.byStem[old.name().stem]
}
