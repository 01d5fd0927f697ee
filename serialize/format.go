package serialize

import (
	"github.com/pgokit/pgokit/internal/enum"
	"github.com/pgokit/pgokit/profile"
)

// A Format is an encoding of a profile. Later releases may add formats.
type Format uint8

// The formats. All can be read, and all but two written.
const (
	SampleText          Format = iota + 1 // LLVM's text sample profile
	SampleBinary                          // LLVM's plain binary sample profile
	SampleExtBinary                       // LLVM's extensible binary, the default for a Sample
	SampleCompactBinary                   // written by LLVM 16 and older; read only
	SampleGCOV                            // GCC's AutoFDO format, in the version that LLVM reads
	SampleGCOV2                           // GCC's AutoFDO format, version 2, for GCC 12 to 15
	InstrText                             // .proftext
	InstrRaw                              // .profraw; read only
	InstrIndexed                          // .profdata, the default for an Instr
	Pprof                                 // pprof's protocol buffer, the default for a CallGraph; holds a Sample too
	Preprofile                            // "GO PREPROFILE V1"
	SampleGCOV1                           // GCC's AutoFDO format, version 1, for GCC 11
	SampleGCOV3                           // GCC's AutoFDO format, version 3, for GCC 16
)

// String returns a short, stable name, such as "sample-extbinary".
func (f Format) String() string { return formatNames().String(f) }

// MarshalText returns the name that String gives, or nothing for zero.
func (f Format) MarshalText() ([]byte, error) { return formatNames().Marshal(f) }

// UnmarshalText reverses MarshalText.
func (f *Format) UnmarshalText(text []byte) error { return formatNames().Unmarshal(text, f) }

func formatNames() enum.Names[Format] {
	names := enum.Names[Format]{Type: "Format"}
	for _, row := range formatTable() {
		names.Values = append(names.Values, row.name)
	}
	return names
}

// Kind returns the model that [Read] makes of the format, or 0 if f is not a format.
func (f Format) Kind() profile.Kind { return f.row().kind }
