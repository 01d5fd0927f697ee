// Package release is the one table of what each release of LLVM and GCC reads.
package release

// The releases that are known. The functions here take any other for the nearest.
const (
	OldestLLVM = 14
	NewestLLVM = 23
	OldestGCC  = 11
	NewestGCC  = 16
)

// The first release of LLVM that reads something in a profile, where no version tells.
const (
	Marks         = 16 // of hot and warm functions
	Semicolons    = 18 // between the file and the name of a static function, in an IR profile
	BitmapText    = 18 // "$0" lines
	CoverageText  = 18 // the directive :single_byte_coverage
	LoopEntries   = 20
	FlatMarks     = 20 // "!Flat" lines
	SampleVTables = 22
)

// LastCompactBinary is the last release of LLVM that reads that format.
const LastCompactBinary = 16

// The first release of LLVM with a rule for IR.
const (
	CallBrWeights    = 16
	MinBehavior      = 16 // of a module flag
	WeightOrigins    = 19
	UnknownWeights   = 22
	StrictVerifier   = 22 // rejects much that earlier ones let through
	StrictValues     = 23 // a value profile has only integers, and no value twice
	NoWeightsOnJumps = 23
)

// GCCDiscriminators is the first release of GCC that tells the blocks of a line apart.
const GCCDiscriminators = 13

// Versions are those of the formats that a release of LLVM reads.
type Versions struct {
	Raw     int // the only one
	Indexed int // the newest, which is the one that it writes
	Sample  int // the newest, of the binary formats
}

// LLVM returns the versions of a release.
func LLVM(release int) Versions {
	return [...]Versions{
		14: {Raw: 8, Indexed: 7, Sample: 103},
		15: {Raw: 8, Indexed: 8, Sample: 103},
		16: {Raw: 8, Indexed: 9, Sample: 103},
		17: {Raw: 8, Indexed: 10, Sample: 103},
		18: {Raw: 9, Indexed: 11, Sample: 103},
		19: {Raw: 10, Indexed: 12, Sample: 103},
		20: {Raw: 10, Indexed: 12, Sample: 103},
		21: {Raw: 10, Indexed: 12, Sample: 103},
		22: {Raw: 10, Indexed: 13, Sample: 103},
		23: {Raw: 11, Indexed: 14, Sample: 104},
	}[NearestLLVM(release)]
}

// NearestLLVM returns the release itself, if it is known.
func NearestLLVM(release int) int { return min(max(release, OldestLLVM), NewestLLVM) }

// GCOVVersion returns the one version of gcov that a release of GCC reads.
func GCOVVersion(release int) int {
	return [...]int{11: 1, 12: 2, 13: 2, 14: 2, 15: 2, 16: 3}[min(max(release, OldestGCC), NewestGCC)]
}
