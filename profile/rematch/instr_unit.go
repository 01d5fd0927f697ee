package rematch

import (
	"regexp"
	"slices"
	"strings"
)

// A unit is what the name of a static function starts with: the path of a source
// file, as the compiler was given it, or one of rustc's codegen units.
type unit struct {
	name string
	path string // the name with forward slashes; empty for a codegen unit
	// family is the file's base name, or the crate. Only units of one family are paired.
	family    string
	functions []*instrSymbol

	match *unit
	pair  int // the same in both units of a pair, unique in a unit that is gone, and otherwise 0
}

// unitOfRust matches "crate.0123456789abcdef-cgu.3", and the 25 base-36 digits that
// incremental builds use in its place.
var unitOfRust = regexp.MustCompile(`^(?:(\w+)\.[0-9a-f]+-.*cgu\.\d+|[0-9a-z]{25})$`)

func newUnit(name string) *unit {
	if parts := unitOfRust.FindStringSubmatch(name); parts != nil {
		return &unit{name: name, family: "crate " + parts[1]}
	}
	path := strings.ReplaceAll(name, `\`, "/")
	return &unit{name: name, path: path, family: "/" + path[strings.LastIndexByte(path, '/')+1:]}
}

// A unitKey is equal for units that are, or may be, the same.
type unitKey struct {
	family string
	pair   int
}

// key is zero for the nil unit, that of the functions which are not static.
func (u *unit) key() unitKey {
	if u == nil {
		return unitKey{}
	}
	return unitKey{family: u.family, pair: u.pair}
}

// A unitMatcher pairs the units of two builds.
type unitMatcher struct {
	old, today []*unit // those not yet paired, as of the last call of prune
	pairs      int
	// doubtful has the families in which a new file may be mistaken for a deleted one.
	doubtful map[string]bool
	// moves counts the paired files by the directories that they left and went to.
	moves map[string]map[string]int
}

// pairUnits takes the evidence in order of strength. A project usually moves as a
// whole, so files whose base names are unique show where the others went.
//
// Static functions are reached through others. So a file can have been deleted only if
// some function that is not static is lost too, which anyLost tells.
func pairUnits(old, today []*unit, anyLost bool) {
	m := unitMatcher{old: slices.Clone(old), today: slices.Clone(today), moves: map[string]map[string]int{}}
	if anyLost {
		m.doubtful = commonBaseNames(old, today)
	}
	m.pairBy(func(u *unit) string { return u.path })
	m.pairBy(func(u *unit) string {
		if m.doubtful[u.family] {
			return ""
		}
		return u.family
	})
	m.followMoves()
	for _, family := range groupBoth(m.old, m.today, func(u *unit) string { return u.family }) {
		m.pairByDirectories(family)
	}
	m.prune()
	m.followMoves()
	m.setAsideLookalikes()
	m.pairByContent()
}

// commonBaseNames returns the families of which some build has several files.
func commonBaseNames(builds ...[]*unit) map[string]bool {
	common := map[string]bool{}
	for _, units := range builds {
		seen := map[string]bool{}
		for _, u := range units {
			if seen[u.family] && u.path != "" {
				common[u.family] = true
			}
			seen[u.family] = true
		}
	}
	return common
}

// setAsideLookalikes takes for deleted each doubtful file that today's have only one
// function of. Any two files called util.c may have a helper with one branch.
func (m *unitMatcher) setAsideLookalikes() {
	shared := map[*unit]int{}
	key := func(f *instrSymbol) instrKey {
		if !m.doubtful[f.unit.family] {
			return instrKey{}
		}
		return plainKey(f)
	}
	for _, g := range groupBoth(functionsOfUnits(m.old), functionsOfUnits(m.today), key) {
		for _, f := range g.old {
			shared[f.unit]++
			f.ambiguous = !g.isPair() // unless a later step tells them apart
		}
	}
	for _, u := range m.old {
		if shared[u] == 1 {
			m.pairs++
			u.pair = m.pairs
		}
	}
}

func (m *unitMatcher) pair(old, today *unit) {
	m.pairs++
	old.match = today
	old.pair = m.pairs
	today.match = old
	today.pair = m.pairs
	if old.path == today.path {
		return
	}
	from, to := differingDirectories(old.path, today.path)
	if m.moves[from] == nil {
		m.moves[from] = map[string]int{}
	}
	m.moves[from][to]++
}

// differingDirectories cuts from two paths the components that both end in.
func differingDirectories(a, b string) (restOfA, restOfB string) {
	for a != "" && b != "" {
		parentOfA, lastOfA := cutLastComponent(a)
		parentOfB, lastOfB := cutLastComponent(b)
		if lastOfA != lastOfB {
			break
		}
		a = parentOfA
		b = parentOfB
	}
	return a, b
}

// cutLastComponent splits "a/b/" into "a/" and "b/".
func cutLastComponent(path string) (parent, last string) {
	at := strings.LastIndexByte(strings.TrimSuffix(path, "/"), '/') + 1
	return path[:at], path[at:]
}

func (m *unitMatcher) prune() {
	isPaired := func(u *unit) bool { return u.match != nil }
	m.old = slices.DeleteFunc(m.old, isPaired)
	m.today = slices.DeleteFunc(m.today, isPaired)
}

// pairBy pairs the units that alone have their key.
func (m *unitMatcher) pairBy(key func(*unit) string) {
	for _, g := range groupBoth(m.old, m.today, key) {
		if g.isPair() {
			m.pair(g.old[0], g.today[0])
		}
	}
	m.prune()
}

// followMoves pairs each old file with the one that most files from its directories lead to.
func (m *unitMatcher) followMoves() {
	exists := map[string]bool{}
	expected := map[*unit]string{}
	for _, u := range m.today {
		exists[u.path] = true
		expected[u] = u.path
	}
	for _, u := range m.old {
		expected[u] = m.likeliestPath(u.path, exists)
	}
	m.pairBy(func(u *unit) string { return expected[u] })
}

// likeliestPath returns "" if no move leads to a file that exists, or two are as common.
func (m *unitMatcher) likeliestPath(old string, exists map[string]bool) string {
	best := ""
	most := 0
	for directory := old; directory != ""; {
		directory, _ = cutLastComponent(directory)
		for to, files := range m.moves[directory] {
			switch path := to + old[len(directory):]; {
			case !exists[path] || files < most:
			case files == most && path != best:
				best = ""
			default:
				best = path
				most = files
			}
		}
	}
	return best
}

// pairByDirectories pairs the files of one base name that alone end in some directories.
func (m *unitMatcher) pairByDirectories(family *twoSided[*unit]) {
	rest := map[*unit]string{} // of each path, what has not been compared
	for _, u := range slices.Concat(family.old, family.today) {
		rest[u], _ = cutLastComponent(u.path)
	}
	nextComponent := func(u *unit) (last string) {
		rest[u], last = cutLastComponent(rest[u])
		return last
	}
	for pending := []*twoSided[*unit]{family}; len(pending) > 0; pending = pending[1:] {
		for _, g := range groupBoth(pending[0].old, pending[0].today, nextComponent) {
			if g.isPair() {
				m.pair(g.old[0], g.today[0])
			} else {
				pending = append(pending, g)
			}
		}
	}
}

// pairByContent pairs two units if the functions that only one unit of each build
// has all lead from the one to the other. Codegen units have nothing else to go by.
func (m *unitMatcher) pairByContent() {
	partners := map[*unit]*unit{} // nil if there are several
	link := func(from, to *unit) {
		if earlier, linked := partners[from]; linked && earlier != to {
			to = nil
		}
		partners[from] = to
	}
	for _, g := range groupBoth(functionsOfUnits(m.old), functionsOfUnits(m.today), plainKey) {
		if inOneUnit(g.old) && inOneUnit(g.today) {
			link(g.old[0].unit, g.today[0].unit)
			link(g.today[0].unit, g.old[0].unit)
		}
	}
	for _, u := range m.old {
		if today := partners[u]; today != nil && partners[today] == u {
			m.pair(u, today)
		}
	}
}

func functionsOfUnits(units []*unit) []*instrSymbol {
	var functions []*instrSymbol
	for _, u := range units {
		functions = append(functions, u.functions...)
	}
	return functions
}

func inOneUnit(functions []*instrSymbol) bool {
	return !slices.ContainsFunc(functions, func(f *instrSymbol) bool { return f.unit != functions[0].unit })
}
