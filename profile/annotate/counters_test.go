package annotate_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/verify"
)

// ifElsePlan has a counter in each arm.
func ifElsePlan() *cfg.Plan {
	graph, err := cfg.NewGraph([][]int{{1, 2}, {3}, {3}, {}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := graph.PlaceCounters(nil)
	if err != nil {
		log.Fatal(err)
	}
	return plan
}

func onlyRecord(builder *profile.InstrBuilder) profile.InstrRecord {
	counts, err := builder.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	return slices.Collect(counts.Records())[0]
}

func ExampleCounters() {
	plan := ifElsePlan()
	var builder profile.InstrBuilder // in place of a run
	builder.AddRecord(funcref.Name("f"), plan.Hash(), 900, 100).AddSite(profile.ValueCallTarget,
		profile.InstrValue{Target: funcref.Name("g"), Count: 850},
		profile.InstrValue{Target: funcref.Name("h"), Count: 50})

	result, err := annotate.Counters(plan, onlyRecord(&builder), [][]annotate.Site{1: {{Indirect: true}}, 3: nil})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.EntryCount, result.Weights[0], result.Calls[0].Count, result.Calls[0].Targets)
	// Output: 1000 [900 100] 900 [{g 850} {h 50}]
}

func TestCountersGiveTheTrueWeights(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		flow := profiletest.Flows(g, nil).Draw(t, "flow")
		plan, err := g.PlaceCounters(nil)
		if err != nil {
			t.Fatal(err)
		}
		var values []uint64
		for _, c := range plan.Counters() {
			if c.Slot < 0 {
				values = append(values, flow.Blocks[c.Block])
			} else {
				values = append(values, flow.Edges[c.Block][c.Slot])
			}
		}
		var builder profile.InstrBuilder
		builder.AddRecord(funcref.Name("f"), plan.Hash(), values...)
		sites := slices.Repeat([][]annotate.Site{{{}, {Callee: funcref.Name("g")}}}, g.NumBlocks())
		r, err := annotate.Counters(plan, onlyRecord(&builder), sites)
		if err != nil || r.EntryCount != flow.Calls || r.MatchedShare() != 1 {
			t.Fatalf("got %+v, %v", r, err)
		}
		for b, edges := range flow.Edges {
			var want []uint32
			if len(edges) > 1 && slices.Max(edges) > 0 {
				want = branchweight.Fit(edges)
			}
			if call := r.Calls[b]; !slices.Equal(r.Weights[b], want) || call.Site != 1 || call.Count != flow.Blocks[b] {
				t.Fatalf("block %d has %v and %+v", b, r.Weights[b], call)
			}
		}
	})
}

func TestCountersWithOtherCallsKeepTheirWeights(t *testing.T) {
	plan := ifElsePlan()
	var builder profile.InstrBuilder
	builder.AddFlags(profile.InstrContextSensitive)
	builder.AddRecord(funcref.Name("f"), plan.Hash()|1<<60, 20, 10).
		AddSite(profile.ValueCallTarget, profile.InstrValue{Target: funcref.Name("g"), Count: 10})
	r, err := annotate.Counters(plan, onlyRecord(&builder), [][]annotate.Site{3: {{Indirect: true}, {Indirect: true}}})
	if err != nil || r.Weights[0] == nil || r.Calls[0].Targets != nil || r.MatchedShare() != 0.75 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestCountersErrors(t *testing.T) {
	plan := ifElsePlan()
	record := func(hash uint64, mark profile.Mark, counters ...uint64) profile.InstrRecord {
		var builder profile.InstrBuilder
		builder.AddRecord(funcref.Name("f"), hash, counters...).SetMark(mark)
		return onlyRecord(&builder)
	}
	for want, r := range map[error]profile.InstrRecord{
		profile.ErrHashMismatch: record(7, profile.MarkNone, 1, 2),
		annotate.ErrMarked:      record(plan.Hash(), profile.MarkHot, 0, 2),
	} {
		if _, err := annotate.Counters(plan, r, nil); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	good := record(plan.Hash(), profile.MarkNone, 1, 2)
	_, noPlan := annotate.Counters(nil, good, nil)
	_, fewSites := annotate.Counters(plan, good, make([][]annotate.Site, 1))
	_, fewCounters := annotate.Counters(plan, record(plan.Hash(), profile.MarkNone, 1), nil)
	for _, err := range []error{noPlan, fewSites, fewCounters} {
		if _, ok := errors.AsType[*cfg.GraphError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
}

func TestValueSite(t *testing.T) {
	var builder profile.InstrBuilder
	r := builder.AddRecord(funcref.Name("f"), 1, 1)
	r.AddSite(profile.ValueMemOpSize, []profile.InstrValue{{Size: 8, Count: 5}, {Count: 9}, {Size: 1, Count: 2}}...)
	r.AddSite(profile.ValueMemOpSize, []profile.InstrValue{{Size: 8, Count: math.MaxUint64}, {Count: 1 << 63}}...)
	r.AddSite(profile.ValueVTable, []profile.InstrValue{{Target: funcref.FromGUID(7), Count: 3}, {Count: 1}}...)
	record := onlyRecord(&builder)
	for want, got := range map[string]branchweight.Node{
		`!{!"VP", i32 1, i64 16, i64 0, i64 9, i64 8, i64 5}`: annotate.ValueSiteNode(record, profile.ValueMemOpSize, 0, 2),
		`!{!"VP", i32 2, i64 4, i64 7, i64 3, i64 0, i64 1}`:  annotate.ValueSiteNode(record, profile.ValueVTable, 0, 6),
		`!{!"VP", i32 1, i64 9223372036854775807, i64 8, i64 6148914691236517204}`: annotate.ValueSiteNode(
			record, profile.ValueMemOpSize, 1, 1),
	} {
		if got.String() != want {
			t.Errorf("got %v, want %v", got, want)
		}
		verify.Assert(t, verify.Node(got, verify.Site{Kind: verify.Call}, nil))
	}
	if got := annotate.ValueSiteNode(record, profile.ValueCallTarget, 0, 3); !got.IsZero() {
		t.Errorf("a site that is not there has %v", got)
	}
}

func TestSummaryNodeVerifies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]annotate.SummaryFormat{
			annotate.SampleProfile, annotate.PartialSampleProfile, annotate.InstrProf, annotate.CSInstrProf,
		}).Draw(t, "format")
		summary := profiletest.Instrs(nil).Draw(t, "profile").Summary()
		node := annotate.SummaryNode(format, summary)
		verify.Assert(t, verify.Node(node, verify.Site{Kind: verify.ModuleFlag}, nil))
		if got, _ := node.Operand(2).Node().Operand(1).Node().Operand(1).Uint64(); got != summary.TotalCount {
			t.Fatalf("the total in %v is not %d", node, summary.TotalCount)
		}
	})
}

// The call ended unexpectedly, and the nearest consistent flow has two calls.
func TestACountedEntryIsTheEntryCount(t *testing.T) {
	g, err := cfg.NewGraph([][]int{{3, 6, 4}, {6, 5}, {3, 1}, {1, 3, 5}, {}, {3}, {}})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := g.PlaceCounters(&cfg.PlaceOptions{CountEntry: true, Unsplittable: []cfg.Edge{{Slot: 2}, {Block: 1, Slot: 1}}})
	if err != nil {
		t.Fatal(err)
	}
	var builder profile.InstrBuilder
	builder.AddRecord(funcref.Name("f"), plan.Hash(), 1, 0, 0, 0, 0, 1)
	if result, err := annotate.Counters(plan, onlyRecord(&builder), nil); err != nil || result.EntryCount != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}
