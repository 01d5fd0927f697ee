package serialize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/profile"
)

// ErrMergerDone is returned by a [Merger] whose Result has ended the merge.
var ErrMergerDone = errors.New("the merge has ended")

// A Merger adds up inputs as they arrive, by the rules of [profile.Merge]. Its
// memory follows the size of the result, not the number of inputs. Its methods
// may be called from many goroutines, and any order gives the same result.
//
// Pprof inputs of different periods or units add up as time. For a Sample, which
// has no unit, a count of 1 is then the longest time that divides them all; other
// formats cannot be added to such a sum, or to nanoseconds.
//
// P is the model to read the inputs as, such as *profile.Sample, or
// profile.Profile to let them decide. Make one with [NewMerger].
type Merger[P profile.Profile] struct {
	opts  MergeOptions
	total int

	// progressTurn is a lock on progress and OnProgress, which a context can give up waiting for.
	progressTurn chan struct{}
	progress     Progress

	mu      sync.Mutex
	adding  int           // inputs being read
	drained chan struct{} // made by Result, which ends the adding; closed once no input is being read
	done    bool          // the result has been taken
	sums    map[profile.Kind]accumulator
	kind    profile.Kind // of the inputs that were added
	kinds   fault.Mix
	report  Report
	failure *ReadError // the least of those so far
	losses  []loss.Loss
}

// NewMerger returns a Merger with no inputs yet.
func NewMerger[P profile.Profile](opts *MergeOptions) *Merger[P] {
	return &Merger[P]{opts: *copyOf(opts), progressTurn: make(chan struct{}, 1)}
}

// Add reads one input and adds it, with every count multiplied by weight (0
// means 1). The name is for errors and reports.
//
// An input that cannot be read gives a *[ReadError], which Result then returns
// too; under SkipBadInputs it is only noted. One that ctx cuts short is a bad
// input like any other, except that Add always returns the error. ctx stops the
// decoding, but cannot interrupt a read of r.
func (m *Merger[P]) Add(ctx context.Context, name string, weight uint64, r io.Reader) error {
	return m.add(ctx, name, func(opts *ReadOptions, onLoss loss.Func) outcome {
		src, format, kind, err := begin[P](ctx, r, opts)
		src.Skippable = m.opts.SkipBadInputs
		if err == nil {
			err = m.sum(kind).add(src, format, max(weight, 1), opts, onLoss)
		}
		return outcome{kind: kind, format: format, size: src.Offset(), err: err}
	})
}

// AddProfile is like [Merger.Add] for a profile in memory, such as the result of
// an earlier merge. A nil profile is an error.
func (m *Merger[P]) AddProfile(ctx context.Context, name string, weight uint64, p P) error {
	if isNil(p) {
		return fmt.Errorf("serialize: profile %q is nil", name)
	}
	return m.add(ctx, name, func(*ReadOptions, loss.Func) outcome {
		if err := ctx.Err(); err != nil {
			return outcome{err: err}
		}
		m.sum(p.Kind()).addProfile(name, max(weight, 1), p)
		return outcome{kind: p.Kind()}
	})
}

// An outcome is what became of one input.
type outcome struct {
	kind   profile.Kind
	format Format // 0 for a profile in memory
	size   int64  // bytes read
	err    error
}

// An adder adds one input to the sums, or else adds nothing.
type adder func(*ReadOptions, loss.Func) outcome

// add runs one input and does the bookkeeping.
func (m *Merger[P]) add(ctx context.Context, name string, run adder) error {
	size, err := m.runAndRecord(ctx, name, run)
	if err == nil && m.opts.OnProgress != nil {
		m.tellProgress(ctx, name, size)
	}
	return err
}

// runAndRecord is the part of add that Result waits for.
func (m *Merger[P]) runAndRecord(ctx context.Context, name string, run adder) (size int64, err error) {
	if !m.enter() {
		return 0, ErrMergerDone
	}
	defer m.leave()

	opts := m.opts.Read
	opts.Name = name
	opts.OnLoss = nil
	// The losses count only if the input does.
	var losses []loss.Loss
	var onLoss loss.Func
	if m.opts.OnLoss != nil {
		onLoss = func(l loss.Loss) {
			l.Input = name
			losses = append(losses, l)
		}
	}
	result := run(&opts, onLoss)
	failure, _ := errors.AsType[*ReadError](fault.Named(name, result.err))

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case failure == nil:
		m.report.Merged++
		if result.format != 0 && !slices.Contains(m.report.Formats, result.format) {
			m.report.Formats = append(m.report.Formats, result.format)
		}
		m.kind = result.kind
		m.kinds.Add(name, result.kind.String()+" data")
		m.losses = append(m.losses, losses...)
	case errors.Is(failure, ErrEmpty):
		m.report.Empty = append(m.report.Empty, name)
	case m.opts.SkipBadInputs && !isMachineFault(failure):
		m.report.Skipped = append(m.report.Skipped, failure)
		if ctx.Err() != nil {
			return 0, failure
		}
	default:
		if m.failure == nil || compareErrors(failure, m.failure) < 0 {
			m.failure = failure
		}
		return 0, failure
	}
	return result.size, nil
}

func (m *Merger[P]) tellProgress(ctx context.Context, name string, size int64) {
	select {
	case m.progressTurn <- struct{}{}:
	case <-ctx.Done():
		return
	}
	defer func() { <-m.progressTurn }()
	m.progress = Progress{Input: name, Done: m.progress.Done + 1, Total: m.total, Bytes: m.progress.Bytes + size}
	m.opts.OnProgress(m.progress)
}

// hasFailedBefore reports whether the merge has an error that no failure of the named input could displace.
func (m *Merger[P]) hasFailedBefore(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure != nil && m.failure.Input <= name
}

// enter reports whether an input may still be added. If so, leave must follow.
func (m *Merger[P]) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drained != nil {
		return false
	}
	m.adding++
	return true
}

func (m *Merger[P]) leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.adding--
	if m.adding == 0 && m.drained != nil {
		close(m.drained)
	}
}

// stopAdding returns a channel that is closed once no input is being read.
func (m *Merger[P]) stopAdding() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drained == nil {
		m.drained = make(chan struct{})
		if m.adding == 0 {
			close(m.drained)
		}
	}
	return m.drained
}

// end stops the adding, and waits for the inputs being read. It returns the report
// so far, and no error to just one caller, who then has the Merger to itself.
func (m *Merger[P]) end(ctx context.Context) (Report, error) {
	select {
	case <-m.stopAdding():
	case <-ctx.Done():
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done {
		return Report{}, ErrMergerDone
	}
	err := ctx.Err()
	m.done = err == nil
	return Report{
		Merged:  m.report.Merged,
		Empty:   slices.Sorted(slices.Values(m.report.Empty)),
		Skipped: slices.SortedFunc(slices.Values(m.report.Skipped), compareErrors),
		Formats: slices.Sorted(slices.Values(m.report.Formats)),
	}, err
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

// Result waits for the inputs that are being read, settles conflicts and returns
// the merged profile. That ends the merge: to go on, give the result to a new
// Merger. If ctx ends the wait, nothing is lost, and Result may be called again.
//
// Of several bad inputs, the error is that of the least name. Kinds that cannot
// mix give a *[profile.MixError]. With no usable input the profile is empty,
// unless P is profile.Profile: then its model is unknown, and the error wraps
// [ErrEmpty]. The report is valid even with an error.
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
	m.tellLosses(report.Skipped)
	return p.(P), report, nil
}

func (m *Merger[P]) settle() (profile.Profile, error) {
	if m.failure != nil {
		return nil, m.failure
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

func (m *Merger[P]) tellLosses(skipped []*ReadError) {
	onLoss := lossFunc(m.opts.OnLoss, "")
	if onLoss == nil {
		return
	}
	for _, failure := range skipped {
		unnamed := *failure
		unnamed.Input = "" // the loss names it
		m.losses = append(m.losses,
			loss.Loss{Kind: loss.SkippedInput, Input: failure.Input, Count: 1, Detail: unnamed.Error()})
	}
	// They were collected in the order that the inputs happened to finish in.
	slices.SortFunc(m.losses, loss.Compare)
	for _, l := range m.losses {
		onLoss(l)
	}
}

func compareErrors(a, b *ReadError) int {
	return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Error(), b.Error()))
}
