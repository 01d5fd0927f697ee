package llvmtext

import (
	"bufio"
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// The text of a production profile is tens of megabytes, so this file appends to
// byte slices in place of calling fmt.

// ShowSample prints every record of a sample profile, the hottest first.
func ShowSample(w *bufio.Writer, s *profile.Sample) {
	printInOrder(w, byFallingTotal(s), appendFunction)
}

// ShowSampleRecord prints one top-level record. LLVM prints the zero record for a
// function that it does not find.
func ShowSampleRecord(w *bufio.Writer, r profile.SampleRecord) {
	w.Write(appendFunction(nil, nil, r))
}

// ShowSymbolList prints the names of the functions that the profiled binary held.
func ShowSymbolList(w *bufio.Writer, s *profile.Sample) {
	w.WriteString("======== Dump profile symbol list ========\n")
	for name := range s.SymbolList() {
		w.WriteString(name)
		w.WriteByte('\n')
	}
}

// ShowSampleSummary prints the totals and cutoffs of a sample profile.
func ShowSampleSummary(w *bufio.Writer, summary profile.Summary) {
	printTotals(w, summary)
	printCutoffs(w, summary)
}

func byFallingTotal(s *profile.Sample) []profile.SampleRecord {
	return slices.SortedStableFunc(s.Records(), func(a, b profile.SampleRecord) int {
		return cmp.Compare(b.Total(), a.Total())
	})
}

func appendFunction(out *spool, b []byte, r profile.SampleRecord) []byte {
	b = append(b, "Function: "...)
	b = appendKey(b, r.Function(), r.Context())
	b = append(b, ": "...)
	return appendRecord(out, b, r, 0)
}

// appendRecord continues a line that names the record.
func appendRecord(out *spool, b []byte, r profile.SampleRecord, indent int) []byte {
	b = out.drain(b)
	if checksum := r.Checksum(); checksum != 0 {
		b = append(b, "CFG checksum "...)
		b = appendNumber(b, checksum)
		b = append(b, '\n')
	}
	var numLines uint64
	for range r.Lines() {
		numLines++
	}
	b = appendNumber(b, r.Total())
	b = append(b, ", "...)
	b = appendNumber(b, r.Head())
	b = append(b, ", "...)
	b = appendNumber(b, numLines)
	b = append(b, " sampled lines\n"...)

	hasVTables := false
	for range r.VTableSites() {
		hasVTables = true
	}
	if numLines == 0 {
		b = appendLine(b, indent, "No samples collected in the function's body\n")
	} else {
		b = appendBody(b, r, indent, hasVTables)
	}
	return appendInlinees(out, b, r, indent, hasVTables)
}

func appendBody(b []byte, r profile.SampleRecord, indent int, hasVTables bool) []byte {
	b = appendLine(b, indent, "Samples collected in the function's body {\n")
	for at, count := range r.Lines() {
		b = appendLabel(b, indent+2, at)
		b = appendNumber(b, count)
		separator := ", calls: "
		for callee, calls := range r.CallTargets(at) {
			b = append(b, separator...)
			b = appendCounted(b, callee, calls)
			separator = " "
		}
		b = append(b, '\n')
		if hasVTables {
			b = appendVTables(b, indent+2, at, r.VTables(at))
		}
	}
	return appendLine(b, indent, "}\n")
}

func appendInlinees(out *spool, b []byte, r profile.SampleRecord, indent int, hasVTables bool) []byte {
	// The vtables of a location follow the last of its inlinees.
	var previous profile.Location
	first := true
	for at, inlinee := range r.Inlinees() {
		if first {
			b = appendLine(b, indent, "Samples collected in inlined callsites {\n")
		} else if hasVTables && at != previous {
			b = appendVTables(b, indent+2, previous, r.VTables(previous))
		}
		b = appendLabel(b, indent+2, at)
		b = append(b, "inlined callee: "...)
		b = appendRef(b, inlinee.Function())
		b = append(b, ": "...)
		b = appendRecord(out, b, inlinee, indent+4)
		previous = at
		first = false
	}
	if first {
		return appendLine(b, indent, "No inlined callsites in this function\n")
	}
	if hasVTables {
		b = appendVTables(b, indent+2, previous, r.VTables(previous))
	}
	return appendLine(b, indent, "}\n")
}

// appendVTables appends nothing if there are none. It lists them by name.
func appendVTables(b []byte, indent int, at profile.Location, vtables iter.Seq2[funcref.Ref, uint64]) []byte {
	type counted struct {
		vtable funcref.Ref
		count  uint64
	}
	var all []counted
	for vtable, count := range vtables {
		all = append(all, counted{vtable: vtable, count: count})
	}
	if len(all) == 0 {
		return b
	}
	slices.SortFunc(all, func(x, y counted) int { return x.vtable.Compare(y.vtable) })
	b = appendLabel(b, indent, at)
	b = append(b, "vtables: "...)
	for _, c := range all {
		b = appendCounted(b, c.vtable, c.count)
		b = append(b, ' ')
	}
	return append(b, '\n')
}

// appendKey spells a top-level record's function, or its context.
func appendKey(b []byte, function funcref.Ref, context []profile.Frame) []byte {
	for _, caller := range context[:max(len(context)-1, 0)] {
		b = appendRef(b, caller.Function)
		b = append(b, ':')
		b = appendLocation(b, caller.Location)
		b = append(b, " @ "...)
	}
	return appendRef(b, function)
}

func keyOf(function funcref.Ref, context []profile.Frame) string {
	return string(appendKey(nil, function, context))
}

// appendRef spells a bare GUID in decimal, and the zero Ref as nothing.
func appendRef(b []byte, function funcref.Ref) []byte {
	name, named := function.Name()
	if named || function.IsZero() {
		return append(b, name...)
	}
	return appendNumber(b, uint64(function.GUID()))
}

func appendCounted(b []byte, function funcref.Ref, count uint64) []byte {
	b = appendRef(b, function)
	b = append(b, ':')
	return appendNumber(b, count)
}

// appendLabel starts the line of a location.
func appendLabel(b []byte, indent int, at profile.Location) []byte {
	b = appendSpaces(b, indent)
	b = appendLocation(b, at)
	return append(b, ": "...)
}

func appendLocation(b []byte, at profile.Location) []byte {
	b = appendNumber(b, uint64(at.Offset))
	if at.Discriminator == 0 {
		return b
	}
	b = append(b, '.')
	return appendNumber(b, uint64(at.Discriminator))
}

func appendLine(b []byte, indent int, line string) []byte {
	return append(appendSpaces(b, indent), line...)
}

func appendSpaces(b []byte, n int) []byte {
	const spaces = "                                                                "
	for ; n > len(spaces); n -= len(spaces) {
		b = append(b, spaces...)
	}
	return append(b, spaces[:n]...)
}

func appendNumber(b []byte, n uint64) []byte {
	if n < 10 { // most are
		return append(b, '0'+byte(n))
	}
	return strconv.AppendUint(b, n, 10)
}
