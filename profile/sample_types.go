package profile

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A Location is a place in a function of a [Sample].
type Location struct {
	// Offset is the line less the function's first line, modulo 2^16, so four
	// lines above it is 65532. In a probe-based profile it is a probe's ID.
	Offset uint16
	// Discriminator tells apart the blocks on one line.
	Discriminator uint32
}

// String returns "3", or "3.1" with a discriminator.
func (l Location) String() string {
	text := strconv.Itoa(int(l.Offset))
	if l.Discriminator != 0 {
		text += "." + strconv.FormatUint(uint64(l.Discriminator), 10)
	}
	return text
}

// Compare orders locations by offset and then by discriminator.
func (l Location) Compare(o Location) int { return cmp.Compare(l.packed(), o.packed()) }

func (l Location) packed() samples.Loc { return samples.MakeLoc(l.Offset, l.Discriminator) }

func unpackLocation(l samples.Loc) Location {
	return Location{Offset: l.Offset(), Discriminator: l.Discriminator()}
}

// A Frame is one step of a calling context or inline stack: a function, and
// where it calls the next. The last frame's Location is ignored, except by
// [SampleBuilder.AddStack].
type Frame struct {
	Function funcref.Ref
	Location Location
}

// SampleFlags are properties of a whole [Sample].
type SampleFlags uint32

// The flags of a Sample. An empty profile has neither of the first two.
const (
	// SampleContextSensitive means that records are keyed by calling context.
	SampleContextSensitive SampleFlags = 1 << 0
	// SampleProbeBased means that offsets are pseudo-probe IDs. A checksum implies it.
	SampleProbeBased SampleFlags = 1 << 1
	// SampleFlowSensitive means that discriminators have bits from late compiler passes.
	SampleFlowSensitive SampleFlags = 1 << 2
	// SamplePreInlined means that inlining was decided when the profile was
	// made. [AttributeShouldBeInlined] implies it.
	SamplePreInlined SampleFlags = 1 << 3
	// SamplePartial means that a function without samples need not be cold.
	SamplePartial SampleFlags = 1 << 4
	// SampleUniqueNames means that names keep their ".__uniq." suffixes. It
	// follows from the names, unless some are hidden behind GUIDs.
	SampleUniqueNames SampleFlags = 1 << 5
)

// String lists the flags, such as "probe-based, partial", or returns "none".
func (f SampleFlags) String() string {
	var set []string
	names := [...]string{"context-sensitive", "probe-based", "flow-sensitive", "pre-inlined", "partial", "unique-names"}
	for bit, name := range names {
		if f>>bit&1 != 0 {
			set = append(set, name)
		}
	}
	return cmp.Or(strings.Join(set, ", "), "none")
}

// Attributes are facts about one [SampleRecord]. Unknown bits are kept.
type Attributes uint32

// The attributes that LLVM defines.
const (
	// AttributeWasInlined means that the call was inlined in the profiled binary.
	AttributeWasInlined Attributes = 1
	// AttributeShouldBeInlined tells the compiler to inline the call.
	AttributeShouldBeInlined Attributes = 2
	// AttributeDuplicatedInBase means that an inlinee's counts are also in the
	// function's own top-level record.
	AttributeDuplicatedInBase Attributes = 4
)
