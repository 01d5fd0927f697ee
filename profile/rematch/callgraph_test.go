package rematch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// parseGraph reads "caller offset callee weight", with "|" between edges.
func parseGraph(t *testing.T, text string) *profile.CallGraph {
	var b profile.CallGraphBuilder
	for edge := range strings.SplitSeq(text, "|") {
		var e profile.CallEdge
		if _, err := fmt.Sscan(edge, &e.Caller, &e.Offset, &e.Callee, &e.Weight); err != nil {
			t.Fatal(err)
		}
		b.AddEdge(e)
	}
	g, _ := b.Build(nil)
	return g
}

func TestCallGraph(t *testing.T) {
	for _, c := range []repairCase{{
		name:  "fresh",
		today: "f 1>a 2* 3",
		old:   "f 1 a 5|f 2 b 5|f 3 memcpy 5|other 9 f 5|f 99999 a 1",
	}, {
		name:  "inserted and indirect calls follow the shift",
		today: "f 2>a 3* 4 5>c",
		old:   "f 1 a 5|f 2 b 5|f 3 memcpy 5|f 4 c! 5",
		want:  "f 2 a 5|f 3 b 5|f 4 memcpy 5|f 5 c! 5",
	}, {
		name:  "a line that was split",
		today: "f 1>a 2>b 3>c",
		old:   "f 1 a 5|f 1 b 6|f 2 c 7",
		want:  "f 1 a 5|f 2 b 6|f 3 c 7",
	}, {
		name:  "a deleted call makes no other hot",
		today: "f 1>a 2>c 3>d\nb 1",
		old:   "f 1 a 5|f 2 b 6|f 3 c 7|f 4 d 8",
		want:  "f 1 a 5|f -3 b 6|f 2 c 7|f 3 d 8",
	}, {
		name:  "closures, of which one makes no calls",
		today: "p.F.func1 1>x\np.F.func2 1>a\np.F.func3 1\np.run 1*",
		old:   "p.F.func1 1 a 5|p.run 1 p.F.func1 6|p.run 1 p.F.func2 7",
		want:  "p.F.func2 1 a 5|p.run 1 p.F.func2 6|p.run 1 p.F.func3 7",
	}, {
		name:  "a deleted closure keeps its weight, and makes no line hot",
		today: "p.F.func1 1>b",
		old:   "p.F.func1 1 a 5|p.F.func2 1 b 6",
		want:  "p.F.func1 -2 a 5|p.F.func1 1 b 6",
	}} {
		t.Run(c.name, func(t *testing.T) {
			old := parseGraph(t, c.old)
			got, _, err := rematch.CallGraph(t.Context(), old, parseProgram(c.today), nil)
			if err != nil {
				t.Fatal(err)
			}
			if c.want == "" && got != old || c.want != "" && !got.Equal(parseGraph(t, c.want)) {
				t.Errorf("got %v", slices.Collect(got.Edges()))
			}
		})
	}
}

func TestCallGraphReport(t *testing.T) {
	program := parseProgram("p.f 1>p.a 3>p.b")
	program.Covers = func(ref funcref.Ref) bool { return strings.HasPrefix(ref.String(), "p.") }
	old := parseGraph(t, "p.f 1 p.a 100|p.f 2 p.b 200|p.f 2 memcpy 400|p.gone 1 q.f 800|q.f 1 p.f 1600|p.f 9 cold 1")
	_, r, err := rematch.CallGraph(t.Context(), old, program, nil)
	if err != nil || r.Total != 1100 || r.Before != 100 || r.After != 300 || r.Implicit != 400 || r.Outside != 1600 {
		t.Errorf("got %+v, %v", r, err)
	}
}
