// Package samplebin reads and writes LLVM's binary and ext-binary formats for
// sample profiles. They share their summary, name table and records; ext-binary
// wraps those, and more, in a table of sections.
package samplebin

import "github.com/pgokit/pgokit/internal/model/samples"

// The magic numbers and versions, all stored as LEB128.
const (
	binaryMagic = 0x5350524f463432ff
	extMagic    = 0x5350524f46343204

	version       = 103 // is written, since every release of LLVM reads it
	newestVersion = 104 // LLVM 23 can write it; the layout is the same
)

// Numbers of fields. Each is a LEB128 number, so it takes at least a byte.
const (
	summaryFields   = 5 // before the cutoffs
	cutoffFields    = 3
	leastOffsetSize = 2 // a key and an offset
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

// tableSections returns the types that records depend on. Each depends on those before it.
func tableSections() []sectionType {
	return []sectionType{summarySection, namesSection, contextsSection, metadataSection}
}

// holdsOrFindsRecords reports whether this is one of the two types of which a file may have several.
func (t sectionType) holdsOrFindsRecords() bool { return t == recordsSection || t == offsetsSection }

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
		{section: summarySection, stored: summaryPartial, flag: samples.Partial},
		{section: summarySection, stored: summaryContexts, flag: samples.ContextSensitive},
		{section: summarySection, stored: summaryFS, flag: samples.FlowSensitive},
		{section: summarySection, stored: summaryPreInlined, flag: samples.PreInlined},
		{section: namesSection, stored: namesUnique, flag: samples.UniqueNames},
		{section: metadataSection, stored: metadataChecksums, flag: samples.ProbeBased},
	}
}
