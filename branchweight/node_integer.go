package branchweight

import (
	"math/bits"
	"strings"

	"github.com/pgokit/pgokit/internal/irtoken"
)

// integer reads an integer type and a value that folds to a number. If that is
// not what the text holds, it returns false and the caller must rewind.
func (p *nodeParser) integer(depth int) (Operand, bool) {
	width, ok := p.integerType()
	if !ok || p.Kind != irtoken.Word || depth > maxNesting {
		return Operand{}, false
	}
	word := p.Text()
	start := p.Start
	p.Next()
	if integer, ok := parseLiteral(word, width); ok {
		return integer, true
	}
	switch word {
	case "undef", "poison":
		return Operand{}, false
	case "add", "sub", "mul", "and", "or", "xor":
		return p.arithmetic(word, width, depth)
	case "trunc", "zext", "bitcast", "ptrtoint":
		return p.conversion(width, depth)
	}
	if p.atOperandEnd() {
		p.Fail(start, "%.40q is not a value of type i%d", word, width)
	}
	return Operand{}, false
}

// integerType reads a type such as i32, and returns its width.
func (p *nodeParser) integerType() (uint32, bool) {
	digits, isInt := strings.CutPrefix(p.Text(), "i")
	width, isNumber := irtoken.Number(digits)
	if !isInt || !isNumber || p.Kind != irtoken.Word {
		return 0, false
	}
	if width == 0 || width > maxIntBits {
		p.Unexpected("an integer type of 1 to 8388608 bits")
		return 0, false
	}
	p.Next()
	return width, true
}

// arithmetic reads what follows the operator in "add nuw (i32 1, i32 2)".
func (p *nodeParser) arithmetic(operator string, width uint32, depth int) (Operand, bool) {
	for p.Is("nuw") || p.Is("nsw") {
		p.Next()
	}
	var terms [2]uint64
	for i, before := range [...]string{"(", ","} {
		if !p.Accept(before) {
			return Operand{}, false
		}
		term, ok := p.integer(depth + 1)
		if !ok {
			return Operand{}, false
		}
		terms[i] = term.value
	}
	a, b := terms[0], terms[1]
	switch operator {
	case "add":
		a += b
	case "sub":
		a -= b
	case "mul":
		a *= b
	case "and":
		a &= b
	case "or":
		a |= b
	case "xor":
		a ^= b
	}
	return IntOperand(int(width), a&lowBits(width)), p.Accept(")")
}

// conversion reads what follows the operator in "trunc (i64 1 to i32)" or
// "ptrtoint (ptr null to i32)".
func (p *nodeParser) conversion(width uint32, depth int) (Operand, bool) {
	if !p.Accept("(") {
		return Operand{}, false
	}
	var from Operand
	var ok bool
	if p.Accept("ptr") {
		ok = p.Accept("null")
	} else {
		from, ok = p.integer(depth + 1)
	}
	if !ok || !p.Accept("to") {
		return Operand{}, false
	}
	if _, ok := p.integerType(); !ok {
		return Operand{}, false
	}
	return IntOperand(int(width), from.value&lowBits(width)), p.Accept(")")
}

// parseLiteral wraps a number of any length to its type, as LLVM's parser does.
func parseLiteral(word string, width uint32) (Operand, bool) {
	switch word {
	case "zeroinitializer":
		return IntOperand(int(width), 0), true
	case "false":
		return IntOperand(1, 0), width == 1
	case "true":
		return IntOperand(1, 1), width == 1
	}
	digits, negative := strings.CutPrefix(word, "-")
	base := uint64(10)
	if strings.HasPrefix(word, "u0x") || strings.HasPrefix(word, "s0x") {
		digits = strings.ToLower(word[len("u0x"):])
		base = 16
	}
	magnitude, wrapped, ok := parseWrapping(digits, base)
	if !ok {
		return Operand{}, false
	}
	if word[0] == 's' && magnitude != 0 && !wrapped {
		// The highest bit that is set is the sign.
		negative = true
		magnitude = -uint64(signExtend(magnitude, uint32(bits.Len64(magnitude))))
	}

	value := magnitude
	fits := magnitude <= lowBits(width)
	if negative && magnitude != 0 {
		value = -magnitude
		fits = width <= 64 && magnitude <= 1<<(width-1)
	}
	integer := IntOperand(int(width), value&lowBits(width))
	if wrapped || !fits {
		integer.text = word
	}
	return integer, true
}

// parseWrapping returns the low 64 bits of a number, and whether it has more.
func parseWrapping(digits string, base uint64) (value uint64, wrapped, ok bool) {
	for _, c := range []byte(digits) {
		digit := strings.IndexByte("0123456789abcdef"[:base], c)
		if digit < 0 {
			return 0, false, false
		}
		high, low := bits.Mul64(value, base)
		value = low + uint64(digit)
		wrapped = wrapped || high != 0 || value < low
	}
	return value, wrapped, digits != ""
}
