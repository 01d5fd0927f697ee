// Package samplebin reads and writes LLVM's binary and ext-binary formats for
// sample profiles. They share their summary, name table and records; ext-binary
// wraps those, and more, in a table of sections.
package samplebin

import "github.com/pgokit/pgokit/internal/model/samples"

// The magic numbers and the one version, all stored as LEB128.
const (
	binaryMagic = 0x5350524f463432ff
	extMagic    = 0x5350524f46343204
	version     = 103
)

type sectionType uint64

const (
	summarySection    sectionType = 1
	namesSection      sectionType = 2
	symbolListSection sectionType = 3
	offsetsSection    sectionType = 4
	metadataSection   sectionType = 5
	contextsSection   sectionType = 6
	recordsSection    sectionType = 32 // types from here up hold samples
)

// Section flags. The low half is common; the high half depends on the type.
const (
	compressed = 1 << 0
	flatOnly   = 1 << 1 // records and offsets: no function has inlinees

	summaryPartial    = 1 << 32
	summaryContexts   = 1 << 33
	summaryFS         = 1 << 34
	summaryPreInlined = 1 << 36
	summaryVTables    = 1 << 37

	namesGUIDs      = 1 << 32
	namesFixedWidth = 1 << 33
	namesUnique     = 1 << 34

	offsetsOrdered = 1 << 32

	metadataChecksums  = 1 << 32
	metadataAttributes = 1 << 33
)

// knownFlags returns the flags that a type of section may have, or false for an unknown type.
func (t sectionType) knownFlags() (uint64, bool) {
	const common = compressed | flatOnly
	switch t {
	case summarySection:
		return common | summaryPartial | summaryContexts | summaryFS | summaryPreInlined | summaryVTables, true
	case namesSection:
		return common | namesGUIDs | namesFixedWidth | namesUnique, true
	case offsetsSection:
		return common | offsetsOrdered, true
	case metadataSection:
		return common | metadataChecksums | metadataAttributes, true
	case symbolListSection, contextsSection, recordsSection:
		return common, true
	}
	return 0, false
}

// A flagPair says which section flag stores a profile flag.
type flagPair struct {
	section sectionType
	stored  uint64
	flag    samples.Flags
}

func flagPairs() [6]flagPair {
	return [...]flagPair{
		{summarySection, summaryPartial, samples.Partial},
		{summarySection, summaryContexts, samples.ContextSensitive},
		{summarySection, summaryFS, samples.FlowSensitive},
		{summarySection, summaryPreInlined, samples.PreInlined},
		{namesSection, namesUnique, samples.UniqueNames},
		{metadataSection, metadataChecksums, samples.ProbeBased},
	}
}

// A section is one entry of the ext-binary table.
type section struct {
	kind         sectionType
	flags        uint64
	offset, size uint64
}

const sectionEntrySize = 4 * 8
