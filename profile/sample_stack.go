package profile

import (
	"errors"
	"math"

	"github.com/pgokit/pgokit/internal/model/samples"
)

// A stackStep is a record or a line that [SampleBuilder.AddStack] has added to
// before, so that memory follows the number of distinct stacks, not of calls.
type stackStep struct {
	in  *SampleRecordBuilder // nil at the top level
	key samples.Key
	sym uint32
}

// A stackCount is where the count of a stackStep is kept.
type stackCount struct {
	record *SampleRecordBuilder
	entry  int
}

// AddStack adds the samples of one instruction, given its inline stack. The first
// frame is the function that the binary has, and each later one was inlined at the
// Location of the one before. The last frame's Location is the instruction's own.
//
// The count is added to that line, and to the total of every frame's record. The result
// is the last of those, to which call targets can be added. For head samples, call
// [SampleBuilder.AddFunction] with a total of 0.
func (b *SampleBuilder) AddStack(stack []Frame, count uint64) *SampleRecordBuilder {
	if len(stack) == 0 {
		b.err = errors.New("profile: an inline stack has no frames")
		stack = make([]Frame, 1)
	}
	if b.stacks == nil {
		b.stacks = map[stackStep]stackCount{}
	}
	var record *SampleRecordBuilder
	var at Location
	for _, frame := range stack {
		step := stackStep{in: record, key: samples.Record.At(at.packed()), sym: b.symbol(frame.Function)}
		switch {
		case b.stacks[step].add(count):
		case record == nil:
			b.stacks[step] = stackCount{record: b.AddFunction(frame.Function, count, 0)}
		default:
			b.stacks[step] = stackCount{record: record.AddInlinee(at, frame.Function, count)}
		}
		record = b.stacks[step].record
		at = frame.Location
	}
	line := stackStep{in: record, key: samples.Line.At(at.packed())}
	if !b.stacks[line].add(count) {
		b.stacks[line] = stackCount{record: record, entry: len(record.entries)}
		record.AddCount(at, count)
	}
	return record
}

// add returns false if there is no count yet, or no room in it. A second one is then
// started, and Build reports that their sum saturates.
func (c stackCount) add(count uint64) bool {
	if c.record == nil || c.record.entries[c.entry].Count > math.MaxUint64-count {
		return false
	}
	c.record.entries[c.entry].Count += count
	return true
}
