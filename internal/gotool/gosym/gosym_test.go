package gosym

import (
	"regexp"
	"strings"
	"testing"
)

func TestRespellings(t *testing.T) {
	inMain := func(name string) string { return InMain(name, "a.b/cmd") }
	for _, c := range []struct {
		respell    func(string) string
		name, want string
	}{
		{WithoutTypeArgs, `p.F.G[go.shape.struct { A [2]int "]" }].H[...].func1`, "p.F.G.H.func1"},
		{WithoutTypeArgs, `p.G[struct { A int "] }]`, `p.G[struct { A int "] }]`},
		{TrimSteps, "p.F.func1.2-range3.deferwrap1", "p.F"},
		{TrimSteps, "p.init.0.func1", "p.init.0"},
		{TrimSteps, "p.init.func1", "p.init"},
		{TrimSteps, "p.Sum256", "p.Sum256"},
		{WithPlainSteps, "p.init.0-range1.1", "p.init.0-range1.func1"},
		{WithPlainSteps, "a.b/y%252ev2.F.1", "a.b/y%2ev2.F.func1"},
		{WithoutInlineHash, "p.Make.func1#kFf4nr+a/qI=#.1", "p.Make.func1.1"},
		{LastName, "p.(*T[go.shape.a.B]).M[go.shape.c.D]", "M"},
		{Unversioned, "a.b/m/v2/sub.G[gopkg.in/yaml%2ev3.Node]", "a.b/m/sub.G[gopkg.in/yaml.Node]"},
		{inMain, "a.b/cmd.G[go.shape.struct { a.b/cmd.x *a.b/cmd.T }]", "main.G[go.shape.struct { main.x *main.T }]"},
		{inMain, "x/a.b/cmd.F", "x/a.b/cmd.F"},
		{PackageOf, "a.b/y%2ev2.G[c/d.E]", "a.b/y.v2"},
		{PackageOf, "type:.eq.p.T", ""},
	} {
		if got := c.respell(c.name); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCutHost(t *testing.T) {
	for name, want := range map[string]string{
		"p.F.G.func3":                   "p.F G",
		"p.F.G.H.func3.1":               "p.F G.H",
		"p.F.(*T).M.func1":              "p.F (*T).M",
		"p.F.func2.G.1":                 "p.F func2.G",
		"p.F-range1.G.func2":            "p.F range1.G",
		"p.(*T).M.G.func1":              "p.(*T).M G",
		"p.T.M.G-range1":                "p.T.M G",
		"p.init.0.G.func1":              "p.init.0 G",
		"p.F.F.G.func6.F-range1-range3": "p.F F.G.func6.F",
		"p.T.M.func1":                   "",
		"p.(*T).M.func1":                "",
		"p.F.func1":                     "",
		"p.F.G":                         "",
	} {
		host, inlined, ok := CutHost(name, func(name string) bool { return name == "p.F" })
		if ok != (want != "") || ok && host+" "+inlined != want {
			t.Errorf("%s: got %q, %q, %v", name, host, inlined, ok)
		}
	}
}

func TestMethodsWithTypeArgs(t *testing.T) {
	for _, name := range []string{"p.T.M[go.shape.int]", "p.(*T[go.shape.string]).M[go.shape.int].func1"} {
		if s, ok := Parse(name); !ok || s.Receiver != "T" || s.Name != "M" {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func FuzzSteps(f *testing.F) {
	f.Add("p.F[x].G.func1.2-range3")
	steps := regexp.MustCompile(`^(\.\d+|` + Steps + `)*$`)
	f.Fuzz(func(t *testing.T, name string) {
		rest, ok := strings.CutPrefix(name, TrimSteps(name))
		if !ok || !steps.MatchString(rest) {
			t.Fatalf("%q loses %q", name, rest)
		}
		host, _, ok := CutHost(WithoutTypeArgs(name), func(string) bool { return true })
		if ok && !strings.HasPrefix(WithoutTypeArgs(name), host) {
			t.Fatalf("%q has the host %q", name, host)
		}
	})
}
