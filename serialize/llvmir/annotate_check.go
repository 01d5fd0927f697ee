package llvmir

import (
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// CheckProfile returns an error if a profile comes from a binary with too little debug
// information. Such a profile has source names where it should have symbols, and counts
// lines from the top of the file, so it neither applies nor can be repaired. The error
// wraps [errors.ErrUnsupported]. [Module.Annotate] makes this check itself.
func (m *Module) CheckProfile(p *profile.Sample) error {
	if p.Flags()&profile.SampleProbeBased != 0 {
		return nil
	}
	var absolute, relative uint64
	var example *Function
	for _, f := range m.functions {
		if samples := f.samplesAtAbsoluteLines(p); samples > 0 {
			absolute = sat.Add(absolute, samples)
			example = f
		}
	}
	if absolute == 0 {
		return nil
	}
	for _, f := range m.functions {
		if own, err := p.Lookup(funcref.Name(f.name)); err == nil {
			relative = sat.Add(relative, f.samplesAt(own, Frame.LineOffset))
		}
	}
	// Among many functions that fit, a namesake in another file may match by chance.
	if absolute <= relative {
		return nil
	}
	return fault.Unsupported(fmt.Sprintf("the profile has source names and absolute lines, as for %s; "+
		"build the profiled binary with rustc's -Cdebuginfo=1, or clang's -fdebug-info-for-profiling",
		fault.Quote(m.metadata.sourceName(example.dbg))))
}

// samplesAtAbsoluteLines returns the samples that the record under a function's source
// name has at the function's lines, counted from the top of the file. It returns 0
// unless that is most of them, and no edit of the function would explain it.
func (f *Function) samplesAtAbsoluteLines(p *profile.Sample) uint64 {
	subprogram, ok := f.Subprogram()
	if !ok {
		return 0
	}
	name := f.module.metadata.sourceName(f.dbg)
	record, err := p.Lookup(funcref.Name(name))
	if err != nil {
		return 0
	}
	// A source name where a symbol should be is proof. In C only the lines can tell.
	if name == subprogram.Name && (subprogram.Line <= mostLinesDeleted || startsAbove(record, subprogram.Line)) {
		return 0
	}
	samples := f.samplesAt(record, func(frame Frame) uint16 { return uint16(frame.Line) })
	if samples <= samplesWhere(record, func(uint16) bool { return true })/2 {
		return 0
	}
	return samples
}

// startsAbove reports whether a record has samples between line 0 and a line of the file.
func startsAbove(record profile.SampleRecord, line uint32) bool {
	return samplesWhere(record, func(offset uint16) bool { return offset > 0 && uint32(offset) < line }) > 0
}

// samplesAt returns the samples that a record has at the function's own lines.
func (f *Function) samplesAt(record profile.SampleRecord, offsetOf func(Frame) uint16) uint64 {
	offsets := map[uint16]bool{}
	for i := range f.instructions {
		var outermost Frame
		for frame := range (Instruction{module: f.module, instruction: &f.instructions[i]}).Frames() {
			outermost = frame
		}
		if outermost.Line != 0 {
			offsets[offsetOf(outermost)] = true
		}
	}
	return samplesWhere(record, func(offset uint16) bool { return offsets[offset] })
}

// samplesWhere adds up a record's lines and inlined copies at some offsets.
func samplesWhere(record profile.SampleRecord, has func(offset uint16) bool) uint64 {
	var sum uint64
	for at, count := range record.Lines() {
		if has(at.Offset) {
			sum = sat.Add(sum, count)
		}
	}
	for at, inlinee := range record.Inlinees() {
		if has(at.Offset) {
			sum = sat.Add(sum, inlinee.Total())
		}
	}
	return sum
}
