package samples

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Merger adds up inputs from many goroutines. It keeps every variant, and
// names apart from GUIDs, so that nothing is decided before Result.
type Merger struct {
	Thresholds Thresholds

	table Table

	mu         sync.Mutex                  // for the fields below; each sum has a lock of its own
	sums       map[time.Duration]*sumIndex // apart for each tick, until it is known what unit they share
	clocks     clocks
	flags      Flags
	symbolList map[string]struct{}
	mixes      [2]fault.Mix // one for each of Flags.Kinds
	idle       []*workspace
	workspaces int // idle or not
}

// A workspace is the memory for one input, reused for later ones.
type workspace struct {
	draft  Draft
	sums   []*sum // parallel to draft.Functions
	joined []Entry
}

// Add calls decode to fill a draft, and adds that only if it succeeds.
func (m *Merger) Add(name string, weight uint64, decode func(*Draft) error) error {
	w := m.acquire()
	defer m.release(w)
	if err := decode(&w.draft); err != nil {
		return err
	}
	// An input that may be the only one has its memory taken, not copied. Where
	// others follow that is a waste, since the sums outgrow it but cannot free it.
	isAlone := m.register(name, w)
	if isAlone {
		w.draft.arena = arena{}
	}
	for i, s := range w.sums {
		f := &w.draft.Functions[i]
		f.scale(weight)
		s.mu.Lock()
		if isAlone && s.Entries == nil {
			s.adopt(f)
		} else {
			s.add(f, w)
		}
		s.mu.Unlock()
	}
	return nil
}

// AddProfile adds a finished profile.
func (m *Merger) AddProfile(name string, weight uint64, p *Profile) {
	_ = m.Add(name, weight, func(d *Draft) error { // only decode can fail
		d.AddProfile(p)
		return nil
	})
}

func (m *Merger) acquire() *workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.idle) == 0 {
		m.workspaces++
		return &workspace{draft: Draft{Table: &m.table, Thresholds: m.Thresholds}}
	}
	w := m.idle[len(m.idle)-1]
	m.idle = m.idle[:len(m.idle)-1]
	return w
}

func (m *Merger) release(w *workspace) {
	w.draft.reset()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idle = append(m.idle, w)
}

// register adds all of an input but its functions, and finds the sum for each of
// those. It reports whether no other input has been seen.
func (m *Merger) register(name string, w *workspace) (isAlone bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := &w.draft
	if m.sums == nil {
		m.sums = map[time.Duration]*sumIndex{}
		m.symbolList = map[string]struct{}{}
	}
	isAlone = len(m.sums) == 0 && m.workspaces == 1

	if len(d.Functions) == 0 {
		d.Flags &^= ContextSensitive | ProbeBased // an empty input mixes with any other
	} else {
		for i, kind := range d.Flags.Kinds() {
			m.mixes[i].Add(name, kind)
		}
		m.clocks.add(name, d.Clock)
	}
	m.flags |= d.Flags
	for _, symbol := range d.SymbolList {
		m.symbolList[symbol] = struct{}{}
	}

	sums := m.sums[d.Clock.Tick]
	if sums == nil {
		sums = new(sumIndex)
		m.sums[d.Clock.Tick] = sums
	}
	w.sums = w.sums[:0]
	for i := range d.Functions {
		w.sums = append(w.sums, sums.of(&d.Functions[i]))
	}
	return isAlone
}

// scale multiplies the counts in place.
func (f *Function) scale(weight uint64) {
	if weight == 1 {
		return
	}
	for i := range f.Entries {
		e := &f.Entries[i]
		if !e.Key.IsCount() {
			continue
		}
		overflow, product := bits.Mul64(e.Count, weight)
		e.Count = product
		if overflow != 0 {
			e.Count = math.MaxUint64
			f.Saturated = true
		}
	}
}

// Result ends the merge. No call of Add may be under way or follow.
func (m *Merger) Result(workers int, onLoss loss.Func) (*Handle, error) {
	for _, mix := range m.mixes {
		if err := mix.Err(); err != nil {
			return nil, err
		}
	}
	tick, err := m.clocks.commonTick()
	if err != nil {
		return nil, err
	}
	m.clocks.reportAssumed(onLoss)

	d := Draft{
		Table:      &m.table,
		Flags:      m.flags,
		SymbolList: slices.Collect(maps.Keys(m.symbolList)),
		Thresholds: m.Thresholds,
	}
	for own, sums := range m.sums {
		d.Functions = slices.Grow(d.Functions, len(sums.all))
		for _, s := range sums.all {
			s.Entries = append(s.Entries, s.pending...)
			if own != 0 {
				s.scale(uint64(own / tick))
			}
			d.Functions = append(d.Functions, s.Function)
		}
	}
	// The collector can have these while Finish allocates.
	m.sums = nil
	m.idle = nil
	return d.Finish(workers, onLoss), nil
}
