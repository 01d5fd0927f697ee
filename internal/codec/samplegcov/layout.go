// Package samplegcov reads and writes GCC's AutoFDO format, which stores a sample
// profile in the container of gcov. Its fields are little-endian 32-bit words, and
// pairs of them.
package samplegcov

// A Version is the second word of a file. Versions differ only in their strings.
type Version uint32

const (
	// VersionLLVM is the only one that LLVM reads. Strings are padded to whole words.
	VersionLLVM Version = 0x3430372a
	// Version2 is what GCC 12 reads. Strings are not padded.
	Version2 Version = 2

	version1 Version = 1 // laid out as VersionLLVM
	version3 Version = 3
)

const (
	magic = 0x67636461

	namesTag      = 0xaa000000
	functionsTag  = 0xac000000
	modulesTag    = 0xae000000
	workingSetTag = 0xaf000000

	// callTargetKind starts each call target. It is GCC's number for a histogram of indirect calls.
	callTargetKind = 7

	wordSize          = 4
	discriminatorBits = 16 // a position is one word, with the line offset above them
)
