package sampleedit

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A Pair is two profiles that sort alike, so that they can be walked together.
type Pair struct {
	// Base and Test each have the names that the other knows for their GUIDs.
	Base, Test *samples.Profile

	baseRanks, testRanks []uint32 // each symbol's place among those of both
}

// NewPair returns a *fault.MixError for profiles whose keys or locations mean different things.
func NewPair(base, test *samples.Profile) (*Pair, error) {
	for _, kind := range [...]struct {
		flag    samples.Flags
		yes, no string
	}{{samples.ContextSensitive, "context-sensitive", "without contexts"}, {samples.ProbeBased, "probe-based", "line-based"}} {
		if (base.Flags^test.Flags)&kind.flag == 0 || len(base.Functions) == 0 || len(test.Functions) == 0 {
			continue
		}
		kinds := [2]string{kind.yes, kind.no}
		if base.Flags&kind.flag == 0 {
			slices.Reverse(kinds[:])
		}
		return nil, &fault.MixError{Inputs: [2]string{"the base profile", "the test profile"}, Kinds: kinds}
	}

	p := &Pair{Base: namedAfter(base, test), Test: namedAfter(test, base)}
	ours, theirs := p.Base.Refs(), p.Test.Refs()
	p.baseRanks, p.testRanks = make([]uint32, len(ours)), make([]uint32, len(theirs))
	var rank uint32
	for i, j := range zip(len(ours), len(theirs), func(i, j int) int { return ours[i].Compare(theirs[j]) }) {
		if i >= 0 {
			p.baseRanks[i] = rank
		}
		if j >= 0 {
			p.testRanks[j] = rank
		}
		rank++
	}
	return p, nil
}

// namedAfter gives p's bare GUIDs the names that other has for them.
func namedAfter(p, other *samples.Profile) *samples.Profile {
	named := other.Symbols[len(other.BareGUIDs()):]
	if len(named) == 0 || len(p.BareGUIDs()) == 0 {
		return p
	}
	return RestoreNames(p, func(yield func(string) bool) {
		for i := 0; i < len(named) && yield(named[i].Name); {
			i++
		}
	}, nil).Profile()
}

// zip walks two sorted lists of these lengths. It yields the indexes of equal
// items together, and any other with -1.
func zip(a, b int, compare func(i, j int) int) iter.Seq2[int, int] {
	return func(yield func(i, j int) bool) {
		for i, j, more := 0, 0, true; more && (i < a || j < b); {
			order := -1
			if i == a {
				order = +1
			} else if j < b {
				order = compare(i, j)
			}
			switch {
			case order < 0:
				more, i = yield(i, -1), i+1
			case order > 0:
				more, j = yield(-1, j), j+1
			default:
				more, i, j = yield(i, j), i+1, j+1
			}
		}
	}
}

// Functions yields, in the order of their keys, the index of each function in
// either profile, or -1 where it is missing.
func (p *Pair) Functions() iter.Seq2[int, int] {
	return zip(len(p.Base.Functions), len(p.Test.Functions), func(i, j int) int {
		base, test := &p.Base.Functions[i], &p.Test.Functions[j]
		return cmp.Or(slices.CompareFunc(base.Context, test.Context, func(a, b samples.Frame) int {
			return cmp.Or(p.compareSymbols(a.Sym, b.Sym), cmp.Compare(a.Loc, b.Loc))
		}), p.compareSymbols(base.Root().Sym, test.Root().Sym))
	})
}

func (p *Pair) compareSymbols(base, test uint32) int {
	return cmp.Compare(p.baseRanks[base], p.testRanks[test])
}

// A LinePair is the counts of one line. That of a profile without the line is 0.
type LinePair struct {
	Base, Test uint64
	InBoth     bool
}

// AppendLines appends the lines, at every depth, of a function that Functions yielded.
func (p *Pair) AppendLines(lines []LinePair, baseFunction, testFunction int) []LinePair {
	var base, test []samples.Entry
	if baseFunction >= 0 {
		base = p.Base.Functions[baseFunction].Entries
	}
	if testFunction >= 0 {
		test = p.Test.Functions[testFunction].Entries
	}
	// Of two entries at different depths, the deeper is in a record that has ended
	// on the other side, or is not there at all, so it goes first.
	for i, j := range zip(len(base), len(test), func(i, j int) int {
		switch a, b := &base[i], &test[j]; {
		case a.Depth != b.Depth:
			return cmp.Compare(b.Depth, a.Depth)
		case a.Key != b.Key || !a.Key.HasSym():
			return cmp.Compare(a.Key, b.Key)
		default:
			return p.compareSymbols(a.Sym, b.Sym)
		}
	}) {
		var a, b samples.Entry
		if i >= 0 {
			a = base[i]
		}
		if j >= 0 {
			b = test[j]
		}
		if (a.Key | b.Key).Kind() == samples.Line {
			lines = append(lines, LinePair{a.Count, b.Count, a.Key == b.Key})
		}
	}
	return lines
}
