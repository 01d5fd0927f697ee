package perfdata

import (
	"math/bits"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
)

func (r *reader) applySample(rec record) error {
	e, err := r.events.of(rec)
	switch {
	case err != nil:
		return err
	case r.events.best.merit == noMerit:
		return rec.fail(fault.ErrUnsupported, "the samples are of %s, which does not show where a program runs; "+
			"record with -e cpu-clock:u", e.kind)
	case !r.events.wanted(e):
		r.facts.OtherEvents++
		return nil
	case e.fields&hasIP == 0 || e.fields&hasThread == 0:
		return rec.fail(fault.ErrUnsupported, "the samples have no address, or no process")
	}
	s := &r.sample
	c := cursor.Inflated(rec.body, rec.offset)
	skipWords(c, e.words(hasIdentifier))
	s.IP = c.Uint64()
	s.Space = r.spaceOf(uint32(c.Uint64()))
	s.Kernel = rec.misc&miscMode != modeUser
	s.Count = 1
	s.Period = e.period
	skipWords(c, e.words(hasTime|hasAddress|hasID|hasStream|hasCPU|hasPeriod))
	e.skipCounters(c)
	s.Callers = e.appendCallers(s.Callers[:0], c)
	if e.fields&hasRaw != 0 {
		c.Bytes(uint64(c.Uint32()))
	}
	s.Branches = e.appendBranches(s.Branches[:0], c)
	e.readRegisters(&s.Registers, c)
	if c.Err() != nil {
		return rec.fail(fault.ErrMalformed, "a sample lacks fields that its event has")
	}
	return r.visit(s)
}

func skipWords(c *cursor.Cursor, n int) { c.Bytes(8 * uint64(n)) }

func (e *event) skipCounters(c *cursor.Cursor) {
	const (
		times     = 1<<0 | 1<<1 // how long it was enabled, and running
		withValue = 1<<2 | 1<<4 // an ID, and a count of losses
		group     = 1 << 3
	)
	if e.fields&hasCounters == 0 {
		return
	}
	values := 1
	if e.counterFormat&group != 0 {
		values = c.Count(c.Uint64(), 8, "counters")
	}
	skipWords(c, bits.OnesCount64(e.counterFormat&times))
	skipWords(c, values*(1+bits.OnesCount64(e.counterFormat&withValue)))
}

func (e *event) appendCallers(callers []uint64, c *cursor.Cursor) []uint64 {
	// The highest addresses are marks, which say whose the following ones are.
	const (
		firstMark = 1<<64 - 4095
		userMark  = 1<<64 - 512
	)
	if e.fields&hasCallChain == 0 {
		return callers
	}
	inUser := false
	for range c.Count(c.Uint64(), 8, "callers") {
		if address := c.Uint64(); address >= firstMark {
			inUser = address == userMark
		} else if inUser {
			callers = append(callers, address)
		}
	}
	return callers
}

func (e *event) appendBranches(branches []recording.Branch, c *cursor.Cursor) []recording.Branch {
	const entrySize = 24 // from, to and flags
	if e.fields&hasBranches == 0 {
		return branches
	}
	n := c.Count(c.Uint64(), entrySize, "branches")
	if e.branchFilter&branchesHaveIndex != 0 {
		c.Uint64()
	}
	entries := c.Bytes(uint64(n) * entrySize)
	if e.branchFilter&branchesCounted != 0 {
		skipWords(c, n)
	}
	for ; len(entries) > 0 && e.tracesBranches(); entries = entries[entrySize:] {
		branches = append(branches, recording.Branch{From: le.Uint64(entries), To: le.Uint64(entries[8:])})
	}
	return branches
}

func (e *event) readRegisters(registers *recording.Registers, c *cursor.Cursor) {
	const abi64 = 2
	registers.Present = 0
	if e.fields&hasRegisters == 0 || c.Uint64() != abi64 {
		return
	}
	registers.Present = e.registers
	for rest := e.registers; rest != 0; rest &= rest - 1 {
		registers.Values[bits.TrailingZeros64(rest)] = c.Uint64()
	}
}
