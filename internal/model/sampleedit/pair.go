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
	if err := checkKinds(base, test); err != nil {
		return nil, err
	}
	p := &Pair{Base: namedAfter(base, test), Test: namedAfter(test, base)}
	baseRefs := p.Base.Refs()
	testRefs := p.Test.Refs()
	p.baseRanks = make([]uint32, len(baseRefs))
	p.testRanks = make([]uint32, len(testRefs))
	compare := func(i, j int) int { return baseRefs[i].Compare(testRefs[j]) }
	var rank uint32
	for i, j := range zip(len(baseRefs), len(testRefs), compare) {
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

func checkKinds(base, test *samples.Profile) error {
	if len(base.Functions) == 0 || len(test.Functions) == 0 {
		return nil
	}
	testKinds := test.Flags.Kinds()
	for i, kind := range base.Flags.Kinds() {
		if kind != testKinds[i] {
			return &fault.MixError{
				Inputs: [2]string{"the base profile", "the test profile"},
				Kinds:  [2]string{kind, testKinds[i]},
			}
		}
	}
	return nil
}

// namedAfter gives p's bare GUIDs the names that other has for them.
func namedAfter(p, other *samples.Profile) *samples.Profile {
	named := other.Symbols[len(other.BareGUIDs()):]
	if len(named) == 0 || len(p.BareGUIDs()) == 0 {
		return p
	}
	names := make([]string, len(named))
	for i, symbol := range named {
		names[i] = symbol.Name
	}
	return RestoreNames(p, slices.Values(names), nil).Profile()
}

// zip walks two sorted lists of these lengths. It yields the indexes of equal
// items together, and any other with -1.
func zip(lenA, lenB int, compare func(i, j int) int) iter.Seq2[int, int] {
	return func(yield func(i, j int) bool) {
		var i, j int
		for i < lenA || j < lenB {
			var order int
			switch {
			case i == lenA:
				order = +1
			case j == lenB:
				order = -1
			default:
				order = compare(i, j)
			}
			inA, inB := -1, -1
			if order <= 0 {
				inA = i
				i++
			}
			if order >= 0 {
				inB = j
				j++
			}
			if !yield(inA, inB) {
				return
			}
		}
	}
}

// Functions yields, in the order of their keys, the index of each function in
// either profile, or -1 where it is missing.
func (p *Pair) Functions() iter.Seq2[int, int] {
	return zip(len(p.Base.Functions), len(p.Test.Functions), func(i, j int) int {
		base, test := &p.Base.Functions[i], &p.Test.Functions[j]
		return cmp.Or(
			slices.CompareFunc(base.Context, test.Context, p.compareFrames),
			p.compareSymbols(base.Root().Sym, test.Root().Sym))
	})
}

func (p *Pair) compareFrames(base, test samples.Frame) int {
	return cmp.Or(p.compareSymbols(base.Sym, test.Sym), cmp.Compare(base.Loc, test.Loc))
}

// compareEntries orders the entries at which two walks of a function stand. Of two
// at different depths, the deeper is in a record that has ended on the other side,
// or is not there at all, so it goes first.
func (p *Pair) compareEntries(base, test *samples.Entry) int {
	switch {
	case base.Depth != test.Depth:
		return cmp.Compare(test.Depth, base.Depth)
	case base.Key != test.Key || !base.Key.HasSym():
		return cmp.Compare(base.Key, test.Key)
	}
	return p.compareSymbols(base.Sym, test.Sym)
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
	compare := func(i, j int) int { return p.compareEntries(&base[i], &test[j]) }
	for i, j := range zip(len(base), len(test), compare) {
		var a, b samples.Entry
		if i >= 0 {
			a = base[i]
		}
		if j >= 0 {
			b = test[j]
		}
		if a.Key.Kind() == samples.Line || b.Key.Kind() == samples.Line {
			lines = append(lines, LinePair{Base: a.Count, Test: b.Count, InBoth: a.Key == b.Key})
		}
	}
	return lines
}
