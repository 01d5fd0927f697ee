package profile

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// ShortenTraces returns p with only the first n functions of each temporal trace.
// A trace that is left empty is removed. It makes one report for them all.
func (p *Instr) ShortenTraces(n int, opts *TransformOptions) *Instr {
	n = max(n, 0)
	var kept []instr.Trace
	shortened := 0
	for _, trace := range p.data().Traces {
		if len(trace.Functions) > n {
			trace.Functions = trace.Functions[:n]
			shortened++
		}
		if len(trace.Functions) > 0 {
			kept = append(kept, trace)
		}
	}
	opts.onLoss().Report(loss.Removed, funcref.Ref{}, shortened,
		"all but the first %d functions of %d traces", n, shortened)
	return p.withTraces(kept)
}

// LimitTraces returns p with at most n temporal traces, and makes one report for
// the others. Each trace is as likely to be kept as any other, but the choice
// depends only on their content, so no order of a merge's inputs changes it.
// [Instr.TracesSeen] stays as it is, unless no trace is left.
func (p *Instr) LimitTraces(n int, opts *TransformOptions) *Instr {
	type ticket struct {
		number uint64
		trace  instr.Trace
	}
	traces := p.data().Traces
	tickets := make([]ticket, len(traces))
	var copies uint64 // of this trace, before it; equal traces are neighbors
	for i, trace := range traces {
		copies++
		if i == 0 || instr.CompareTraces(trace, traces[i-1]) != 0 {
			copies = 0
		}
		tickets[i] = ticket{number: hashTrace(trace, copies), trace: trace}
	}
	slices.SortStableFunc(tickets, func(a, b ticket) int { return cmp.Compare(a.number, b.number) })

	var kept []instr.Trace
	for _, t := range tickets[:min(max(n, 0), len(tickets))] {
		kept = append(kept, t.trace)
	}
	removed := len(traces) - len(kept)
	opts.onLoss().Report(loss.Removed, funcref.Ref{}, removed, "%d of %d traces", removed, len(traces))
	return p.withTraces(kept)
}

func hashTrace(trace instr.Trace, salt uint64) uint64 {
	data := binary.LittleEndian.AppendUint64(nil, salt)
	data = binary.LittleEndian.AppendUint64(data, trace.Weight)
	for _, guid := range trace.Functions {
		data = binary.LittleEndian.AppendUint64(data, uint64(guid))
	}
	return xxhash.Sum64(data)
}

// withTraces sorts the traces, and returns p with them in place of its own.
func (p *Instr) withTraces(traces []instr.Trace) *Instr {
	slices.SortFunc(traces, instr.CompareTraces)
	draft := instr.Profile{Header: p.data().Header}
	draft.Traces = traces
	if len(traces) == 0 {
		draft.TraceStream = 0
	}
	return (*Instr)(draft.With(p.data().Records))
}
