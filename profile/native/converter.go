package native

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/callgrind"
	"github.com/pgokit/pgokit/internal/codec/perfdata"
	"github.com/pgokit/pgokit/internal/codec/perfscript"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A Converter adds up recordings of one executable. Their order does not matter, and
// its memory follows the code that ran, not the length of the recordings.
type Converter struct {
	executable *Executable
	limits     source.Limits
	onLoss     func(profile.Loss)

	tallies      map[recording.Period]*tally
	kinds, units fault.Mix
}

// ConvertOptions adjust a [Converter]. A nil *ConvertOptions means the defaults.
type ConvertOptions struct {
	// MaxSize is the most bytes that one recording may have, after inflating. The default is 4 GiB.
	MaxSize int64
	// OnLoss is told of counts that saturate.
	OnLoss func(profile.Loss)
}

// NewConverter returns a converter with no recordings yet. It fails if the
// executable is of a kind that no right profile can be made for.
func NewConverter(e *Executable, opts *ConvertOptions) (*Converter, error) {
	if opts == nil {
		opts = &ConvertOptions{}
	}
	if err := e.checkProfilable(); err != nil {
		return nil, err
	}
	limits := source.Limits{MaxSize: opts.MaxSize}
	return &Converter{executable: e, limits: limits, onLoss: opts.OnLoss, tallies: map[recording.Period]*tally{}}, nil
}

// Add reads a recording, which is one of these:
//
//   - perf.data, as a file or from a pipe, compressed or not;
//   - the text of "perf script --show-mmap-events";
//   - the output of "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes".
//
// The executable is found in it by build ID, and by name only if the recording has
// no ID for the file. name is for errors. After an error, nothing has been added.
//
// A perf.data file has its build IDs at its end. So unless r can seek and ReadAt,
// as an *os.File of a file can, it is held in memory.
func (c *Converter) Add(ctx context.Context, name string, r io.Reader) error {
	t, err := c.read(ctx, r)
	if err != nil {
		return fault.Named(name, err)
	}
	c.kinds.Add(name, t.kind())
	if t.period.Unit != "" {
		c.units.Add(name, "sampled by "+t.period.Unit)
	}
	if earlier := c.tallies[t.period]; earlier != nil {
		earlier.add(t, 1, 1)
	} else {
		c.tallies[t.period] = t
	}
	return nil
}

func (c *Converter) read(ctx context.Context, r io.Reader) (*tally, error) {
	const enoughToTell = 256
	whole := restOf(r)
	src := source.NewContext(ctx, r, c.limits)
	start, err := src.Peek(enoughToTell)
	if err != nil {
		return nil, err
	}
	text, _ := io.ReadAll(source.Text(bytes.NewReader(start))) // it may end in half a character
	in := newIntake(c.executable)
	var facts *recording.Facts
	switch {
	case len(start) == 0:
		err = &fault.ReadError{Offset: -1, Err: fault.ErrEmpty}
	case perfdata.Matches(start):
		facts, err = perfdata.Read(src, whole, in.addSample)
	case bytes.IndexByte(text, 0) >= 0:
		err = fault.AtOffset(0, fault.ErrUnknownFormat, "neither perf.data, nor the text of perf script or callgrind")
	case callgrind.Matches(text):
		facts, err = in.readTrace(src)
	default:
		facts, err = perfscript.Read(src, in.addSample)
	}
	if err != nil {
		return nil, err
	}
	return in.finish(facts)
}

// restOf returns the unread part of r, or nil if r can only be read in order.
func restOf(r io.Reader) *io.SectionReader {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if _, backErr := file.Seek(start, io.SeekStart); err != nil || backErr != nil {
		return nil
	}
	return io.NewSectionReader(file, start, end-start)
}

// Profile returns the profile of the recordings so far, and what became of their samples.
//
// Recordings at different rates are added by time. Those of different [Evidence], registers
// aside, or whose periods count different events, give a *[profile.MixError]. The counts from
// timer samples are in proportion to executions within a function, on a scale of their own.
func (c *Converter) Profile(ctx context.Context) (*profile.Sample, *Report, error) {
	if err := cmp.Or(c.kinds.Err(), c.units.Err()); err != nil {
		return nil, nil, err
	}
	if len(c.tallies) == 0 {
		return nil, nil, c.executable.fail(ErrNoSamples, "no recording was given")
	}
	sum := c.sum()
	report, err := c.executable.report(sum)
	if err != nil {
		return nil, nil, err
	}
	a := newAssembly(c.executable)
	switch sum.evidence {
	case BranchRecords:
		err = a.addRanges(ctx, sum)
	case ExactCounts:
		err = a.addTrace(ctx, sum)
	default:
		err = a.addSamples(ctx, sum)
	}
	if err != nil {
		return nil, nil, err
	}
	sample, err := a.build(sum, &profile.MergeOptions{OnLoss: c.onLoss})
	if err != nil {
		return nil, nil, err
	}
	return sample, report, nil
}

// sum adds up the tallies, as if all had the shortest period.
func (c *Converter) sum() *tally {
	periods := slices.SortedFunc(maps.Keys(c.tallies), func(a, b recording.Period) int {
		return cmp.Compare(a.Length, b.Length)
	})
	if len(periods) == 1 {
		return c.tallies[periods[0]]
	}
	shortest := cmp.Or(periods[0].Length, periods[1].Length) // an unknown period is taken for that too
	sum := newTally()
	for _, period := range periods {
		sum.add(c.tallies[period], max(period.Length, shortest), shortest)
	}
	return sum
}
