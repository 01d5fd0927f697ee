package instrraw

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// A program built with -profile-correlate writes its counters without their
// records, or with those of only some object files. The rest of its layout comes
// from its executable, and from then on its profiles are read like any other.

// chooseExecutable sets p.executable, if one of those given wrote the profile.
func (p *profile) chooseExecutable(given []*Correlation) error {
	for _, c := range given {
		if c == nil || !c.mayHaveWritten(p) {
			continue
		}
		switch {
		case p.executable == nil:
			p.executable = c
		case len(p.ids) == 0 && c != p.executable:
			return fault.AtOffset(p.offset, fault.ErrNeedsExecutable, "the file has no build ID, and fits "+
				"several of the executables given; give only its own, or link with -Wl,--build-id")
		case c.size() > p.executable.size(): // the other is a copy that lost its debug information
			p.executable = c
		}
	}
	if p.executable == nil && p.records == 0 && p.counters > 0 {
		return p.lacksExecutable(given)
	}
	return nil
}

func (c *Correlation) mayHaveWritten(p *profile) bool {
	t := &c.tables
	sameID := slices.Contains(p.ids, string(t.BuildID)) || len(p.ids) == 0 && len(t.BuildID) == 0
	sameMachine := t.BigEndian == p.Big && t.PointerSize == p.pointerSize
	sameSizes := t.Counters.Size == uint64(len(p.sections.counters.data)) && t.Bitmap.Size == p.bitmapBytes
	return sameID && sameMachine && sameSizes
}

// size is the number of names that the executable has for correlation.
func (c *Correlation) size() int { return len(c.unloadedNames) + len(c.tables.Probes) }

// lacksExecutable is the error for a profile with counters that nothing describes.
func (p *profile) lacksExecutable(given []*Correlation) error {
	if len(given) == 0 && p.records > 0 {
		return fault.AtOffset(p.offset, fault.ErrNeedsExecutable,
			"%d counters that ran have no record, as when a part of the program is built with -profile-correlate; "+
				"give the executable (merge --binary-file=EXECUTABLE)", p.countOrphans())
	}
	if len(given) == 0 {
		return fault.AtOffset(p.offset, fault.ErrNeedsExecutable,
			"the file has only counters; their records are in %s", p.whereRecordsAre())
	}
	own := describeBuild(strings.Join(p.ids, ""), uint64(len(p.sections.counters.data)))
	if len(given) > 1 || given[0] == nil {
		return fault.AtOffset(p.offset, fault.ErrNeedsExecutable,
			"the program that wrote it has %s, and is none of the %d executables given", own, len(given))
	}
	t := &given[0].tables
	return fault.AtOffset(p.offset, fault.ErrNeedsExecutable, "the program that wrote it has %s, but %s has %s",
		own, given[0].name(), describeBuild(string(t.BuildID), t.Counters.Size))
}

func (c *Correlation) name() string { return cmp.Or(fault.Printable(c.tables.Name), "the executable") }

func describeBuild(id string, countersSize uint64) string {
	if id == "" {
		return fmt.Sprintf("no build ID and %d bytes of counters", countersSize)
	}
	return fmt.Sprintf("build ID %s and %d bytes of counters", hex.EncodeToString([]byte(id)), countersSize)
}

// whereRecordsAre says how to read a correlated profile. Only IR-level
// instrumentation sets the flag that tells the two kinds apart.
func (h *header) whereRecordsAre() string {
	const (
		debugInfo = "the executable's debug information (merge --debug-info=EXECUTABLE)"
		binary    = "a section of the executable (merge --binary-file=EXECUTABLE)"
	)
	switch {
	case h.flags&instrwire.FlagCorrelated != 0 || h.version < versionBitmaps: // the other kind came with LLVM 18
		return debugInfo
	case h.flags&instr.IR != 0:
		return binary
	}
	return debugInfo + " if it was built with -profile-correlate=debug-info, or else in " + binary
}

// correlate adds the functions that only the executable describes.
func (l *layout) correlate(p *profile) error {
	functions, err := p.executable.absentFrom(&p.header)
	if err == nil {
		err = l.fillGaps(functions, &p.executable.tables)
	}
	if err != nil {
		return &fault.ReadError{Offset: p.offset, Err: fmt.Errorf("%s: %w", p.executable.name(), err)}
	}
	l.findGaps(len(p.sections.counters.data))
	return nil
}

// absentFrom returns the functions that a profile with the header has no records for.
func (c *Correlation) absentFrom(h *header) ([]linkedFunction, error) {
	functions, err := c.correlated(h)
	if err != nil || h.records > 0 {
		return functions, err
	}
	// Up to LLVM 17, one correlated object file keeps the records of all from being written.
	loaded, err := c.loaded(h.format)
	return append(functions, loaded...), err
}

// fillGaps adds the functions whose counters are nobody's yet. Each object file
// that has a copy of an inline or weak function describes it, and the first counts.
func (l *layout) fillGaps(functions []linkedFunction, t *Tables) error {
	byAddress := func(a, b linkedFunction) int { return cmp.Compare(a.countersAt, b.countersAt) }
	if !slices.IsSortedFunc(functions, byAddress) {
		slices.SortStableFunc(functions, byAddress)
	}
	l.functions = slices.Grow(l.functions, len(functions))
	gaps := l.gaps
	for _, f := range functions {
		size := uint64(f.counters) * uint64(l.header.counterSize())
		start, inside := t.Counters.find(f.countersAt, size)
		if !inside {
			continue
		}
		for len(gaps) > 0 && gaps[0].end <= start {
			gaps = gaps[1:]
		}
		end := start + int(size)
		if len(gaps) == 0 || start < gaps[0].start || end > gaps[0].end {
			continue
		}
		gaps[0].start = end
		if err := l.addLinked(f, start, t.Bitmap); err != nil {
			return fmt.Errorf("%w: %v %w", fault.ErrMalformed, f.name, err)
		}
	}
	return nil
}

// addLinked adds a function whose counters start at an offset in their section.
func (l *layout) addLinked(f linkedFunction, start int, bitmap Span) error {
	f.sites = siteCounts{} // a file without its record has no values for it
	if !l.addCounters(&f.function, start, f.counters) {
		return errors.New("has no counters")
	}
	if f.bitmap != 0 {
		offset, inside := bitmap.find(f.bitmapAt, uint64(f.bitmap))
		if !inside || uint64(l.bitmap.items) > maxItemsPerByte*bitmap.Size {
			return errors.New("has a bitmap that does not fit its section")
		}
		l.bitmap.add(offset, f.bitmap, 1)
	}
	l.functions = append(l.functions, f.function)
	return nil
}
