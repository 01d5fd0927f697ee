// Package perfscript reads the text of "perf script --show-mmap-events", with its
// default fields or with any of pid, ip, brstack and uregs.
package perfscript

import (
	"bytes"
	"strconv"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

// Read gives visit each sample. Of several events, it takes the first that shows where time goes.
func Read(src *source.Source, visit func(*recording.Sample) error) (*recording.Facts, error) {
	r := &reader{lines: src.Lines(), visit: visit, spaces: map[uint64]recording.Space{}, repeat: 1}
	r.patterns = compilePatterns()
	var previous []byte
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		// perf ends every line. But an editor may drop the last line break, so that alone proves nothing.
		if r.lines.Unended() && isCutShort(line, previous) {
			return nil, r.lines.Fail(fault.ErrTruncated, "the text stops in the middle of a line")
		}
		if err := r.readLine(line); err != nil {
			return nil, err
		}
		previous = append(previous[:0], line...)
	}
	if err := r.lines.Err(); err != nil {
		return nil, err
	}
	if err := r.endChain(); err != nil {
		return nil, err
	}
	r.facts.Files = r.files.List
	return &r.facts, nil
}

// isCutShort reports whether a line lacks the end that the one before it has: a
// file's name, the flags of a branch, all the registers, or an address of full width.
func isCutShort(line, previous []byte) bool {
	line = bytes.TrimRight(line, " \t")
	previous = bytes.TrimRight(previous, " \t")
	last := func(text []byte) []byte { return text[bytes.LastIndexByte(text, ' ')+1:] }
	switch {
	case len(line) == 0 || bytes.Contains(previous, []byte("PERF_RECORD_")):
		return false
	case bytes.HasSuffix(previous, []byte(")")):
		return !bytes.HasSuffix(line, []byte(")"))
	case bytes.HasPrefix(last(previous), []byte("0x")):
		return bytes.Count(last(line), []byte("/")) < bytes.Count(last(previous), []byte("/"))
	case bytes.Contains(previous, []byte("ABI:")):
		return bytes.Count(line, []byte(":")) < bytes.Count(previous, []byte(":"))
	}
	return len(bytes.Fields(previous)) <= 2 && len(line) < len(previous)
}

type reader struct {
	lines    *source.Lines
	visit    func(*recording.Sample) error
	patterns patterns

	files  recording.Files
	spaces map[uint64]recording.Space // by process
	// For samples without a known process: the maps of all, and where those disagree.
	shared, disputed recording.Space

	event  string // the one whose samples are taken
	repeat uint64 // how often the next sample counts
	header header // of the sample that is being read
	chain  *chainStart
	sample recording.Sample
	facts  recording.Facts
	fields [][]byte
}

// A chainStart is the first entry of a call chain.
type chainStart struct {
	address uint64
	path    string // "" without the field dso
}

// longestHeader spares the search for a record's type the rest of a line of branches.
const longestHeader = 128

func (r *reader) readLine(raw []byte) error {
	line := bytes.TrimSpace(raw)
	switch {
	case len(line) == 0 && r.header == header{} && r.chain != nil && r.chain.path != "":
		return r.endChain() // without headers, nothing else parts one chain from the next
	case len(line) == 0, line[0] == '#':
		return nil
	case bytes.Contains(line[:min(len(line), longestHeader)], []byte("PERF_RECORD_")):
		if err := r.endChain(); err != nil {
			return err
		}
		return r.readEvent(string(line))
	case raw[0] != ' ' && raw[0] != '\t':
		// An address would be indented. llvm-profgen takes a bare number to repeat the next sample.
		if count, err := strconv.ParseUint(string(line), 10, 64); err == nil {
			err = r.endChain()
			r.repeat = count
			return err
		}
	}
	return r.readSampleLine(line, raw[0] == '\t')
}

// readSampleLine reads a whole sample, or one of the lines that a call chain spreads it over.
func (r *reader) readSampleLine(line []byte, inChain bool) error {
	before, evidence := cutEvidence(line)
	r.fields = r.fields[:0]
	for field := range bytes.FieldsSeq(before) {
		r.fields = append(r.fields, field)
	}
	if inChain && len(evidence) == 0 {
		return r.readChainEntry(before)
	}
	if len(r.fields) > 0 {
		if err := r.endChain(); err != nil {
			return err
		}
		var ok bool
		if r.header, ok = r.parseHeader(r.fields); !ok {
			return r.lines.Fail(fault.ErrMalformed, "%s is no sample of perf script's; "+
				"run it with --show-mmap-events -F pid,ip, and brstack or uregs if they were recorded", fault.Quote(line))
		}
	}
	if len(evidence) == 0 && !r.header.hasIP {
		return nil // a call chain follows
	}
	if err := r.readEvidence(evidence); err != nil {
		return err
	}
	return r.emit()
}

func (r *reader) readChainEntry(line []byte) error {
	address, ok := parseHex(r.fields[0])
	if !ok {
		return r.lines.Fail(fault.ErrMalformed, "%s is no entry of a call chain", fault.Quote(line))
	}
	// perf lists the functions inlined at an address before the one that has the file's name.
	if r.chain == nil || r.chain.path == "inlined" {
		r.chain = &chainStart{address: address, path: pathIn(line)}
	}
	return nil
}

// endChain ends a sample that has a call chain and nothing after it.
func (r *reader) endChain() error {
	if r.chain == nil {
		return nil
	}
	r.sample.Branches = r.sample.Branches[:0]
	r.sample.Registers.Present = 0
	return r.emit()
}

func (r *reader) emit() error {
	s := &r.sample
	h := r.header
	chain := r.chain
	s.Count = r.repeat
	r.header = header{}
	r.chain = nil
	r.repeat = 1
	if !r.takes(h.event) {
		r.facts.OtherEvents += s.Count
		return nil
	}
	s.IP = h.ip
	s.Period = h.period()
	s.Space = r.spaces[h.process]
	// Unless forks are listed, a child has only the maps that it made itself.
	borrowed := !h.hasProcess || s.Space == nil || h.hasIP && s.Space.Find(s.IP) == nil
	if borrowed {
		s.Space = r.shared
	}
	if !h.hasIP {
		if err := r.findIP(chain); err != nil {
			return err
		}
	}
	const kernelSpace = 1 << 63
	s.Kernel = s.IP >= kernelSpace
	if borrowed && r.disputed.Find(s.IP) != nil {
		return r.lines.Fail(fault.ErrUnsupported, "several processes have different files at %#x; "+
			"run perf script with --show-task-events, and with pid among its fields", s.IP)
	}
	return r.visit(s)
}

// findIP gives an address to a sample whose own line has none.
func (r *reader) findIP(chain *chainStart) error {
	s := &r.sample
	switch {
	case len(s.Branches) > 0:
		s.IP = s.Branches[0].To
	case s.Registers.Present>>registerIP&1 != 0:
		s.IP = s.Registers.Values[registerIP]
	case chain == nil || chain.path == "":
		// Some versions of perf print the entries of a chain as offsets into their files.
		return r.lines.Fail(fault.ErrUnsupported, "a sample has no address that can be placed; "+
			"run perf script with --hide-call-graph, and with ip among its fields")
	default:
		s.IP = chain.address
		for _, m := range s.Space {
			if m.File.Path == chain.path && !m.Holds(chain.address) && m.Holds(chain.address-m.Offset+m.Start) {
				s.IP = chain.address - m.Offset + m.Start
			}
		}
	}
	return nil
}

// takes reports whether the samples of an event are used.
func (r *reader) takes(event string) bool {
	if r.event == "" && (showsTime(event) || len(r.sample.Branches) > 0) {
		r.event = event
	}
	return event == r.event
}
