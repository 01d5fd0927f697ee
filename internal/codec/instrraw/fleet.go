// Package instrraw reads raw instrumentation profiles (.profraw), versions 4 to
// 11, of either pointer size and byte order.
//
// Most of a raw file is the same in each run of a binary. A [Fleet] decodes that
// part, the layout, once. Of every later file it only checks that the layout is
// the same, and adds the counters and values to flat arrays.
package instrraw

import (
	"cmp"
	"sync"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/source"
)

// Tuning holds the thresholds that choose a path, so that tests can take every
// path with little data. It never changes a result. A zero field means the default.
type Tuning struct {
	// Layouts is how many are kept, so that memory does not grow with the number of binaries.
	Layouts int
	// LayoutBytes limits their size too, once there are more than minLayouts.
	LayoutBytes int
	// Tries is how many layouts with its header a profile is compared with, so that
	// binaries that all have the same sizes do not take quadratic time.
	Tries int
	// Waiting is how many profiles of one file wait, decoded, until all of it has
	// been checked. The rest are added up apart, so that repeats take no memory.
	Waiting int
	// ManyRecords is the least work that is worth another goroutine.
	ManyRecords int
}

// minLayouts are kept however large, since a few binaries that take turns are common.
const minLayouts = 4

func (t Tuning) orDefault() Tuning {
	return Tuning{
		Layouts:     cmp.Or(t.Layouts, 256),
		LayoutBytes: cmp.Or(t.LayoutBytes, 64<<20),
		Tries:       cmp.Or(t.Tries, 8),
		Waiting:     cmp.Or(t.Waiting, 256),
		ManyRecords: cmp.Or(t.ManyRecords, 1024),
	}
}

// A Fleet adds raw files to a merger. Calls of Add may overlap.
type Fleet struct {
	merger  *instrmerge.Merger
	workers int
	tuning  Tuning

	mu       sync.Mutex
	layouts  []*layout                // the latest used comes last
	bytes    int                      // that they take
	building map[header]chan struct{} // closed once a layout with the header is ready, or has failed
	scratch  []*scratch               // not in use
}

// scratch is the memory that reading one file takes, kept for the next.
type scratch struct {
	data     []byte
	profiles []*profile
}

func (s *scratch) profile(i int) *profile {
	if i == len(s.profiles) {
		s.profiles = append(s.profiles, new(profile))
	}
	return s.profiles[i]
}

// NewFleet returns a Fleet whose files are all in merger after Flush. It may
// use that many goroutines for the first layout, and in Flush.
func NewFleet(merger *instrmerge.Merger, workers int, tuning Tuning) *Fleet {
	return &Fleet{merger: merger, workers: workers, tuning: tuning.orDefault(), building: map[header]chan struct{}{}}
}

func (f *Fleet) takeScratch() *scratch {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.scratch) == 0 {
		return new(scratch)
	}
	return pop(&f.scratch)
}

func (f *Fleet) returnScratch(s *scratch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scratch = append(f.scratch, s)
}

// pop removes and returns the last item of a list.
func pop[T any](list *[]*T) *T {
	last := len(*list) - 1
	item := (*list)[last]
	(*list)[last] = nil
	*list = (*list)[:last]
	return item
}

// Add reads a file, taking the records that it lacks from whichever of the
// executables wrote it. If that fails, nothing has been added.
func (f *Fleet) Add(
	input string, src *source.Source, weight uint64, onLoss loss.Func, executables ...*Correlation,
) error {
	s := f.takeScratch()
	defer f.returnScratch(s)
	data, err := src.ReadAll(instrwire.Buffer(src, s.data))
	if err != nil {
		return err
	}
	s.data = data

	file := newFile(data, src, executables)
	waiting := 0
	for file.more() && waiting < f.tuning.Waiting {
		if err := file.next(s.profile(waiting), f); err != nil {
			return err
		}
		waiting++
	}
	if file.more() {
		if err := f.addRest(file, weight); err != nil {
			return err
		}
	}
	for _, p := range s.profiles[:waiting] {
		f.commit(p, weight, &file.repeats)
	}
	file.report(onLoss)
	file.addHeaders(f.merger, input, weight)
	return nil
}

// addRest adds the rest of a file's profiles, or none. They go through a Fleet and
// a merger of their own.
func (f *Fleet) addRest(file *file, weight uint64) error {
	stage := NewFleet(f.merger.NewStage(), 1, f.tuning)
	var p profile
	for file.more() {
		if err := file.next(&p, stage); err != nil {
			return err
		}
		stage.commit(&p, weight, &file.repeats)
	}
	stage.Flush()
	f.merger.Absorb(stage.merger)
	return nil
}

// Flush gives the merger all that has been added. No Add may be under way.
func (f *Fleet) Flush() {
	f.scratch = nil
	for len(f.layouts) > 0 {
		l, sums := f.retireOldest()
		f.flush(l, sums, f.workers)
	}
}
