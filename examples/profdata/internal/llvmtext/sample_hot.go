package llvmtext

import (
	"bufio"
	"fmt"

	"github.com/pgokit/pgokit/profile"
)

// ShowHotFunctions lists the records of a sample profile that have a count of at
// least the threshold. If top is positive, it lists only that many of them.
func ShowHotFunctions(w *bufio.Writer, s *profile.Sample, threshold uint64, top int) {
	var hot []profile.SampleRecord
	var total, hotTotal uint64
	for _, r := range byFallingTotal(s) {
		total += r.Total()
		if largestCount(r) >= threshold {
			hot = append(hot, r)
			hotTotal += r.Total()
		}
	}

	fmt.Fprintf(w, "%d out of %d functions with profile (%.2f%%) are considered hot functions (max sample >= %d).\n",
		len(hot), s.Len(), 100*shareOf(uint64(len(hot)), uint64(s.Len())), threshold)
	fmt.Fprintf(w, "%d out of %d profile counts (%.2f%%) are from hot functions.\n",
		hotTotal, total, 100*shareOf(hotTotal, total))
	columns := []int{1, 24, 42, 58}
	printRow(w, columns, "Total sample (%)", "Max sample", "Entry sample", "Function name")
	if top > 0 {
		hot = hot[:min(top, len(hot))]
	}
	for _, r := range hot {
		entries := entryEstimate(r)
		if s.Flags()&profile.SampleContextSensitive != 0 && r.Head() > 0 {
			entries = r.Head()
		}
		printRow(w, columns,
			fmt.Sprintf("%d (%.2f%%)", r.Total(), percentOf(r.Total(), total)),
			fmt.Sprint(largestCount(r)),
			fmt.Sprint(entries),
			keyOf(r.Function(), r.Context()))
	}
}

// printRow starts each cell at its column, from 0, or one space after a cell that
// is too long.
func printRow(w *bufio.Writer, columns []int, cells ...string) {
	var row []byte
	for i, cell := range cells {
		gap := columns[i] - len(row)
		if i > 0 {
			gap = max(gap, 1)
		}
		row = appendSpaces(row, gap)
		row = append(row, cell...)
	}
	w.Write(append(row, '\n'))
}

// largestCount returns the largest count of a line, at any depth of inlining.
func largestCount(r profile.SampleRecord) uint64 {
	var largest uint64
	for _, count := range r.Lines() {
		largest = max(largest, count)
	}
	for _, inlinee := range r.Inlinees() {
		largest = max(largest, largestCount(inlinee))
	}
	return largest
}

// entryEstimate guesses how often a function was entered from its first location,
// which is a line or has inlinees. A function with samples gets at least 1.
func entryEstimate(r profile.SampleRecord) uint64 {
	var estimate uint64
	var firstLine profile.Location
	hasLine := false
	for at, count := range r.Lines() {
		firstLine = at
		estimate = count
		hasLine = true
		break
	}
	for at := range r.Inlinees() {
		if !hasLine || at.Compare(firstLine) <= 0 {
			estimate = 0
			for inlinee := range r.InlineesAt(at) {
				estimate += entryEstimate(inlinee)
			}
		}
		break
	}
	if estimate == 0 && r.Total() > 0 {
		return 1
	}
	return estimate
}
