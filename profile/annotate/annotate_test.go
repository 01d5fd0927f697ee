package annotate

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func read(t *testing.T, text string) *profile.Sample {
	t.Helper()
	p, err := serialize.ReadSample(strings.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func build(t *testing.T, b *profile.SampleBuilder) *profile.Sample {
	t.Helper()
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func at(offset uint16) profile.Location { return profile.Location{Offset: offset} }

// diamond has lines 1 to 4 in its blocks, as code inlined by the given calls.
func diamond(t *testing.T, name string, inlined ...InlinedCall) Body {
	g, err := cfg.NewGraph([][]int{{1, 2}, {3}, {3}, {}})
	if err != nil {
		t.Fatal(err)
	}
	body := Body{Function: funcref.Name(name), Graph: g}
	for b := range uint16(4) {
		body.Sites = append(body.Sites, []Site{{Inlined: inlined, Location: at(b + 1)}})
	}
	return body
}

// An outline is the part of a diamond's result that most tests look at.
type outline struct {
	Entry   uint64
	Weights []uint32
	Share   float64
}

func outlineOf(r *Result) outline { return outline{r.EntryCount, r.Weights[0], r.MatchedShare()} }

func check[T any](t *testing.T, name string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

// annotated requires Function and Functions to agree.
func annotated(t *testing.T, p *profile.Sample, body Body) *Result {
	t.Helper()
	one, err := Function(p, body)
	if err != nil {
		t.Fatal(err)
	}
	all, err := Functions(p, []Body{body})
	if err != nil {
		t.Fatal(err)
	}
	check(t, "Functions", all[0], one)
	return one
}

func TestWeights(t *testing.T) {
	f, g := diamond(t, "f"), InlinedCall{at(7), funcref.Name("g")}
	nested := diamond(t, "f", g, InlinedCall{at(8), funcref.Name("h")})
	twoLines, unlikely, calls, looping := diamond(t, "f"), diamond(t, "f"), diamond(t, "f"), diamond(t, "f")
	twoLines.Sites[1] = append(twoLines.Sites[1], Site{Location: at(9)}, Site{Location: at(9)})
	unlikely.Unlikely = []cfg.Edge{{Block: 0, Slot: 1}}
	calls.Sites[1][0].Callee = g.Callee
	looping.Graph, _ = cfg.NewGraph([][]int{{1, 3}, {2}, {0}, {}})
	for name, c := range map[string]struct {
		body    Body
		profile string
		want    outline
	}{
		"plain":          {f, "f:0:3\n 1: 10\n 2: 7\n", outline{10, []uint32{7, 3}, 1}},
		"head":           {f, "f:0:10\n 2: 7\n", outline{10, []uint32{7, 3}, 1}},
		"head of a loop": {looping, "f:0:10\n 2: 70\n 4: 10\n", outline{10, []uint32{70, 10}, 1}},
		"no data":        {f, "f:0:0\n 1: 10\n 4: 10\n", outline{10, nil, 1}},
		"never ran":      {f, "f:0:0\n 1: 0\n 2: 0\n", outline{0, nil, 1}},
		"stale":          {f, "f:0:0\n 1.1: 10\n 20: 7\n", outline{1, nil, 0}},
		"largest line":   {twoLines, "f:0:0\n 1: 10\n 2: 1\n 9: 7\n", outline{10, []uint32{7, 3}, 1}},
		"unlikely":       {unlikely, "f:0:0\n 1: 100\n 2: 90\n", outline{95, []uint32{95, 0}, 1}},
		"past 32 bits":   {f, "f:0:0\n 2: 15000000000\n 3: 5000000000\n", outline{20e9, []uint32{3221225469, 1073741823}, 1}},
		"inlined":        {nested, "f:0:0\n 2: 10\n 7: g:0\n  8: h:0\n   2: 7\n   3: 3\n", outline{10, []uint32{7, 3}, 0.5}},
		"other inlinee":  {diamond(t, "f", g), "f:0:0\n 7: h:0\n  2: 7\n", outline{1, nil, 0}},
		"not inlined":    {calls, "f:0:0\n 1: 10\n 2: g:0\n  1: h:0\n   1: 7\n  2: 900\n", outline{10, []uint32{7, 3}, 1}},
		"recursive":      {f, "f:0:0\n 2: 7\n 3: 1\n 9: f:0\n  3: 2\n", outline{10, []uint32{7, 3}, 10.0 / 12}},
		"contexts":       {f, "[a:1 @ f]:0:0\n 2: 5\n 3: 3\n[f]:0:0\n 2: 2\n[f:1 @ a]:0:0\n 2: 99\n", outline{10, []uint32{7, 3}, 1}},
		"inlined contexts": {diamond(t, "f", g), "[a:1 @ f:7 @ g]:0:0\n 2: 7\n[f:7 @ g]:0:0\n 3: 3\n[f:6 @ g]:0:0\n 3: 99\n[g]:0:0\n 3: 99\n",
			outline{10, []uint32{7, 3}, 1}},
	} {
		check(t, name, outlineOf(annotated(t, read(t, c.profile), c.body)), c.want)
	}
}

func TestMD5AndFlowSensitive(t *testing.T) {
	hashed := func(name string) funcref.Ref { return funcref.FromGUID(funcref.Name(name).GUID()) }
	var b profile.SampleBuilder
	b.AddFlags(profile.SampleFlowSensitive)
	g := b.AddFunction(hashed("f"), 0, 0).AddInlinee(profile.Location{Offset: 7, Discriminator: 0x100}, hashed("g"), 0)
	g.AddCount(at(2), 4)
	g.AddCount(profile.Location{Offset: 2, Discriminator: 0x300}, 3)
	g.AddCount(at(3), 3)
	r := annotated(t, build(t, &b), diamond(t, "f", InlinedCall{at(7), funcref.Name("g")}))
	check(t, "result", outlineOf(r), outline{10, []uint32{7, 3}, 1})
}

func TestCopiesGoToTheCalleeUnlessInlined(t *testing.T) {
	p := read(t, "f:0:0\n 7: g:0\n  2: 100\n  3: 1\ng:0:1\n 2: 1\n 3: 2\n"+
		"elsewhere:0:0\n 1: g:0\n  2: 6\n  3: 1\n 2: g:0\n  2: 500\n  !Attributes: 4\n")
	results, err := Functions(p, []Body{diamond(t, "f", InlinedCall{at(7), funcref.Name("g")}), diamond(t, "g"), diamond(t, "g")})
	if err != nil {
		t.Fatal(err)
	}
	check(t, "f", results[0].Weights[0], []uint32{100, 1})
	check(t, "g", outlineOf(results[1]), outline{10, []uint32{7, 3}, 1})
	check(t, "a clone of g", results[2], results[1])
}

func TestCalls(t *testing.T) {
	body, name := diamond(t, "f"), funcref.Name
	body.Sites[1][0].Indirect, body.Sites[2][0].Callee, body.Sites[3][0].Indirect = true, name("direct"), true
	r := annotated(t, read(t, "f:0:0\n 2: 40 b:20 a:20 never:0\n 2: c:0\n  1: 70\n 3: 30 direct:30\n"), body)
	check(t, "calls", r.Calls, []Call{
		{Block: 1, Count: 70, Targets: []Target{{name("c"), 70}, {name("a"), 20}, {name("b"), 20}}},
		{Block: 2, Count: 30},
		{Block: 3, Count: 100},
	})
	value := func(function string, count uint64) branchweight.ValueCount {
		return branchweight.ValueCount{Value: uint64(name(function).GUID()), Count: count}
	}
	check(t, "value profile", r.Calls[0].ValueProfile(2),
		branchweight.ValueProfile{Total: 110, Values: []branchweight.ValueCount{value("c", 70), value("a", 20)}})
	huge := Call{Targets: []Target{{name("a"), math.MaxUint64}, {name("b"), 1 << 63}, {funcref.FromGUID(name("b").GUID()), 4}}}
	check(t, "huge value profile", huge.ValueProfile(3),
		branchweight.ValueProfile{Total: 1<<62 + 1<<61, Values: []branchweight.ValueCount{value("a", 1<<62-1), value("b", 1<<61+1)}})
}

func TestErrors(t *testing.T) {
	p, f := read(t, "f:0:0\n 1: 1\n"), diamond(t, "f")
	_, missing := Function(p, diamond(t, "g"))
	if !errors.Is(missing, funcref.ErrNotFound) || missing.Error() != "annotate: g: function not found" {
		t.Errorf("a missing function gives %v", missing)
	}
	if _, err := Functions(read(t, "f:0:0\n 1: 1\n !CFGChecksum: 5\n"), nil); !errors.Is(err, ErrProbeBased) {
		t.Errorf("probes give %v", err)
	}
	for _, body := range []Body{{}, {Graph: f.Graph}, {Function: f.Function, Graph: f.Graph, Sites: f.Sites, Unlikely: []cfg.Edge{{Block: 9}}}} {
		var bad *cfg.GraphError
		if _, err := Function(p, body); !errors.As(err, &bad) {
			t.Errorf("%v gives %v", body, err)
		}
	}
}

func TestSaturatedEntryCountIsStillACount(t *testing.T) {
	r := annotated(t, read(t, "f:0:18446744073709551615\n 2: 18446744073709551615\n 3: 18446744073709551615\n"), diamond(t, "f"))
	if _, ok := branchweight.EntryCountNode(r.EntryCount).EntryCount(); !ok || r.EntryCount < 1<<62 {
		t.Errorf("got %d", r.EntryCount)
	}
}
