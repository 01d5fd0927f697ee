package amd64

// This file measures the instructions that x86asm does not know. Intel gives each
// new one a regular form, so its length follows from its first few bytes.

// The opcode maps: 0F, 0F38 and 0F3A.
const (
	map0F = iota + 1
	map0F38
	map0F3A
)

// vectorLength returns the length of an instruction with a VEX or EVEX prefix, or
// false if it has neither. The length is past the end of code that is cut off.
func vectorLength(code []byte) (int, bool) {
	const vzeroupper = 0x77
	var prefix, opcodeMap int
	switch at(code, 0) {
	case 0xc5:
		prefix = 2
		opcodeMap = map0F
	case 0xc4:
		prefix = 3
		opcodeMap = int(at(code, 1) & 0x1f)
	case 0x62:
		prefix = 4
		opcodeMap = int(at(code, 1) & 0x7)
	default:
		return 0, false
	}
	opcode := at(code, prefix)
	if opcodeMap == map0F && opcode == vzeroupper {
		return prefix + 1, true
	}
	length := prefix + 1 + operandLength(code, prefix+1)
	takesByte := opcode >= 0x70 && opcode <= 0x73 || opcode == 0xc2 || opcode >= 0xc4 && opcode <= 0xc6
	if opcodeMap == map0F3A || opcodeMap == map0F && takesByte {
		length++
	}
	return length, true
}

// escapedLength returns the length of an instruction in the parts of the 0F maps
// that have grown since x86asm's tables were made: SHA, ADX, rdpkru, rdssp and the like.
func escapedLength(code []byte) (int, bool) {
	const maxPrefixes = 4
	n := 0
	for n < maxPrefixes && isPrefix(at(code, n)) {
		n++
	}
	if at(code, n) != 0x0f {
		return 0, false
	}
	switch opcode := at(code, n+1); {
	case opcode == 0x38:
		return n + 3 + operandLength(code, n+3), true
	case opcode == 0x3a:
		return n + 3 + operandLength(code, n+3) + 1, true
	case opcode == 0x01, opcode == 0x0d, opcode >= 0x18 && opcode <= 0x1f, opcode == 0xae, opcode == 0xc7:
		return n + 2 + operandLength(code, n+2), true
	}
	return 0, false
}

func isPrefix(b byte) bool {
	const rex = 0x40
	return b&0xf0 == rex || b == 0x66 || b == 0xf2 || b == 0xf3 || b == 0x64 || b == 0x65
}

// operandLength returns the length of the ModRM byte at an offset, with its SIB byte and displacement.
func operandLength(code []byte, offset int) int {
	mode := at(code, offset) >> 6
	base := at(code, offset) & 7
	length := 1
	if mode != 3 && base == rsp {
		base = at(code, offset+1) & 7
		length++
	}
	switch {
	case mode == 1:
		length++
	case mode == 2, mode == 0 && base == rbp:
		length += 4
	}
	return length
}

// at returns 0 past the end.
func at(code []byte, i int) byte {
	if i < len(code) {
		return code[i]
	}
	return 0
}
