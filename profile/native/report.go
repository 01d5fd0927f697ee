package native

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
)

// Evidence is what a profile was made from. Later releases may add kinds.
type Evidence uint8

// The kinds of evidence, from the weakest up.
const (
	// TimerSamples are addresses alone. Counts are inferred as a flow through the machine code.
	TimerSamples Evidence = iota + 1
	// Registers are timer samples with "--user-regs", which show where branches were about to go.
	Registers
	// BranchRecords are the processor's lists of taken branches, from "perf record -b".
	BranchRecords
	// ExactCounts come from callgrind. A sample is then one executed instruction.
	ExactCounts
)

// String returns a few words, such as "timer samples".
func (e Evidence) String() string {
	switch e {
	case TimerSamples:
		return "timer samples"
	case Registers:
		return "timer samples with registers"
	case BranchRecords:
		return "branch records"
	case ExactCounts:
		return "exact counts"
	}
	return "Evidence(" + strconv.Itoa(int(e)) + ")"
}

// A Report says what became of the samples of some recordings.
type Report struct {
	Evidence Evidence
	// Samples is the sum of Used and Unused.
	Samples uint64
	// Used counts the samples that are in the profile, and Functions the functions that they fell in.
	Used      uint64
	Functions int
	// Unused says where the other samples fell, the largest share first.
	Unused []Share
	// Wanted is how many used samples give nearly all that this evidence can. A tenth of it is too few.
	Wanted uint64
	// Lost counts the samples that perf had no room for. They are not among Samples.
	Lost uint64
	// ByName is set if some recording has no build ID for the executable. It was then
	// found by its name, and by its addresses fitting the instructions.
	ByName bool
}

// A Share is the samples that fell in one place.
type Share struct {
	// Place is another file's path or, in brackets, the kernel or a kind of code in the
	// executable that no profile can be made for. It is for people: the wording may change.
	Place   string
	Samples uint64
}

func sortedPlaces(samples map[string]uint64) []Share {
	var shares []Share
	for place, count := range samples {
		shares = append(shares, Share{Place: place, Samples: count})
	}
	slices.SortFunc(shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.Place, b.Place))
	})
	return shares
}

// The kinds of code in the executable that get no profile.
const (
	placeNoDebugInfo = "[code without debug information]"
	placeNoNames     = "[code whose debug information lacks linkage names or start lines]"
	placeSplit       = "[code with split DWARF]"
	placeUndecoded   = "[code with instructions that could not be decoded]"
)

// buildFlags is the cure for unfit debug information.
const buildFlags = "build with clang's -gline-tables-only -fdebug-info-for-profiling, " +
	"GCC's -g, or rustc's -Cdebuginfo=1"

// checkProfilable refuses an executable whose profile would be wrong throughout.
func (e *Executable) checkProfilable() error {
	if err := e.loadCode(); err != nil {
		return err
	}
	if e.file.ELF.Section(".pseudo_probe") != nil || e.file.Debug.Section(".pseudo_probe") != nil {
		return e.fail(fault.ErrUnsupported, "it has pseudo-probes; build without -fpseudo-probe-for-profiling")
	}
	if e.flowSensitive {
		return e.fail(fault.ErrUnsupported, "it has flow-sensitive discriminators; build without -enable-fs-discriminator")
	}
	return nil
}

// whyNoFunction returns the place of an address that functionAt finds nothing at.
func (e *Executable) whyNoFunction(address uint64) string {
	const assemblyLanguage = 0x8001
	switch unit := e.debug.UnitAt(address); {
	case unit == nil || unit.Language == assemblyLanguage:
		return placeNoDebugInfo
	case unit.Split:
		return placeSplit
	}
	return placeNoNames // with line tables alone, clang describes only the functions that something is inlined into
}

// whyUnusable returns the place of a function that gets no profile, or "".
func (e *Executable) whyUnusable(f *function) string {
	switch {
	case f.source.Unit.Split:
		return placeSplit
	case f.source.StartLine == 0 || e.lacksLinkageName(f.source):
		return placeNoNames
	case f.code == nil:
		return placeUndecoded
	}
	return ""
}

// report fails if more samples are in code with unfit debug information than are used.
// Where fewer are, that code is taken for a library that was built in another way.
func (e *Executable) report(t *tally) (*Report, error) {
	r := &Report{Evidence: t.evidence, Wanted: wantedSamples(t.evidence), Lost: t.lost, ByName: t.byName}
	unused := maps.Clone(t.elsewhere)
	for f, samples := range t.samples {
		if place := e.whyUnusable(f); place != "" {
			increase(unused, place, samples)
			continue
		}
		r.Used = sat.Add(r.Used, samples)
		r.Functions++
	}
	r.Unused = sortedPlaces(unused)
	r.Samples = r.Used
	for _, share := range r.Unused {
		r.Samples = sat.Add(r.Samples, share.Samples)
	}
	switch {
	case unused[placeSplit] > r.Used:
		return nil, e.fail(fault.ErrUnsupported, "it has split DWARF; build without -gsplit-dwarf or -Csplit-debuginfo")
	case unused[placeNoNames] > r.Used:
		return nil, e.fail(ErrNoDebugInfo, "the sampled functions have no linkage names or no start lines; "+buildFlags)
	case unused[placeUndecoded] > r.Used:
		return nil, e.fail(fault.ErrUnsupported, "the sampled functions have instructions that could not be decoded")
	case r.Used == 0:
		return nil, e.fail(ErrNoDebugInfo, "the sampled code has none; "+buildFlags)
	}
	return r, nil
}

func wantedSamples(evidence Evidence) uint64 {
	const (
		timerSamples  = 10_000
		branchSamples = 1_000 // each has 16 or 32 branches, which are counts and not times
	)
	switch evidence {
	case ExactCounts:
		return 0
	case BranchRecords:
		return branchSamples
	}
	return timerSamples
}
