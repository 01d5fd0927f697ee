package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// enterCopy makes a copy of a module the working directory.
func enterCopy(t *testing.T, dir string) {
	copied := filepath.Join(t.TempDir(), "module")
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(copied)
}

// enterDownload makes a copy of a published module the working directory.
func enterDownload(t *testing.T, module string) {
	t.Chdir(t.TempDir())
	stdout, stderr, err := oracle.Try(t, "go", "mod", "download", "-json", module)
	var download struct{ Dir string }
	if err != nil || json.Unmarshal(stdout, &download) != nil {
		t.Logf("%v\n%s%s", err, stdout, stderr)
		oracle.Lack(t, module)
	}
	enterCopy(t, download.Dir)
	if _, stderr, err := oracle.Try(t, "go", "list", "-deps", "."); err != nil {
		t.Logf("%s", stderr)
		oracle.Lack(t, "a dependency of "+module)
	}
}

// editModule changes go.mod and the Go files below the working directory.
func editModule(t *testing.T, edit func(path, text string) string) {
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path != "go.mod" && filepath.Ext(path) != ".go" {
			return err
		}
		return os.WriteFile(path, []byte(edit(path, string(oracle.ReadFile(t, path)))), 0o666)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// addComments puts a line of comment at the top of every function that has several lines.
func addComments(path, text string) string {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, text, 0)
	if err != nil {
		return text
	}
	var braces []int
	for node := range ast.Preorder(file) {
		switch f := node.(type) {
		case *ast.FuncDecl:
			if f.Body != nil {
				braces = append(braces, fset.Position(f.Body.Lbrace).Offset)
			}
		case *ast.FuncLit:
			braces = append(braces, fset.Position(f.Body.Lbrace).Offset)
		}
	}
	for _, brace := range slices.Backward(braces) {
		if text[brace+1] == '\n' {
			text = text[:brace+1] + "\n// A comment." + text[brace+1:]
		}
	}
	return text
}

// matchesOf returns what check says of each profile.
func matchesOf(t *testing.T, packages string, paths ...string) (matches []sourceMatch) {
	t.Helper()
	args := slices.Concat([]string{"check", "-json", "-min-match=0"}, paths, []string{packages})
	for line := range strings.Lines(gopgo(t, args...)) {
		var report struct{ Match sourceMatch }
		if err := json.Unmarshal([]byte(line), &report); err != nil {
			t.Fatal(err)
		}
		matches = append(matches, report.Match)
	}
	return matches
}

func edgesIn(t *testing.T, path string) *profile.CallGraph {
	g, err := serialize.ReadFile[*profile.CallGraph](t.Context(), path, nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// rematchFile returns the path of the repaired profile.
func rematchFile(t *testing.T, path, packages string) string {
	t.Helper()
	repaired := filepath.Join(t.TempDir(), "repaired.pgo")
	gopgo(t, "rematch", "-o", repaired, path, packages)
	if before, after := edgesIn(t, path).Total(), edgesIn(t, repaired).Total(); before != after {
		t.Errorf("the total went from %d to %d", before, after)
	}
	return repaired
}

func TestCheckAgainstSource(t *testing.T) {
	oracle.Tool(t, "go")
	enterCopy(t, "testdata/calls")
	save := func(edges string) string {
		path := filepath.Join(t.TempDir(), "edges.pgo")
		gopgo(t, "merge", "-o", path, oracle.TempFile(t, "edges", "GO PREPROFILE V1\n"+edges))
		return path
	}
	fresh := save("main.generic[go.shape.struct { main.inner }]\nmain.spin\n2 9\n")
	stale := save("main.apply\nmain.spin\n1 3\nmain.maker.func1\nmain.spin\n2 1\n" +
		"main.gone\nmain.spin\n7 4\nmain.apply\nruntime.newobject\n1 1\nsort.Sort\nsort.pdqsort\n1 1\n")
	other := save("sort.Sort\nsort.pdqsort\n1 1\n")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"check", fresh, "."}, 0, "100.0% of the packages' hot weight lands"},
		{[]string{"check", fresh, stale, "."}, 1, "37.5% of the packages' hot weight lands on a call in the source; " +
			"gopgo rematch would make that 50.0%\n\t50.0% lost in main.gone (gone)\n\t12.5% lost in main.maker.func1 (repaired)"},
		{[]string{"check", "-min-match=30", stale, "main.go"}, 0, "10.0% of all hot weight is on calls that the compiler inserts"},
		{[]string{"check", other, "."}, 1, "no hot call is made by these packages"},
		{[]string{"check", fresh, "missing.pprof"}, 1, "missing.pprof"},
		{[]string{"check", "-min-match=90", fresh}, 2, "needs packages"},
		{[]string{"check", "-min-match=101", fresh, "."}, 2, "from 0 to 100"},
		{[]string{"rematch", "-v", "-o", os.DevNull, stale, "."}, 0, "shift main.maker.func1, lines 2 to 2, by -1"},
		{[]string{"rematch", stale, "."}, 2, "-o is required"},
		{[]string{"rematch", "-o", os.DevNull, stale}, 2, "packages"},
	} {
		stdout, stderr, status := try(t, c.args...)
		if status != c.status || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%q: status %d\n%s%s", c.args, status, stdout, stderr)
		}
	}
}

// The description must put each kind of call where the compiler does.
func TestEveryKindOfCall(t *testing.T) { withEachToolchain(t, testEveryKindOfCall) }

func testEveryKindOfCall(t *testing.T) {
	enterCopy(t, "testdata/calls")
	fresh := oracle.TempFile(t, "cpu.pprof", oracle.Run(t, "go", "run", "."))
	if m := matchesOf(t, ".", fresh)[0]; m.Share != 1 || !edgesIn(t, rematchFile(t, fresh, ".")).Equal(edgesIn(t, fresh)) {
		t.Errorf("a fresh profile has %+v", m)
	}
	editModule(t, addComments)
	if m := matchesOf(t, ".", fresh)[0]; m.Share > 0.2 || m.Repaired < 0.95 {
		t.Errorf("after the edit it has %+v", m)
	}
}

// mergeCorpus adds up the profiles of one version of a module.
func mergeCorpus(t *testing.T, version string) string {
	merged := filepath.Join(t.TempDir(), "merged.pgo")
	gopgo(t, append([]string{"merge", "-o", merged}, oracle.Shared(t, "corpus/go-stale/"+version+".*.pprof")...)...)
	return merged
}

func TestYearOldProfiles(t *testing.T) {
	for _, c := range []struct {
		program, old, fresh string
		least               float64
	}{
		{"./goldmark", "goldmark-v1.7.4", "goldmark-v1.7.13", 0.99},
		{"./gojq", "gojq-v0.12.13", "gojq-v0.12.16", 0.99},
	} {
		t.Run(c.old, func(t *testing.T) {
			// The profiles were taken with another main package.
			ofModule := func(version string) string {
				keep := func(e profile.CallEdge) bool { return !strings.HasPrefix(e.Caller, "main.") }
				return saveGraph(t, edgesIn(t, mergeCorpus(t, version)).Filter(keep, nil))
			}
			old, fresh := ofModule(c.old), ofModule(c.fresh)
			withEachToolchain(t, func(t *testing.T) {
				t.Chdir(programs)
				repaired := rematchFile(t, old, c.program)
				m := matchesOf(t, c.program, old, repaired, fresh)
				before, after, freshShare := m[0].Share, m[1].Share, m[2].Share
				t.Logf("%.1f%% matches, and %.1f%% once repaired; of a fresh profile, %.1f%%", 100*before, 100*after, 100*freshShare)
				if after < c.least || freshShare < c.least {
					t.Errorf("that is too little: %+v", m)
				}
				checkNewNames(t, old, repaired, c.program)
			})
		})
	}
}

// hotInlinings returns, sorted, the calls that the compiler inlines because a profile
// says that they are hot. It compiles only the module's own packages with the profile.
func hotInlinings(t *testing.T, path string) []string {
	_, stderr, err := oracle.Try(t, "go", "build", "-gcflags=./...=-d=pgodebug=1 -pgoprofile="+path, "./...")
	if err != nil {
		t.Fatalf("%v\n%s", err, stderr)
	}
	var calls []string
	allowed := regexp.MustCompile(`hot-budget check allows inlining for call (\S+) .* in function (\S+)`)
	for _, match := range allowed.FindAllStringSubmatch(string(stderr), -1) {
		calls = append(calls, strings.ReplaceAll(match[1]+" in "+match[2], "/v2", ""))
	}
	slices.Sort(calls)
	return calls
}

func TestRematchRestoresInlining(t *testing.T) {
	const module = "github.com/yuin/goldmark"
	fresh := mergeCorpus(t, "goldmark-v1.7.13")
	cpu := oracle.Shared(t, "corpus/go-stale/goldmark-v1.7.13.1.pprof")[0]
	// The condition and function of each of the hottest branches, without its line.
	hottest := func(t *testing.T) (table, warning string) {
		table, warning, _ = try(t, "branches", "-n=6", "-profile", cpu, "./...")
		return strings.Join(strings.Fields(regexp.MustCompile(`\.go:\d+`).ReplaceAllString(table, "")), " "), warning
	}
	enterDownload(t, module+"@v1.7.13")
	want := hotInlinings(t, fresh)
	wantBranches, warning := hottest(t)
	if warning != "" {
		t.Errorf("a fresh profile has the warning %q", warning)
	}
	for name, edit := range map[string]func(path, text string) string{
		"comments": addComments,
		"v2":       func(_, text string) string { return strings.ReplaceAll(text, module, module+"/v2") },
	} {
		t.Run(name, func(t *testing.T) {
			enterCopy(t, ".")
			editModule(t, edit)
			stale := hotInlinings(t, fresh)
			repaired := hotInlinings(t, rematchFile(t, fresh, "./..."))
			t.Logf("%d inlinings before the edit, %d after it, and %d once repaired", len(want), len(stale), len(repaired))
			if len(stale) >= len(want) || !slices.Equal(repaired, want) {
				t.Errorf("got %q\nwant %q", repaired, want)
			}
			if got, warning := hottest(t); got != wantBranches || !strings.Contains(warning, "older than the source") {
				t.Errorf("the hottest branches are\n%s\nnot\n%s\n%s", got, wantBranches, warning)
			}
		})
	}
}
