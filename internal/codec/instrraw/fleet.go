// Package instrraw reads raw instrumentation profiles (.profraw), versions 4 to
// 11, of either pointer size and byte order.
//
// Most of a raw file is the same in each run of a binary. A [Fleet] decodes that
// part, the layout, once. Of every later file it only checks that the layout is
// the same, and adds the counters and values to flat arrays.
package instrraw

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// How many layouts are kept, so that memory does not grow with the number of binaries.
const (
	minLayouts     = 4
	maxLayouts     = 256
	maxLayoutBytes = 64 << 20
)

// A Fleet adds raw files to a merger. Calls of Add may overlap.
type Fleet struct {
	merger  *instr.Merger
	workers int

	mu       sync.Mutex
	layouts  []*layout // the latest used comes last
	bytes    int
	building map[header]chan struct{}
	scratch  []*scratch
}

// scratch is the memory that reading one file takes, kept for the next.
type scratch struct {
	data, chunk []byte
	profiles    []*profile
}

// NewFleet returns a Fleet whose files are all in merger after Flush. It may
// use that many goroutines for the first layout, and in Flush.
func NewFleet(merger *instr.Merger, workers int) *Fleet {
	return &Fleet{merger: merger, workers: workers, building: map[header]chan struct{}{}}
}

// pop removes and returns the last item of a list that mu guards, or nil.
func pop[T any](mu *sync.Mutex, list *[]*T) *T {
	mu.Lock()
	defer mu.Unlock()
	if len(*list) == 0 {
		return nil
	}
	last := (*list)[len(*list)-1]
	*list = slices.Delete(*list, len(*list)-1, len(*list))
	return last
}

// Add reads a file. If that fails, nothing has been added.
func (f *Fleet) Add(input string, src *source.Source, weight uint64, onLoss loss.Func) error {
	s := pop(&f.mu, &f.scratch)
	if s == nil {
		s = new(scratch)
	}
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.scratch = append(f.scratch, s)
	}()
	profiles, err := f.read(s, src)
	if err != nil {
		return err
	}

	first := profiles[0]
	h := instr.Header{RawVersion: first.version}
	h.Version, h.Guessed = first.indexedVersion()
	var traits instr.Traits
	valueless := 0
	for _, p := range profiles {
		f.commit(p, weight)
		h.Flags |= p.flags
		h.BinaryIDs = append(h.BinaryIDs, p.ids...)
		traits |= p.layout.traits
		p.layout.reportAmbiguous(onLoss)
		if p.valueless {
			valueless += len(p.layout.siteKinds)
		}
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, valueless,
		"%d value sites are left empty: the file has no value data, as after a run in continuous mode", valueless)
	h.Flags = instrwire.KeepKnown(h.Flags, onLoss)
	h.Traces = []instr.Trace{{Weight: 1, Functions: trace(profiles)}}
	f.merger.AddHeader(input, weight, &h, traits)
	return nil
}

// read decodes and checks all the profiles of a file, of which there is at least one.
func (f *Fleet) read(s *scratch, src *source.Source) ([]*profile, error) {
	known, slide, err := f.load(s, src)
	if err != nil {
		return nil, err
	}
	c := cursor.New(s.data, 0)
	for n := 0; ; n++ {
		if n == len(s.profiles) {
			s.profiles = append(s.profiles, new(profile))
		}
		p, start := s.profiles[n], c.Offset()
		if p.header, p.sections, err = readSections(c); err != nil {
			return nil, err
		}
		if first := s.profiles[0]; p.format != first.format || (p.flags^first.flags)&instr.IR != 0 {
			return nil, fault.AtOffset(start, fault.ErrMalformed,
				"this profile differs from the file's first in version, pointer size, byte order or level of instrumentation")
		}
		if p.ids, err = instrwire.ReadBinaryIDs(p.binaryIDs.cursor(p.format)); err != nil {
			return nil, err
		}
		p.normalize()
		if n == 0 && known != nil && known.sameNames(p) {
			p.layout, p.motion = known, motion{slide: slide}
		} else {
			if n == 0 && known != nil {
				known.restore(p.sections.records.data, slide)
			}
			if p.layout, err = f.layoutOf(p, src); err != nil {
				return nil, err
			}
		}
		if err := cmp.Or(p.readValues(c), p.checkCounters()); err != nil {
			return nil, err
		}

		zeros, ok := nextProfile(c.Rest())
		c.Bytes(uint64(zeros))
		switch {
		case c.Len() == 0:
			return s.profiles[:n+1], nil
		case !ok && c.Len() < 8:
			c.Fail(fault.ErrTruncated, "the %d bytes after the profile are too few for another", c.Len())
		case !ok || c.Pos()%8 != 0:
			c.Fail(fault.ErrMalformed, "the %d bytes after the profile are not another, at a multiple of 8", c.Len())
		}
	}
}

// layoutOf returns a known layout, or decodes a new one. While it does, files
// with the same header wait for it.
func (f *Fleet) layoutOf(p *profile, src *source.Source) (*layout, error) {
	var tried []*layout
	for {
		f.mu.Lock()
		i := slices.IndexFunc(f.layouts, func(l *layout) bool { return l.header == p.header && !slices.Contains(tried, l) })
		if i >= 0 {
			l := f.layouts[i]
			f.mu.Unlock()
			if l.matches(p) {
				return l, nil
			}
			// Binaries that all have the same sizes get only so many tries.
			if tried = append(tried, l); len(tried) < 2*minLayouts {
				continue
			}
			l, err := newLayout(p, src, 1)
			if err == nil {
				l.retired = true
			}
			return l, err
		}
		done, busy := f.building[p.header]
		if !busy {
			f.building[p.header] = make(chan struct{})
		}
		// Other goroutines have nothing better to do only while no layout is known.
		workers := 1
		if len(f.layouts) == 0 && len(f.building) == 1 {
			workers = f.workers
		}
		f.mu.Unlock()
		if busy {
			<-done
			continue
		}
		l, err := newLayout(p, src, workers)
		f.publish(p.header, l)
		return l, err
	}
}

// publish ends the building of a layout, which is nil if that failed.
func (f *Fleet) publish(h header, l *layout) {
	f.mu.Lock()
	close(f.building[h])
	delete(f.building, h)
	if l != nil {
		f.layouts = append(f.layouts, l)
		f.bytes += l.size()
	}
	f.mu.Unlock()
	f.retireWhile(1, func() bool {
		return len(f.layouts) > maxLayouts || len(f.layouts) > minLayouts && f.bytes > maxLayoutBytes
	})
}

// commit adds a profile to a sum of its layout that no other goroutine is using.
func (f *Fleet) commit(p *profile, weight uint64) {
	l := p.layout
	s := pop(&f.mu, &l.idle)
	if s == nil {
		s = newSum(l)
	}
	s.add(p, weight)

	f.mu.Lock()
	retired := l.retired
	if !retired {
		l.idle = append(l.idle, s)
		i := slices.Index(f.layouts, l)
		f.layouts = append(slices.Delete(f.layouts, i, i+1), l)
	}
	f.mu.Unlock()
	if retired {
		s.flush(l, f.merger, 1)
	}
}

// retireWhile gives the sums of the least recently used layouts to the merger.
// It calls tooMany with the mutex held.
func (f *Fleet) retireWhile(workers int, tooMany func() bool) {
	for {
		f.mu.Lock()
		if !tooMany() {
			f.mu.Unlock()
			return
		}
		l := f.layouts[0]
		f.layouts, f.bytes = slices.Delete(f.layouts, 0, 1), f.bytes-l.size()
		sums := l.idle
		l.idle, l.retired = nil, true
		f.mu.Unlock()

		if len(sums) > 0 {
			for _, other := range sums[1:] {
				sums[0].absorb(other, l)
			}
			sums[0].flush(l, f.merger, workers)
		}
	}
}

// Flush gives the merger all that has been added. No Add may be under way.
func (f *Fleet) Flush() {
	f.scratch = nil
	f.retireWhile(f.workers, func() bool { return len(f.layouts) > 0 })
}
