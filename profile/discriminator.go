package profile

// A DiscriminatorEncoding is a way to pack [DiscriminatorParts] into the one
// number that LLVM's IR and DWARF have for a discriminator. It depends on how the
// code was compiled, and not on the profile. A [Location] holds no such number:
// it holds the base, followed in a [SampleFlowSensitive] profile by the late bits.
type DiscriminatorEncoding uint8

const (
	// PrefixDiscriminators is LLVM's default, in which base 1 is written 2. Each
	// part may be up to 4095, if all three then fit in 32 bits.
	PrefixDiscriminators DiscriminatorEncoding = iota
	// FlowSensitiveDiscriminators is that of -enable-fs-discriminator, in which base
	// 1 is written 1. The base may be up to 255, and there is no other part. Such
	// a module defines @__llvm_fs_discriminator__.
	FlowSensitiveDiscriminators
)

// DiscriminatorParts is what a discriminator says of an instruction.
type DiscriminatorParts struct {
	// Base tells apart the blocks on one line.
	Base uint32
	// Duplication is the number of source executions that one execution stands for,
	// after unrolling or vectorizing. Whoever makes a profile multiplies samples by
	// it. Zero means one.
	Duplication uint32
	// Copy tells apart the copies of a duplicated block.
	Copy uint32
}

const flowSensitiveBaseMask = 0xff

// Decode returns the parts of d.
//
// Under [PrefixDiscriminators], a d that is a [CallProbe] has only a base: the one
// that it carries, or else its ID. Under [FlowSensitiveDiscriminators] the same
// bits can be an ordinary discriminator, and are read as one.
func (e DiscriminatorEncoding) Decode(d uint32) DiscriminatorParts {
	if e == FlowSensitiveDiscriminators {
		return DiscriminatorParts{Base: d & flowSensitiveBaseMask}
	}
	if probe, ok := DecodeCallProbe(d); ok {
		if probe.HasBase {
			return DiscriminatorParts{Base: probe.Base}
		}
		return DiscriminatorParts{Base: uint32(probe.ID)}
	}
	var parts DiscriminatorParts
	parts.Base, d = cutPart(d)
	parts.Duplication, d = cutPart(d)
	parts.Copy, _ = cutPart(d)
	return parts
}

// Encode returns the discriminator that has these parts, or false if they do not fit.
func (e DiscriminatorEncoding) Encode(parts DiscriminatorParts) (uint32, bool) {
	d := parts.Base
	if e != FlowSensitiveDiscriminators {
		d = prependPart(parts.Copy, 0)
		d = prependPart(parts.Duplication, d)
		d = prependPart(parts.Base, d)
	}
	if e.Decode(d) != parts {
		return 0, false
	}
	return d, true
}

// A prefix-encoded part has one of three forms, from the lowest bit up:
//
//	1                          zero
//	0, five bits, 0            up to 31
//	0, five bits, 1, 7 more    up to 4095
const (
	partZeroFlag  = 1
	partLongFlag  = 1 << 6
	partShortSize = 7
	partLongSize  = 14
	partLowSize   = 5
	partLowMask   = 1<<partLowSize - 1
	partHighMask  = 1<<(partLongSize-partShortSize) - 1
)

// cutPart returns the first part of d, and the bits after it.
func cutPart(d uint32) (part, rest uint32) {
	low := d >> 1 & partLowMask
	switch {
	case d&partZeroFlag != 0:
		return 0, d >> 1
	case d&partLongFlag == 0:
		return low, d >> partShortSize
	default:
		high := d >> partShortSize & partHighMask
		return high<<partLowSize | low, d >> partLongSize
	}
}

// prependPart undoes cutPart, if nothing overflows.
func prependPart(part, rest uint32) uint32 {
	switch {
	case part == 0 && rest == 0:
		return 0 // zeros at the end are left out
	case part == 0:
		return rest<<1 | partZeroFlag
	case part <= partLowMask:
		return rest<<partShortSize | part<<1
	default:
		high := part >> partLowSize
		return rest<<partLongSize | high<<partShortSize | partLongFlag | part&partLowMask<<1
	}
}

// A CallProbe is the pseudo-probe of a call, which -fpseudo-probe-for-profiling
// keeps in the call's discriminator.
type CallProbe struct {
	// ID is the [Location.Offset] of the call in a [SampleProbeBased] profile. It
	// may be up to 8191 if HasBase is set.
	ID       uint16
	Indirect bool
	// Percent is the share of the probe's samples that belongs to this copy of
	// the call: 100, unless the call was duplicated.
	Percent uint8
	// Base is the base discriminator, up to 7, if HasBase is set.
	Base    uint32
	HasBase bool
}

// The fields of a call probe.
const (
	probeMarker       = 0b111
	probeIDShift      = 3
	probeShortIDMask  = 1<<13 - 1 // what a base leaves of the ID's 16 bits
	probeBaseShift    = 16
	probeBaseMask     = 0b111
	probePercentShift = 19
	probePercentMask  = 1<<7 - 1
	probeIndirect     = 1 << 26
	probeDirect       = 2 << 26
	probeHasBase      = 1 << 28
)

// DecodeCallProbe returns the probe in the discriminator d, or false if d has not
// the form of one.
func DecodeCallProbe(d uint32) (CallProbe, bool) {
	if d&probeMarker != probeMarker || d == probeMarker {
		return CallProbe{}, false
	}
	p := CallProbe{
		ID:       uint16(d >> probeIDShift),
		Indirect: d&(probeIndirect|probeDirect) == probeIndirect,
		Percent:  uint8(d >> probePercentShift & probePercentMask),
		HasBase:  d&probeHasBase != 0,
	}
	if p.HasBase {
		p.ID &= probeShortIDMask
		p.Base = d >> probeBaseShift & probeBaseMask
	}
	return p, true
}

// Encode returns the discriminator that holds p, or false if a field is out of range.
func (p CallProbe) Encode() (uint32, bool) {
	d := probeMarker | uint32(p.ID)<<probeIDShift | uint32(p.Percent)<<probePercentShift
	if p.Indirect {
		d |= probeIndirect
	} else {
		d |= probeDirect
	}
	if p.HasBase {
		d |= probeHasBase | p.Base<<probeBaseShift
	}
	if back, _ := DecodeCallProbe(d); back != p || p.Percent > 100 {
		return 0, false
	}
	return d, true
}
