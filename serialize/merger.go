package serialize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/profile"
)

// MergeOptions adjust merging. A nil *MergeOptions means the defaults.
type MergeOptions struct {
	// Read says how each input is read. Its Name and OnLoss are not used.
	Read ReadOptions

	// SkipBadInputs leaves out an input that cannot be read, and reports it,
	// where the merge would otherwise fail. Such an input adds nothing at all.
	SkipBadInputs bool
	// Workers is how many cores the merge aims to keep busy. The default is
	// all of them. The result does not depend on it.
	Workers int

	// Open is how [MergeFiles] opens a path, in place of [os.Open]. It is called
	// from many goroutines.
	Open func(path string) (io.ReadCloser, error)

	// OnProgress is called after each input, never concurrently.
	OnProgress func(Progress)
	// OnLoss is told, when the result is made, of all that reading and merging lost.
	OnLoss func(profile.Loss)
}

// Progress tells how far a merge has come.
type Progress struct {
	Input string // the input just finished
	Done  int    // inputs finished
	Total int    // inputs in all; 0 for a Merger, which cannot know
	Bytes int64  // bytes read from the finished inputs
}

// A Report says what became of the inputs of a merge. Its lists are sorted by name.
type Report struct {
	Merged  int          // inputs that were added
	Empty   []string     // inputs with nothing in them, which fail nothing
	Skipped []*ReadError // inputs left out under SkipBadInputs
}

// ErrMergerDone is returned by a [Merger] whose Result has ended the merge.
var ErrMergerDone = errors.New("the merge has ended")

// A Merger adds up inputs as they arrive, by the rules of [profile.Merge]. Its
// memory follows the size of the result, not the number of inputs. Its methods
// may be called from many goroutines, and any order gives the same result.
//
// P is the model to read the inputs as, such as *profile.Sample, or
// profile.Profile to let them decide. Make one with [NewMerger].
type Merger[P profile.Profile] struct {
	opts  MergeOptions
	total int

	mu       sync.Mutex
	adding   int           // calls under way
	drained  chan struct{} // made by Result, which ends the adding; closed once no call is under way
	done     bool          // the result has been taken
	sums     map[profile.Kind]accumulator
	kind     profile.Kind // of the inputs that were added
	kinds    fault.Mix
	progress Progress
	report   Report
	failures []*ReadError
	losses   []loss.Loss
}

// NewMerger returns a Merger with no inputs yet.
func NewMerger[P profile.Profile](opts *MergeOptions) *Merger[P] {
	return &Merger[P]{opts: *copyOf(opts)}
}

// Add reads one input and adds it, with every count multiplied by weight (0
// means 1). The name is for errors and reports.
//
// An input that cannot be read gives a *[ReadError], which Result then returns
// too; under SkipBadInputs it is only noted. One that ctx cuts short is a bad
// input like any other, except that Add always returns the error. ctx is checked
// between reads of r, and cannot interrupt one.
func (m *Merger[P]) Add(ctx context.Context, name string, weight uint64, r io.Reader) error {
	return m.add(ctx, name, func(opts *ReadOptions, onLoss loss.Func) (profile.Kind, int64, error) {
		src, format, kind, err := begin[P](ctx, r, opts)
		if err == nil {
			err = m.sum(kind).add(src, format, max(weight, 1), opts, onLoss)
		}
		return kind, src.Offset(), err
	})
}

// AddProfile is like [Merger.Add] for a profile in memory, such as the result of
// an earlier merge.
func (m *Merger[P]) AddProfile(ctx context.Context, name string, weight uint64, p P) error {
	if value := reflect.ValueOf(p); !value.IsValid() || value.IsZero() {
		return fmt.Errorf("serialize: profile %q is nil", name)
	}
	return m.add(ctx, name, func(*ReadOptions, loss.Func) (profile.Kind, int64, error) {
		if err := ctx.Err(); err != nil {
			return 0, 0, err
		}
		m.sum(p.Kind()).addProfile(name, max(weight, 1), p)
		return p.Kind(), 0, nil
	})
}

// add runs one input and does the bookkeeping.
func (m *Merger[P]) add(ctx context.Context, name string, run func(*ReadOptions, loss.Func) (kind profile.Kind, size int64, err error)) error {
	if !m.enter() {
		return ErrMergerDone
	}
	defer m.leave()
	opts := m.opts.Read
	opts.Name, opts.OnLoss = name, nil
	var losses []loss.Loss
	var onLoss loss.Func
	if m.opts.OnLoss != nil {
		onLoss = func(l loss.Loss) {
			l.Input = name
			losses = append(losses, l)
		}
	}
	kind, size, err := run(&opts, onLoss)
	failure, _ := errors.AsType[*ReadError](fault.Named(name, err))

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err == nil:
		m.report.Merged++
		m.kind = kind
		m.kinds.Add(name, kind.String()+" data")
		m.losses = append(m.losses, losses...)
	case errors.Is(err, ErrEmpty):
		m.report.Empty = append(m.report.Empty, name)
	case m.opts.SkipBadInputs:
		if m.report.Skipped = append(m.report.Skipped, failure); ctx.Err() != nil {
			return failure
		}
	default:
		m.failures = append(m.failures, failure)
		return failure
	}
	m.progress = Progress{Input: name, Done: m.progress.Done + 1, Total: m.total, Bytes: m.progress.Bytes + size}
	if m.opts.OnProgress != nil {
		m.opts.OnProgress(m.progress)
	}
	return nil
}

// enter reports whether an input may still be added. If so, leave must follow.
func (m *Merger[P]) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drained == nil {
		m.adding++
	}
	return m.drained == nil
}

func (m *Merger[P]) leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.adding--; m.adding == 0 && m.drained != nil {
		close(m.drained)
	}
}

// end stops the adding, and waits for the calls under way. It returns the report
// so far, and no error to just one caller, who then has the Merger to itself.
func (m *Merger[P]) end(ctx context.Context) (Report, error) {
	m.mu.Lock()
	if m.drained == nil {
		if m.drained = make(chan struct{}); m.adding == 0 {
			close(m.drained)
		}
	}
	m.mu.Unlock()
	select {
	case <-m.drained:
	case <-ctx.Done():
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done {
		return Report{}, ErrMergerDone
	}
	err := ctx.Err()
	m.done = err == nil
	return Report{m.report.Merged, slices.Sorted(slices.Values(m.report.Empty)), slices.SortedFunc(slices.Values(m.report.Skipped), compareErrors)}, err
}

func (m *Merger[P]) sum(kind profile.Kind) accumulator {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sums == nil {
		m.sums = map[profile.Kind]accumulator{}
	}
	if m.sums[kind] == nil {
		m.sums[kind] = modelOf(kind).newAccumulator(parallel.Workers(m.opts.Workers))
	}
	return m.sums[kind]
}

// Result waits for the calls of Add that are under way, settles conflicts and
// returns the merged profile. That ends the merge: to go on, give the result to
// a new Merger. If ctx ends the wait, nothing is lost, and Result may be called again.
//
// Kinds that cannot mix give a *[profile.MixError]. With no usable input the
// profile is empty, unless P is profile.Profile: then its model is unknown, and
// the error wraps [ErrEmpty]. The report is valid even with an error.
func (m *Merger[P]) Result(ctx context.Context) (P, Report, error) {
	var none P
	report, err := m.end(ctx)
	if err != nil {
		return none, report, err
	}
	p, err := m.settle()
	m.sums = nil
	if err != nil {
		return none, report, err
	}
	if onLoss := lossFunc(m.opts.OnLoss, ""); onLoss != nil {
		for _, skipped := range report.Skipped {
			cause := *skipped
			cause.Input = ""
			m.losses = append(m.losses, loss.Loss{Kind: loss.SkippedInput, Input: skipped.Input, Count: 1, Detail: cause.Error()})
		}
		slices.SortFunc(m.losses, loss.Compare)
		for _, l := range m.losses {
			onLoss(l)
		}
	}
	return p.(P), report, nil
}

func (m *Merger[P]) settle() (profile.Profile, error) {
	if len(m.failures) > 0 {
		return nil, slices.MinFunc(m.failures, compareErrors)
	}
	if err := m.kinds.Err(); err != nil {
		return nil, err
	}
	kind := cmp.Or(kindOf[P](), m.kind)
	if kind == 0 {
		return nil, fmt.Errorf("%w: no input holds a profile, so its kind is unknown", ErrEmpty)
	}
	return m.sum(kind).result(func(l loss.Loss) { m.losses = append(m.losses, l) })
}

func compareErrors(a, b *ReadError) int {
	return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Error(), b.Error()))
}
