package serialize_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/serialize"
)

// The tests of examples/gopgo run real builds.
func TestExplainGo(t *testing.T) {
	const output = "# example.com/m\n" +
		"hot-callsite-thres-from-CDF=30\n" +
		"./m.go:20:6: cannot inline f: marked go:noinline\n" +
		"funcpctab main.main [valfunc=pctoinline]\n" +
		"     0     -1 00000 (m.go:10)\tTEXT\tmain.main(SB), ABIInternal, $0-0\n" +
		"     0        00000 (m.go:12)\tCALL\tmain.f(SB)\n" +
		"     5 done\n" +
		"funcpctab main.f [valfunc=pctoinline]\n" +
		"     0     -1 00000 (m.go:20)\tTEXT\tmain.f(SB), ABIInternal, $0-0\n" +
		"     1 done\n"
	g, _ := mergeGraphs(t, serialize.ReadOptions{}, pprofBytes(t, cpuProfile()))
	got, err := serialize.ExplainGo(t.Context(), strings.NewReader(output), g, nil)
	if err != nil || len(got) != 2 || got[0].Outcome != serialize.GoNotInlinable || got[1].Outcome != serialize.GoNoMatchingLine {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := serialize.ExplainGo(t.Context(), strings.NewReader(output), nil, nil); got != nil || err != nil {
		t.Errorf("without a profile: got %v, %v", got, err)
	}

	for text, want := range map[string]error{
		"":                                       serialize.ErrUnsupported,
		strings.Replace(output, "=30", "=31", 1): serialize.ErrMalformed,
	} {
		_, err := serialize.ExplainGo(t.Context(), strings.NewReader(text), g, &serialize.ReadOptions{Name: "log"})
		if at, ok := errors.AsType[*serialize.ReadError](err); !ok || at.Input != "log" || !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestOutcomesHaveTheirInternalValues(t *testing.T) {
	for public, internal := range map[serialize.GoOutcome]gobuild.Outcome{
		serialize.GoInlined:          gobuild.Inlined,
		serialize.GoPartlyInlined:    gobuild.PartlyInlined,
		serialize.GoDevirtualized:    gobuild.Devirtualized,
		serialize.GoTooCostly:        gobuild.TooCostly,
		serialize.GoBigCaller:        gobuild.BigCaller,
		serialize.GoCallerInlined:    gobuild.CallerInlined,
		serialize.GoNotInlinable:     gobuild.NotInlinable,
		serialize.GoNoBody:           gobuild.NoBody,
		serialize.GoColderCallee:     gobuild.ColderCallee,
		serialize.GoIndirect:         gobuild.Indirect,
		serialize.GoNoInline:         gobuild.NoInline,
		serialize.GoNoMatchingLine:   gobuild.NoLine,
		serialize.GoNoMatchingCaller: gobuild.NoCaller,
		serialize.GoRuntimeCall:      gobuild.RuntimeCall,
		serialize.GoOutside:          gobuild.Outside,
		serialize.GoUnexplained:      gobuild.Unexplained,
	} {
		if string(public) != string(internal) {
			t.Errorf("%q is %q inside", public, internal)
		}
	}
}
