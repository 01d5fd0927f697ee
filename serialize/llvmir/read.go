package llvmir

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/internal/source"
)

// A ReadError says where and why a module could not be read. Its fields are:
//
//	Input  string // ReadOptions.Name
//	Line   int    // from 1; 0 if the fault is not at a line
//	Column int    // in bytes, from 1
//	Offset int64  // where a read failed or a size limit was passed; otherwise -1
//	Err    error  // wraps one of this package's Err values, or the reader's own error
type ReadError = fault.ReadError

// The causes of a [ReadError], for errors.Is. They are those of package serialize.
var (
	ErrEmpty         = fault.ErrEmpty         // nothing but white space
	ErrTruncated     = fault.ErrTruncated     // the text ends inside a construct
	ErrMalformed     = fault.ErrMalformed     // a syntax error, or an undefined label or node
	ErrUnsupported   = fault.ErrUnsupported   // bitcode
	ErrLimit         = fault.ErrLimit         // past a limit of ReadOptions
	ErrUnknownFormat = fault.ErrUnknownFormat // the text does not begin as IR does
)

// ReadOptions adjust [Read]. A nil *ReadOptions means the zero value, and a limit
// of zero means its default.
type ReadOptions struct {
	Name           string // of the input, for errors and findings
	MaxSize        int64  // bytes of input; 4 GiB by default
	MaxInlineDepth int    // calls in a debug location's inlinedAt chain; 1,024 by default
	MaxNameLength  int    // bytes in the name of a function or block; 16 MiB by default
}

// Read reads a module of textual IR. It drops a byte-order mark and turns UTF-16
// into UTF-8, since LLVM reads neither. Its errors are of type [*ReadError].
func Read(r io.Reader, opts *ReadOptions) (*Module, error) {
	if opts == nil {
		opts = new(ReadOptions)
	}
	input := source.New(r, source.Limits{
		MaxSize:        opts.MaxSize,
		MaxInlineDepth: opts.MaxInlineDepth,
		MaxNameLength:  opts.MaxNameLength,
	})
	text, err := readText(input)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	m, err := parse(text, input.Limits)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	m.name = opts.Name
	return m, nil
}

func readText(input *source.Source) (string, error) {
	if err := checkHead(input); err != nil {
		return "", err
	}
	if err := input.Measure(); err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(int(input.Size()))
	if _, err := io.Copy(&text, source.Text(bufio.NewReaderSize(input, 64<<10))); err != nil {
		return "", err
	}
	if strings.TrimSpace(text.String()) == "" {
		return "", fault.AtOffset(-1, ErrEmpty, "there is no IR")
	}
	return text.String(), nil
}

// checkHead refuses what cannot be IR, before all of it is read: it may be endless.
func checkHead(input *source.Source) error {
	const headSize = 16 << 10
	raw, err := input.Peek(headSize)
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(raw, []byte("BC\xc0\xde")) || bytes.HasPrefix(raw, []byte("\xde\xc0\x17\x0b")):
		return fault.AtOffset(-1, ErrUnsupported, "this is LLVM bitcode; convert it to text with llvm-dis")
	case len(raw) < headSize:
		return nil // the parser will see it all
	case bytes.Count(raw, []byte{0}) == len(raw):
		// LLVM takes a NUL for a space, but no module starts with so many.
		return fault.AtOffset(0, ErrUnknownFormat, "this is not textual LLVM IR, but NUL bytes")
	}
	decoded, _ := io.ReadAll(source.Text(bytes.NewReader(raw))) // decoding replaces what it cannot read
	head := string(decoded)

	// The parser judges by the first three tokens, so none may be cut short. The
	// exception is a bare word: no keyword is as long as half the head.
	first := irtoken.At(head, 0)
	isLongWord := first.Kind == irtoken.Word && head[first.Start] != '$' && first.End-first.Start > len(head)/2
	second := first.Peek()
	if second.Peek().End >= len(head)-1 && !isLongWord {
		return nil
	}
	if p := (parser{Scanner: first}); p.atEntity() {
		return nil
	}
	_, err = parse(head, input.Limits)
	return err
}

// A locator turns offsets, which must not fall, into lines and columns.
type locator struct {
	text                     string
	offset, lines, lineStart int
}

func (l *locator) locate(offset int) (line, column int) {
	passed := l.text[l.offset:offset]
	if n := strings.Count(passed, "\n"); n > 0 {
		l.lines += n
		l.lineStart = l.offset + strings.LastIndexByte(passed, '\n') + 1
	}
	l.offset = offset
	return l.lines + 1, offset - l.lineStart + 1
}
