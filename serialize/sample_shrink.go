package serialize

import (
	"context"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/sampleedit"
	"github.com/pgokit/pgokit/profile"
)

// ShrinkSample returns s without its coldest top-level records, so that [Write]
// with these options gives at most maxBytes. The next hottest record would not
// have fitted. Records are ranked by total, and then as [profile.Sample.Records]
// yields them.
//
// Each removed record is reported to opts.OnLoss; what the format has no place
// for is left for Write to report. If not even the hottest record fits, the error
// wraps [ErrUnrepresentable].
func ShrinkSample(ctx context.Context, s *profile.Sample, maxBytes int64, opts *WriteOptions) (*profile.Sample, error) {
	trial := copyOf(opts)
	onLoss := lossFunc(trial.OnLoss, "")
	trial.OnLoss = nil
	measure := func(s *profile.Sample) (int64, error) {
		var size byteCounter
		err := Write(guardedWriter{&size, ctx.Err}, s, trial)
		return int64(size), err
	}
	size, err := measure(s)
	switch {
	case err != nil:
		return nil, err
	case size <= maxBytes:
		return s, nil
	}

	data := sampleData(s)
	ranks := make([]int, s.Len())
	search := sizeSearch{weights: make([]float64, 1, s.Len()+1), over: s.Len(), overSize: size}
	for rank, function := range data.ByFallingTotal() {
		ranks[function] = rank
		search.weights = append(search.weights, search.weights[rank]+float64(len(data.Functions[function].Entries)))
	}
	hottest := func(n int, onLoss loss.Func) *profile.Sample {
		keep := func(function int) bool { return ranks[function] < n }
		return (*profile.Sample)(sampleedit.Filter(data, keep, onLoss))
	}
	for search.over-search.fits > 1 {
		n := search.next(maxBytes)
		size, err := measure(hottest(n, nil))
		if err != nil {
			return nil, err
		}
		search.note(n, size, maxBytes)
	}
	if search.fits == 0 {
		return nil, fault.Refuse("a limit of %d bytes is below the %d that the least profile needs",
			maxBytes, search.overSize)
	}
	return hottest(search.fits, onLoss), nil
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// A sizeSearch narrows down how many records fit. A trial costs a whole write, so
// it interpolates, and bisects only when that makes slow progress.
type sizeSearch struct {
	weights            []float64 // for each number of records, roughly proportional to their size
	fits, over         int       // numbers of records
	fitsSize, overSize int64
	slowTrials         int // how many in a row have not halved the range
}

// maxSlowTrials bounds the trials to a few times those of bisection alone.
const maxSlowTrials = 3

// next returns a number between fits and over.
func (s *sizeSearch) next(limit int64) int {
	if s.slowTrials >= maxSlowTrials {
		return (s.fits + s.over) / 2
	}
	share := float64(limit-s.fitsSize) / float64(s.overSize-s.fitsSize)
	// The conversion forbids a fused operation, which rounds differently.
	goal := s.weights[s.fits] + float64(share*(s.weights[s.over]-s.weights[s.fits]))
	n := s.fits + 1
	for n+1 < s.over && s.weights[n+1] <= goal {
		n++
	}
	return n
}

func (s *sizeSearch) note(n int, size, limit int64) {
	before := s.over - s.fits
	if size <= limit {
		s.fits = n
		s.fitsSize = size
	} else {
		s.over = n
		s.overSize = size
	}
	if s.over-s.fits <= (before+1)/2 {
		s.slowTrials = 0
	} else {
		s.slowTrials++
	}
}
