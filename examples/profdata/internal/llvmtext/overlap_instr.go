package llvmtext

import (
	"bufio"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// OverlapInstr prints how alike two instrumentation profiles are. The reports on
// single functions follow the order of testRecords.
func OverlapInstr(w *bufio.Writer, base, test *profile.Instr, testRecords iter.Seq[profile.InstrRecord],
	opts *OverlapOptions,
) error {
	o, err := base.Overlap(test, &profile.OverlapOptions{
		ContextSensitive: opts.ContextSensitive,
		LLVMTotals:       true,
		KeepUnmoved:      true,
	})
	if err != nil {
		return err
	}
	if o.BaseTotal == 0 || o.TestTotal == 0 {
		return nil // LLVM has nothing to say either
	}
	if opts.WantsFunctions() {
		printInstrFunctions(w, o.Moved, testRecords, opts)
	}

	printOverlapHeading(w, opts)
	fmt.Fprintf(w, "  # of functions overlap: %d\n", o.Functions.Both)
	if o.Functions.Mismatched > 0 {
		fmt.Fprintf(w, "  # of functions mismatch: %d\n", o.Functions.Mismatched)
	}
	if o.Functions.TestOnly > 0 {
		fmt.Fprintf(w, "  # of functions only in test_profile: %d\n", o.Functions.TestOnly)
	}
	printScores(w, o.OverlapScore, o.Values, o.Functions)
	return nil
}

func printInstrFunctions(w *bufio.Writer, functions []profile.FunctionOverlap,
	testRecords iter.Seq[profile.InstrRecord], opts *OverlapOptions,
) {
	type key struct {
		name string
		hash uint64
	}
	matched := map[key]profile.FunctionOverlap{}
	for _, f := range functions {
		if f.TestTotal > 0 && f.Mismatched == 0 && f.TestOnly == 0 {
			matched[key{name: nameOf(f.Function), hash: f.Hash}] = f
		}
	}
	for r := range testRecords {
		k := key{name: nameOf(r.Function()), hash: r.Hash()}
		f, ok := matched[k]
		counters := r.Counters()
		selected := opts.selectsName(k.name) || opts.selectsCount(slices.Max(counters))
		if !ok || !selected {
			continue
		}
		delete(matched, k) // a file may repeat a record
		fmt.Fprintf(w, "Function level:\n  Function: %s (Hash=%d)\n", k.name, k.hash)
		fmt.Fprintf(w, "  # of edge counters overlap: %d\n", len(counters))
		printScores(w, f.OverlapScore, f.Values, profile.OverlapSets{})
	}
}

func printScores(w *bufio.Writer, counters profile.OverlapScore, values map[profile.ValueKind]profile.OverlapScore,
	functions profile.OverlapSets,
) {
	names := map[profile.ValueKind]string{
		profile.ValueCallTarget: "IndirectCall",
		profile.ValueMemOpSize:  "MemOP",
		profile.ValueVTable:     "VTable",
	}
	printScore(w, "Edge", counters, functions)
	for _, kind := range slices.Sorted(maps.Keys(values)) {
		printScore(w, names[kind], values[kind], functions)
	}
}

func printScore(w *bufio.Writer, part string, s profile.OverlapScore, functions profile.OverlapSets) {
	fmt.Fprintf(w, "  %s profile overlap: %.3f%%\n", part, s.Similarity*100)
	if functions.Mismatched > 0 {
		fmt.Fprintf(w, "  Mismatched count percentage (%s): %.3f%%\n", part, percentOf(s.Mismatched, s.TestTotal))
	}
	if functions.TestOnly > 0 {
		fmt.Fprintf(w, "  Percentage of %s profile only in test_profile: %.3f%%\n",
			part, percentOf(s.TestOnly, s.TestTotal))
	}
	fmt.Fprintf(w, "  %s profile base count sum: %d\n", part, s.BaseTotal)
	fmt.Fprintf(w, "  %s profile test count sum: %d\n", part, s.TestTotal)
}
