package native

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// An assembly turns the counts of instructions and calls into a profile, by llvm-profgen's rules.
type assembly struct {
	*Executable
	roots map[*debuginfo.Function]*record
	heads map[string]uint64
	stack sourceStack
}

// A record is a function, or one copy that is inlined into it.
type record struct {
	total    uint64 // with that of the inlinees
	lines    map[lineCopy]uint64
	targets  map[callSite]uint64
	inlinees map[callSite]*record
	name     funcref.Ref
}

// A lineCopy is one version of a position's code. The counts of the versions add up.
type lineCopy struct {
	at   profile.Location
	copy uint64
}

type callSite struct {
	at     profile.Location
	callee string
}

func newAssembly(e *Executable) *assembly {
	return &assembly{Executable: e, roots: map[*debuginfo.Function]*record{}, heads: map[string]uint64{}}
}

func newRecord(name funcref.Ref) *record {
	return &record{name: name, lines: map[lineCopy]uint64{}}
}

// usableAt returns the function at an address, or nil if there is none that gets a profile.
func (a *assembly) usableAt(address uint64) (*function, error) {
	f, err := a.functionAt(address)
	if f == nil || a.whyUnusable(f) != "" {
		return nil, err
	}
	return f, nil
}

// leaf returns the innermost record and the location of an address, or nil if it has no
// position. It adds to the total of each record on the way.
func (a *assembly) leaf(f *function, address, total uint64) (*record, profile.Location) {
	r := a.roots[f.source]
	if r == nil {
		r = newRecord(funcref.Name(a.nameOf(f.source)))
		a.roots[f.source] = r
	}
	if !a.stack.set(f.source, r.name, address) {
		return nil, profile.Location{}
	}
	at := a.stack.frames[0].Location
	r.total = sat.Add(r.total, total)
	for _, frame := range a.stack.frames[1:] {
		r = r.inlinee(at, frame.Function)
		r.total = sat.Add(r.total, total)
		at = frame.Location
	}
	return r, at
}

func (r *record) inlinee(at profile.Location, callee funcref.Ref) *record {
	site := callSite{at: at, callee: callee.String()}
	inlinee := r.inlinees[site]
	if inlinee == nil {
		inlinee = newRecord(callee)
		if r.inlinees == nil {
			r.inlinees = map[callSite]*record{}
		}
		r.inlinees[site] = inlinee
	}
	return inlinee
}

// addCounts takes a count for each instruction of f. A position gets the largest of its
// instructions' counts, and zeros are kept: they tell the compiler what did not run.
func (a *assembly) addCounts(f *function, counts []uint64) {
	limits := statementCounts(f, counts)
	for i, in := range f.code.Instructions {
		// LLVM's thresholds for inlining were tuned on totals that count bytes.
		if r, at := a.leaf(f, in.Address, scale(counts[i], uint64(in.Size), 1)); r != nil {
			count := counts[i]
			if limit, ok := limits[a.stack.line()]; ok {
				count = min(count, limit)
			}
			line := lineCopy{at: at, copy: a.stack.copy}
			r.lines[line] = max(r.lines[line], scale(count, a.stack.duplication, 1))
		}
	}
}

// statementCounts returns the most that a statement of each line ran, in GCC's code.
// An instruction that GCC has hoisted, or shares between two sides of a branch, keeps the
// line of one, and would make a cold line look hot. Clang gives it no line. Against gcov,
// this limit takes the lines of stb_image that are over twice too hot from 26 to 8.
func statementCounts(f *function, counts []uint64) map[uint32]uint64 {
	if f.source.Unit.GCC == 0 {
		return nil
	}
	most := map[uint32]uint64{}
	for address, line := range f.source.Statements() {
		if i, ok := f.code.Index(address); ok {
			most[line] = max(most[line], counts[i])
		}
	}
	return most
}

// addTarget lists a callee at the position of a call in f.
func (a *assembly) addTarget(f *function, call uint64, callee string, count uint64) {
	r, at := a.leaf(f, call, 0)
	if r == nil || count == 0 {
		return
	}
	if r.targets == nil {
		r.targets = map[callSite]uint64{}
	}
	increase(r.lines, lineCopy{at: at}, 0) // no range may have covered the call
	increase(r.targets, callSite{at: at, callee: callee}, count)
}

// addTransfer takes a branch that was seen. If it enters a function, it is a call.
func (a *assembly) addTransfer(from, to, count uint64) error {
	callee, defined, err := a.functionStartingAt(to)
	if !defined {
		return err
	}
	target, err := a.usableAt(to)
	if target == nil {
		return err
	}
	increase(a.heads, callee, count)
	caller, err := a.usableAt(from)
	if caller != nil {
		a.addTarget(caller, from, callee, count)
	}
	return err
}

func (r *record) addTo(b *profile.SampleRecordBuilder) {
	calls := map[profile.Location]uint64{}
	for site, count := range r.targets {
		b.AddCallTarget(site.at, funcref.Name(site.callee), count)
		increase(calls, site.at, count)
	}
	lines := map[profile.Location]uint64{}
	for line, count := range r.lines {
		increase(lines, line.at, count)
	}
	for at, count := range lines {
		// The copies of a call add up in its targets, so those may exceed its count.
		b.AddCount(at, max(count, calls[at]))
	}
	for site, inlinee := range r.inlinees {
		inlinee.addTo(b.AddInlinee(site.at, inlinee.name, inlinee.total))
	}
}

func (a *assembly) build(t *tally, opts *profile.MergeOptions) (*profile.Sample, error) {
	var b profile.SampleBuilder
	for _, r := range a.roots {
		r.addTo(b.AddFunction(r.name, r.total, 0))
	}
	for name, count := range a.heads {
		b.AddFunction(funcref.Name(name), 0, count)
	}
	b.AddToSymbolList(a.symbolList(t)...)
	return b.Build(opts)
}

// symbolList returns the functions that the profile speaks for. A compiler takes those
// without counts for cold. So one that ran is left out if it has none: its samples could
// not be used, or went to a twin that the linker folded it into.
func (a *assembly) symbolList(t *tally) []string {
	ran := map[uint64]bool{}
	for address := range t.hits {
		if symbol, ok := a.symbols.Holding(address); ok {
			ran[symbol.Address] = true
		}
	}
	counted := map[string]bool{}
	for _, r := range a.roots {
		if r.total > 0 {
			counted[r.name.String()] = true
		}
	}
	var names []string
	for _, symbol := range a.symbols {
		name := funcref.ElideSelected.Canonical(symbol.Name)
		unit := a.debug.UnitAt(symbol.Address)
		if unit != nil && !unit.Split && !isFragment(symbol.Name) && (counted[name] || !ran[symbol.Address]) {
			names = append(names, name)
		}
	}
	return names
}
