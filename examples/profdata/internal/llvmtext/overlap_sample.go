package llvmtext

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// OverlapSample prints how alike two sample profiles are.
func OverlapSample(w *bufio.Writer, base, test *profile.Sample, opts *OverlapOptions) error {
	o, err := base.Overlap(test, &profile.OverlapOptions{KeepUnmoved: true})
	if err != nil {
		return err
	}
	if o.BaseTotal == 0 || o.TestTotal == 0 {
		printIfNoSamples(w, opts.BaseName, o.BaseTotal)
		printIfNoSamples(w, opts.TestName, o.TestTotal)
		return nil
	}

	printOverlapHeading(w, opts)
	fmt.Fprintf(w, "  Whole program profile similarity: %.3f%%\n", o.Similarity*100)
	fmt.Fprintf(w, "  Whole program sample overlap: %.3f%%\n", o.Common*100)
	fmt.Fprintf(w, "    percentage of samples unique in base profile: %.3f%%\n", percentOf(o.BaseOnly, o.BaseTotal))
	fmt.Fprintf(w, "    percentage of samples unique in test profile: %.3f%%\n", percentOf(o.TestOnly, o.TestTotal))
	fmt.Fprintf(w, "    total samples in base profile: %d\n", o.BaseTotal)
	fmt.Fprintf(w, "    total samples in test profile: %d\n", o.TestTotal)
	printSets(w, "Function", "functions", o.Functions)
	printSets(w, "Hot-function", "hot functions", o.HotFunctions)
	printSets(w, "Hot-block", "hot blocks", o.HotCounts)
	if opts.WantsFunctions() {
		printSampleFunctions(w, o, base, test, opts)
	}
	return nil
}

func printIfNoSamples(w *bufio.Writer, name string, total uint64) {
	if total == 0 {
		fmt.Fprintf(w, "Sum of sample counts for profile %s is 0.\n", name)
	}
}

func printSets(w *bufio.Writer, title, members string, s profile.OverlapSets) {
	fmt.Fprintf(w, "  %s overlap: %.3f%%\n", title, s.Ratio()*100)
	fmt.Fprintf(w, "    overlap %s: %d\n", members, s.Both)
	fmt.Fprintf(w, "    %s unique in base profile: %d\n", members, s.BaseOnly)
	fmt.Fprintf(w, "    %s unique in test profile: %d\n", members, s.TestOnly)
}

// A functionRow is a line of the table of functions.
type functionRow struct {
	profile.FunctionOverlap
	key        string
	baseWeight float64 // the function's share of the base profile
	testWeight float64
	similarity float64 // less for a change of weight, unlike Similarity
}

func printSampleFunctions(w *bufio.Writer, o profile.Overlap, base, test *profile.Sample, opts *OverlapOptions) {
	var rows []functionRow
	for _, f := range o.Moved {
		record, inTest := lookUp(test, f)
		if !inTest {
			continue
		}
		row := functionRow{FunctionOverlap: f, key: keyOf(record.Function(), record.Context())}
		row.baseWeight = float64(f.BaseTotal) / float64(o.BaseTotal)
		row.testWeight = float64(f.TestTotal) / float64(o.TestTotal)
		row.similarity = f.Similarity * (1 - math.Abs(row.baseWeight-row.testWeight))
		// A function that the base lacks is listed only for its counts.
		_, inBase := lookUp(base, f)
		dissimilar := row.similarity < float64(opts.SimilarityCutoff)/million
		if opts.selectsCount(largestCount(record)) || inBase && (dissimilar || opts.selectsName(row.key)) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return
	}
	slices.SortFunc(rows, func(a, b functionRow) int {
		return cmp.Or(cmp.Compare(b.BaseTotal, a.BaseTotal), cmp.Compare(a.key, b.key))
	})

	fmt.Fprintln(w, "Function-level details:")
	columns := []int{0, 15, 30, 43, 53, 67, 81, 96, 111}
	printRow(w, columns, "Base weight", "Test weight", "Similarity", "Overlap", "Base unique", "Test unique",
		"Base samples", "Test samples", "Function name")
	spell := func(percent float64) string { return fmt.Sprintf("%.2f%%", percent) }
	for _, row := range rows {
		printRow(w, columns,
			spell(row.baseWeight*100),
			spell(row.testWeight*100),
			spell(row.similarity*100),
			spell(row.Common*100),
			spell(percentOf(row.BaseOnly, row.BaseTotal)),
			spell(percentOf(row.TestOnly, row.TestTotal)),
			fmt.Sprint(row.BaseTotal),
			fmt.Sprint(row.TestTotal),
			row.key)
	}
}

// lookUp returns the record that a profile has for one function of an overlap.
func lookUp(s *profile.Sample, f profile.FunctionOverlap) (profile.SampleRecord, bool) {
	stack := f.Context
	if stack == nil {
		stack = []profile.Frame{{Function: f.Function}}
	}
	record, err := s.LookupStack(stack)
	return record, err == nil
}
