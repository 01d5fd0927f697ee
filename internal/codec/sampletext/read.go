// Package sampletext reads and writes LLVM's text format for sample profiles.
package sampletext

import (
	"bytes"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// Read adds the functions of a text profile to the draft. Its workers take turns
// to copy a run of whole functions from the input, and parse those at the same time.
func Read(in *samplewire.Input, draft *samples.Draft) error {
	workers := parallel.Workers(in.Workers)
	if size := in.Size(); size > 0 {
		blocks := size/int64(in.BytesPerPiece()) + 1
		workers = int(min(int64(workers), blocks))
	}
	lines := lineQueue{lines: in.Lines(), blockSize: in.BytesPerPiece()}
	lines.advance()
	hasContexts := lines.more && lines.text[0] == '['

	parsers := make([]*parser, workers)
	parallel.For(workers, workers, func(_, i int) {
		own := draft
		if i > 0 {
			own = draft.Fork()
		}
		p := newParser(own, in.MaxInlineDepth, hasContexts)
		parsers[i] = p
		var b block
		for lines.take(&b, p) {
			b.parse(p)
		}
		p.endFunction()
	})

	// Blocks are taken in order and parsed to their end or first fault, so the
	// earliest fault of the file is among those found.
	var earliest *fault.ReadError
	locatedLeaves := 0
	for _, p := range parsers {
		if p.err != nil && (earliest == nil || p.err.Line < earliest.Line) {
			earliest = p.err
		}
		locatedLeaves += p.locatedLeaves
	}
	if earliest != nil {
		return earliest
	}
	for _, p := range parsers[1:] {
		draft.Join(p.draft)
	}
	in.OnLoss.Report(loss.Unstored, funcref.Ref{}, locatedLeaves,
		"the last frame of a context calls nothing, so its location was dropped (%d contexts)", locatedLeaves)
	return lines.lines.Err()
}

// A lineQueue hands out the lines that are neither blank nor comments. It is one
// line ahead, to see where a function ends.
type lineQueue struct {
	blockSize int

	mu    sync.Mutex
	lines *source.Lines
	more  bool   // there is a next line, and no parser has failed
	depth int    // the indentation of the next line
	text  []byte // the rest of it
}

func (q *lineQueue) advance() {
	for {
		line, ok := q.lines.Next()
		q.more = ok
		if !ok {
			return
		}
		// Every line ends in a number or a keyword, so trailing space is never part of a name.
		for len(line) > 0 && isSpace(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		depth := 0
		for depth < len(line) && line[depth] == ' ' {
			depth++
		}
		q.depth = depth
		q.text = line[depth:]
		if len(q.text) > 0 && !isComment(q.text) {
			return
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

// isComment takes a line without the spaces around it. Tabs may indent a comment, but nothing else.
func isComment(text []byte) bool {
	return text[0] == '#' || text[0] == '\t' && bytes.TrimLeft(text, " \t")[0] == '#'
}

// maxOverrun is how many times its usual size a block may grow to reach the end of a function.
const maxOverrun = 8

// take fills b with lines that end where a function does, and reports whether
// there were any. It has p parse the start of a long function on the way, so a
// block stays small.
func (q *lineQueue) take(b *block, p *parser) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if p.err != nil {
		q.more = false
	}
	taken := 0 // bytes
	for q.more && (taken < q.blockSize || q.depth > 0) {
		if len(b.text) >= maxOverrun*q.blockSize {
			b.parse(p)
			if p.err != nil {
				q.more = false
				break
			}
		}
		b.text = append(b.text, q.text...)
		// A line is at most MaxNameLength bytes, which fits 32 bits.
		line := blockLine{number: q.lines.Number(), depth: int32(q.depth), length: int32(len(q.text))}
		b.lines = append(b.lines, line)
		taken = min(taken+len(q.text), q.blockSize)
		q.advance()
	}
	return len(b.lines) > 0
}

// A block is a run of lines, laid end to end.
type block struct {
	text  []byte
	lines []blockLine
}

type blockLine struct {
	number        int
	depth, length int32
}

// parse gives the lines to p, and empties the block.
func (b *block) parse(p *parser) {
	text := b.text
	for _, line := range b.lines {
		p.line = line.number
		p.parse(int(line.depth), text[:line.length])
		if p.err != nil {
			break
		}
		text = text[line.length:]
	}
	b.text = b.text[:0]
	b.lines = b.lines[:0]
}
