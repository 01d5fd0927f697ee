package annotate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// ErrMarked is the error for a record that has a [profile.Mark] in place of counts.
// It wraps [errors.ErrUnsupported].
var ErrMarked = fault.Unsupported("the record calls the function hot or warm, and has no counts")

// Counters annotates a function that was instrumented by a plan, from the record that
// the profile has for the function and the plan's hash. To have a hash of your own
// checked too, make it the plan's [cfg.PlaceOptions.Salt].
//
// Weights and counts are exact if every call ended where the plan expects (see
// [cfg.Graph.PlaceCounters]) and no threads raced. Otherwise the result's [cfg.Flow] may be
// marked as adjusted, but need not be.
//
// The sites, by block, are needed only for [Result.Calls], and may be nil. Only their
// Callee and Indirect matter. The indirect calls, in order, are the record's value
// sites of the kind [profile.ValueCallTarget]. If their numbers differ, no call gets
// targets. [Result.Samples] is the sum of the counters and of the targets' counts, and
// [Result.Matched] leaves out the targets that no call got.
//
// The error wraps [profile.ErrHashMismatch], [ErrMarked] or a [*cfg.GraphError].
func Counters(plan *cfg.Plan, record profile.InstrRecord, sites [][]Site) (*Result, error) {
	if err := checkRecord(plan, record, sites); err != nil {
		return nil, failed(record.Function(), err)
	}
	values := record.Counters()
	flow, err := plan.Flow(values)
	if err != nil {
		return nil, failed(record.Function(), err)
	}
	calls := flow.Calls
	if flow.Adjusted && plan.Counters()[0].Place == cfg.OnEntry {
		calls = values[0] // which no way of ending can spoil
	}
	r := &Result{
		EntryCount: min(calls, branchweight.NoEntryCount-1),
		Weights:    make([][]uint32, len(flow.Blocks)),
		Flow:       flow,
	}
	for b, edges := range flow.Edges {
		if len(edges) > 1 && !flow.Guessed[b] && slices.Max(edges) > 0 {
			r.Weights[b] = branchweight.Fit(edges)
		}
	}
	for _, value := range values {
		r.Samples = sat.Add(r.Samples, value)
	}
	r.Matched = r.Samples
	r.addCountedCalls(record, sites)
	return r, nil
}

func checkRecord(plan *cfg.Plan, record profile.InstrRecord, sites [][]Site) error {
	switch {
	case plan == nil || plan.Graph() == nil:
		return &cfg.GraphError{Block: -1, Reason: "there is no plan"}
	case len(sites) != 0 && len(sites) != plan.Graph().NumBlocks():
		reason := fmt.Sprintf("sites for %d blocks, but the graph has %d", len(sites), plan.Graph().NumBlocks())
		return &cfg.GraphError{Block: -1, Reason: reason}
	case record.Hash()&^contextBit(record) != plan.Hash():
		return fmt.Errorf("%w: the record has %#x, and the plan %#x",
			profile.ErrHashMismatch, record.Hash(), plan.Hash())
	case record.Mark() != profile.MarkNone:
		return ErrMarked
	}
	return nil
}

// contextBit returns the flag that a second round of instrumentation adds to a hash.
func contextBit(record profile.InstrRecord) uint64 {
	if record.ContextSensitive() {
		return 1 << 60
	}
	return 0
}

func (r *Result) addCountedCalls(record profile.InstrRecord, sites [][]Site) {
	var indirect []int // indexes in r.Calls
	for b := range sites {
		for i, site := range sites[b] {
			if site.Indirect {
				indirect = append(indirect, len(r.Calls))
			}
			if site.Indirect || !site.Callee.IsZero() {
				r.Calls = append(r.Calls, Call{Block: b, Site: i, Count: r.Flow.Blocks[b]})
			}
		}
	}
	fits := len(indirect) == record.NumSites(profile.ValueCallTarget)
	for position, values := range record.Sites(profile.ValueCallTarget) {
		var targets []Target
		for _, v := range values {
			r.Samples = sat.Add(r.Samples, v.Count)
			if v.Count > 0 {
				targets = append(targets, Target{Function: v.Target, Count: v.Count})
			}
		}
		if fits {
			slices.SortStableFunc(targets, func(a, b Target) int {
				return cmp.Or(cmp.Compare(b.Count, a.Count), a.Function.Compare(b.Function))
			})
			r.Calls[indirect[position]].Targets = targets
			r.Matched = r.Samples
		}
	}
}

// ValueSiteNode returns the node for one value site of a record, of any kind. It has the
// commonest values, at most limit of them, and the total of all. LLVM keeps three
// call targets, four sizes or six vtables. It is zero if the site saw nothing, if
// there is no such site, or if limit is not positive.
func ValueSiteNode(record profile.InstrRecord, kind profile.ValueKind, position, limit int) branchweight.Node {
	p := branchweight.ValueProfile{Kind: branchweight.ValueKind(kind)}
	for _, v := range record.Site(kind, position) {
		value := v.Size
		if kind != profile.ValueMemOpSize {
			value = uint64(v.Target.GUID())
		}
		if v.Count > 0 {
			count := min(v.Count, branchweight.AlreadyPromoted-1)
			p.Values = append(p.Values, branchweight.ValueCount{Value: value, Count: count})
		}
	}
	p = withFittedTotal(p)
	p.Values = p.Values[:min(len(p.Values), max(limit, 0))]
	return branchweight.ValueProfileNode(p)
}

// withFittedTotal puts the commonest values first, and makes the total the sum of their
// counts, scaled to fit. Scaling a node by any ratio does that.
func withFittedTotal(p branchweight.ValueProfile) branchweight.ValueProfile {
	p, _ = branchweight.ValueProfileNode(p).Scale(1, 1).ValueProfile()
	return p
}
