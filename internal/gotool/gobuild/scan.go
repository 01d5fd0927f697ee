package gobuild

import (
	"bytes"
	"strconv"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

const unfamiliar = "this Go toolchain's debugging output is not understood: "

// A scanner splits the standard error of a build into the listings of functions,
// the symbols that the linker kept, and remarks.
type scanner struct {
	lines      *source.Lines
	onFunction func(*listing)         // must not keep the listing
	onRemark   func(line []byte) bool // reports whether it understood the line, or had no need to

	pkg       string // being compiled
	listing   listing
	anyListed bool
	linking   bool
	linked    map[string]bool
}

// scan consumes the output. It is no stable format, so what is unfamiliar in the
// parts that matter is ErrUnsupported.
func (s *scanner) scan() error {
	s.linked = map[string]bool{}
	for line, ok := s.lines.Next(); ok; line, ok = s.lines.Next() {
		if !s.line(bytes.TrimSpace(line)) {
			return s.unfamiliar("it goes wrong at %s", fault.Quote(line))
		}
	}
	switch {
	case s.lines.Err() != nil:
		return s.lines.Err()
	case s.listing.state != outsideListing:
		return s.lines.Fail(fault.ErrTruncated, "the output ends inside the listing of a function")
	case !s.endFunction():
		return s.unfamiliar("the last listing lacks its inline tree")
	case !s.anyListed:
		return s.unfamiliar("it has no listing of a function")
	}
	return nil
}

func (s *scanner) unfamiliar(format string, args ...any) error {
	return s.lines.Fail(fault.ErrUnsupported, unfamiliar+format, args...)
}

func (s *scanner) line(line []byte) bool {
	if len(line) == 0 {
		return true
	}
	if s.listing.state != outsideListing {
		return s.listingLine(line)
	}
	if header, ok := bytes.CutPrefix(line, []byte("# ")); ok {
		whole := s.endFunction()
		pkg, _, _ := bytes.Cut(header, []byte(" "))
		s.pkg = string(pkg)
		s.linking = false
		return whole
	}
	// The linker starts with the roots, which nothing refers to.
	if s.linking || bytes.HasPrefix(line, []byte("_ -> ")) {
		s.linking = true
		s.linkerLine(line)
		return true
	}
	if name, ok := bytes.CutPrefix(line, []byte("funcpctab ")); ok {
		return s.startFunction(name)
	}
	if bytes.HasPrefix(line, []byte("-- inlining tree for ")) {
		s.listing.state = inTree
		return s.listing.hasText
	}
	return s.onRemark(line)
}

// linkerLine reads "FROM -> TO", where attributes in angle brackets may follow each.
func (s *scanner) linkerLine(line []byte) {
	_, symbol, _ := bytes.Cut(line, []byte(" -> "))
	if i := bytes.LastIndex(symbol, []byte(" <")); i >= 0 && bytes.HasSuffix(symbol, []byte(">")) {
		symbol = symbol[:i]
	}
	s.linked[string(symbol)] = true
}

// parsePosition reads "FILE:LINE" or "FILE:LINE:COLUMN". After a //line directive,
// the true position follows in brackets, and profiles do not use it.
func parsePosition(text []byte) (file []byte, line int, ok bool) {
	if i := bytes.LastIndexByte(text, '['); i >= 0 && bytes.HasSuffix(text, []byte("]")) {
		text = text[:i]
	}
	file, line, ok = cutNumber(text)
	if before, number, hasColumn := cutNumber(file); ok && hasColumn {
		return before, number, true
	}
	return file, line, ok
}

func cutNumber(text []byte) (before []byte, n int, ok bool) {
	before = bytes.TrimRight(text, "0123456789")
	if len(before) == len(text) || !bytes.HasSuffix(before, []byte(":")) {
		return nil, 0, false
	}
	n, err := strconv.Atoi(string(text[len(before):]))
	return before[:len(before)-1], n, err == nil
}

func (s *scanner) sourceLine(text []byte) (at sourceLine, ok bool) {
	file, line, ok := parsePosition(text)
	base := file[bytes.LastIndexAny(file, `/\`)+1:]
	return sourceLine{pkg: s.pkg, file: string(base), line: line}, ok
}
