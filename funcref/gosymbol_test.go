package funcref_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

var goSymbols = []struct {
	name    string
	want    funcref.GoSymbol
	closure bool
}{
	{"main.f", funcref.GoSymbol{Package: "main", Name: "f"}, false},
	{"ex.com/m/y%2ev2.F", funcref.GoSymbol{Package: "ex.com/m/y.v2", Name: "F"}, false},
	{"ex.com/a%20b/%c3%a9+.Größe", funcref.GoSymbol{Package: "ex.com/a b/é+", Name: "Größe"}, false},
	{"p.T.Val", funcref.GoSymbol{Package: "p", Receiver: "T", Name: "Val"}, false},
	{"p.(*T).Ptr", funcref.GoSymbol{Package: "p", Receiver: "T", Pointer: true, Name: "Ptr"}, false},
	{"p.(*T).func1", funcref.GoSymbol{Package: "p", Receiver: "T", Pointer: true, Name: "func1"}, false},
	{"p.(*T).Ptr-fm", funcref.GoSymbol{Package: "p", Receiver: "T", Pointer: true, Name: "Ptr", Suffix: "-fm"}, false},
	{"p.G[go.shape.*uint8]", funcref.GoSymbol{Package: "p", Name: "G", TypeArgs: []string{"go.shape.*uint8"}}, false},
	{"p.G[...]", funcref.GoSymbol{Package: "p", Name: "G", TypeArgs: []string{"..."}}, false},
	{"p.L[go.shape.int].M", funcref.GoSymbol{Package: "p", Receiver: "L", Name: "M", TypeArgs: []string{"go.shape.int"}}, false},
	{"a/p.(*L[go.shape.[]b/q.T,go.shape.func(int, int) map[int]c/r.U]).M.func2", funcref.GoSymbol{
		Package: "a/p", Receiver: "L", Pointer: true, Name: "M", Suffix: ".func2",
		TypeArgs: []string{"go.shape.[]b/q.T", "go.shape.func(int, int) map[int]c/r.U"},
	}, true},
	{`p.G[go.shape.struct { B string "json:\"b],c\\\"" },int]`, funcref.GoSymbol{
		Package: "p", Name: "G", TypeArgs: []string{`go.shape.struct { B string "json:\"b],c\\\"" }`, "int"},
	}, false},
	{"p.F.func1", funcref.GoSymbol{Package: "p", Name: "F", Suffix: ".func1"}, true},
	{"p.F.func1.1", funcref.GoSymbol{Package: "p", Name: "F", Suffix: ".func1.1"}, true},
	{"p.F-range1", funcref.GoSymbol{Package: "p", Name: "F", Suffix: "-range1"}, true},
	{"p.F.gowrap1", funcref.GoSymbol{Package: "p", Name: "F", Suffix: ".gowrap1"}, false},
	{"p.F.func1.deferwrap2", funcref.GoSymbol{Package: "p", Name: "F", Suffix: ".func1.deferwrap2"}, false},
	{"p.F.(*T).M.func3", funcref.GoSymbol{Package: "p", Name: "F", Suffix: ".(*T).M.func3"}, true},
	{"p.F.G[go.shape.int].func1", funcref.GoSymbol{Package: "p", Name: "F", Suffix: ".G[go.shape.int].func1"}, true},
	{"main.main.Mk.func2", funcref.GoSymbol{Package: "main", Receiver: "main", Name: "Mk", Suffix: ".func2"}, true},
	{"p.init.0", funcref.GoSymbol{Package: "p", Name: "init.0"}, false},
	{"p.init.0.func1", funcref.GoSymbol{Package: "p", Name: "init.0", Suffix: ".func1"}, true},
	{"go/types.map.init.0", funcref.GoSymbol{Package: "go/types", Name: "map.init.0"}, false},
	{"p.init.OnceFunc.func2", funcref.GoSymbol{Package: "p", Name: "init", Suffix: ".OnceFunc.func2"}, true},
	{"runtime.memhash.abi0", funcref.GoSymbol{Package: "runtime", Name: "memhash", Suffix: ".abi0"}, false},
	{"p.init.func1", funcref.GoSymbol{Package: "p", Name: "init", Suffix: ".func1"}, true},
}

func TestParseGoSymbol(t *testing.T) {
	for _, test := range goSymbols {
		got, err := funcref.ParseGoSymbol(test.name)
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" || got.IsClosure() != test.closure {
			t.Errorf("%s: error %v, closure %v\n%s", test.name, err, got.IsClosure(), diff)
		}
	}
	for _, name := range []string{
		"", "malloc", "_ZN3foo3barEv", ".f", "p.", "a.b/c", "type:.eq.p.T", "go:buildid", "p%zz.F", "%70.F",
		"p.(*T", "p.(*T)", "p.(*T.M", "p.G[int", "p.G[]", "p.G[int,]", `p.G["]`, "p.F x", "ns::f.cold",
	} {
		if got, err := funcref.ParseGoSymbol(name); !errors.Is(err, funcref.ErrNotGoSymbol) {
			t.Errorf("%q: got %#v, %v", name, got, err)
		}
	}
}

// Every function that the compiler calls in its own profile belongs to a package that exists.
func TestGoSymbolsOfTheCompiler(t *testing.T) {
	root := strings.TrimSpace(string(oracle.Run(t, "go", "env", "GOROOT")))
	packages := map[string]bool{"main": true}
	for path := range strings.FieldsSeq(string(oracle.Run(t, "go", "list", "-deps", "cmd/compile"))) {
		packages[path] = true
	}
	lines := strings.Split(string(oracle.Run(t, "go", "tool", "preprofile", "-i", root+"/src/cmd/compile/default.pgo")), "\n")
	var known, all int
	for i := 1; i+2 < len(lines); i += 3 {
		name := lines[i]
		s, err := funcref.ParseGoSymbol(name)
		if err != nil && strings.Contains(name, ".") && !strings.HasPrefix(name, "type:") {
			t.Error(err)
		}
		if all++; packages[s.Package] {
			known++
		}
	}
	// The profile may be older than the source, and assembly routines have no package.
	if all < 1000 || known < all*95/100 {
		t.Errorf("%d of %d callers are in the compiler's packages", known, all)
	}
}

func FuzzParseGoSymbol(f *testing.F) {
	for _, test := range goSymbols {
		f.Add(test.name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		s, err := funcref.ParseGoSymbol(name)
		if err == nil && (s.String() != name || s.Package == "" || s.Name == "" || s.Pointer && s.Receiver == "") {
			t.Errorf("%q gave %#v", name, s)
		}
	})
}
