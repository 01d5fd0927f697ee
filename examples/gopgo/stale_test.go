package main

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// withEachToolchain runs a test with each release of Go that names closures in its own way.
func withEachToolchain(t *testing.T, test func(t *testing.T)) {
	oracle.Tool(t, "go")
	for name, toolchain := range map[string]string{"installed": "local", "go1.27": "go1.27.3"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GOTOOLCHAIN", toolchain)
			if _, stderr, err := oracle.Try(t, "go", "version"); err != nil && oracle.Required() {
				t.Fatalf("%v: %s", err, stderr)
			} else if err != nil {
				t.Skipf("cannot get %s: %s", toolchain, stderr)
			}
			test(t)
		})
	}
}

func saveGraph(t *testing.T, g *profile.CallGraph) string {
	var data bytes.Buffer
	if err := serialize.Write(&data, g, nil); err != nil {
		t.Fatal(err)
	}
	return oracle.TempFile(t, "default.pgo", data.Bytes())
}

// profiledInlinings returns how many more calls the compiler inlines in a package with a profile than without.
func profiledInlinings(t *testing.T, path, pkg string) int {
	count := func(flags string) int {
		_, stderr, err := oracle.Try(t, "go", "build", "-o", os.DevNull, "-gcflags=-m "+flags, pkg)
		if err != nil {
			t.Fatalf("%v\n%s", err, stderr)
		}
		return bytes.Count(stderr, []byte("inlining call to "))
	}
	return count("-pgoprofile="+path) - count("")
}

// checkNewNames checks that each name which a repair brings in is that of a function in the built program.
func checkNewNames(t *testing.T, old, repaired, pkg string) {
	t.Helper()
	names := func(path string) map[string]bool {
		set := map[string]bool{}
		for e := range edgesIn(t, path).Edges() {
			set[e.Caller] = true
			set[e.Callee] = true
		}
		return set
	}
	// The program's table of functions has those that were inlined too.
	path := oracle.TempFile(t, "program", "")
	oracle.Run(t, "go", "build", "-o", path, pkg)
	program := oracle.ReadFile(t, path)
	had := names(old)
	for name := range names(repaired) {
		if !had[name] && !bytes.Contains(program, []byte("\x00"+name+"\x00")) {
			t.Errorf("the build has no %s", name)
		}
	}
}

// checkFresh checks that nothing finds fault with a fresh profile of a program, whose hot calls are in some modules.
func checkFresh(t *testing.T, path, pkg string, modules ...string) {
	t.Helper()
	before := oracle.ReadFile(t, path)
	if _, stderr, status := try(t, "rematch", "-v", "-o", path, path, pkg); status != 0 || !bytes.Equal(oracle.ReadFile(t, path), before) {
		t.Errorf("rematch does not leave it alone:\n%s", stderr)
	}
	m := matchesOf(t, pkg, path)[0]
	t.Logf("%.2f%% of a weight of %d matches", 100*m.Share, m.Weight)
	if m.Share < 0.99 {
		t.Errorf("it matches as %+v", m)
	}

	// Only those modules get the profile, which spares a build of the standard library.
	args := []string{"build", "-o", os.DevNull}
	for _, flag := range serialize.GoExplainFlags(modules...) {
		if strings.Contains(flag, "pctab") {
			flag += " -pgoprofile=" + path
		}
		args = append(args, flag)
	}
	_, log, err := oracle.Try(t, "go", append(args, pkg)...)
	if err != nil {
		t.Fatalf("%v\n%s", err, log[max(len(log)-1000, 0):])
	}
	decisions, err := serialize.ExplainGo(t.Context(), bytes.NewReader(log), edgesIn(t, path), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range decisions {
		if strings.HasPrefix(string(d.Outcome), "no-matching") {
			t.Errorf("explain says %+v", d)
		}
	}
	t.Logf("explain says %+v", summarize(decisions).Totals)
}

func replacing(pairs ...string) func(path, text string) string {
	return func(_, text string) string { return strings.NewReplacer(pairs...).Replace(text) }
}

func TestEditsThatLoseInlinings(t *testing.T) {
	const inserted = "if sink == 1 {\n\t\tdefer func() { sink++ }()\n\t}"
	typeArgs := regexp.MustCompile(`\[.*\]`)
	elided := func(t *testing.T, path string) string {
		return saveGraph(t, edgesIn(t, path).Rename(func(ref funcref.Ref) funcref.Ref {
			name, _ := ref.Name()
			return funcref.Name(typeArgs.ReplaceAllString(name, "[...]"))
		}, nil))
	}
	benchmark := func(t *testing.T, _ string) string {
		path := oracle.TempFile(t, "cpu.pprof", "")
		oracle.Run(t, "go", "test", "-o", path+".test", "-bench=.", "-benchtime=100x", "-cpuprofile="+path, "./bench")
		return path
	}
	cases := []struct {
		name, pkg string
		edit      func(path, text string) string
		respell   func(t *testing.T, path string) string
		lost      bool
	}{
		{name: "dead closures come to life", pkg: "./dead", edit: replacing("debug = false", "debug = true"), lost: true},
		{name: "a dead closure goes", pkg: "./dead", edit: replacing("run(func(i int) { sink-- })", "sink--")},
		{name: "a generic method is renamed", pkg: "./ring", edit: replacing("Push", "Add"), lost: true},
		{name: "a type argument gains a field", pkg: "./ring", edit: replacing("A, B int", "A, B, C int"), lost: true},
		{name: "a type argument is renamed", pkg: "./ring", edit: replacing("Ring[Item]", "Ring[struct{ A, B int }]", "Push(Item{", "Push(struct{ A, B int }{")},
		{name: "a benchmark", pkg: "./bench", respell: benchmark, lost: true},
		{name: "no type arguments", pkg: "./bench", respell: elided, lost: true},
		{name: "a benchmark without them", pkg: "./bench", lost: true, respell: func(t *testing.T, path string) string {
			return elided(t, benchmark(t, path))
		}},
		{name: "a closure before two callers", pkg: "./closures", edit: replacing("// first", inserted), lost: true},
		{name: "a closure before two callees", pkg: "./variables", edit: replacing("// first", inserted), lost: true},
		{name: "a closure after them", pkg: "./variables", edit: replacing("down(-i)\n\t}", "down(-i)\n\t}\n\t"+inserted)},
		{name: "comments in iterators", pkg: "./iterators", edit: addComments, lost: true},
	}
	withEachToolchain(t, func(t *testing.T) {
		enterCopy(t, "testdata/stale")
		profiles := map[string]string{}
		for _, c := range cases {
			if profiles[c.pkg] == "" {
				profiles[c.pkg] = oracle.TempFile(t, "cpu.pprof", oracle.Run(t, "go", "run", c.pkg))
				t.Run("fresh "+c.pkg[2:], func(t *testing.T) { checkFresh(t, profiles[c.pkg], c.pkg) })
			}
			t.Run(c.name, func(t *testing.T) {
				path := profiles[c.pkg]
				want := profiledInlinings(t, path, c.pkg)
				if c.edit != nil {
					enterCopy(t, ".")
					editModule(t, c.edit)
				} else {
					path = c.respell(t, path)
				}
				stale := profiledInlinings(t, path, c.pkg)
				stdout, _, status := try(t, "check", "-min-match=90", path, c.pkg)
				if want == 0 || (stale < want) != c.lost || (status != 0) != c.lost {
					t.Errorf("%d of %d inlinings are left, and check says\n%s", stale, want, stdout)
				}
				repaired := rematchFile(t, path, c.pkg)
				got := profiledInlinings(t, repaired, c.pkg)
				t.Logf("%d inlinings, %d after the edit, and %d once repaired", want, stale, got)
				if got != want {
					t.Errorf("the repair is\n%s", gopgo(t, "edges", repaired))
				}
				checkNewNames(t, path, repaired, c.pkg)
			})
		}

		editModule(t, replacing("items.Push(Item{A: i})", "items.hash += i"))
		_, stderr, _ := try(t, "rematch", "-o", os.DevNull, profiles["./ring"], "./ring")
		if !strings.Contains(stderr, "only a new profile can bring back the rest; main.fill") {
			t.Errorf("of a call that is gone, rematch says\n%s", stderr)
		}
	})
}

// Each program is profiled as it is usually built, and then as built with that profile.
func TestFreshProfiles(t *testing.T) {
	withEachToolchain(t, func(t *testing.T) {
		t.Chdir(programs)
		for program, module := range map[string]string{
			"goldmark": "github.com/yuin/goldmark/...", "gojq": "github.com/itchyny/...", "lo": "github.com/samber/lo/...",
		} {
			t.Run(program, func(t *testing.T) {
				pkg := "./" + program
				length := "-cpu=" + freshLength.String()
				plain := oracle.TempFile(t, "plain.pprof", oracle.Run(t, "go", "run", pkg, length))
				checkFresh(t, plain, pkg, module)
				flag := "-pgoprofile=" + plain
				guided := oracle.Run(t, "go", "run", "-gcflags="+flag, "-gcflags="+module+"="+flag, pkg, length)
				checkFresh(t, oracle.TempFile(t, "guided.pprof", guided), pkg, module)
			})
		}
	})
}

func TestRematchLosesNothingInPlace(t *testing.T) {
	oracle.Tool(t, "go")
	enterCopy(t, "testdata/stale")
	saveFile(t, "raw.pgo", string(oracle.Run(t, "go", "run", "./ring")))
	gopgo(t, "merge", "-gzip", "-o", "edges.pgo", "raw.pgo")
	rematchInPlace := func(path string, wantStatus int, wantChange bool, wantText string) {
		t.Helper()
		before := oracle.ReadFile(t, path)
		_, stderr, status := try(t, "rematch", "-o", "./"+path, path, "./ring")
		changed := !bytes.Equal(oracle.ReadFile(t, path), before)
		if status != wantStatus || changed != wantChange || !strings.Contains(stderr, wantText) {
			t.Errorf("%s: status %d, and changed is %v\n%s", path, status, changed, stderr)
		}
	}
	rematchInPlace("raw.pgo", 0, false, "nothing moves")
	rematchInPlace("edges.pgo", 0, false, "nothing moves")
	editModule(t, addComments)
	rematchInPlace("raw.pgo", 1, false, "has stacks")
	rematchInPlace("edges.pgo", 0, true, " 0.0% were in place")
	rematchInPlace("edges.pgo", 0, false, "nothing moves")
}
