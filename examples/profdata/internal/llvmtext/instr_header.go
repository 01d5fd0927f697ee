package llvmtext

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func printBinaryIDs(w *bufio.Writer, file *serialize.InstrListing) {
	ids := slices.Collect(file.BinaryIDs())
	if len(ids) == 0 && file.Format() != serialize.InstrIndexed {
		return
	}
	fmt.Fprintln(w, "Binary IDs: ")
	for _, id := range ids {
		fmt.Fprintf(w, "%x\n", id)
	}
}

// versionWord returns what LLVM calls a file's version. For a raw file that is
// the whole word from its header, flags and all.
func versionWord(file *serialize.InstrListing) uint64 {
	word := uint64(file.Version())
	if file.Format() != serialize.InstrRaw {
		return word
	}
	for flag, bit := range map[profile.InstrFlags]int{
		profile.InstrLoopEntries:      55,
		profile.InstrIR:               56,
		profile.InstrContextSensitive: 57,
		profile.InstrEntryFirst:       58,
		profile.InstrByteCoverage:     60,
		profile.InstrEntryOnly:        61,
		profile.InstrTemporal:         63,
	} {
		if file.Flags()&flag != 0 {
			word |= 1 << bit
		}
	}
	return word
}

func printTraces(w *bufio.Writer, file *serialize.InstrListing) {
	traces := slices.Collect(file.Traces())
	fmt.Fprintf(w, "Temporal Profile Traces (samples=%d seen=%d):\n", len(traces), file.TracesSeen())
	for i, trace := range traces {
		fmt.Fprintf(w, "  Temporal Profile Trace %d (weight=%d count=%d):\n", i, trace.Weight, len(trace.Functions))
		for _, function := range trace.Functions {
			fmt.Fprintf(w, "    %s\n", nameOf(function))
		}
	}
}
