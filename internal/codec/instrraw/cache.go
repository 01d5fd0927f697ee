package instrraw

import (
	"slices"

	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/source"
)

// A layout that a Fleet keeps has sums, one for each goroutine that has added to it
// at the same time. Retiring it gives them to the merger. A sum that is in use just
// then, or that belongs to a layout that was never kept, follows when its use ends.

// layoutOf returns a known layout, or decodes a new one. While it does, profiles
// with the same header wait for it.
func (f *Fleet) layoutOf(p *profile, src *source.Source) (*layout, error) {
	var tried []*layout
	for len(tried) < f.tuning.Tries {
		candidate, building, workers := f.nextStep(p.header, tried)
		switch {
		case candidate != nil:
			if candidate.matches(p) {
				return candidate, nil
			}
			tried = append(tried, candidate)
		case building != nil:
			<-building
		default:
			l, err := newLayout(p, src, workers)
			f.publish(p.header, l)
			return l, err
		}
	}
	l, err := newLayout(p, src, 1)
	if err != nil {
		return nil, err
	}
	l.retired = true
	return l, nil
}

// nextStep returns one of three things: a layout with the header that has not been
// tried, a channel to wait on while another goroutine builds one, or the number of
// goroutines on which the caller is now to build one, and then publish it.
func (f *Fleet) nextStep(h header, tried []*layout) (candidate *layout, building chan struct{}, workers int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range f.layouts {
		if l.header == h && !slices.Contains(tried, l) {
			return l, nil, 0
		}
	}
	if done, busy := f.building[h]; busy {
		return nil, done, 0
	}
	f.building[h] = make(chan struct{})
	// Other goroutines have nothing better to do only while no layout is known.
	if len(f.layouts) == 0 && len(f.building) == 1 && h.records >= uint64(f.tuning.ManyRecords) {
		return nil, nil, f.workers
	}
	return nil, nil, 1
}

// publish ends the building of a layout, which is nil if that failed, and makes room for it.
func (f *Fleet) publish(h header, l *layout) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.building[h])
	delete(f.building, h)
	if l != nil {
		f.layouts = append(f.layouts, l)
		f.bytes += l.size()
	}
	for len(f.layouts) > f.tuning.Layouts || len(f.layouts) > minLayouts && f.bytes > f.tuning.LayoutBytes {
		oldest, sums := f.retireOldest()
		f.mu.Unlock() // flushing is slow, and needs nothing that the lock guards
		f.flush(oldest, sums, 1)
		f.mu.Lock()
	}
}

// retireOldest removes the least recently used layout, and returns it with its idle
// sums. The caller must hold the lock, or be alone.
func (f *Fleet) retireOldest() (*layout, []*sum) {
	l := f.layouts[0]
	f.layouts = slices.Delete(f.layouts, 0, 1)
	f.bytes -= l.size()
	sums := l.idle
	l.idle = nil
	l.retired = true
	return l, sums
}

// commit adds a profile to a sum of its layout that no other goroutine is using.
func (f *Fleet) commit(p *profile, weight uint64, repeats *instrmerge.Repeats) {
	s := f.takeSum(p.layout)
	if s == nil {
		s = newSum(p.layout)
	}
	s.add(p, weight, repeats)
	if !f.returnSum(p.layout, s) {
		f.flush(p.layout, []*sum{s}, 1)
	}
}

// takeSum returns nil if no sum of the layout is idle.
func (f *Fleet) takeSum(l *layout) *sum {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(l.idle) == 0 {
		return nil
	}
	return pop(&l.idle)
}

// returnSum makes the layout the latest used. It returns false if that has been retired.
func (f *Fleet) returnSum(l *layout, s *sum) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.retired {
		return false
	}
	l.idle = append(l.idle, s)
	i := slices.Index(f.layouts, l)
	f.layouts = append(slices.Delete(f.layouts, i, i+1), l)
	return true
}

// flush gives the merger the sums of a layout, on up to that many goroutines, and uses them up.
func (f *Fleet) flush(l *layout, sums []*sum, workers int) {
	if len(sums) == 0 {
		return
	}
	for _, other := range sums[1:] {
		sums[0].absorb(other, l)
	}
	sums[0].flush(l, f.merger, min(workers, 1+len(l.functions)/f.tuning.ManyRecords))
}
