package annotate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/verify"
)

// The few lines and names make shared lines, recursion and matching copies common.
const (
	programSize  = 4
	programLines = 6
)

func drawName(t *rapid.T) funcref.Ref {
	return funcref.Name(fmt.Sprint("f", rapid.IntRange(0, programSize-1).Draw(t, "function")))
}

func drawLine(t *rapid.T) profile.Location {
	return at(rapid.Uint16Range(1, programLines).Draw(t, "line"))
}

func drawBody(t *rapid.T, name string) Body {
	g := profiletest.Graphs(&profiletest.GraphOptions{MaxBlocks: 8}).Draw(t, "graph")
	body := Body{Function: funcref.Name(name), Graph: g, Sites: make([][]Site, g.NumBlocks()), Checksum: 1}
	var edges []cfg.Edge
	for block := range body.Sites {
		for range rapid.IntRange(0, 2).Draw(t, "sites") {
			site := Site{Location: drawLine(t)}
			if rapid.Bool().Draw(t, "calls") {
				site.Callee = drawName(t)
			}
			body.Sites[block] = append(body.Sites[block], site)
		}
		for slot := range g.Successors(block) {
			edges = append(edges, cfg.Edge{Block: block, Slot: slot})
		}
		if g.NumSlots(block) == 2 {
			key := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key")
			body.Conditions = append(body.Conditions, Condition{Key: key, True: cfg.Edge{Block: block}})
		}
	}
	if len(edges) > 0 && rapid.Bool().Draw(t, "implies") {
		edge := rapid.SampledFrom(edges)
		times := rapid.Uint32Range(0, 3).Draw(t, "times")
		body.Implications = []Implication{{If: edge.Draw(t, "if"), Then: edge.Draw(t, "then"), Times: times}}
	}
	return body
}

func drawRecord(t *rapid.T, r *profile.SampleRecordBuilder, checksum uint64, depth int) {
	r.SetChecksum(checksum)
	for range rapid.IntRange(0, 4).Draw(t, "lines") {
		r.AddCount(drawLine(t), rapid.Uint64Range(0, 1<<40).Draw(t, "count"))
	}
	for range rapid.IntRange(0, depth).Draw(t, "copies") {
		drawRecord(t, r.AddInlinee(drawLine(t), drawName(t), 0), checksum, depth-1)
	}
}

func TestFlowsAddUpInAnyOrderOfBodies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var bodies []Body
		var builder profile.SampleBuilder
		checksum := rapid.Uint64Range(0, 1).Draw(t, "checksum")
		for i := range programSize {
			bodies = append(bodies, drawBody(t, fmt.Sprint("f", i)))
			if rapid.Bool().Draw(t, "has a record") {
				drawRecord(t, builder.AddFunction(bodies[i].Function, 0, 0), checksum, 3)
			}
		}
		p, err := builder.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		results, err := Functions(p, bodies)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range results {
			if r == nil {
				continue
			}
			if findings := verify.Flow(bodies[i].Graph, r.Flow.Blocks, r.Flow.Edges, nil); len(findings) > 0 {
				t.Fatalf("f%d: %v", i, findings)
			}
			if r.Matched > r.Samples {
				t.Fatalf("f%d: %d of %d samples matched", i, r.Matched, r.Samples)
			}
		}
		slices.Reverse(bodies)
		reversed, err := Functions(p, bodies)
		if err != nil {
			t.Fatal(err)
		}
		slices.Reverse(reversed)
		if diff := cmp.Diff(results, reversed); diff != "" {
			t.Fatal(diff)
		}
	})
}
