package gossa_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/profile/rematch"
)

func ExampleDescribe() {
	pkg := build("example.com/m/v2", `package m
func Sum(n int) int {
	// This comment is newer than the profile, and so is the /v2.
	return square(n) + 1
}
func square(n int) int { return n * n }
`, ssa.GlobalDebug)
	var b profile.CallGraphBuilder
	b.AddEdge(profile.CallEdge{Caller: "example.com/m.Sum", Offset: 1, Callee: "example.com/m.square", Weight: 9})
	old := must(b.Build(nil))

	repaired, _, err := rematch.CallGraph(context.Background(), old, gossa.Describe([]*ssa.Package{pkg}, old), nil)
	for e := range must(repaired, err).Edges() {
		fmt.Println(e.Caller, e.Offset, e.Callee)
	}
	// Output: example.com/m/v2.Sum 2 example.com/m/v2.square
}

func edgeGraph(lines ...string) *profile.CallGraph {
	var b profile.CallGraphBuilder
	for _, line := range lines {
		e := profile.CallEdge{Weight: 1}
		must(fmt.Sscan(line, &e.Caller, &e.Offset, &e.Callee))
		b.AddEdge(e)
	}
	return must(b.Build(nil))
}

func TestDescribeRepairsWhatTheSourceSettles(t *testing.T) {
	pkg := build("a.b/m/v2", `package m
type T struct{}
func (*T) M() {}
func G[E any](e E) {
	// new
	leaf()
}
func Make() func() {
	return func() {
		// new
		leaf()
	}
}
func F(t *T, each func(func() bool)) {
	// new
	defer t.M()
	G(t)
	Make()()
	for range each {
		leaf()
	}
}
func leaf() {}
`, ssa.GlobalDebug)
	old := edgeGraph(
		"a.b/m.F 2 a.b/m.G[go.shape.*uint8]", "a.b/m.G[go.shape.*uint8] 1 a.b/m.leaf",
		"a.b/m.F 3 a.b/m.Make.func1", "a.b/m.Make.func1 1 a.b/m.leaf", "a.b/m.F.Make.func1 1 a.b/m.leaf",
		"a.b/m.F 4 other.Each", "a.b/m.F-range1 1 a.b/m.leaf",
		"a.b/m.F 7 a.b/m.(*T).M", "a.b/m.F 2 runtime.newobject")
	want := edgeGraph(
		"a.b/m/v2.F 3 a.b/m.G[go.shape.*uint8]", "a.b/m.G[go.shape.*uint8] 1 a.b/m/v2.leaf",
		"a.b/m/v2.F 4 a.b/m/v2.Make.func1", "a.b/m/v2.Make.func1 2 a.b/m/v2.leaf", "a.b/m.F.Make.func1 1 a.b/m/v2.leaf",
		"a.b/m/v2.F 5 other.Each", "a.b/m/v2.F-range1 1 a.b/m/v2.leaf",
		"a.b/m/v2.F 8 a.b/m/v2.(*T).M", "a.b/m/v2.F 3 runtime.newobject")
	got, report, err := rematch.CallGraph(t.Context(), old, gossa.Describe([]*ssa.Package{nil, pkg}, old), nil)
	if diff := cmp.Diff(slices.Collect(want.Edges()), slices.Collect(must(got, err).Edges())); diff != "" {
		t.Error(diff)
	}
	if report.Before != 0 || report.After != 6 || report.Total != 6 || report.Outside != 2 || report.Implicit != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestDescribeOffersNoNameInDoubt(t *testing.T) {
	pkg := build("p", `package p
const debug, system = false, "linux"
var sink func()
type Ring[T any] struct{}
func (*Ring[T]) Add() { sink = func() {} }
func Plain(r *Ring[int], each func(func() bool)) {
	sink = func() { sink = func() {} }
	for range each { r.Add() }
}
func If() {
	if debug { sink = func() {} }
	sink = func() {}
}
func Switch() {
	switch system { case "windows": sink = func() {} }
	sink = func() {}
}
func Nested(each func(func() bool)) {
	for range each { sink = func() {} }
}
`, ssa.GlobalDebug)
	program := gossa.Describe([]*ssa.Package{pkg}, edgeGraph("p.Plain 2 p.(*Ring[go.shape.int]).Add", "p.Host.Plain.func1 0 p.If.func1"))
	var names []string
	for _, f := range program.Functions {
		names = append(names, f.Name.String())
		for _, site := range f.Sites {
			if !site.Callee.IsZero() {
				names = append(names, site.Callee.String())
			}
		}
	}
	slices.Sort(names)
	want := "p.If p.Nested p.Plain p.Plain-range1 p.Plain.func1 p.Plain.func1.1 p.Switch p.init"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, name := range []string{"p.If.func1", "p.(*Ring[go.shape.int]).Push"} {
		if program.Covers(funcref.Name(name)) {
			t.Errorf("it covers %s", name)
		}
	}
}

func TestDescribeCovers(t *testing.T) {
	pkgs := []*ssa.Package{
		build("a.b/m/v2", "package m\nfunc F() {}", 0),
		build("a.b/m/v2/cmd/one", "package main\nfunc main() {}", 0),
		build("a.b/m/v2/cmd/two", "package main\nfunc main() { work() }\nfunc work() {}", 0),
	}
	program := gossa.Describe(pkgs, edgeGraph("main.main 0 main.work"))
	var commands []string
	for _, f := range program.Functions {
		if name := f.Name.String(); strings.HasSuffix(name, ".main") {
			commands = append(commands, name)
		}
	}
	if !slices.Equal(commands, []string{"a.b/m/v2/cmd/one.main", "main.main"}) {
		t.Errorf("the commands are %q", commands)
	}
	for name, want := range map[string]bool{
		"a.b/m.Deleted": true, "a.b/m/v2.F.func9": true, "main.deleted": true, "a.b/m/v2.Testify": true,
		"a.b/m/v2.BenchmarkF": false, "a.b/m/v2.F.OnceFunc.func1": false, "a.b/other.F": false, "memeqbody": false,
	} {
		if program.Covers(funcref.Name(name)) != want {
			t.Errorf("covers %s: want %v", name, want)
		}
	}
	if program := gossa.Describe(nil, nil); len(program.Functions) != 0 {
		t.Errorf("nothing has %v", program.Functions)
	}
}
