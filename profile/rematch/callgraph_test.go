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
	}, {
		name:  "two closures that are alike keep their order",
		today: "p.F.func1 1>x\np.F.func2 1>a\np.F.func3 1>a\np.F.func4 1>a",
		old:   "p.F.func1 1 a 5|p.F.func2 1 a 6",
		want:  "p.F.func2 1 a 5|p.F.func3 1 a 6",
	}, {
		name:  "of two new numbers that fit, the nearer",
		today: "p.F.func1 1>a\np.F.func2 1>x\np.F.func3 1>x\np.F.func4 1>a",
		old:   "p.F.func3 1 a 5",
		want:  "p.F.func4 1 a 5",
	}, {
		name:  "a closure whose lines have moved keeps its number",
		today: "p.F.func1 2>a\np.F.func2 1>a",
		old:   "p.F.func1 1 a 5",
		want:  "p.F.func1 2 a 5",
	}, {
		name:  "so does one whose call has become indirect",
		today: "p.F.func1 2*\np.F.func2 1>a",
		old:   "p.F.func1 1 a 5",
		want:  "p.F.func1 2 a 5",
	}, {
		name:  "closures that make no calls follow their call sites",
		today: "p.F 1 2>p.F.func2 3>p.F.func3\np.F.func1 1\np.F.func2 1\np.F.func3 1",
		old:   "p.F 2 p.F.func1 5|p.F 3 p.F.func2 6",
		want:  "p.F 2 p.F.func2 5|p.F 3 p.F.func3 6",
	}, {
		name:  "eight new closures",
		today: eightClosures + "p.F.func9 1>a 2>b",
		old:   "p.F.func1 1 a 5|p.F.func1 2 b 5",
		want:  "p.F.func9 1 a 5|p.F.func9 2 b 5",
	}, {
		name:  "calls after a line directive stay",
		today: "f 2>a 65533>b",
		old:   "f 1 a 5|f -3 b 5",
		want:  "f 2 a 5|f -3 b 5",
	}} {
		t.Run(c.name, func(t *testing.T) { checkGraphRepair(t, c, parseProgram(c.today)) })
	}
}

const eightClosures = "p.F.func1 1\np.F.func2 1\np.F.func3 1\np.F.func4 1\np.F.func5 1\np.F.func6 1\np.F.func7 1\np.F.func8 1\n"

func checkGraphRepair(t *testing.T, c repairCase, program *rematch.Program) *rematch.Report {
	old := parseGraph(t, c.old)
	got, report, err := rematch.CallGraph(t.Context(), old, program, nil)
	if err != nil {
		t.Fatal(err)
	}
	if c.want == "" && got != old || c.want != "" && !got.Equal(parseGraph(t, c.want)) {
		t.Errorf("got %v", slices.Collect(got.Edges()))
	}
	return report
}

// Here the Program is a whole build of package main, so a name that it lacks is gone.
func TestCallGraphOfAWholeBuild(t *testing.T) {
	for _, c := range []repairCase{{
		name:  "a test binary",
		today: "main.f 1>main.g\nmain.g 1",
		old:   "cmd.f 1 cmd.g 5|main.f 1 main.g 1",
		want:  "main.f 1 main.g 6",
	}, {
		name:  "a leaf is renamed",
		today: "main.f 1>main.add\nmain.add 1\nmain.other 1",
		old:   "main.f 1 main.push 5",
		want:  "main.f 1 main.add 5",
	}, {
		name:  "its other instances and its closures follow",
		today: "main.f 1>main.add[a] 2*\nmain.add[a] 1\nmain.add[b] 1\nmain.add[b].func1 1",
		old:   "main.f 1 main.push[a] 5|main.f 2 main.push[b] 6|main.f 2 main.push[b].func1 7",
		want:  "main.f 1 main.add[a] 5|main.f 2 main.add[b] 6|main.f 2 main.add[b].func1 7",
	}, {
		name:  "a new shape is so in every function",
		today: "main.f 1>main.g[ab] 2*\nmain.g[ab] 1\nmain.h[ab] 1\nmain.h[c] 1",
		old:   "main.f 1 main.g[a] 5|main.f 2 main.h[a] 6",
		want:  "main.f 1 main.g[ab] 5|main.f 2 main.h[ab] 6",
	}, {
		name:  "the only new instance",
		today: "main.f 1*\nmain.g[ab] 1\nmain.g[c] 1",
		old:   "main.f 1 main.g[a] 5|main.f 1 main.g[c] 6",
		want:  "main.f 1 main.g[ab] 5|main.f 1 main.g[c] 6",
	}, {
		name:  "either of two new instances",
		today: "main.f 1*\nmain.g[b] 1\nmain.g[c] 1",
		old:   "main.f 1 main.g[a] 5",
	}, {
		name:  "two calls that have become one",
		today: "main.f 1>main.c 2>main.c\nmain.c 1",
		old:   "main.f 1 main.a 5|main.f 2 main.b 5",
	}, {
		name:  "no type arguments",
		today: "main.f 1>main.g[b] 2*\nmain.g[a] 1>main.h[a]\nmain.g[b] 1>main.h[b]\nmain.h[a] 1\nmain.h[b] 1",
		old:   "main.f 1 main.g[...] 5|main.g[...] 1 main.h[...] 7|main.f 2 main.h[...] 1",
		want:  "main.f 1 main.g[b] 5|main.g[a] 1 main.h[a] 4|main.g[b] 1 main.h[b] 3|main.f 2 main.h[a] 1",
	}} {
		t.Run(c.name, func(t *testing.T) {
			program := parseProgram(c.today)
			program.Covers = func(funcref.Ref) bool { return true }
			program.Alias = func(ref funcref.Ref) funcref.Ref {
				name, _ := ref.Name()
				return funcref.Name(strings.Replace(name, "cmd.", "main.", 1))
			}
			r := checkGraphRepair(t, c, program)
			if r.Before == r.Total || (r.After == r.Total) != (c.want != "") {
				t.Errorf("got %+v", r)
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
