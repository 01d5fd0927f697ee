package samplegcov

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/sampleedit"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/internal/sat"
)

// A Target is the compiler that a file is for.
type Target struct {
	Version Version
	// GCC is the release, which must read that version, or 0 for all that do.
	GCC int
}

// ignoresDiscriminators reports whether every release of the target drops them
// on reading, so that the last count of a line replaces the others.
func (t Target) ignoresDiscriminators() bool {
	return t.Version == Version1 || t.GCC != 0 && t.GCC < release.GCCDiscriminators
}

// mayIgnoreDiscriminators reports whether only some releases of the target do so.
func (t Target) mayIgnoreDiscriminators() bool { return t.Version == Version2 && t.GCC == 0 }

// fit returns p as the target can use it, and reports what that has changed.
func (t Target) fit(p *samples.Profile, onLoss loss.Func) (*samples.Profile, error) {
	if err := samplewire.RequireBasic(p); err != nil {
		return nil, err
	}
	if !t.ignoresDiscriminators() {
		if err := requireNarrowDiscriminators(p); err != nil {
			return nil, err
		}
	}
	p = samplewire.Basic(p, onLoss)

	switch t.Version {
	case Version1, Version2:
		var err error
		if p, err = withoutHiddenNames(p, onLoss); err != nil {
			return nil, err
		}
	case Version3:
		p = withoutLLVMSuffixes(p, onLoss)
	}
	if t.ignoresDiscriminators() {
		p = withoutDiscriminators(p, onLoss)
	} else {
		p = withNarrowDiscriminators(p, onLoss)
	}
	if t.mayIgnoreDiscriminators() {
		n := countDiscriminators(p)
		onLoss.Report(loss.Version, funcref.Ref{}, n,
			"GCC 12 ignores the %d discriminators, and sees only the hottest block of each line", n)
	}
	if t.Version != VersionLLVM {
		p = withCountsUpTo(p, t.countBits(), onLoss)
	}
	return p, nil
}

// requireNarrowDiscriminators refuses locations that would read back as others.
func requireNarrowDiscriminators(p *samples.Profile) error {
	if p.Flags&samples.FlowSensitive != 0 {
		return nil
	}
	for _, f := range p.Functions {
		for _, e := range f.Entries {
			if discriminator := e.Key.Loc().Discriminator(); discriminator >= 1<<discriminatorBits {
				return fault.Refuse("discriminator %d in %v does not fit %d bits; "+
					"only those of a flow-sensitive profile can be cut short",
					discriminator, p.Symbols[f.Root().Sym].Ref(), discriminatorBits)
			}
		}
	}
	return nil
}

// withNarrowDiscriminators drops the high bits of flow-sensitive discriminators,
// as a compiler that is not flow-sensitive does.
func withNarrowDiscriminators(p *samples.Profile, onLoss loss.Func) *samples.Profile {
	return sampleedit.Mask(p, discriminatorBits, func(l loss.Loss) {
		if l.Kind == loss.Removed {
			l.Kind = loss.Cut // nobody asked for it
		}
		onLoss.Report(l.Kind, l.Function, l.Count, "%s", l.Detail)
	}).Profile()
}

// countDiscriminators returns how many lines and inlinees have one.
func countDiscriminators(p *samples.Profile) int {
	n := 0
	for _, f := range p.Functions {
		for _, e := range f.Entries {
			if e.Key.Loc().Discriminator() != 0 && e.Key.Kind() != samples.Target {
				n++
			}
		}
	}
	return n
}

// withoutDiscriminators gives each line the largest count of its blocks, which is
// how often the line ran. Their call targets and inlinees are added up.
func withoutDiscriminators(p *samples.Profile, onLoss loss.Func) *samples.Profile {
	n := countDiscriminators(p)
	if n == 0 {
		return p
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, n,
		"GCC before 13 has no discriminators, so %d were dropped, and each line keeps its largest count", n)
	d := p.Draft()
	for _, f := range d.Functions {
		// The blocks of a line follow each other, so the first can take the count of all.
		var first *samples.Entry
		for i := range f.Entries {
			e := &f.Entries[i]
			e.Key = withoutDiscriminator(e.Key)
			switch {
			case e.Key.IsRecord():
				first = nil
			case e.Key.Kind() != samples.Line:
			case first == nil || first.Key != e.Key:
				first = e
			default:
				first.Count = max(first.Count, e.Count)
				e.Count = 0
			}
		}
	}
	return d.Finish(0, onLoss).Profile()
}

// appendHottestLast appends a record, with the blocks and the inlinees of each line in
// the order of their counts. A release that keeps the last of them then has the
// count of the line, and one that tells them apart does not mind.
func appendHottestLast(out, record []samples.Entry) []samples.Entry {
	// A member is a line with its targets, an inlinee, or the head.
	type member struct {
		entries []samples.Entry
		line    samples.Key
		count   uint64 // the sum of its lines, since totals are not written
	}
	var members []member
	for start := 1; start < len(record); {
		end := samples.End(record, start)
		if record[start].Key.Kind() == samples.Line {
			end += len(samples.TargetsAfter(record, start))
		}
		m := member{entries: record[start:end], line: withoutDiscriminator(record[start].Key)}
		for _, e := range m.entries {
			if e.Key.Kind() == samples.Line {
				m.count = sat.Add(m.count, e.Count)
			}
		}
		members = append(members, m)
		start = end
	}
	slices.SortStableFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.count, b.count))
	})
	out = append(out, record[0])
	for _, m := range members {
		if m.line.IsRecord() {
			out = appendHottestLast(out, m.entries)
		} else {
			out = append(out, m.entries...)
		}
	}
	return out
}

func withoutDiscriminator(key samples.Key) samples.Key {
	return key.Kind().At(samples.MakeLoc(key.Loc().Offset(), 0))
}

// withoutHiddenNames is for GCC before 16, which cuts each name at its first dot.
// Of names that then coincide, it sees only the last. So the copies of one
// function are added up here. Other functions whose names coincide, such as Go's,
// would all get the counts of one, and so are refused.
func withoutHiddenNames(p *samples.Profile, onLoss loss.Func) (*samples.Profile, error) {
	const reason = "GCC before 16 reads a name up to its first dot"
	byStem := map[string][]string{}
	for _, symbol := range p.Symbols {
		stem, _, _ := strings.Cut(symbol.Name, ".")
		byStem[stem] = append(byStem[stem], symbol.Name)
	}
	stemOf := map[string]string{} // for the names of copies
	confused := map[string]bool{} // the other names that share a stem
	for stem, names := range byStem {
		switch {
		case len(names) == 1 || stem == "":
		case areCopiesOf(stem, names):
			for _, name := range names {
				stemOf[name] = stem
			}
		default:
			for _, name := range names {
				confused[name] = true
			}
		}
	}
	for _, f := range p.Functions {
		if name := p.Symbols[f.Root().Sym].Name; confused[name] {
			return nil, fault.Refuse("%s, so it would confuse %s with another function; "+
				"rename or filter out such functions, or write for GCC 16", reason, fault.Quote(name))
		}
	}
	onLoss.Report(loss.Version, funcref.Ref{}, len(confused), "%s, so it confuses %d callees", reason, len(confused))
	return renamed(p, func(name string) string { return cmp.Or(stemOf[name], name) }, reason, onLoss), nil
}

// areCopiesOf reports whether names, which start with a stem, are a function and
// what compilers made of it: the stem is one of them, or is a whole mangled name, or
// all have the suffixes of clones.
func areCopiesOf(stem string, names []string) bool {
	isNoClone := func(name string) bool {
		last := name[strings.LastIndexByte(name, '.')+1:]
		return last != "cold" && strings.Trim(last, "0123456789") != "" && !strings.Contains(name, ".__uniq.")
	}
	return slices.Contains(names, stem) || strings.HasPrefix(stem, "_Z") || !slices.ContainsFunc(names, isNoClone)
}

// withoutLLVMSuffixes is for GCC 16, which knows the suffixes of its own clones
// but finds no function for a name with one of LLVM's.
func withoutLLVMSuffixes(p *samples.Profile, onLoss loss.Func) *samples.Profile {
	suffix := regexp.MustCompile(`\.(llvm|__uniq)\.[0-9]+\b`)
	return renamed(p, func(name string) string {
		if !strings.Contains(name, ".") {
			return name // as nearly all do, and far quicker than the expression
		}
		return cmp.Or(suffix.ReplaceAllLiteralString(name, ""), name)
	}, "GCC does not know the suffixes .llvm and .__uniq", onLoss)
}

// renamed returns p with shorter names, and reports why they are needed.
func renamed(p *samples.Profile, shorten func(string) string, reason string, onLoss loss.Func) *samples.Profile {
	symbols := slices.Clone(p.Symbols)
	var changed []string
	for i, symbol := range p.Symbols {
		symbols[i].Name = shorten(symbol.Name)
		if symbols[i] != symbol {
			changed = append(changed, symbol.Name)
		}
	}
	if len(changed) == 0 {
		return p
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, len(changed),
		"%s, so the samples of %d names, such as %s, go to the name without its suffix",
		reason, len(changed), fault.Quote(changed[0]))
	q := sampleedit.Share(p).Profile()
	q.Symbols = symbols
	return q.Draft().Finish(0, onLoss).Profile()
}

// countBits returns the power of two that the target's counts must not exceed.
func (t Target) countBits() int {
	if t.Version == Version3 {
		// GCC 16 goes wrong from about 2^60. This leaves room for it to add up counts.
		return 52
	}
	// Earlier releases get a branch's probability wrong if it was taken more than
	// about 2^37 times. Its count may be the sum of a few lines.
	return 35
}

// withCountsUpTo scales down each function that has a count above a power of two.
func withCountsUpTo(p *samples.Profile, bits int, onLoss loss.Func) *samples.Profile {
	limit := uint64(1) << bits
	// Totals are not written.
	isTooLarge := func(e samples.Entry) bool { return e.Count > limit && !e.Key.IsRecord() }
	needsScaling := func(f samples.Function) bool { return slices.ContainsFunc(f.Entries, isTooLarge) }
	if !slices.ContainsFunc(p.Functions, needsScaling) {
		return p
	}
	d := p.Draft()
	for _, f := range d.Functions {
		if needsScaling(f) {
			onLoss.Report(loss.Cut, p.Symbols[f.Root().Sym].Ref(), 1,
				"counts were brought down to 2^%d, since GCC misreads much larger ones", bits)
			scaleDown(f.Entries, limit)
		}
	}
	return d.Finish(0, onLoss).Profile()
}

// scaleDown keeps the ratios of the counts, and none becomes 0. A saturated count
// has no ratio to keep, so it is only cut, and does not flatten the others.
func scaleDown(entries []samples.Entry, limit uint64) {
	largest := limit
	for _, e := range entries {
		if e.Count != math.MaxUint64 && !e.Key.IsRecord() {
			largest = max(largest, e.Count)
		}
	}
	for i := range entries {
		if e := &entries[i]; e.Count > 0 && !e.Key.IsRecord() {
			e.Count = min(max(sat.MulDiv(e.Count, limit, largest), 1), limit)
		}
	}
}
