// Package callgrind reads how often each instruction and jump ran, from the output of
// "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes".
package callgrind

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/source"
)

// Matches reports whether a text starts as callgrind's output does.
func Matches(start []byte) bool {
	start = bytes.TrimSpace(start)
	return slices.ContainsFunc([]string{"# callgrind format", "version:", "creator:", "positions:", "events:"},
		func(first string) bool { return bytes.HasPrefix(start, []byte(first)) })
}

// Outside stands for any address in another object.
const Outside = 0

// A Trace is what ran of one object. Its addresses are those of the object's file.
type Trace struct {
	// Counts has each instruction's cost. That includes each turn of a rep prefix, which is
	// also in Jumps, and for a call the instructions of any stub that it goes through.
	Counts map[uint64]uint64
	// Jumps has the taken jumps and the calls from, or into, the object.
	Jumps map[recording.Branch]uint64
	// Elsewhere has the number of instructions that ran in each other object, by path.
	Elsewhere map[string]uint64
}

// Read returns the trace of the objects whose paths are wanted.
func Read(src *source.Source, wanted func(path string) bool) (*Trace, error) {
	r := reader{lines: src.Lines(), wanted: wanted, objects: map[string]object{}}
	r.Trace = Trace{Counts: map[uint64]uint64{}, Jumps: map[recording.Branch]uint64{}, Elsewhere: map[string]uint64{}}
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		if err := r.readLine(strings.TrimSpace(string(line))); err != nil {
			return nil, err
		}
	}
	if err := r.lines.Err(); err != nil {
		return nil, err
	}
	if r.lines.Number() == 0 {
		return nil, fault.AtOffset(0, fault.ErrEmpty, "no recording")
	}
	if !r.complete {
		return nil, r.lines.Fail(fault.ErrTruncated, "callgrind's output ends before its totals")
	}
	if !r.hasJumps {
		// Without them, the turns of a rep prefix cannot be told from executions.
		return nil, r.lines.Fail(fault.ErrUnsupported, "no jumps were counted; "+neededFlags)
	}
	return &r.Trace, nil
}

const neededFlags = "run callgrind with --dump-instr=yes --collect-jumps=yes"

type object struct {
	path   string
	wanted bool
}

type reader struct {
	Trace
	lines  *source.Lines
	wanted func(string) bool

	positions int // how many numbers say where a cost is; the address comes first
	costField int // the number of the field that counts instructions
	objects   map[string]object
	object    object
	callee    *object // of the next call, if it is in another object
	address   uint64  // what relative addresses are added to
	pending   *transfer
	complete  bool
	hasJumps  bool
}

// A transfer is a jump or call, whose source is on the following line.
type transfer struct {
	to, count uint64
	toWanted  bool
}

func (r *reader) readLine(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	if strings.IndexByte("0123456789+-*", line[0]) >= 0 {
		return r.readCost(strings.Fields(line))
	}
	end := strings.IndexAny(line, "=:")
	if end < 0 {
		return r.lines.Fail(fault.ErrMalformed, "%s is no line of callgrind's", fault.Quote(line))
	}
	switch key, rest := line[:end], strings.TrimSpace(line[end+1:]); key {
	case "positions":
		if fields := strings.Fields(rest); len(fields) > 0 && fields[0] == "instr" {
			r.positions = len(fields)
		}
	case "events":
		r.costField = slices.Index(strings.Fields(rest), "Ir")
	case "totals":
		r.complete = true
	case "ob":
		r.object = r.objectNamed(rest)
	case "cob":
		r.callee = new(r.objectNamed(rest))
	case "calls", "jump", "jcnd":
		return r.readTransfer(key, strings.Fields(rest))
	}
	return nil
}

// objectNamed takes "PATH", "(N) PATH", which also defines N, or "(N)".
func (r *reader) objectNamed(text string) object {
	id, path, numbered := strings.Cut(text, ")")
	if !numbered || id == "" || id[0] != '(' {
		return object{path: text, wanted: r.wanted(text)}
	}
	if path = strings.TrimSpace(path); path != "" {
		r.objects[id] = object{path: path, wanted: r.wanted(path)}
	}
	return r.objects[id]
}

func (r *reader) readTransfer(key string, fields []string) error {
	if len(fields) < 2 {
		return r.lines.Fail(fault.ErrMalformed, "%s= needs a count and a target", key)
	}
	r.hasJumps = r.hasJumps || key != "calls"
	taken, _, _ := strings.Cut(fields[0], "/") // jcnd also has how often the branch ran
	count, err := r.number(taken)
	if err != nil {
		return err
	}
	to, err := r.addressIn(fields[1])
	r.pending = &transfer{to: to, count: count, toWanted: r.object.wanted}
	if key == "calls" && r.callee != nil {
		r.pending.toWanted = r.callee.wanted
		r.callee = nil
	}
	return err
}

func (r *reader) readCost(fields []string) error {
	if r.positions == 0 || r.costField < 0 {
		return r.lines.Fail(fault.ErrUnsupported, "the costs are not those of instructions; "+neededFlags)
	}
	address, err := r.addressIn(fields[0])
	if err != nil {
		return err
	}
	r.address = address
	r.complete = false
	if r.pending != nil {
		r.addTransfer() // the cost on this line is the callee's
		return nil
	}
	if r.positions+r.costField >= len(fields) {
		return nil // costs of 0 may be left out
	}
	cost, err := r.number(fields[r.positions+r.costField])
	if r.object.wanted {
		r.Counts[address] = sat.Add(r.Counts[address], cost)
	} else {
		r.Elsewhere[r.object.path] = sat.Add(r.Elsewhere[r.object.path], cost)
	}
	return err
}

func (r *reader) addTransfer() {
	branch := recording.Branch{From: Outside, To: Outside}
	if r.object.wanted {
		branch.From = r.address
	}
	if r.pending.toWanted {
		branch.To = r.pending.to
	}
	if r.object.wanted || r.pending.toWanted {
		r.Jumps[branch] = sat.Add(r.Jumps[branch], r.pending.count)
	}
	r.pending = nil
}

// addressIn takes an address, "+N", "-N", or "*" for the last one.
func (r *reader) addressIn(field string) (uint64, error) {
	switch field[0] {
	case '*':
		return r.address, nil
	case '+':
		step, err := r.number(field[1:])
		return r.address + step, err
	case '-':
		step, err := r.number(field[1:])
		return r.address - step, err
	}
	return r.number(field)
}

func (r *reader) number(field string) (uint64, error) {
	base := 10
	digits, isHex := strings.CutPrefix(field, "0x")
	if isHex {
		base = 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return 0, r.lines.Fail(fault.ErrMalformed, "%s is not a number", fault.Quote(field))
	}
	return n, nil
}
