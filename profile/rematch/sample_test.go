package rematch_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// A repairCase with no want must come back as the very same profile.
type repairCase struct{ name, today, old, want string }

func checkRepairs(t *testing.T, cases []repairCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			old := parseSample(t, c.old)
			got, _ := repair(t, old, parseProgram(c.today))
			if c.want == "" {
				if got != old {
					t.Errorf("the profile became\n%s", sampleText(t, got))
				}
				return
			}
			if want := parseSample(t, c.want); !got.Equal(want) {
				t.Errorf("got\n%swant\n%s", sampleText(t, got), sampleText(t, want))
			}
		})
	}
}

func TestLines(t *testing.T) {
	checkRepairs(t, []repairCase{{
		name:  "fresh",
		today: "f 1 2 2.1 3>g 4 5",
		old:   "f:40:1| 1: 10| 2.1: 10| 3: 10 g:10| 4: 5 memcpy:5| 65500: 5",
	}, {
		name:  "a location that a late pass made",
		today: "f 1 2 3 4 5 6 7 8 9 10.1 11 12",
		old:   "f:12:1| 1: 1| 2: 1| 3: 1| 4: 1| 5: 1| 6: 1| 7: 1| 8: 1| 9: 1| 10: 1| 11: 1| 12: 1",
	}, {
		name:  "calls that were folded away, beside such a location",
		today: "f 1 2 3 4>g 5 6>g 7 8>g 9 10>g 11 12>g 13 14>g 15 16>g 17 20.1 21.2 22.3 23.4 24.5 25.6 26.7 27.8",
		old: "f:0:1| 1: 1| 2: 1| 4: 1| 6: 1| 8: 1| 10: 1| 12: 1| 14: 1| 16: 1|" +
			" 20: 1| 20.1: 1| 21.2: 1| 22.3: 1| 23.4: 1| 24.5: 1| 25.6: 1| 26.7: 1| 27.8: 1",
	}, {
		name:  "lines that an optimized copy lacks",
		today: "f? 1 2>g 9",
		old:   "f:60:1| 1: 5| 2: 5 g:5| 4: 15| 5: 15| 6: 15| 9: 5",
	}, {
		name:  "comment at the top, though most lines still exist",
		today: "f 3 4 4.1 5 6 7",
		old:   "f:300:1| 1: 1| 2: 100| 2.1: 99| 3: 81| 4: 18| 5: 1",
		want:  "f:300:1| 3: 1| 4: 100| 4.1: 99| 5: 81| 6: 18| 7: 1",
	}, {
		name:  "one insertion and one deletion",
		today: "f 1>a 2 5>b 6 7.1 8>c 9",
		old:   "f:7:1| 1: 1 a:1| 2: 1| 3: 1 b:1| 4: 1| 5.1: 1| 9: 1 c:1| 10: 1",
		want:  "f:7:1| 1: 1 a:1| 2: 1| 5: 1 b:1| 6: 1| 7.1: 1| 8: 1 c:1| 9: 1",
	}, {
		name:  "a constant shift among equal calls",
		today: "f 1>g 4>g 5>g 8>g",
		old:   "f:6:1| 2: 1 g:1| 3: 2 g:2| 6: 3 g:3",
		want:  "f:6:1| 4: 1 g:1| 5: 2 g:2| 8: 3 g:3",
	}, {
		name:  "a call that moved past others",
		today: "f 1>b 2>c 3>d 4>a",
		old:   "f:10:1| 1: 1 a:1| 2: 2 b:2| 3: 3 c:3| 4: 4 d:4",
		want:  "f:10:1| 1: 2 b:2| 2: 3 c:3| 3: 4 d:4| 4: 1 a:1",
	}, {
		name:  "two lines joined",
		today: "f 1>a 1.1>b 2.1>c",
		old:   "f:3:1| 1: 1 a:1| 2: 1 b:1| 3.1: 1 c:1",
		want:  "f:3:1| 1: 1 a:1| 1.1: 1 b:1| 2.1: 1 c:1",
	}, {
		name:  "a profile of whole lines stays one",
		today: "f 2>a 3.1>b 4.2",
		old:   "f:3:1| 1: 1 a:1| 2: 1 b:1| 3: 1",
		want:  "f:3:1| 2: 1 a:1| 3: 1 b:1| 4: 1",
	}, {
		name:  "a deleted line leaves the total",
		today: "f 1>a 2>c",
		old:   "f:60:1| 1: 10 a:10| 2: 10| 3: 10 c:10",
		want:  "f:40:1| 1: 10 a:10| 2: 10 c:10",
	}, {
		name:  "a rewritten function is dropped, and its inlinee is not",
		today: "f 1>x\ng 1",
		old:   "f:60:1| 1: 10 a:10| 2: 10 b:10| 3: 10 c:10| 5: 10| 7: 10| 9: g:10|  1: 10",
		want:  "g:10:10| 1: 10",
	}, {
		name:  "vtables",
		today: "f 3>g 4*",
		old:   "f:2:1| 1: 1 g:1| 2: 1 h:1| 2: vtables _ZTV1A:1",
		want:  "f:2:1| 3: 1 g:1| 4: 1 h:1| 4: vtables _ZTV1A:1",
	}})
}

func TestInlinedCopies(t *testing.T) {
	checkRepairs(t, []repairCase{{
		name:  "a copy moves with its function, even in unknown code",
		today: "g 3>a 4 6",
		old:   "elsewhere:3:0| 7: g:2|  1: 1 a:1|  2: 1| 8: 1|g:1:1| 4: 1",
		want:  "elsewhere:3:0| 7: g:2|  3: 1 a:1|  4: 1| 8: 1|g:1:1| 6: 1",
	}, {
		name:  "a wrapper was removed",
		today: "f 1 2>g 3\ng 1 2",
		old:   "f:9:1| 1: 1| 2: wrapper:7|  5: 1|  6: g:6|   1: 3|   2: 3| 3: 1",
		want:  "f:8:1| 1: 1| 2: g:6|  1: 3|  2: 3| 3: 1",
	}, {
		name:  "a wrapper was added",
		today: "f 1 2>wrapper 3\nwrapper 4>g\ng 1 2",
		old:   "f:8:1| 1: 1| 2: g:6|  1: 3|  2: 3| 3: 1",
		want:  "f:8:1| 1: 1| 2: wrapper:6|  4: g:6|   1: 3|   2: 3| 3: 1",
	}, {
		name:  "the call is gone",
		today: "f 1>a 3>b\ng 1 2",
		old:   "f:8:1| 1: 1 a:1| 2: g:6|  1: 3|  2: 3| 3: 1 b:1|g:1:1| 1: 1",
		want:  "f:2:1| 1: 1 a:1| 3: 1 b:1|g:7:4| 1: 4| 2: 3",
	}, {
		name:  "a copy in one of many like cases",
		today: "f 1>a 3>g 4 5>g 6 7>g 8 9>g 10 11>g 12 13>g 14 15>b\ng 1",
		old:   "f:9:1| 1: 1 a:1| 7: g:7|  1: 7| 13: 1 b:1",
		want:  "f:2:1| 1: 1 a:1| 15: 1 b:1|g:7:7| 1: 7",
	}, {
		name:  "contexts",
		today: "f 3>g 4>a\ng 2>a 3",
		old:   "[f]:1:1| 2: 1 a:1|[f:1 @ g]:2:1| 1: 1 a:1| 2: 1",
		want:  "[f]:1:1| 4: 1 a:1|[f:3 @ g]:2:1| 2: 1 a:1| 3: 1",
	}, {
		name:  "probes keep their numbers",
		today: "_Z1fB2v2v 7 9",
		old:   "_Z1fB2v1v:2:1| 1: 1| 2: 1| !CFGChecksum: 5",
		want:  "_Z1fB2v2v:2:1| 1: 1| 2: 1| !CFGChecksum: 5",
	}, {
		name:  "with probes, a version that is still there is no rival",
		today: "_Z1fB2v1v 1\n_Z1fB2v3v 1",
		old:   "_Z1fB2v1v:2:1| 1: 2| !CFGChecksum: 5|_Z1fB2v2v:1:1| 1: 1| !CFGChecksum: 6",
		want:  "_Z1fB2v1v:2:1| 1: 2| !CFGChecksum: 5|_Z1fB2v3v:1:1| 1: 1| !CFGChecksum: 6",
	}})
}

func TestVersionedNames(t *testing.T) {
	var cases []repairCase
	for name, pair := range map[string][2]string{
		"ABI tag":          {"_ZNSt3__13maxB7v160006Eii", "_ZNSt3__13maxB9nqe220108Eii"},
		"inline namespace": {"_ZN4absl12lts_202206234HashEi", "_ZN4absl12lts_202401164HashEi"},
		"std::string":      {"_ZNKSs4sizeEv", "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4sizeEv"},
		"unique suffix":    {"_ZL4stepv.__uniq.123", "_ZL4stepv.__uniq.456"},
		"Rust's hash":      {"_ZN4core3fmt5write17h0123456789abcdefE", "_ZN4core3fmt5write17hfedcba9876543210E"},
		"Rust's v0":        {"_RNvCs15kBYyAo9fc_7mycrate7example", "_RNvCs4fqI2P2rA04_7mycrate7example"},
		"major version":    {"example.com/m/p.(*T).M", "example.com/m/v2/p.(*T).M"},
		"gopkg.in":         {"gopkg.in/yaml%2ev2.F", "gopkg.in/yaml%2ev3.F"},
	} {
		const body = ":3:1| 1: 1| 2: 1| 4: 1"
		cases = append(cases, repairCase{name: name, today: pair[1] + " 1 2 4", old: pair[0] + body, want: pair[1] + body})
	}
	checkRepairs(t, cases)
}

func TestOtherNames(t *testing.T) {
	checkRepairs(t, []repairCase{{
		name:  "found by its caller",
		today: "f 1>a 2>new 3\nnew 1 2.1 5",
		old:   "f:3:1| 1: 1 a:1| 2: 1 old:1| 3: 1|old:3:1| 1: 1| 2.1: 1| 5: 1",
		want:  "f:3:1| 1: 1 a:1| 2: 1 new:1| 3: 1|new:3:1| 1: 1| 2.1: 1| 5: 1",
	}, {
		name:  "an idle overload",
		today: "_Z4emitl 1>a 2 3>b",
		old:   "hot:1:1| 1: 1 _Z4emiti:1|_Z4emiti:3:1| 1: 1 a:1| 2: 1| 3: 1 b:1",
	}, {
		name:  "an idle overload of a function that this file has ceased to call",
		today: "f 1>a 3>b\n_Z4emitl 1>c 2 3>d",
		old:   "f:3:1| 1: 1 a:1| 2: 1 _Z4emiti:1| 3: 1 b:1|hot:1:1| 1: 1 _Z4emiti:1|_Z4emiti:3:1| 1: 1 c:1| 2: 1| 3: 1 d:1",
		want:  "f:3:1| 1: 1 a:1| 2: 1 _Z4emiti:1| 3: 1 b:1|hot:1:1| 1: 1 _Z4emiti:1|_Z4emiti:3:1| 1: 1 c:1| 2: 1| 3: 1 d:1",
	}, {
		name:  "a virtual function whose parameter changed as another's did",
		today: "f 1>_Z1g3New\n_Z1g3New 1\n_Z5visit3New 1>a 2>b",
		old:   "f:1:1| 1: 1 _Z1g3Old:1|_Z1g3Old:1:1| 1: 1|_Z5visit3Old:2:1| 1: 1 a:1| 2: 1 b:1",
		want:  "f:1:1| 1: 1 _Z1g3New:1|_Z1g3New:1:1| 1: 1|_Z5visit3New:2:1| 1: 1 a:1| 2: 1 b:1",
	}, {
		name:  "a callback in a file whose other functions are seen to have moved",
		today: "f 1>g.__uniq.2\ng.__uniq.2 1\ncallback.__uniq.2 1",
		old:   "f:1:1| 1: 1 g.__uniq.1:1|g.__uniq.1:1:1| 1: 1|callback.__uniq.1:1:1| 1: 1|x:1:1| 1: 1|y:1:1| 1: 1",
		want:  "f:1:1| 1: 1 g.__uniq.2:1|g.__uniq.2:1:1| 1: 1|callback.__uniq.2:1:1| 1: 1|x:1:1| 1: 1|y:1:1| 1: 1",
	}, {
		name:  "callbacks of one name, in two files that have moved",
		today: "f 1>g.__uniq.3 2>h.__uniq.4\ng.__uniq.3 1\nh.__uniq.4 1\ncb.__uniq.3 1\ncb.__uniq.4 1",
		old:   "f:2:1| 1: 1 g.__uniq.1:1| 2: 1 h.__uniq.2:1|cb.__uniq.1:5:1| 1: 5|cb.__uniq.2:7:1| 1: 7",
		want:  "f:2:1| 1: 1 g.__uniq.3:1| 2: 1 h.__uniq.4:1|cb.__uniq.3:5:1| 1: 5|cb.__uniq.4:7:1| 1: 7",
	}, {
		name:  "the caller turned to an unlike function",
		today: "f 1>a 2>new 3\nnew 1>x",
		old:   "f:3:1| 1: 1 a:1| 2: 1 old:1| 3: 1|old:3:1| 3: 1 b:1| 7.1: 1 c:1| 9: 1",
	}, {
		name:  "a lookalike of a function that is called from another file",
		today: "new 1>a 2>b 5\nkept 1",
		old:   "old:3:1| 1: 1 a:1| 2: 1 b:1| 5: 1|elsewhere:1:1| 1: 1 old:1|kept:1:1| 1: 1",
	}, {
		name:  "an overload that is called from another file",
		today: "_Z1fl 1 2 5\nkept 1",
		old:   "elsewhere:3:1| 1: _Z1fi:3|  1: 1|  2: 1|  5: 1|kept:1:1| 1: 1",
	}, {
		name:  "twins",
		today: "one 1>a 2>b 5\ntwo 1>a 2>b 5",
		old:   "old:3:1| 1: 1 a:1| 2: 1 b:1| 5: 1",
	}, {
		name:  "another instance of a template, from another file",
		today: "_Z4sortIlEvv 1>a 2>b 5",
		old:   "_Z4sortIiEvv:3:1| 1: 1 a:1| 2: 1 b:1| 5: 1",
	}, {
		name:  "a static namesake, from another file",
		today: "step.__uniq.2 1>a 2 5\nrun.__uniq.2 1",
		old:   "step.__uniq.1:3:1| 1: 1 a:1| 2: 1| 5: 1|run.__uniq.2:1:1| 1: 1",
	}, {
		name:  "instances told apart by their callers",
		today: "f 1>_Z4sortIlLb1EEvv\ng 1>_Z4sortIiLb1EEvv\n_Z4sortIlLb1EEvv 1\n_Z4sortIiLb1EEvv 1",
		old:   "f:1:1| 1: _Z4sortIlEvv:1|  1: 1|g:2:1| 1: _Z4sortIiEvv:2|  1: 2",
		want:  "f:1:1| 1: _Z4sortIlLb1EEvv:1|  1: 1|g:2:1| 1: _Z4sortIiLb1EEvv:2|  1: 2",
	}, {
		name:  "the two destructors of a class",
		today: "_ZN1AD0B2v2Ev 1\n_ZN1AD2B2v2Ev 1",
		old:   "_ZN1AD2B2v1Ev:1:1| 1: 1",
		want:  "_ZN1AD2B2v2Ev:1:1| 1: 1",
	}, {
		name:  "renumbered closures",
		today: "p.F.func1 1>x\np.F.func2 1>a 2\np.F.func3 1>b 3",
		old:   "p.F.func1:2:1| 1: 1 a:1| 2: 1|p.F.func2:4:1| 1: 2 b:2| 3: 2",
		want:  "p.F.func2:2:1| 1: 1 a:1| 2: 1|p.F.func3:4:1| 1: 2 b:2| 3: 2",
	}, {
		name:  "a deleted closure does not join its successor",
		today: "p.F.func1 1>b 3",
		old:   "p.F.func1:2:1| 1: 1 a:1| 2: 1|p.F.func2:4:1| 1: 2 b:2| 3: 2",
		want:  "p.F.func1:4:1| 1: 2 b:2| 3: 2",
	}})
}

// Without a caller to show it, only a Program that covers a function knows it to be gone.
func TestRenamesThatNeedCovers(t *testing.T) {
	const body = ":3:1| 1: 1 a:1| 2: 1 b:1| 5: 1"
	for old, today := range map[string]string{
		"old":               "new",
		"_Z5parsePKci":      "_Z5parsePKcm",
		"example.com/m.T.M": "example.com/m.(*T).M",
	} {
		p := parseSample(t, old+body)
		program := parseProgram(today + " 1>a 2>b 5\nother 1>b 7>c")
		if got, _ := repair(t, p, program); got != p {
			t.Errorf("one module turned %s into\n%s", old, sampleText(t, got))
		}
		program.Covers = func(ref funcref.Ref) bool { return ref.String() == old }
		if got, _ := repair(t, p, program); !got.Equal(parseSample(t, today+body)) {
			t.Errorf("the whole program turned %s into\n%s", old, sampleText(t, got))
		}
	}
}

// A count is on its own statement or on none, wherever two alignments are plausible.
func TestPlausibleRivals(t *testing.T) {
	likeCases := "f 0 3"
	for i := range 10 {
		likeCases += fmt.Sprintf(" %d>g %d %d", 4+3*i, 5+3*i, 6+3*i)
	}
	for _, c := range []struct {
		name, today, old string
		shift            uint16
	}{
		{"no call targets", "f 0 2 3>a 4 5 6>b 7 8", "f:0:1| 1: 11| 2: 12| 4: 14| 5: 15", 1},
		{"like cases", likeCases, "f:0:1| 1: 99| 8: 11 g:11| 9: 12| 10: 13| 20: 21 g:21| 21: 22| 22: 23", 2},
		{"like cases, with every line listed", likeCases, "f:0:1| 1: 99| 5: 0| 8: 11 g:11| 9: 12| 10: 13| 11: 0", 2},
	} {
		old := parseSample(t, c.old)
		want := old.Relocate(func(_ funcref.Ref, at profile.Location) profile.Location {
			return profile.Location{Offset: at.Offset + c.shift}
		}, nil)
		got, _ := repair(t, old, parseProgram(c.today))
		if share := shareInPlace(want, got); share < 1 {
			t.Errorf("%s: got\n%s", c.name, sampleText(t, got))
		}
	}
}

func TestFarDownALongFunction(t *testing.T) {
	for _, at := range []int{32765, 40000, 65000} {
		const lines = "f:1900:1| 1: 1 first:1| %d: 1000 test:1000| %d: 900 often:900| %d: 100 seldom:100"
		old := parseSample(t, fmt.Sprintf(lines, at, at+1, at+3))
		got, report := repair(t, old, parseProgram(fmt.Sprintf("f 1>first %d>test %d>often %d>seldom", at+2, at+3, at+5)))
		if !got.Equal(parseSample(t, fmt.Sprintf(lines, at+2, at+3, at+5))) || report.Total != 2001 || report.Before != 1 {
			t.Errorf("at line %d, got\n%s%+v", at, sampleText(t, got), report)
		}
	}
}

// Modules that each repair one profile have to agree on its summary, or LTO fails.
func TestRepairKeepsTheSummary(t *testing.T) {
	old := parseSample(t, "f:60:1| 1: 10 a:10| 2: 99| 3: 10 c:10")
	repaired, _ := repair(t, old, parseProgram("f 1>a 2>c"))
	again, _ := repair(t, repaired, parseProgram("f 2>a 3>c"))
	if sumOfLines(again) != 20 || !cmp.Equal(repaired.Summary(), old.Summary()) || !cmp.Equal(again.Summary(), old.Summary()) {
		t.Errorf("got %+v for\n%s", again.Summary(), sampleText(t, again))
	}
}

func TestSymbolList(t *testing.T) {
	old := parseSample(t, "rewritten:5:1| 1: 1 a:1| 2: 1 b:1| 3: 1 c:1| 5: 1| 7: 1|_Z1fB2v1v:1:1| 1: 1|"+
		"old:3:1| 1: 1 d:1| 2: 1 e:1| 5: 1")
	old = old.WithSymbolList(slices.Values([]string{"rewritten", "_Z1fB2v1v", "old", "cold"}))
	// That cold was in the profiled binary shows that it is not old's new name.
	got, _ := repair(t, old, parseProgram("rewritten 1>x\n_Z1fB2v2v 1\ncold 1>d 2>e 5"))
	if list := slices.Collect(got.SymbolList()); !slices.Equal(list, []string{"_Z1fB2v2v", "cold", "old"}) {
		t.Errorf("the list is %q", list)
	}
}

func TestGUIDsAndLateDiscriminators(t *testing.T) {
	disguise := func(text string) *profile.Sample {
		hash := func(ref funcref.Ref) funcref.Ref { return funcref.FromGUID(ref.GUID()) }
		return parseSample(t, text).Rename(hash, nil).WithFlowSensitive(true)
	}
	old := disguise("f:3:1| 1: 1 a:1| 2.257: 1 old:1| 2.513: 1|old:3:1| 1: 1| 2.1: 1| 5: 1")
	want := disguise("f:3:1| 3: 1 a:1| 4.257: 1 new:1| 4.513: 1|new:3:1| 1: 1| 2.1: 1| 5: 1")
	if got, _ := repair(t, old, parseProgram("f 3>a 4.1>new\nnew 1 2.1 5")); !got.Equal(want) {
		t.Errorf("got\n%swant\n%s", sampleText(t, got), sampleText(t, want))
	}
}

func TestReport(t *testing.T) {
	old := parseSample(t, "f:0:1| 1: 10 a:1| 2: 20 _Z1gB2v1v:1| 3: 30 b:1| 4: 4 deleted:1| 65000: 7|_Z1gB2v1v:0:1| 1: 100|"+
		"deleted:0:1| 1: 1000|elsewhere:0:1| 1: 5000|rewritten:0:1| 1: 1 a:1| 2: 1 b:1| 3: 1 c:1| 5: 1| 7: 1")
	_, got := repair(t, old, parseProgram("f 1>a 4>_Z1gB2v2v 5>b\n_Z1gB2v2v 1\nrewritten 1>x"))
	name := funcref.Name
	want := &rematch.Report{
		Total: 1169, Before: 10, After: 160, Outside: 5000, Implicit: 7,
		Renames: []rematch.Rename{{From: name("_Z1gB2v1v"), To: name("_Z1gB2v2v"), Weight: 100, Confidence: 1}},
		Shifts:  []rematch.Shift{{Function: name("f"), First: 2, Last: 4, By: 2, Weight: 54, Confidence: 0.9}},
		Leftovers: []rematch.Leftover{
			{Function: name("deleted"), Weight: 1000, Reason: rematch.Gone},
			{Function: name("rewritten"), Weight: 5, Reason: rematch.Doubted},
			{Function: name("f"), Weight: 64, Before: 10, After: 60, Reason: rematch.Edited},
			{Function: name("_Z1gB2v1v"), Weight: 100, After: 100, Reason: rematch.Repaired},
		},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.01)); diff != "" {
		t.Error(diff)
	}
}

func TestNilAndCancelled(t *testing.T) {
	if p, report := repair(t, nil, nil); p.Len() != 0 || report.ShareAfter() != 1 {
		t.Errorf("got %v, %+v", p, report)
	}
	if g, _, err := rematch.CallGraph(t.Context(), nil, nil, nil); err != nil || g.Len() != 0 {
		t.Errorf("got %v, %v", g, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := rematch.Sample(ctx, parseSample(t, "f:1:1| 1: 1"), parseProgram("f 1"), nil)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// One line that is out of place is an edit among few functions, and noise among many that fit.
func TestNoise(t *testing.T) {
	today, old := "f 1 2 3 6\n", "f:4:1| 1: 1| 2: 1| 3: 1| 5: 1"
	checkRepairs(t, []repairCase{{name: "few", today: today, old: old, want: "f:4:1| 1: 1| 2: 1| 3: 1| 6: 1"}})
	for i := range 100 {
		today += fmt.Sprintf("g%d 1\n", i)
		old += fmt.Sprintf("|g%d:1:1| 1: 1", i)
	}
	checkRepairs(t, []repairCase{{name: "many", today: today, old: old}})
}

// When most functions gained a line at the top, so did one that shows no sign of it.
func TestCommonFirstShift(t *testing.T) {
	c := repairCase{
		name:  "a comment in every function",
		today: "f 0 2 3 4 5\n",
		old:   "f:3:1| 0: 1| 2: 1| 4: 1",
		want:  "f:3:1| 0: 1| 3: 1| 5: 1",
	}
	for i := range 8 {
		c.today += fmt.Sprintf("g%d 2>f\n", i)
		c.old += fmt.Sprintf("|g%d:1:1| 1: 1 f:1", i)
		c.want += fmt.Sprintf("|g%d:1:1| 2: 1 f:1", i)
	}
	checkRepairs(t, []repairCase{c})
}

func TestStaticsThatNothingTellsApartAreAmbiguous(t *testing.T) {
	today := parseProgram("cb.__uniq.3 1\ncb.__uniq.4 1")
	today.Covers = func(funcref.Ref) bool { return true }
	_, report := repair(t, parseSample(t, "cb.__uniq.1:5:1| 1: 5|gone:1:1| 1: 1"), today)
	if l := report.Leftovers; len(l) != 2 || l[0].Reason != rematch.Ambiguous || l[1].Reason != rematch.Gone {
		t.Errorf("got %+v", report)
	}
}
