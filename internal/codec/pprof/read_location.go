package pprof

import (
	"slices"

	"github.com/pgokit/pgokit/internal/fault"
)

// defaultFoldAfter is how many frames are kept as they come. Past
// that, a location that repeats another is stored once, since a frame takes
// twelve times the memory of its two bytes in a file. Ordinary profiles stay
// below it, and are spared the hashing.
const defaultFoldAfter = 1 << 18

// Locations take their frames from blocks, to save an allocation each. A deeper
// location than a block has room for gets a slice of its own from append.
const (
	frameBlock   = 512
	usualDeepest = 16
)

func (d *decoder) location(outer *field) {
	if outer.number != profileLocation {
		return
	}
	if cap(d.spareFrames) < usualDeepest {
		d.spareFrames = make([]Frame, 0, frameBlock)
	}
	var id uint64
	l := Location{Frames: d.spareFrames}
	var f field
	s := d.message(outer)
	for d.next(&s, &f) {
		switch f.number {
		case locationID:
			id = d.number(&f)
		case locationMapping:
			l.Mapping = d.number(&f)
		case locationAddress:
			l.Address = d.number(&f)
		case locationLine:
			if len(l.Frames) > d.limits.MaxInlineDepth {
				d.fail(f.at, fault.ErrLimit, "inlining is deeper than %d", d.limits.MaxInlineDepth)
			}
			l.Frames = append(l.Frames, d.frame(&f))
		}
	}
	if len(l.Frames) == 0 {
		l.Frames = append(l.Frames, Frame{}) // Go counts it as a frame named ""
	}
	d.define(outer, &d.locations, "location", id)

	if d.numFrames >= d.opts.foldAfter && d.fold(l) {
		d.spareFrames = l.Frames[:0]
		return
	}
	d.spareFrames = l.Frames[len(l.Frames):]
	d.numFrames += len(l.Frames)
	l.Frames = slices.Clip(l.Frames)
	d.p.Locations = append(d.p.Locations, l)
}

func (d *decoder) frame(f *field) Frame {
	v := d.flat(f, lineShape)
	if v[lineFunction] == 0 {
		return Frame{}
	}
	index := d.resolve(f, &d.functions, "function", v[lineFunction])
	if d.err != nil {
		return Frame{}
	}
	frame := d.functionFrames[index]
	frame.Line = int64(v[lineNumber])
	return frame
}

// fold notes where in p.Locations a location is to be found, and reports whether
// it is there already. If not, the caller appends it.
func (d *decoder) fold(l Location) (repeats bool) {
	if d.byContent == nil {
		d.byContent = map[uint64]int{}
		d.firstFolded = len(d.p.Locations)
	}
	hash := l.hash()
	place, seen := d.byContent[hash]
	repeats = seen && d.p.Locations[place].equal(l)
	if !repeats {
		place = len(d.p.Locations)
		d.byContent[hash] = place
	}
	d.folded = append(d.folded, place)
	return repeats
}

// place returns where in p.Locations the location with an ID is.
func (d *decoder) place(f *field, id uint64) int {
	index := d.resolve(f, &d.locations, "location", id)
	if len(d.folded) == 0 || index < d.firstFolded {
		return index
	}
	return d.folded[index-d.firstFolded]
}

func (l Location) equal(o Location) bool {
	return l.Address == o.Address && (l.Address == 0 || l.Mapping == o.Mapping) && slices.Equal(l.Frames, o.Frames)
}

// hash need not be strong: a collision only leaves a repeat unfolded.
func (l Location) hash() uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := l.Address
	for _, frame := range l.Frames {
		hash = hash*odd + uint64(frame.Name)
		hash = hash*odd + uint64(frame.Start)
		hash = hash*odd + uint64(frame.Line)
	}
	return hash
}
