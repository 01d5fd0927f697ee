package sampletext

import (
	"bytes"
	"math"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// The words of the format.
const (
	frameSeparator = " @ "
	vtablesPrefix  = "vtables "
	checksumKey    = "!CFGChecksum"
	attributesKey  = "!Attributes"
	flatMark       = "!Flat"
)

// safeDigits is how many decimal digits always fit 64 bits.
const safeDigits = 19

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func cutLastColon(text []byte) (before, after []byte, found bool) {
	if i := bytes.LastIndexByte(text, ':'); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}

// number parses all of text as an unsigned decimal that is at most limit.
func (p *parser) number(text []byte, limit uint64, what string) uint64 {
	var value uint64
	for i, c := range text {
		if !isDigit(c) {
			p.fail("%s %s is not an unsigned decimal number", what, fault.Quote(text))
			return 0
		}
		digit := uint64(c - '0')
		if i >= safeDigits && value > (math.MaxUint64-digit)/10 {
			p.fail("%s %s is larger than %d", what, fault.Quote(text), limit)
			return 0
		}
		value = value*10 + digit
	}
	if len(text) == 0 {
		p.fail("%s is missing", what)
	} else if value > limit {
		p.fail("%s %d is larger than %d", what, value, limit)
	}
	return value
}

func (p *parser) count(text []byte) uint64 { return p.number(text, math.MaxUint64, "count") }

// location parses all of text as "offset" or "offset.discriminator".
func (p *parser) location(text []byte) samples.Loc {
	offset, rest, hasDiscriminator := bytes.Cut(text, []byte("."))
	var discriminator uint64
	if hasDiscriminator {
		discriminator = p.number(rest, math.MaxUint32, "discriminator")
	}
	return samples.MakeLoc(uint16(p.number(offset, math.MaxUint16, "line offset")), uint32(discriminator))
}

// shortNumber parses the digits at text[start:], and returns where they end. It
// stops before they can overflow.
func shortNumber(text []byte, start int) (value uint64, end int) {
	end = start
	for end < len(text) && end < start+safeDigits && isDigit(text[end]) {
		value = value*10 + uint64(text[end]-'0')
		end++
	}
	return value, end
}

// usualLocation parses the "LOC:" at the start of a line in one pass. If that
// fails, [parser.location] can tell why, or read a number with many leading zeros.
func usualLocation(line []byte) (at samples.Loc, colon int, ok bool) {
	offset, end := shortNumber(line, 0)
	if end == 0 || offset > math.MaxUint16 {
		return 0, 0, false
	}
	var discriminator uint64
	if end+1 < len(line) && line[end] == '.' && isDigit(line[end+1]) {
		discriminator, end = shortNumber(line, end+1)
	}
	if end == len(line) || line[end] != ':' || discriminator > math.MaxUint32 {
		return 0, 0, false
	}
	return samples.MakeLoc(uint16(offset), uint32(discriminator)), end, true
}

// findCount returns the first colon that is followed by digits and then a space
// or the end, and where those digits end. It returns -1 if there is none.
func findCount(text []byte) (colon, end int) {
	for {
		skip := bytes.IndexByte(text[end:], ':')
		if skip < 0 {
			return -1, 0
		}
		colon = end + skip
		end = colon + 1
		for end < len(text) && isDigit(text[end]) {
			end++
		}
		if end > colon+1 && (end == len(text) || text[end] == ' ') {
			return colon, end
		}
	}
}
