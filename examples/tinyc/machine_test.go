package main

import (
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A machine interprets tinyc's IR. It counts every call and edge for itself, which
// gives the truth, and it stands in for LLVM's runtime where there is none.
type machine struct {
	program []*function
	output  strings.Builder
	tallies map[string]*tally
	stopped bool // by a division by zero
}

type tally struct {
	calls    uint64
	edges    [][2]uint64
	counters []uint64
	callees  []map[string]uint64 // by value site
}

func interpret(program []*function) *machine {
	m := &machine{program: program, tallies: map[string]*tally{}}
	for _, f := range program {
		t := &tally{edges: make([][2]uint64, len(f.blocks)), counters: make([]uint64, f.counters)}
		for _, b := range f.blocks {
			for _, in := range b.code {
				if in.op == opNoteCallee {
					t.callees = append(t.callees, map[string]uint64{})
				}
			}
		}
		m.tallies[f.name] = t
	}
	m.call(program[m.address("main.main")], nil)
	return m
}

func (m *machine) address(name symbol) int64 {
	return int64(slices.IndexFunc(m.program, func(f *function) bool { return f.name == string(name) }))
}

func (m *machine) call(f *function, args []int64) int64 {
	variables := make([]int64, f.variables)
	copy(variables, args)
	value := func(o operand) int64 {
		switch o := o.(type) {
		case variable:
			return variables[o]
		case symbol:
			return m.address(o)
		}
		return int64(o.(constant))
	}
	t := m.tallies[f.name]
	t.calls++
	for at := 0; ; {
		b := f.blocks[at]
		for _, in := range b.code {
			var args []int64
			for _, arg := range in.args {
				args = append(args, value(arg))
			}
			switch in.op {
			case opCopy:
				variables[in.result] = args[0]
			case opBinary:
				if m.stopped = in.divides() && args[1] == 0; !m.stopped {
					variables[in.result] = apply(in.operator, args[0], args[1])
				}
			case opCall:
				variables[in.result] = m.call(m.program[value(in.callee)], args)
			case opPrint:
				fmt.Fprintln(&m.output, args[0])
			case opCount:
				t.counters[in.index]++
			case opNoteCallee:
				t.callees[in.index][m.program[value(in.callee)].name]++
			}
			if m.stopped {
				return 0
			}
		}
		slot := 0
		switch {
		case len(b.successors) == 0:
			return value(b.value)
		case len(b.successors) == 2 && value(b.value) == 0:
			slot = 1
		}
		t.edges[at][slot]++
		at = b.successors[slot]
	}
}

func apply(operator token.Token, x, y int64) int64 {
	var holds bool
	switch operator {
	case token.ADD:
		return x + y
	case token.SUB:
		return x - y
	case token.MUL:
		return x * y
	case token.QUO:
		return x / y
	case token.REM:
		return x % y
	case token.AND:
		return x & y
	case token.OR:
		return x | y
	case token.XOR:
		return x ^ y
	case token.EQL, token.NEQ:
		holds = (x == y) == (operator == token.EQL)
	case token.LSS, token.GEQ:
		holds = (x < y) == (operator == token.LSS)
	case token.GTR, token.LEQ:
		holds = (x > y) == (operator == token.GTR)
	}
	if holds {
		return 1
	}
	return 0
}

// profile returns what LLVM's runtime would have written.
func (m *machine) profile() (*profile.Instr, error) {
	var builder profile.InstrBuilder
	builder.AddFlags(profile.InstrIR | profile.InstrEntryFirst)
	for _, f := range m.program {
		record := builder.AddRecord(funcref.Name(f.name), f.hash, m.tallies[f.name].counters...)
		for _, callees := range m.tallies[f.name].callees {
			var values []profile.InstrValue
			for name, count := range callees {
				values = append(values, profile.InstrValue{Target: funcref.Name(name), Count: count})
			}
			record.AddSite(profile.ValueCallTarget, values...)
		}
	}
	return builder.Build(nil)
}
