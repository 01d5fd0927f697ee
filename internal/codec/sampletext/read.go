// Package sampletext reads and writes LLVM's text format for sample profiles.
package sampletext

import (
	"bytes"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// Read adds the functions of a text profile to d. Its workers take turns to copy
// a run of whole functions from the input, and parse those at the same time.
func Read(src *source.Source, d *samples.Draft, onLoss loss.Func) error {
	workers := parallel.Workers(d.Workers)
	if size := src.Size(); size > 0 {
		workers = int(min(int64(workers), size/blockSize+1))
	}
	in := input{lines: src.Lines()}
	in.advance()
	contexts := in.more && in.line[0] == '['
	parsers := make([]*parser, workers)
	parallel.For(workers, workers, func(_, i int) {
		p := &parser{draft: d, maxDepth: src.MaxInlineDepth, contexts: contexts}
		if i > 0 {
			p.draft = &samples.Draft{Table: d.Table}
		}
		parsers[i] = p
		for b := new(block); in.take(b, p); {
			b.parse(p)
		}
		p.endFunction()
	})

	var first *fault.ReadError
	locatedLeaves := 0
	for _, p := range parsers {
		if p.err != nil && (first == nil || p.err.Line < first.Line) {
			first = p.err
		}
		if locatedLeaves += p.locatedLeaves; p.draft != d {
			d.Flags |= p.draft.Flags
			d.Functions = append(d.Functions, p.draft.Functions...)
		}
	}
	if first != nil {
		return first
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, locatedLeaves,
		"the last frame of a context calls nothing, so its location was dropped (%d contexts)", locatedLeaves)
	return in.lines.Err()
}

// An input is the lines that are neither blank nor comments, with one read ahead.
type input struct {
	mu    sync.Mutex
	lines *source.Lines
	more  bool
	depth int    // the indentation of the next line
	line  []byte // the rest of it
}

func (in *input) advance() {
	for {
		line, ok := in.lines.Next()
		if in.more = ok; !ok {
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
		in.depth, in.line = depth, line[depth:]
		if len(in.line) > 0 && in.line[0] != '#' && (in.line[0] != '\t' || bytes.TrimLeft(in.line, " \t")[0] != '#') {
			return
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

const blockSize = 128 << 10

// take fills b with lines that end where a function does, and reports whether
// there were any. It has p parse the start of a long function on the way, so a
// block stays small.
func (in *input) take(b *block, p *parser) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.more = in.more && p.err == nil
	for full := false; in.more && (!full || in.depth > 0); in.advance() {
		if len(b.text) >= 8*blockSize {
			if b.parse(p); p.err != nil {
				in.more = false
				break
			}
		}
		b.text = append(b.text, in.line...)
		b.lines = append(b.lines, blockLine{in.lines.Number(), int32(min(in.depth, p.maxDepth+2)), int32(len(in.line))})
		full = full || len(b.text) >= blockSize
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
		if p.parse(int(line.depth), text[:line.length]); p.err != nil {
			break
		}
		text = text[line.length:]
	}
	b.text, b.lines = b.text[:0], b.lines[:0]
}
