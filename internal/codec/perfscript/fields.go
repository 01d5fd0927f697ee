package perfscript

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
)

// A header is what comes before a sample's branches and registers:
//
//	[command] [pid[/tid]] [[cpu]] [time:] [period] [event:] [ip [symbol] [(file)]]
type header struct {
	process, ip       uint64
	hasProcess, hasIP bool
	event             string
	length            uint64 // the period
}

func (h header) period() recording.Period {
	if h.length != 0 && strings.HasSuffix(h.event, "-clock") {
		return recording.Period{Length: h.length, Unit: recording.Nanoseconds}
	}
	return recording.Period{} // the periods of other events vary, unless -c was given
}

func showsTime(event string) bool {
	return strings.Contains(event, "clock") || strings.Contains(event, "cycles") || strings.Contains(event, "instructions")
}

func (r *reader) parseHeader(fields [][]byte) (h header, ok bool) {
	// The time and the event end in colons. So may a word of the command, or of a C++ symbol.
	stamp := slices.IndexFunc(fields, isTime)
	event := slices.IndexFunc(fields[stamp+1:min(len(fields), stamp+4)], endsInColon)
	start := fields[:max(stamp, 0)]
	rest := fields[stamp+1:]
	if event >= 0 {
		h.event, _, _ = strings.Cut(string(rest[event]), ":")
		h.event = strings.TrimPrefix(strings.TrimPrefix(h.event, "cpu_core/"), "cpu_atom/")
		if stamp < 0 {
			start = rest[:event]
		} else if event > 0 {
			h.length, _ = parseDecimal(rest[event-1])
		}
		rest = rest[event+1:]
	}
	if stamp < 0 && event < 0 {
		start, rest = r.splitBare(fields)
	}
	for _, field := range slices.Backward(start) {
		if h.process, h.hasProcess = parseProcess(field); h.hasProcess {
			break
		}
	}
	if len(rest) == 0 {
		return h, true
	}
	h.ip, h.hasIP = parseHex(rest[0])
	return h, h.hasIP
}

// splitBare finds the address on a line without time or event. A process, a period
// and a symbol such as "add" can all pass for one, so the maps decide.
func (r *reader) splitBare(fields [][]byte) (start, rest [][]byte) {
	longest := 0 // for an address that is not mapped
	for i := len(fields) - 1; i >= 0; i-- {
		field := fields[i]
		address, ok := parseHex(field)
		if !ok {
			continue
		}
		process, isDecimal := parseDecimal(field)
		isProcess := isDecimal && r.spaces[process] != nil && i+1 < len(fields)
		if r.shared.Find(address) != nil && !isProcess {
			return fields[:min(i, r.processField(fields)+1)], fields[i:]
		}
		if _, ok := parseHex(fields[longest]); !ok || len(field) > len(fields[longest]) {
			longest = i
		}
	}
	return fields[:longest], fields[longest:]
}

// processField returns the first field that names a known process, or the length.
func (r *reader) processField(fields [][]byte) int {
	for i, field := range fields {
		if process, ok := parseProcess(field); ok && r.spaces[process] != nil {
			return i
		}
	}
	return len(fields)
}

// parseProcess takes "PID" or "PID/TID".
func parseProcess(field []byte) (uint64, bool) {
	pid, _, _ := bytes.Cut(field, []byte("/"))
	return parseDecimal(pid)
}

func endsInColon(field []byte) bool { return field[len(field)-1] == ':' }

func isTime(field []byte) bool {
	seconds, fraction, _ := bytes.Cut(field, []byte("."))
	fraction, stamped := bytes.CutSuffix(fraction, []byte(":"))
	if !stamped {
		return false
	}
	_, whole := parseDecimal(seconds)
	_, part := parseDecimal(fraction)
	return whole && part
}

// pathIn returns the file that a line names at its end, in parentheses.
func pathIn(line []byte) string {
	start := bytes.LastIndex(line, []byte(" ("))
	if start < 0 || line[len(line)-1] != ')' {
		return ""
	}
	return string(line[start+2 : len(line)-1])
}

// cutEvidence splits a line before its registers or branches, whichever come first.
func cutEvidence(line []byte) (before, evidence []byte) {
	for start := 0; start < len(line); {
		rest := line[start:]
		if bytes.HasPrefix(rest, []byte("0x")) || bytes.HasPrefix(rest, []byte("ABI:")) {
			return line[:start], rest
		}
		length := bytes.IndexByte(rest, ' ')
		if length < 0 {
			break
		}
		start += length + 1
	}
	return line, nil
}

// registerNames are those of x86-64, in the order of perf's numbers.
var registerNames = []string{
	"AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS",
	"R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15",
}

const registerIP = 8

// readEvidence reads branches, as "0xFROM/0xTO/flags", and registers, as "NAME:0xVALUE".
func (r *reader) readEvidence(text []byte) error {
	s := &r.sample
	s.Branches = s.Branches[:0]
	s.Registers.Present = 0
	for len(text) > 0 {
		length := bytes.IndexByte(text, ' ')
		if length < 0 {
			length = len(text)
		}
		field := text[:length]
		for text = text[length:]; len(text) > 0 && text[0] == ' '; {
			text = text[1:]
		}
		var ok bool
		if field[0] == '0' {
			ok = r.readBranch(field)
		} else {
			ok = r.readRegister(field)
		}
		if !ok {
			return r.lines.Fail(fault.ErrMalformed, "%s is neither a branch nor a register", fault.Quote(field))
		}
	}
	return nil
}

func (r *reader) readBranch(field []byte) bool {
	from, rest := cutAddress(field)
	to, flags := cutAddress(rest)
	r.sample.Branches = append(r.sample.Branches, recording.Branch{From: from, To: to})
	return flags != nil
}

// cutAddress takes "0xADDRESS/" or "0xADDRESS(FILE)/" off a branch. rest is nil if there is no such start.
func cutAddress(field []byte) (address uint64, rest []byte) {
	if len(field) < 2 || string(field[:2]) != "0x" {
		return 0, nil
	}
	digits := field[2:]
	address, n := scanHex(digits)
	if n == 0 || n == len(digits) {
		return 0, nil
	}
	if digits[n] == '/' {
		return address, digits[n+1:]
	}
	_, rest, _ = bytes.Cut(digits[n:], []byte(")/"))
	return address, rest
}

func (r *reader) readRegister(field []byte) bool {
	name, digits, ok := bytes.Cut(field, []byte(":"))
	number := slices.Index(registerNames, string(name))
	if number < 0 {
		return ok // the ABI, or a register of another architecture
	}
	registers := &r.sample.Registers
	registers.Present |= 1 << number
	registers.Values[number], ok = parseHex(bytes.TrimPrefix(digits, []byte("0x")))
	return ok
}

func parseDecimal(field []byte) (uint64, bool) {
	if len(field) == 0 || field[0] < '0' || field[0] > '9' {
		return 0, false // without the cost of an error
	}
	n, err := strconv.ParseUint(string(field), 10, 64)
	return n, err == nil
}

func parseHex(field []byte) (uint64, bool) {
	value, n := scanHex(field)
	return value, n > 0 && n == len(field)
}

// scanHex reads up to 16 digits. Branch records are little else, and strconv would take most of their time.
func scanHex(text []byte) (value uint64, n int) {
	text = text[:min(len(text), 16)]
	for n, c := range text {
		digit := hexDigits[c]
		if digit == 0 {
			return value, n
		}
		value = value<<4 + uint64(digit-1)
	}
	return value, len(text)
}

// hexDigits has one more than the value of each digit, and 0 for any other byte.
var hexDigits = [256]uint8{
	'0': 1, '1': 2, '2': 3, '3': 4, '4': 5, '5': 6, '6': 7, '7': 8, '8': 9, '9': 10,
	'a': 11, 'b': 12, 'c': 13, 'd': 14, 'e': 15, 'f': 16,
}
