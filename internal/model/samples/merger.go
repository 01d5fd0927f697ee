package samples

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Merger adds up inputs from many goroutines. It keeps every variant, and
// names apart from GUIDs, so that nothing is decided before Result.
type Merger struct {
	table Table

	mu         sync.Mutex
	sums       map[sumKey]*sum
	flags      Flags
	symbolList map[string]struct{}
	contexts   fault.Mix
	probes     fault.Mix
	idle       []*workspace
}

type sumKey struct {
	sym     uint32
	context string
}

// A sum is one function of the result.
type sum struct {
	mu sync.Mutex
	Function
	// pending holds additions too small to be worth a pass over Entries yet.
	pending []Entry
	// unsorted means that Entries is still as the first input gave it.
	unsorted bool
}

// A workspace is the memory for one input, reused for later ones.
type workspace struct {
	draft  Draft
	sorter sorter
	sums   []*sum
	joined []Entry
}

// Add calls decode to fill a draft, and adds that only if it succeeds.
func (m *Merger) Add(name string, weight uint64, decode func(*Draft) error) error {
	w := m.acquire()
	defer m.release(w)
	if err := decode(&w.draft); err != nil {
		return err
	}
	// The first input is often the only one, so its memory is taken, not copied.
	first := m.register(name, w)
	if first {
		w.draft.chunks = nil
	}
	for i, s := range w.sums {
		f := &w.draft.Functions[i]
		f.Saturated = scale(f.Entries, weight) || f.Saturated
		s.mu.Lock()
		s.Saturated = s.Saturated || f.Saturated
		if first && s.Entries == nil {
			s.Entries, s.unsorted = f.Entries, true
		} else {
			s.add(f.Entries, w)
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
		return &workspace{draft: Draft{Table: &m.table}}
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
// those. It reports whether they are the first.
func (m *Merger) register(name string, w *workspace) (first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := &w.draft
	if m.sums == nil {
		m.sums, m.symbolList = make(map[sumKey]*sum, len(d.Functions)), map[string]struct{}{}
	}
	first = len(m.sums) == 0
	if len(d.Functions) == 0 {
		d.Flags &^= ContextSensitive | ProbeBased
	} else {
		m.contexts.Add(name, choose(d.Flags&ContextSensitive != 0, "context-sensitive", "without contexts"))
		m.probes.Add(name, choose(d.Flags&ProbeBased != 0, "probe-based", "line-based"))
	}
	m.flags |= d.Flags
	for _, symbol := range d.SymbolList {
		m.symbolList[symbol] = struct{}{}
	}

	w.sums = w.sums[:0]
	var context []byte
	for _, f := range d.Functions {
		context = context[:0]
		for _, frame := range f.Context {
			context = binary.AppendUvarint(binary.AppendUvarint(context, uint64(frame.Sym)), uint64(frame.Loc))
		}
		key := sumKey{f.Root().Sym, string(context)}
		s := m.sums[key]
		if s == nil {
			s = &sum{Function: Function{Context: f.Context}}
			m.sums[key] = s
		}
		w.sums = append(w.sums, s)
	}
	return first
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// scale multiplies the counts, and reports whether any overflowed.
func scale(entries []Entry, weight uint64) (saturated bool) {
	if weight == 1 {
		return false
	}
	for i := range entries {
		if e := &entries[i]; e.Key.IsCount() {
			var hi uint64
			if hi, e.Count = bits.Mul64(e.Count, weight); hi != 0 {
				e.Count, saturated = 1<<64-1, true
			}
		}
	}
	return saturated
}

// add joins entries into the sum. Each pass over the sum is paid for by
// additions of a fixed share of its size, so many small inputs cost no more than
// one large one.
func (s *sum) add(entries []Entry, w *workspace) {
	const share = 16
	if s.unsorted {
		w.sorter.sortInPlace(&s.Function)
		s.unsorted = false
	}
	if len(entries)*share < len(s.Entries) {
		if s.pending = append(s.pending, entries...); len(s.pending)*share < len(s.Entries) {
			return
		}
		entries, s.pending = s.pending, nil
	}
	entries = w.sorter.sort(entries)
	s.Saturated = s.Saturated || w.sorter.saturated
	if s.Entries == nil {
		s.Entries = slices.Clone(entries)
		return
	}
	var saturated bool
	w.joined, saturated = join(w.joined, s.Entries, entries)
	s.Saturated = s.Saturated || saturated
	if n := len(w.joined); n > cap(s.Entries) {
		s.Entries = slices.Grow([]Entry(nil), n+n/4)
	}
	s.Entries = append(s.Entries[:0], w.joined...)
}

// join returns the sum of two sorted trees, in buf's storage if it fits. No stack
// is needed: of two entries at different depths, the deeper belongs to a record
// that is already out, so it goes first.
func join(buf, a, b []Entry) (joined []Entry, saturated bool) {
	out := slices.Grow(buf[:0], len(a)+len(b))[:len(a)+len(b)]
	i, j, n := 0, 0, 0
	for ; i < len(a) && j < len(b); n++ {
		x, y := &a[i], &b[j]
		var takeA bool
		switch {
		case x.Depth != y.Depth:
			takeA = x.Depth > y.Depth
		case x.Key != y.Key:
			takeA = x.Key < y.Key
		case x.Sym != y.Sym:
			takeA = x.Sym < y.Sym
		case x.Key.IsRecord() && checksumAfter(a, i) != checksumAfter(b, j):
			takeA = checksumAfter(a, i) < checksumAfter(b, j)
		default:
			out[n] = *x
			saturated = out[n].absorb(y.Count) || saturated
			i, j = i+1, j+1
			continue
		}
		if takeA {
			out[n], i = *x, i+1
		} else {
			out[n], j = *y, j+1
		}
	}
	n += copy(out[n:], a[i:])
	n += copy(out[n:], b[j:])
	return out[:n], saturated
}

func checksumAfter(entries []Entry, record int) uint64 {
	if record+1 < len(entries) && entries[record+1].Key == Checksum {
		return entries[record+1].Count
	}
	return 0
}

// Result ends the merge. No call of Add may be under way or follow.
func (m *Merger) Result(workers int, onLoss loss.Func) (*Handle, error) {
	for _, mix := range []*fault.Mix{&m.contexts, &m.probes} {
		if err := mix.Err(); err != nil {
			return nil, err
		}
	}
	d := Draft{Table: &m.table, Flags: m.flags, SymbolList: slices.Collect(maps.Keys(m.symbolList))}
	d.Functions = make([]Function, 0, len(m.sums))
	for _, s := range m.sums {
		s.Entries = append(s.Entries, s.pending...)
		d.Functions = append(d.Functions, s.Function)
	}
	m.sums, m.idle = nil, nil
	return d.Finish(workers, onLoss), nil
}
