// Package samplegcov reads and writes GCC's AutoFDO format, which stores a sample
// profile in the container of gcov. Its fields are little-endian 32-bit words, and
// pairs of them.
package samplegcov

// A Version is the second word of a file. Each compiler reads exactly one.
type Version uint32

const (
	// VersionLLVM is what LLVM reads. Strings are padded to whole words.
	VersionLLVM Version = 0x3430372a
	// Version1 is what GCC 11 reads. It is laid out as VersionLLVM.
	Version1 Version = 1
	// Version2 is what GCC 12 to 15 read. Strings are not padded.
	Version2 Version = 2
	// Version3 is what GCC 16 reads. It adds a summary, source files and timestamps.
	Version3 Version = 3
)

func (v Version) padsStrings() bool { return v == VersionLLVM || v == Version1 }

const (
	magic = 0x67636461

	summaryTag    = 0xa8000000
	namesTag      = 0xaa000000
	functionsTag  = 0xac000000
	modulesTag    = 0xae000000
	workingSetTag = 0xaf000000

	// callTargetKind starts each call target. It is GCC's number for a histogram of indirect calls.
	callTargetKind = 7
	// noFile stands for the source file of a symbol that has none.
	noFile = 0xffffffff

	wordSize          = 4
	discriminatorBits = 16 // a position is one word, with the line offset above them
)
