package llvmtext

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// InstrOptions are the flags of show for an instrumentation profile.
type InstrOptions struct {
	// Which records to print.
	AllFunctions     bool
	Function         string // a part of their names; "" for none
	ContextSensitive bool   // take those from after inlining, in place of the others
	ValueCutoff      uint64 // leave out those whose largest counter is smaller

	// What to print of each.
	Counts      bool
	CallTargets bool
	VTables     bool
	MemOpSizes  bool

	// What to print in place of the records.
	BelowCutoff bool // the names that ValueCutoff leaves out
	Covered     bool // the names of the functions that ran, and nothing else
	AsText      bool // the records in the text format, and nothing else

	// What to print after the totals.
	Top             int
	HotFunctions    bool
	HotShare        uint    // the millionths of the total that hot counters make up
	HotCount        *uint64 // the least hot counter, in place of that; or nil
	DetailedSummary bool
	Cutoffs         []uint32 // in millionths; nil for the usual ones
	BinaryIDs       bool
	Version         bool
	Traces          bool
}

// selects reports whether a record is among those asked for by name.
func (opts *InstrOptions) selects(r profile.InstrRecord) bool {
	return opts.AllFunctions || opts.Function != "" && strings.Contains(nameOf(r.Function()), opts.Function)
}

func (opts *InstrOptions) needsCutoffs() bool { return opts.DetailedSummary || opts.HotFunctions }

// nameOf returns "" for a bare GUID.
func nameOf(function funcref.Ref) string {
	name, _ := function.Name()
	return name
}

// ShowInstr prints an instrumentation profile.
func ShowInstr(w *bufio.Writer, file *serialize.InstrListing, opts *InstrOptions) error {
	isIR := file.Flags()&profile.InstrIR != 0
	var records []profile.InstrRecord
	for r := range file.Records() {
		if !isIR || r.ContextSensitive() == opts.ContextSensitive {
			records = append(records, r)
		}
	}

	switch {
	case opts.AsText:
		printInstrText(w, records, isIR, opts)
	case opts.Covered:
		printCovered(w, records)
	default:
		report := instrReport{w: w, opts: opts, isIR: isIR}
		report.printRecords(records)
		report.printTotals(file.Flags())
		return report.printSections(file)
	}
	return nil
}

func printCovered(w *bufio.Writer, records []profile.InstrRecord) {
	for _, r := range records {
		if r.Mark() != profile.MarkNone || slices.Max(r.Counters()) > 0 {
			fmt.Fprintln(w, nameOf(r.Function()))
		}
	}
}

// An instrReport prints records, and gathers what the lines after them need.
type instrReport struct {
	w    *bufio.Writer
	opts *InstrOptions
	isIR bool

	summary     profile.Summary // its total wraps, as LLVM's does
	counts      []uint64        // all of them, if the cutoffs are wanted
	ranking     []rankedFunction
	shown       int
	belowCutoff uint64
	sites       [profile.ValueVTable + 1]siteStatistics // of the records shown
}

type rankedFunction struct {
	name    string
	largest uint64
}

func (rep *instrReport) printRecords(records []profile.InstrRecord) {
	if rep.opts.BelowCutoff {
		fmt.Fprintf(rep.w, "The list of functions with the maximum counter less than %d:\n", rep.opts.ValueCutoff)
	}
	for _, r := range records {
		if r.Mark() == profile.MarkNone {
			rep.addCounted(r)
		} else if rep.opts.selects(r) {
			rep.printMarked(r)
		}
	}
}

// addCounted takes a record without a mark into the totals, and prints it if it is asked for.
func (rep *instrReport) addCounted(r profile.InstrRecord) {
	counters := r.Counters()
	sum := rep.addToSummary(counters)
	largest := slices.Max(counters)
	name := nameOf(r.Function())

	if largest < rep.opts.ValueCutoff {
		rep.belowCutoff++
		if rep.opts.BelowCutoff {
			fmt.Fprintf(rep.w, "  %s: (Max = %d Sum = %d)\n", name, largest, sum)
		}
		return
	}
	if rep.opts.BelowCutoff {
		return
	}
	if rep.opts.Top > 0 || rep.opts.HotFunctions {
		rep.ranking = append(rep.ranking, rankedFunction{name: name, largest: largest})
	}
	if rep.opts.selects(r) {
		rep.printCounted(r, counters)
	}
}

// addToSummary returns the sum of the counters.
func (rep *instrReport) addToSummary(counters []uint64) uint64 {
	s := &rep.summary
	s.NumFunctions++
	s.NumCounts += uint64(len(counters))
	s.MaxFunctionCount = max(s.MaxFunctionCount, counters[0])
	sum := counters[0]
	for _, count := range counters[1:] {
		s.MaxInternalCount = max(s.MaxInternalCount, count)
		sum += count
	}
	s.TotalCount += sum
	if rep.opts.needsCutoffs() {
		rep.counts = append(rep.counts, counters...)
	}
	return sum
}

// printHeading leaves its last line open.
func (rep *instrReport) printHeading(r profile.InstrRecord, numCounters int) {
	if rep.shown == 0 {
		rep.w.WriteString("Counters:\n")
	}
	rep.shown++
	// With fmt, this would take a sixth of the time of showing all functions.
	text := append(rep.w.AvailableBuffer(), "  "...)
	text = append(text, nameOf(r.Function())...)
	text = append(text, ":\n    Hash: 0x"...)
	text = hex.AppendEncode(text, binary.BigEndian.AppendUint64(nil, r.Hash()))
	text = append(text, "\n    Counters: "...)
	rep.w.Write(appendNumber(text, uint64(numCounters)))
}

func (rep *instrReport) printMarked(r profile.InstrRecord) {
	rep.printHeading(r, len(r.Counters()))
	if r.Mark() == profile.MarkHot {
		rep.w.WriteString("    <PseudoHot>\n")
	} else {
		rep.w.WriteString("    <PseudoWarm>\n")
	}
}

func (rep *instrReport) printCounted(r profile.InstrRecord, counters []uint64) {
	w := rep.w
	rep.printHeading(r, len(counters))
	w.WriteByte('\n')
	blocks := counters
	if !rep.isIR {
		// Only a front end always counts the function's entries first.
		line := append(w.AvailableBuffer(), "    Function count: "...)
		line = appendNumber(line, counters[0])
		w.Write(append(line, '\n'))
		blocks = counters[1:]
	}

	var kinds []valueKindText
	for _, kind := range rep.opts.valueKinds() {
		if !kind.onlyWithSites || r.NumSites(kind.kind) > 0 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		fmt.Fprintf(w, "    %s: %d\n", kind.numSites, r.NumSites(kind.kind))
	}
	if rep.opts.Counts {
		printBlockCounts(w, blocks)
	}
	for _, kind := range kinds {
		fmt.Fprintf(w, "    %s:\n", kind.results)
		for position, values := range r.Sites(kind.kind) {
			printSite(w, kind.kind, position, values)
			rep.sites[kind.kind].add(len(values))
		}
	}
}

func printBlockCounts(w *bufio.Writer, counts []uint64) {
	line := append(w.AvailableBuffer(), "    Block counts: ["...)
	for i, count := range counts {
		if i > 0 {
			line = append(line, ", "...)
		}
		line = strconv.AppendUint(line, count, 10)
	}
	w.Write(append(line, "]\n"...))
}

func (rep *instrReport) printTotals(flags profile.InstrFlags) {
	w := rep.w
	if rep.isIR {
		fmt.Fprintf(w, "Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d\n",
			digit(flags&profile.InstrEntryFirst != 0), digit(flags&profile.InstrLoopEntries != 0))
	} else {
		fmt.Fprintln(w, "Instrumentation level: Front-end")
	}
	if rep.opts.AllFunctions || rep.opts.Function != "" {
		fmt.Fprintf(w, "Functions shown: %d\n", rep.shown)
	}
	printTotals(w, rep.summary)
	if cutoff := rep.opts.ValueCutoff; cutoff > 0 {
		above := rep.summary.NumFunctions - rep.belowCutoff
		fmt.Fprintf(w, "Number of functions with maximum count (< %d): %d\n", cutoff, rep.belowCutoff)
		fmt.Fprintf(w, "Number of functions with maximum count (>= %d): %d\n", cutoff, above)
	}
}

func digit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// printSections prints the optional parts that follow the totals.
func (rep *instrReport) printSections(file *serialize.InstrListing) error {
	opts := rep.opts
	if opts.needsCutoffs() {
		shares := opts.Cutoffs
		if shares == nil {
			shares = defaultShares()
		}
		rep.summary.Cutoffs = cutoffsOf(rep.counts, rep.summary.TotalCount, shares)
	}
	slices.SortStableFunc(rep.ranking, func(a, b rankedFunction) int { return cmp.Compare(b.largest, a.largest) })
	if opts.Top > 0 {
		rep.printRanking()
	}
	if opts.HotFunctions {
		if err := rep.printHotFunctions(); err != nil {
			return err
		}
	}
	if rep.shown > 0 {
		for _, kind := range opts.valueKinds() {
			rep.sites[kind.kind].print(rep.w, kind.statistics)
		}
	}
	if opts.DetailedSummary {
		printCutoffs(rep.w, rep.summary)
	}
	if opts.BinaryIDs {
		printBinaryIDs(rep.w, file)
	}
	if opts.Version {
		fmt.Fprintf(rep.w, "Profile version: %d\n", versionWord(file))
	}
	if opts.Traces {
		printTraces(rep.w, file)
	}
	return nil
}

func (rep *instrReport) printHotFunctions() error {
	reachesShare := func(c profile.Cutoff) bool { return uint(c.Millionths) >= rep.opts.HotShare }
	var threshold uint64
	if rep.opts.HotCount != nil {
		threshold = *rep.opts.HotCount
	} else if i := slices.IndexFunc(rep.summary.Cutoffs, reachesShare); i >= 0 {
		threshold = rep.summary.Cutoffs[i].MinCount
	} else {
		return fmt.Errorf("the summary has no cutoff of %d millionths or more", rep.opts.HotShare)
	}
	fmt.Fprintf(rep.w, "# Hot count threshold: %d\n", threshold)
	for _, f := range rep.ranking {
		if f.largest >= threshold {
			fmt.Fprintln(rep.w, f.name)
		}
	}
	return nil
}

func (rep *instrReport) printRanking() {
	fmt.Fprintf(rep.w, "Top %d functions with the largest internal block counts: \n", rep.opts.Top)
	for _, f := range rep.ranking[:min(rep.opts.Top, len(rep.ranking))] {
		fmt.Fprintf(rep.w, "  %s, max count = %d\n", f.name, f.largest)
	}
}
