package native

import (
	"context"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/sat"
)

// addRanges counts instructions from branch records. All the code from the target of
// one taken branch to the source of the next has run.
func (a *assembly) addRanges(ctx context.Context, t *tally) error {
	counts := map[*function][]uint64{}
	transfers := map[recording.Branch]uint64{}
	for h, count := range t.hops {
		increase(transfers, recording.Branch{From: h.from, To: h.to}, count)
		f, err := a.usableAt(h.to)
		if err != nil {
			return err
		}
		if f == nil {
			continue
		}
		first, last, ok := straightRun(f.code, h.to, h.until)
		if !ok {
			continue
		}
		if counts[f] == nil {
			counts[f] = make([]uint64, len(f.code.Instructions))
		}
		for i := first; i <= last; i++ {
			counts[f][i] = sat.Add(counts[f][i], count)
		}
	}
	return a.addAll(ctx, counts, transfers)
}

// straightRun returns the instructions at two addresses, if control can fall from one to
// the other. Where it cannot, an interrupt or the processor has dropped a record.
func straightRun(f *machine.Function, start, end uint64) (first, last int, ok bool) {
	first, ok = f.Index(start)
	for last = first; ok && f.Instructions[last].Address < end; last++ {
		kind := f.Instructions[last].Kind
		ok = f.HasNext(last) && (kind == machine.Branch || !kind.Transfers())
	}
	return first, last, ok && f.Instructions[last].Address == end
}

func (a *assembly) addAll(
	ctx context.Context, counts map[*function][]uint64, transfers map[recording.Branch]uint64,
) error {
	for f, own := range counts {
		if err := ctx.Err(); err != nil {
			return err
		}
		a.addCounts(f, own)
	}
	for branch, count := range transfers {
		if err := a.addTransfer(branch.From, branch.To, count); err != nil {
			return err
		}
	}
	return nil
}

// addTrace counts instructions from callgrind's costs.
func (a *assembly) addTrace(ctx context.Context, t *tally) error {
	transfers := map[recording.Branch]uint64{}
	turns := map[uint64]uint64{} // of rep prefixes, after the first
	taken := map[uint64]uint64{}
	for h, count := range t.hops {
		if h.from == h.to {
			turns[h.from] = count
			continue
		}
		transfers[recording.Branch{From: h.from, To: h.to}] = count
		increase(taken, h.from, count)
	}
	counts := map[*function][]uint64{}
	for f := range t.samples {
		if a.whyUnusable(f) != "" {
			continue
		}
		own := make([]uint64, len(f.code.Instructions))
		for i, in := range f.code.Instructions {
			cost := t.hits[in.Address]
			own[i] = cost - min(cost, turns[in.Address])
			// A call's cost includes the stub that it goes through, unless --skip-plt=no.
			if times := taken[in.Address]; times > 0 && in.Kind != machine.Branch {
				own[i] = min(own[i], times)
			}
		}
		counts[f] = own
	}
	return a.addAll(ctx, counts, transfers)
}
