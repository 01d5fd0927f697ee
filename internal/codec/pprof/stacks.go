package pprof

import (
	"context"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// A Mapping is memory, from Start up to Limit, that holds a file from Offset on.
type Mapping struct {
	Start, Limit, Offset uint64
	File, BuildID        string
}

func (d *decoder) mapping(f *field) {
	v := d.flat(f, mappingShape)
	d.define(f, &d.mappings, "mapping", v[mappingID])
	if d.opts.OnSample == nil {
		return
	}
	if d.p.Mappings == nil {
		d.p.Mappings = map[uint64]Mapping{}
		d.p.MainMapping = v[mappingID]
	}
	d.p.Mappings[v[mappingID]] = Mapping{
		Start:   v[mappingStart],
		Limit:   v[mappingLimit],
		Offset:  v[mappingOffset],
		File:    string(d.text(v[mappingFile])),
		BuildID: string(d.text(v[mappingBuildID])),
	}
}

// A StackBuilder finds the edges that Go would, in stacks that are not from a file.
// The zero StackBuilder is ready for use.
type StackBuilder struct {
	p     Profile
	names map[string]int
}

// Frame returns a frame of a function.
func (b *StackBuilder) Frame(function string, start, line int64) Frame {
	if b.names == nil {
		b.names = map[string]int{"": unnamed}
		b.p.Names = []string{""}
	}
	id, ok := b.names[function]
	if !ok {
		id = len(b.p.Names)
		b.names[function] = id
		b.p.Names = append(b.p.Names, function)
	}
	return Frame{Name: id, Start: start, Line: line}
}

// Location adds a location with at least one frame, the innermost first, and returns its number.
func (b *StackBuilder) Location(frames []Frame) int {
	number := len(b.p.Locations)
	b.p.Locations = append(b.p.Locations, Location{Address: uint64(number), Frames: frames})
	return number
}

// Add adds the samples of a leaf location and its caller, which may be None.
func (b *StackBuilder) Add(leaf, caller int, value int64) {
	b.p.Stacks = append(b.p.Stacks, Stack{Leaf: leaf, Caller: caller, Value: callgraph.Product(value, 1)})
}

// Analyze returns what Go makes of the stacks.
func (b *StackBuilder) Analyze(ctx context.Context, s callgraph.Sampling, onLoss loss.Func) (*Analysis, error) {
	b.p.Sampling = s
	b.p.interrupted = ctx.Err
	return Analyze(&b.p, onLoss)
}
