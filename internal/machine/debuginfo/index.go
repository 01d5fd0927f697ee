// Package debuginfo finds, in DWARF, the function and the inline stack of an address.
// It reads a compilation unit when an address in it is first asked for.
package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// GNU's attributes, which LLVM writes too.
const (
	attrOldLinkageName dwarf.Attr = 0x2007 // before DWARF 4
	attrOldSplitName   dwarf.Attr = 0x2130 // before DWARF 5
	attrDiscriminator  dwarf.Attr = 0x2136
)

// An Index is the debug information of one executable. It is for one goroutine at a time.
type Index struct {
	file    *elffile.File
	data    *dwarf.Data
	units   []*Unit
	spans   spans[*Unit]
	origins map[dwarf.Offset]*Origin
	lookup  *dwarf.Reader // for following references

	lambdaLines map[dwarf.Offset]uint32
	lineless    []*Origin // found in the unit that is being read
}

// A Unit is a compilation unit.
type Unit struct {
	GCC      int   // the major release of GCC that made it, or 0 for another compiler
	Language int64 // a DW_LANG constant
	Split    bool  // the rest is in a .dwo or .dwp file

	entry     *dwarf.Entry
	loaded    bool
	functions []*Function
	spans     spans[*Function]
	rows      []row
}

// A Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// New indexes the units of a file. Without any, the error is elffile.ErrNoDebugInfo.
func New(file *elffile.File) (x *Index, err error) {
	defer elffile.Recover(&err)
	if file.Debug.Section(".debug_info") == nil && file.Debug.Section(".zdebug_info") == nil {
		return nil, fault.AtOffset(-1, elffile.ErrNoDebugInfo, "the file is stripped, or was built without it")
	}
	if file.Debug.Section(".gnu_debugaltlink") != nil || file.Debug.Section(".debug_sup") != nil {
		return nil, fault.AtOffset(-1, fault.ErrUnsupported,
			"dwz has moved some of the DWARF to a supplementary file; give the debug file as it was before that")
	}
	x, err = readUnits(file)
	if err != nil && is64Bit(file) {
		// debug/dwarf misreads the first entry of such a unit, if it is of version 5.
		return nil, fault.AtOffset(-1, fault.ErrUnsupported, "64-bit DWARF 5; build without -gdwarf64")
	}
	return x, err
}

func readUnits(file *elffile.File) (*Index, error) {
	data, err := file.Debug.DWARF()
	if err != nil {
		return nil, damaged(err)
	}
	x := &Index{file: file, data: data, origins: map[dwarf.Offset]*Origin{}, lookup: data.Reader()}
	x.lambdaLines = map[dwarf.Offset]uint32{}
	for r := data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if err != nil {
			return nil, damaged(err)
		}
		if entry == nil {
			break
		}
		if entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagSkeletonUnit {
			if err := x.addUnit(entry); err != nil {
				return nil, damaged(err)
			}
		}
	}
	x.spans.sort()
	return x, nil
}

func is64Bit(file *elffile.File) bool {
	var length uint32
	section := file.Debug.Section(".debug_info")
	return section != nil && binary.Read(section.Open(), file.Debug.ByteOrder, &length) == nil && length == math.MaxUint32
}

func damaged(err error) error { return elffile.Damaged("the DWARF", err) }

func (x *Index) addUnit(entry *dwarf.Entry) error {
	u := &Unit{entry: entry}
	producer, _ := entry.Val(dwarf.AttrProducer).(string)
	u.GCC = gccRelease(producer)
	u.Language, _ = entry.Val(dwarf.AttrLanguage).(int64)
	u.Split = entry.Tag == dwarf.TagSkeletonUnit || entry.Val(attrOldSplitName) != nil
	x.units = append(x.units, u)
	ranges, err := x.ranges(entry)
	if err != nil {
		return err
	}
	if len(ranges) == 0 && entry.Val(dwarf.AttrRanges) == nil {
		// Strict DWARF 2 cannot give the ranges of a unit whose code is in several sections.
		if err := x.load(u); err != nil {
			return err
		}
		for _, f := range u.functions {
			ranges = append(ranges, f.Ranges...)
		}
	}
	x.spans.add(ranges, u)
	return nil
}

// gccRelease reads a producer such as "GNU C17 12.2.0 -O2".
func gccRelease(producer string) (release int) {
	var language string
	_, _ = fmt.Sscanf(producer, "GNU %s %d", &language, &release) // any other text leaves it 0
	return release
}

// ranges leaves out the code that the linker discarded.
func (x *Index) ranges(entry *dwarf.Entry) ([]Range, error) {
	pairs, err := x.data.Ranges(entry)
	var ranges []Range
	for _, pair := range pairs {
		if pair[0] < pair[1] && x.isLive(pair[0]) {
			ranges = append(ranges, Range{Start: pair[0], End: pair[1]})
		}
	}
	return ranges, err
}

// isLive rules out 0 even where it is mapped as code, since linkers put discarded functions there.
func (x *Index) isLive(address uint64) bool { return address != 0 && x.file.IsCode(address) }

// UnitAt returns the unit that covers an address, or nil.
func (x *Index) UnitAt(address uint64) *Unit { return x.spans.find(address) }

// FunctionAt returns the function whose code holds an address, or nil.
func (x *Index) FunctionAt(address uint64) (*Function, error) {
	u := x.UnitAt(address)
	if u == nil {
		return nil, nil
	}
	if err := x.load(u); err != nil {
		return nil, damaged(err)
	}
	return u.spans.find(address), nil
}

// Functions yields every function that has code, in the order of the file. It ends after an error.
func (x *Index) Functions() iter.Seq2[*Function, error] {
	return func(yield func(*Function, error) bool) {
		for _, u := range x.units {
			if err := x.load(u); err != nil {
				yield(nil, damaged(err))
				return
			}
			for _, f := range u.functions {
				// Each unit that defined an inline function may claim the one copy that was kept.
				if x.UnitAt(f.Ranges[0].Start) == u && !yield(f, nil) {
					return
				}
			}
		}
	}
}

// spans map addresses to values. Of ranges with one start, the first that was added counts.
type spans[T any] []span[T]

type span[T any] struct {
	Range
	value T
}

func (s *spans[T]) add(ranges []Range, value T) {
	for _, r := range ranges {
		*s = append(*s, span[T]{Range: r, value: value})
	}
}

// sort also makes the spans disjoint.
func (s *spans[T]) sort() {
	slices.SortStableFunc(*s, func(a, b span[T]) int { return cmp.Compare(a.Start, b.Start) })
	disjoint := (*s)[:0]
	var covered uint64
	for _, next := range *s {
		if next.End > covered {
			next.Start = max(next.Start, covered)
			disjoint = append(disjoint, next)
			covered = next.End
		}
	}
	*s = disjoint
}

// find returns the zero T if no span holds the address.
func (s spans[T]) find(address uint64) (value T) {
	i := sort.Search(len(s), func(i int) bool { return s[i].End > address })
	if i < len(s) && s[i].Start <= address {
		return s[i].value
	}
	return value
}
