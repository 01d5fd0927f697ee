package profile

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// InstrFlags are properties of a whole [Instr].
type InstrFlags uint32

// The flags of an Instr.
const (
	// InstrIR means IR-level instrumentation (-fprofile-generate). Without it,
	// the front end placed the counters (-fprofile-instr-generate).
	InstrIR InstrFlags = 1 << 24
	// InstrContextSensitive means that there are records from after inlining
	// (-fcs-profile-generate). It implies InstrIR.
	InstrContextSensitive InstrFlags = 1 << 25
	// InstrEntryFirst means that the first counter counts a function's entries.
	InstrEntryFirst InstrFlags = 1 << 26
	// InstrLoopEntries means that the entries of loops have counters.
	InstrLoopEntries InstrFlags = 1 << 23
	// InstrByteCoverage means that a counter counts the runs that reached it.
	InstrByteCoverage InstrFlags = 1 << 28
	// InstrEntryOnly means that only the entries of functions have counters.
	InstrEntryOnly InstrFlags = 1 << 29
	// InstrTemporal means that the order of first calls was recorded. A trace implies it.
	InstrTemporal InstrFlags = 1 << 31
)

// String lists the flags, such as "ir, entry-first", or returns "none".
func (f InstrFlags) String() string {
	return cmp.Or(strings.Join((instr.Flags(f)<<instr.PublicShift).Names(), ", "), "none")
}

// A Mark calls a function hot or warm without giving counts for it. LLVM's name
// for it is a pseudo count.
type Mark uint8

// The marks. In a merge, hot beats warm.
const (
	MarkNone Mark = 0
	MarkWarm Mark = 1
	MarkHot  Mark = 2
)

// String returns "none", "warm" or "hot".
func (m Mark) String() string {
	if m > MarkHot {
		return "Mark(" + strconv.Itoa(int(m)) + ")"
	}
	return [...]string{"none", "warm", "hot"}[m]
}

// A ValueKind says what a value site records. Later releases may add kinds.
type ValueKind uint8

// The kinds of value site, numbered as in files and in "VP" metadata.
const (
	ValueCallTarget ValueKind = 0 // the callees of an indirect call
	ValueMemOpSize  ValueKind = 1 // the sizes of a memcpy, memset or the like
	ValueVTable     ValueKind = 2 // the vtables behind a virtual call
)

// String returns "call-target", "memop-size" or "vtable".
func (k ValueKind) String() string {
	if k > ValueVTable {
		return "ValueKind(" + strconv.Itoa(int(k)) + ")"
	}
	return instr.Kind(k).String()
}

// An InstrValue is one thing that a value site saw, and how often.
type InstrValue struct {
	// Target is a callee or a vtable. It is zero for a size, and for a target
	// that the profiled binary could not name, of which a site may have several.
	Target funcref.Ref
	// Size is a size class, at a site of kind ValueMemOpSize.
	Size  uint64
	Count uint64
}

// An InstrTrace lists the functions of one run, in the order of their first calls.
type InstrTrace struct {
	Weight    uint64
	Functions []funcref.Ref
}
