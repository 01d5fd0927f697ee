package annotate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
)

// Later bodies of a name are matched with a sum of records, and the first with each record.
func TestClonesGetWhatTheFirstBodyDoes(t *testing.T) {
	f, g, h := funcref.Name("f"), funcref.Name("g"), funcref.Name("h")
	at := func(offset int) profile.Location { return profile.Location{Offset: uint16(offset)} }
	graph, _ := cfg.NewGraph([][]int{{1, 2}, {3}, {3}, {}})
	body := lineForEachBlock(f, graph)
	body.Sites[1][0].Indirect = true
	body.Sites[2][0].Callee = h
	body.Sites[3][0].Inlined = []annotate.InlinedCall{{Location: at(3), Callee: g}}

	rapid.Check(t, func(t *rapid.T) {
		offset, count, callee := rapid.IntRange(0, 4), rapid.Uint64Max(1000), rapid.SampledFrom([]funcref.Ref{g, h})
		var fill func(record *profile.SampleRecordBuilder, depth int)
		fill = func(record *profile.SampleRecordBuilder, depth int) {
			for range rapid.IntRange(0, 4).Draw(t, "lines") {
				line := at(offset.Draw(t, "line"))
				record.AddCount(line, count.Draw(t, "count"))
				record.AddCallTarget(line, callee.Draw(t, "target"), count.Draw(t, "calls"))
			}
			for range rapid.IntRange(0, depth).Draw(t, "inlinees") {
				fill(record.AddInlinee(at(offset.Draw(t, "call")), callee.Draw(t, "inlinee"), 0), depth-1)
			}
		}
		var b profile.SampleBuilder
		fill(b.AddFunction(f, 0, count.Draw(t, "head")), 2)
		for i := range rapid.IntRange(0, 3).Draw(t, "copies") {
			fill(b.AddFunction(funcref.Name("host"), 0, 0).AddInlinee(at(i), f, 0), 2)
		}
		p, _ := b.Build(nil)
		results, err := annotate.Functions(p, []annotate.Body{body, body})
		if diff := cmp.Diff(results[0], results[1]); err != nil || diff != "" {
			t.Fatal(diff, err)
		}
	})
}

func TestCloneHasTheContextsOfWhatItInlined(t *testing.T) {
	f, g := funcref.Name("f"), funcref.Name("g")
	graph, _ := cfg.NewGraph([][]int{{1, 2}, {}, {}})
	clone := lineForEachBlock(f, graph)
	for _, sites := range clone.Sites {
		sites[0].Inlined = []annotate.InlinedCall{{Location: profile.Location{Offset: 7}, Callee: g}}
	}
	var b profile.SampleBuilder
	b.AddFlags(profile.SampleContextSensitive)
	context := []profile.Frame{{Function: funcref.Name("main")}, {Function: f, Location: profile.Location{Offset: 7}}, {Function: g}}
	record := b.AddContext(context, 0, 0)
	record.AddCount(profile.Location{Offset: 1}, 70)
	record.AddCount(profile.Location{Offset: 2}, 30)
	p, _ := b.Build(nil)
	results, err := annotate.Functions(p, []annotate.Body{lineForEachBlock(f, graph), clone})
	if err != nil || !slices.Equal(results[1].Weights[0], []uint32{70, 30}) || results[1].MatchedShare() != 1 {
		t.Errorf("got %+v, %v", results[1], err)
	}
}

// BenchmarkGrowthClones has n bodies of one name, and n callers that each had it inlined.
func BenchmarkGrowthClones(b *testing.B) {
	f := funcref.Name("f")
	branch, _ := cfg.NewGraph([][]int{{1, 2}, {}, {}})
	straight, _ := cfg.NewGraph([][]int{{}})
	for _, n := range []int{1000, 10_000} {
		var samples profile.SampleBuilder
		var bodies []annotate.Body
		for i := range n {
			caller := lineForEachBlock(funcref.Name(fmt.Sprint("caller", i)), straight)
			caller.Sites[0][0].Callee = f
			bodies = append(bodies, caller, lineForEachBlock(f, branch))
			inlined := samples.AddFunction(caller.Function, 10, 1).AddInlinee(profile.Location{}, f, 10)
			inlined.AddCount(profile.Location{Offset: 1}, 7)
			inlined.AddCount(profile.Location{Offset: 2}, 3)
		}
		p, _ := samples.Build(nil)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if _, err := annotate.Functions(p, bodies); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
