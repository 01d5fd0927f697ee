package verify_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/verify"
)

// verdict lists the findings' rules, with a "!" before those of errors.
func verdict(found []verify.Diagnostic) string {
	var rules []string
	for _, d := range found {
		rules = append(rules, map[verify.Severity]string{verify.Error: "!"}[d.Severity]+string(d.Rule))
	}
	return strings.Join(rules, " ")
}

func tuple(t *testing.T, operands string) branchweight.Node {
	t.Helper()
	node, err := branchweight.ParseNode("!{" + operands + "}")
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func TestNode(t *testing.T) {
	const weights = `!"branch_weights", `
	on := func(kind verify.SiteKind, successors int) verify.Site {
		return verify.Site{Kind: kind, Successors: successors}
	}
	br, call, function := on(verify.Br, 2), on(verify.Call, 0), on(verify.Definition, 0)
	dead := func(slots ...bool) verify.Site {
		return verify.Site{Kind: verify.Br, Successors: 2, Unreachable: slots}
	}
	for _, c := range []struct {
		site     verify.Site
		release  int
		operands string
		want     string
	}{
		{br, 0, weights + "i32 -1, i32 1", ""},
		{br, 0, weights + "i32 -1, i32 -1", ""},
		{br, 0, weights + "i64 0, i8 -1", ""},
		{br, 0, weights + "i64 4294967296, i32 0", "weight-too-large"},
		{br, 0, weights + "i32 4294967296, i32 0", "integer-truncated"},
		{br, 0, weights + `null, !"x", i32 undef`, "!weight-count !weight-type !weight-type !weight-type"},
		{br, 0, `!"branch_weights"`, "!weight-count"},
		{br, 0, "", "!missing-tag"},
		{br, 18, weights + `!"expected", i32 1, i32 1`, "!weight-origin"},
		{br, 19, weights + `!"expected", i32 1, i32 1`, ""},
		{br, 21, `!"mine", i32 1`, "wrong-tag"},
		{br, 23, `!"mine", i32 1`, "!wrong-tag"},
		{br, 0, `!"unknown", !"a", !"b"`, "!unknown-marker"},
		{br, 0, `!"VP", i32 2, i64 1, i64 1, i64 1`, ""},
		{br, 0, `!"VP", i32 1, i64 1, i64 1, i64 1`, "!not-allowed"},
		{dead(false, true), 0, weights + "i32 198, i32 2", "weight-unreachable"},
		{dead(false, true), 0, weights + "i32 199, i32 2", ""},
		{dead(false, true), 0, weights + "i32 1, i32 1", ""},
		{dead(true, true), 0, weights + "i32 5, i32 5", ""},
		{dead(true), 0, weights + "i32 5, i32 5", ""},
		{call, 0, weights + "i32 0", ""},
		{call, 0, `!"VP", i32 0, i64 3, i64 7, i64 -1, i64 0, i64 2, i64 0, i64 1`, ""},
		{call, 0, `!"VP", i32 1, i64 3, i64 0, i64 2, i64 0, i64 1`, "value-repeated"},
		{call, 0, `!"VP", i32 0, i64 -2, i64 1, i64 -2, i64 2, i64 -2`, "value-total"},
		{call, 19, `!"VP", null, null`, "value-shape value-kind value-type"},
		{call, 23, `!"VP", i32 0, i64 3, i64 0, i64 2, i64 0, i64 1`, "!value-repeated"},
		{call, 23, `!"VP", i32 0, i64 3, i64 7, null, i32 7, i64 1`, "value-type !value-repeated"},
		{call, 23, `!"VP", i32 0, i64 3, float 1.0, i64 2`, "!value-type"},
		{call, 22, `!"VP", i32 0, i64 3, float 1.0, i64 2`, "value-type"},
		{on(verify.Br, 1), 22, weights + "i32 1", "weight-no-effect"},
		{on(verify.Br, 1), 23, weights + "i32 1", "!not-allowed"},
		{on(verify.Br, 1), 23, `!"unknown", !"a"`, "!not-allowed"},
		{on(verify.Switch, 1), 23, weights + "i32 1", "weight-no-effect"},
		{on(verify.Invoke, 0), 0, weights + "i32 0, i32 0", "weights-all-zero"},
		{on(verify.Invoke, 0), 0, weights + "i32 1, i32 1, i32 1", "!weight-count"},
		{on(verify.CallBr, 2), 14, weights + "i32 1, i32 1", "!not-allowed"},
		{on(verify.CallBr, 2), 16, weights + "i32 1, i32 1", ""},
		{on(verify.IndirectBr, 0), 0, `!"unknown", !"a"`, "!not-allowed"},
		{on("", 0), 0, weights + "i32 1", "!not-allowed"},
		{function, 0, `!"unknown", !"a"`, ""},
		{function, 19, `!"unknown", !"a"`, "!wrong-tag"},
		{function, 0, weights + "i32 1", "!wrong-tag"},
		{function, 0, `!"synthetic_function_entry_count", !"1", null`, "!entry-count-type entry-count-type"},
		{verify.Site{Kind: verify.Definition, Repeated: true}, 0, `!"function_entry_count", i64 -1`, "!repeated"},
		{on(verify.Declaration, 0), 0, `!"function_entry_count", i64 1`, "!not-allowed"},
		{on(verify.Alias, 0), 0, `!"function_entry_count", i64 1`, "!not-allowed"},
		{on(verify.Variable, 0), 0, "", ""},
	} {
		if got := verdict(verify.Node(tuple(t, c.operands), c.site, &verify.Options{LLVM: c.release})); got != c.want {
			t.Errorf("%s on %+v for LLVM %d: got %q, want %q", c.operands, c.site, c.release, got, c.want)
		}
		verify.Assert(t, verify.Node(branchweight.Node{}, c.site, nil))
	}
}

func TestSummaryFlag(t *testing.T) {
	const flag = `i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"CSInstrProf"}, !{!"TotalCount", i64 1}, !{!"MaxCount", i64 1},
		!{!"MaxInternalCount", i64 1}, !{!"MaxFunctionCount", i64 1}, !{!"NumCounts", i64 1}, !{!"NumFunctions", i64 1},
		!{!"PartialProfileRatio", double 0.5}, !{!"DetailedSummary", !{!{i32 10, i64 1, i32 1}, !{i32 999999, i64 1, i32 1}}}}`
	for _, c := range []struct{ old, new, want string }{
		{"", "", ""},
		{`i32 1, !"ProfileSummary"`, `i32 0, !"other"`, ""},
		{`i32 1, !"ProfileSummary"`, `i32 7, !"CSProfileSummary"`, "!summary-flag"},
		{`i32 1, !"ProfileSummary"`, `i32 1, !"ProfileSummary", null`, "!summary-flag"},
		{`!"CSInstrProf"`, `!"Sample"`, "summary-shape"},
		{`!"CSInstrProf"`, `!{}, !"` + strings.Repeat("long", 100) + `", null, null`, "summary-shape"},
		{"double 0.5", "float 0.5", "summary-shape"},
		{`!{!"NumCounts", i64 1}`, "null", "summary-shape"},
		{`, !{!"DetailedSummary", !{!{i32 10, i64 1, i32 1}, !{i32 999999, i64 1, i32 1}}}`, "", "summary-shape"},
		{"}}}}", "}}}, null}", "summary-shape"},
		{"i32 10, i64 1, ", "i32 10, ", "summary-shape"},
		{"i32 10,", "i32 1000000,", "summary-cutoffs"},
		{"i32 10,", "i32 4294967306,", "integer-truncated"},
	} {
		found := verify.Node(tuple(t, strings.Replace(flag, c.old, c.new, 1)), verify.Site{Kind: verify.ModuleFlag}, nil)
		if verdict(found) != c.want || len(fmt.Sprint(found)) > 400 {
			t.Errorf("%s for %s: got %v, want %q", c.new, c.old, found, c.want)
		}
	}
	if got := verdict(verify.Node(tuple(t, flag), verify.Site{Kind: verify.ModuleFlag, Repeated: true}, nil)); got != "!repeated" {
		t.Errorf("a repeated flag gives %q", got)
	}
}

func TestFittedWeightsPass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := append(rapid.SliceOfN(rapid.Uint64(), 1, 20).Draw(t, "counts"), 1)
		node := branchweight.WeightsNode(branchweight.Fit(counts))
		verify.Assert(t, verify.Node(node, verify.Site{Kind: verify.Switch, Successors: len(counts)}, nil))
	})
}

func TestManyBreachesAreCounted(t *testing.T) {
	found := verify.Node(tuple(t, `!"branch_weights"`+strings.Repeat(", null", 25)), verify.Site{Kind: verify.Switch, Successors: 25}, nil)
	if len(found) != 10 || !strings.HasSuffix(found[9].Message, "(and 15 more like it)") || !verify.HasErrors(found) {
		t.Errorf("got %v", found)
	}
}

func TestGoldenMisexpect(t *testing.T) {
	likely := branchweight.ExpectedNode([]uint32{2000, 1})
	for _, c := range []struct {
		hint      branchweight.Node
		measured  []uint32
		tolerance float64
		want      string
	}{
		{likely, []uint32{998, 2}, 0, "misexpect"},
		{likely, []uint32{999, 1}, -1, ""},
		{likely, []uint32{948, 52}, 0.05, "misexpect"},
		{likely, []uint32{949, 51}, 0.05, ""},
		{likely, []uint32{0, 1000}, 7, ""},
		{likely, []uint32{0, 0}, 0, ""},
		{likely, []uint32{1}, 0, "!weight-count"},
		{branchweight.ExpectedNode([]uint32{1, 2, 1}), []uint32{26, 49, 25}, 0, "misexpect"},
		{branchweight.ExpectedNode([]uint32{1, 2, 1}), []uint32{25, 50, 25}, 0, ""},
		{branchweight.ExpectedNode([]uint32{0, 0}), []uint32{0, 50}, 0, ""},
		{branchweight.WeightsNode([]uint32{2000, 1}), []uint32{0, 1000}, 0, ""},
	} {
		if got := verdict(verify.Misexpect(c.hint, c.measured, &verify.Options{Tolerance: c.tolerance})); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestGoldenDiagnostic(t *testing.T) {
	for want, at := range map[string]verify.Position{
		`error: m [repeated]`:                            {},
		`3: error: m [repeated]`:                         {Line: 3},
		`a.ll:3:7: error: m [repeated]`:                  {Input: "a.ll", Line: 3, Column: 7, Function: "f"},
		`a.prof: error: in "f\n": block b: m [repeated]`: {Input: "a.prof", Function: "f\n", Block: "b"},
	} {
		if got := (verify.Diagnostic{Position: at, Severity: verify.Error, Rule: verify.RuleRepeated, Message: "m"}).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	const want = `{"input":"a","line":1,"column":2,"function":"f","block":"b","severity":"warning","rule":"repeated","message":"m"}`
	got, err := json.Marshal(verify.Diagnostic{verify.Position{"a", 1, 2, "f", "b"}, verify.Warning, verify.RuleRepeated, "m"})
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

type recordingT struct{ failures int }

func (*recordingT) Helper()                 {}
func (r *recordingT) Errorf(string, ...any) { r.failures++ }

func TestAssertAllowsOnlyWarnings(t *testing.T) {
	for _, c := range []struct {
		severity verify.Severity
		allowed  verify.Rule
		failures int
	}{
		{verify.Warning, verify.RuleRepeated, 0},
		{verify.Warning, verify.RuleWrongTag, 1},
		{verify.Error, verify.RuleRepeated, 1},
	} {
		var r recordingT
		if verify.Assert(&r, []verify.Diagnostic{{Severity: c.severity, Rule: verify.RuleRepeated}}, c.allowed); r.failures != c.failures {
			t.Errorf("%+v: %d failures", c, r.failures)
		}
	}
}
