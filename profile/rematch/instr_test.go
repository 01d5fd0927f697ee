package rematch_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// instrOf builds an IR profile from words. Each is a function, with the hash 1 and one
// counter of 1. "f#2" has the hash 2, and "f=3,4" has those counters.
func instrOf(t codectest.T, words string) *profile.Instr {
	t.Helper()
	text := []byte(":ir\n")
	for word := range strings.FieldsSeq(words) {
		word, counters, hasCounters := strings.Cut(word, "=")
		name, hash, hasHash := strings.Cut(word, "#")
		if !hasCounters {
			counters = "1"
		}
		if !hasHash {
			hash = "1"
		}
		text = fmt.Appendf(text, "%s\n%s\n%d\n%s\n", name, hash, 1+strings.Count(counters, ","), strings.ReplaceAll(counters, ",", "\n"))
	}
	return codectest.Instr(t, text)
}

func repairInstr(t codectest.T, old, today *profile.Instr) (*profile.Instr, *rematch.Report) {
	t.Helper()
	repaired, report, err := rematch.Instr(context.Background(), old, today, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return repaired, report
}

// rust returns a symbol in the older mangling, whose hash repeats a digit.
func rust(name string, digit int) string {
	return fmt.Sprintf("_ZN4demo%d%s17h0123456789abcde%xE", len(name), name, digit)
}

func TestInstrRenames(t *testing.T) {
	const context = "#1152921504606846977" // a hash with bit 60
	for name, test := range map[string]struct{ old, today, want, reasons string }{
		"another directory": {"/o/a.c;f=5 main", "/n/a.c;f main", "/n/a.c;f=5 main", "repaired"},
		"relative":          {"a.c;f=5 s/a.c;f=7", "/n/a.c;f /n/s/a.c;f", "/n/a.c;f=5 /n/s/a.c;f=7", "repaired repaired"},
		"windows":           {`C:\o\a.c;f=5`, `D:/n/a.c;f`, `D:/n/a.c;f=5`, "repaired"},
		"objective-c":       {"/o/a.m;-[A(B)set:to:]=5", "/n/a.m;-[A(B)set:to:]", "/n/a.m;-[A(B)set:to:]=5", "repaired"},
		"by directories":    {"/o/x/u.c;f=5 /o/y/u.c;f=7", "/n/y/u.c;f /n/x/u.c;f", "/n/x/u.c;f=5 /n/y/u.c;f=7", "repaired repaired"},
		"as other files did": {
			"/o/m.c;m /o/u.c;f=5 /o/lib/u.c;f=7", "/lib/m.c;m /lib/u.c;f /lib/lib/u.c;f",
			"/lib/m.c;m /lib/u.c;f=5 /lib/lib/u.c;f=7", "repaired repaired repaired",
		},
		"a move outweighs a directory's name": {
			"/o/m.c;m /o/u.c;f=5 /o/x/u.c;f=7", "/x/m.c;m /x/u.c;f", "/x/m.c;m /x/u.c;f=5 /o/x/u.c;f=7", "gone repaired repaired",
		},
		"a move that directories show": {
			"/o/x/u.c;f=3 /o/u.c;f=5", "/n/x/u.c;f /n/u.c;f /n/new/u.c;f", "/n/x/u.c;f=3 /n/u.c;f=5", "repaired repaired",
		},
		"by content": {
			"a/u.c;f=5 a/u.c;g b/u.c;f=7 b/u.c;h", "p/u.c;f p/u.c;h q/u.c;f q/u.c;g",
			"q/u.c;f=5 q/u.c;g p/u.c;f=7 p/u.c;h", "repaired repaired repaired repaired",
		},
		"unique names":        {"/o/a.c;_ZL1fv.__uniq.11=5", "/n/a.c;_ZL1fv.__uniq.22", "/n/a.c;_ZL1fv.__uniq.22=5", "repaired"},
		"for an older clang":  {"a.c;f=5", "a.c:f", "a.c:f=5", "repaired"},
		"from an older clang": {"a.c:f=5", "a.c;f", "", ""},
		"one util.c of two":   {"net/u.c;f o/u.c;f=5 run", "net/u.c;f n/u.c;f run", "net/u.c;f n/u.c;f=5 run", "repaired"},
		"with two functions":  {"net/u.c;f o/u.c;f=5 o/u.c;g old", "net/u.c;f n/u.c;f n/u.c;g", "net/u.c;f n/u.c;f=5 n/u.c;g old", "gone repaired repaired"},
		"a move, and another util.c": {
			"/o/net/u.c;f=7 /o/disk/u.c;f=5 disk", "/n/net/u.c;f /n/gpu/u.c;f gpu", "/n/net/u.c;f=7 /o/disk/u.c;f=5 disk", "gone gone repaired",
		},
		"abi tag":              {"_Z1fB2v1v=5 _Z1fB2v1i=7", "_Z1fB2v2v _Z1fB2v2i", "_Z1fB2v2v=5 _Z1fB2v2i=7", "repaired repaired"},
		"kinds of destructor":  {"_ZN1AD0B1aEv=5 _ZN1AD2B1aEv=7", "_ZN1AD0B1bEv _ZN1AD2B1bEv", "_ZN1AD0B1bEv=5 _ZN1AD2B1bEv=7", "repaired repaired"},
		"inline namespace":     {"_ZN3fmt2v91fEv=5", "_ZN3fmt3v101fEv", "_ZN3fmt3v101fEv=5", "repaired"},
		"rust":                 {rust("f", 1) + "=5", rust("f", 2), rust("f", 2) + "=5", "repaired"},
		"rust v0":              {"_RINvCs1a_4demo1fhEB2_=5 _RINvCs1a_4demo1ftEB2_=7", "_RINvCs2b_4demo1fhEB2_ _RINvCs2b_4demo1ftEB2_", "_RINvCs2b_4demo1fhEB2_=5 _RINvCs2b_4demo1ftEB2_=7", "repaired repaired"},
		"rust becomes static":  {rust("f", 1) + "=5", "demo.ab-cgu.0;" + rust("f", 2), "demo.ab-cgu.0;" + rust("f", 2) + "=5", "repaired"},
		"instances by shape":   {rust("f", 1) + "=5 " + rust("f", 2) + "#2=7", rust("f", 3) + "#2 " + rust("f", 4), rust("f", 4) + "=5 " + rust("f", 3) + "#2=7", "repaired repaired"},
		"instances that agree": {rust("f", 1) + "=5 " + rust("f", 2) + "=5", rust("f", 3) + " " + rust("f", 4), rust("f", 3) + "=5 " + rust("f", 4) + "=5", "repaired repaired"},
		"renumbered units": {
			"d.a-cgu.0;" + rust("f", 1) + "=5 d.a-cgu.0;" + rust("g", 1) + " d.a-cgu.1;" + rust("f", 1) + "=7 d.a-cgu.1;" + rust("h", 1),
			"d.b-cgu.1;" + rust("f", 2) + " d.b-cgu.1;" + rust("g", 2) + " d.b-cgu.0;" + rust("f", 2) + " d.b-cgu.0;" + rust("h", 2),
			"d.b-cgu.1;" + rust("f", 2) + "=5 d.b-cgu.1;" + rust("g", 2) + " d.b-cgu.0;" + rust("f", 2) + "=7 d.b-cgu.0;" + rust("h", 2),
			"repaired repaired repaired repaired",
		},
		"context follows": {"o/a.c;f=5 o/a.c;f" + context + "=9", "n/a.c;f", "n/a.c;f=5 n/a.c;f" + context + "=9", "repaired"},

		"a hash alone":           {"f=5", "g", "", "gone"},
		"another file":           {"a.c;f=5", "b.c;f", "", "gone"},
		"no longer static":       {"a.c;f=5", "f", "", "gone"},
		"an overload":            {"_Z1fi=5", "_Z1fl", "", "gone"},
		"a module of rust":       {"_RNvNtCs1a_4demo2v11f=5", "_RNvNtCs1a_4demo2v21f", "", "gone"},
		"changed hash":           {"f=5", "f#2", "", "doubted"},
		"changed counters":       {"f=5", "f=0,0", "", "doubted"},
		"moved and changed":      {"o/a.c;f=5", "n/a.c;f#2", "", "doubted"},
		"its file is still here": {"x/u.c;f=5 x/u.c;g", "x/u.c;g y/u.c;f", "", "gone"},
		"another util.c":         {"net/u.c;f disk/u.c;f=5 disk", "net/u.c;f gpu/u.c;f gpu", "", "gone gone"},
		"changed, and a twin":    {"/o/x/u.c;f=5", "/n/x/u.c;f#2 /n/y/u.c;f", "", "doubted"},
		"the name is taken":      {"o/a.c;f=5 n/a.c;f", "n/a.c;f", "", "gone"},
		"two candidates":         {"o/u.c;f=5", "p/u.c;f q/u.c;f", "", "ambiguous"},
		"two claims":             {"p/u.c;f=5 q/u.c;f=5", "n/u.c;f", "", "ambiguous ambiguous"},
		"instances that differ":  {rust("f", 1) + "=5 " + rust("f", 2) + "=7", rust("f", 3) + " " + rust("f", 4), "", "ambiguous ambiguous"},
		"tied by a second hash":  {"p/u.c;f=5 p/u.c;f#2=7", "x/u.c;f y/u.c;f#2", "", "ambiguous"},
		"all instances changed":  {rust("f", 1) + " " + rust("f", 2), rust("f", 3) + "#2", "", "doubted doubted"},
	} {
		t.Run(name, func(t *testing.T) {
			old := instrOf(t, test.old)
			got, report := repairInstr(t, old, instrOf(t, test.today))
			if test.want != "" {
				codectest.Equal(t, got, instrOf(t, test.want))
			} else if got != old {
				t.Errorf("it became\n%s", codectest.InstrText(t, got))
			}
			var reasons []string
			for _, l := range report.Leftovers {
				reasons = append(reasons, l.Reason.String())
			}
			if got := strings.Join(reasons, " "); got != test.reasons {
				t.Errorf("the reasons are %q, want %q", got, test.reasons)
			}
		})
	}
}

func TestInstrReport(t *testing.T) {
	old := instrOf(t, "kept=1,2 o/a.c;moved=10,20 changed=100 gone=1000 both=4 both#2=10000 kept#1152921504606846977=7")
	_, r := repairInstr(t, old, instrOf(t, "kept=0,0 n/a.c;moved=0,0 changed#2 both"))
	got := fmt.Sprint(r.Total, r.Before, r.After, r.Outside)
	for _, l := range r.Leftovers {
		got += fmt.Sprintf(", %v %v %d", l.Function, l.Reason, l.Weight-l.Before)
	}
	if want := "11137 7 37 7, both doubted 10000, gone gone 1000, changed doubted 100, o/a.c;moved repaired 30"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if len(r.Renames) != 1 || r.Renames[0].To.String() != "n/a.c;moved" || r.Renames[0].Weight != 30 {
		t.Errorf("the renames are %v", r.Renames)
	}
}

// withSites returns a profile of a program in a directory, with a static callee and vtable.
func withSites(t *testing.T, directory string, vtable func(name string) funcref.Ref) *profile.Instr {
	var b profile.InstrBuilder
	b.AddFlags(profile.InstrIR)
	callee := funcref.Name(directory + "/a.cc;_ZL1fv")
	b.AddRecord(callee, 1, 9)
	caller := b.AddRecord(funcref.Name("main"), 2, 1)
	caller.AddSite(profile.ValueCallTarget, profile.InstrValue{Target: callee, Count: 9})
	caller.AddSite(profile.ValueVTable, profile.InstrValue{Target: vtable(directory + "/a.cc;_ZTVN12_GLOBAL__N_11AE"), Count: 9})
	b.AddTrace(profile.InstrTrace{Weight: 1, Functions: []funcref.Ref{funcref.Name("main"), callee}})
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestInstrSitesAndTracesFollow(t *testing.T) {
	asGUID := func(name string) funcref.Ref { return funcref.FromGUID(funcref.Name(name).GUID()) }
	today := withSites(t, "/new", funcref.Name)
	for _, spell := range []func(string) funcref.Ref{funcref.Name, asGUID} {
		got, _ := repairInstr(t, withSites(t, "/old", spell), today)
		codectest.Equal(t, got, today)
	}
	// llvm-profdata leaves the names of vtables out of today's profile too.
	got, _ := repairInstr(t, withSites(t, "/old", funcref.Name), withSites(t, "/new", asGUID))
	codectest.Equal(t, got, today)
}

func TestInstrInstancesThatAreCalledStayApart(t *testing.T) {
	old := codectest.InstrOf(t, ":ir/"+rust("f", 1)+"/1/1/5/"+rust("f", 2)+"/1/1/5/main/1/1/1/1/0/1/1/"+rust("f", 1)+":5")
	if got, _ := repairInstr(t, old, instrOf(t, "main "+rust("f", 3)+" "+rust("f", 4))); got != old {
		t.Errorf("the call's target was guessed:\n%s", codectest.InstrText(t, got))
	}
}

func TestInstrWideHashesOfAnOlderClangStillApply(t *testing.T) {
	_, r := repairInstr(t, codectest.InstrOf(t, "f/0xa123456789abcdef/1/5"), codectest.InstrOf(t, "f/0x0123456789abcdef/1/0"))
	if r.Before != 5 {
		t.Errorf("%d of 5 counts apply", r.Before)
	}
}

func TestInstrRefusesOtherInstrumentation(t *testing.T) {
	for _, today := range []string{"f/1/1/0", ":ir/:entry_first/f/1/1/0", ":ir/:single_byte_coverage/f/1/1/0"} {
		_, _, err := rematch.Instr(t.Context(), instrOf(t, "f"), codectest.InstrOf(t, today), nil)
		if !errors.Is(err, profile.ErrIncompatible) {
			t.Errorf("%s: %v", today, err)
		}
	}
}

func TestInstrWithNothingToday(t *testing.T) {
	if _, r := repairInstr(t, instrOf(t, "f=5"), nil); r.Total != 5 || r.After != 0 {
		t.Errorf("%+v", r)
	}
}

func TestInstrIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := rematch.Instr(ctx, instrOf(t, "f"), instrOf(t, "g"), nil); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
