package llvmir_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize/llvmir"
	"github.com/pgokit/pgokit/verify"
)

var summary = profile.Summary{
	TotalCount: 1 << 40, MaxCount: 9, MaxInternalCount: 8, MaxFunctionCount: 7, NumCounts: 6, NumFunctions: 5,
	Cutoffs: []profile.Cutoff{{Millionths: 990000, MinCount: 4, NumCounts: 3}, {Millionths: 999999, MinCount: 2, NumCounts: 1}},
}

const withSummary = `!0 = !{!"ProfileFormat", !"SampleProfile"}
!1 = !{!"TotalCount", i64 1099511627776}
!2 = !{!"MaxCount", i64 9}
!3 = !{!"MaxInternalCount", i64 8}
!4 = !{!"MaxFunctionCount", i64 7}
!5 = !{!"NumCounts", i64 6}
!6 = !{!"NumFunctions", i64 5}
!7 = !{!"IsPartialProfile", i64 1}
!8 = !{!"PartialProfileRatio", double 0.000000e+00}
!9 = !{i32 990000, i64 4, i32 3}
!10 = !{i32 999999, i64 2, i32 1}
!11 = !{!9, !10}
!12 = !{!"DetailedSummary", !11}
!13 = !{!0, !1, !2, !3, !4, !5, !6, !7, !8, !12}
!14 = !{i32 1, !"ProfileSummary", !13}
!llvm.module.flags = !{!14}
`

func TestGoldenSummary(t *testing.T) {
	m := read(t, "; nothing")
	m.SetSummary(llvmir.PartialSampleProfile, summary)
	if diff := cmp.Diff("; nothing\n"+withSummary, write(t, m)); diff != "" {
		t.Error(diff)
	}
}

func TestSetSummaryEditsTheList(t *testing.T) {
	for before, want := range map[string]string{
		"!llvm.module.flags = !{ }\n":                               "!llvm.module.flags = !{!14, !17 }\n",
		"!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"a\", null}\n": "!llvm.module.flags = !{!0, !15, !18}\n",
		withSummary: "!llvm.module.flags = !{!29, !32}\n",
		"!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"ProfileSummary\", !{!0}}\n": "!llvm.module.flags = !{!15, !18}\n",
	} {
		m := read(t, before)
		m.SetSummary(llvmir.CSInstrProf, summary)
		m.SetSummary(llvmir.SampleProfile, profile.Summary{})
		m.SetSummary(llvmir.InstrProf, summary)
		verify.Assert(t, m.Verify(nil))
		after := write(t, m)
		if !strings.Contains(after, want) {
			t.Errorf("no %s in\n%s", want, after)
		}
		again := read(t, after)
		verify.Assert(t, again.Verify(nil))
		if again.SetSummary(llvmir.InstrProf, summary); write(t, again) != after {
			t.Errorf("setting the same summary changes\n%s", after)
		}
	}
}

func TestGoldenRewrite(t *testing.T) {
	const before = `define void @f() !prof !4294967295 {
  call void @f(), !prof !{!"old"}, !other !0, !prof !0 ; replaced
  call void @f() nounwind, !prof !{}call void @f() ; removed, and added
  call void @f(), !prof !{ !"branch_weights" , i32 01 } ; the same
  ret void
}
!0 = !{} !4294967295 = !{}`
	const after = `define void @f() {
  call void @f(), !other !0, !prof !1 ; replaced
  call void @f() nounwind call void @f(), !prof !1 ; removed, and added
  call void @f(), !prof !{ !"branch_weights" , i32 01 } ; the same
  ret void
}
!0 = !{} !4294967295 = !{}
!1 = !{!"branch_weights", i32 1}
`
	for _, newline := range []string{"\n", "\r\n"} {
		m := read(t, strings.ReplaceAll(before, "\n", newline))
		slices.Collect(m.Functions())[0].SetProf(branchweight.Node{})
		one := branchweight.WeightsNode([]uint32{1})
		for i, node := range []branchweight.Node{one, {}, one, one, {}} {
			instructions(m)[i].SetProf(branchweight.UnknownNode("first thought"))
			instructions(m)[i].SetProf(node)
		}
		if diff := cmp.Diff(strings.ReplaceAll(after, "\n", newline), write(t, m)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOrderOfChangesDoesNotMatter(t *testing.T) {
	text := awkward(t)
	rapid.Check(t, func(r *rapid.T) {
		forwards, backwards := read(t, text), read(t, text)
		passes := rapid.SliceOfN(rapid.String(), 1, len(instructions(forwards))).Draw(r, "passes")
		for i, pass := range passes {
			instructions(forwards)[i].SetProf(branchweight.UnknownNode(pass))
		}
		for i, pass := range slices.Backward(passes) {
			instructions(backwards)[i].SetProf(branchweight.UnknownNode(pass))
		}
		written := write(t, forwards)
		if written != write(t, backwards) || !cmp.Equal(profs(read(t, written)), profs(forwards)) {
			r.Fatalf("the nodes differ in\n%s", written)
		}
	})
}

func TestFailingWriter(t *testing.T) {
	r, w := io.Pipe()
	r.CloseWithError(io.ErrShortBuffer)
	if n, err := read(t, pick).WriteTo(w); n != 0 || !errors.Is(err, io.ErrShortBuffer) {
		t.Errorf("got %d, %v", n, err)
	}
}

func places(found []verify.Diagnostic) (list []string) {
	for _, d := range found {
		list = append(list, fmt.Sprintf("%d:%d %s/%s %s", d.Line, d.Column, d.Function, d.Block, d.Rule))
	}
	return list
}

func TestVerifyPlacesFindings(t *testing.T) {
	m := read(t, `!llvm.module.flags = !{!1, !1}
define void @f(i1 %c) !prof !0 !prof !DIExpression() {
  br i1 %c, label %a, label %1, !prof !{!"branch_weights", !"expected", i32 2000, i32 1}
a:
  ret void, !prof !0, !prof !{}
  ret void
}
declare !prof !0 void @g()
@i = ifunc void (), ptr @f, !prof !0
!0 = !{!"function_entry_count", i64 1}
!1 = !{i32 1, !"ProfileSummary"}`)
	instructions(m)[0].SetProf(branchweight.WeightsNode([]uint32{10, 10}))
	instructions(m)[2].SetProf(branchweight.WeightsNode([]uint32{1}))
	want := []string{
		"1:24 / summary-flag", "1:28 / repeated", "1:28 / summary-flag", "2:32 f/ repeated", "2:32 f/ missing-tag", "3:33 f/0 misexpect",
		"5:23 f/a repeated", "5:23 f/a missing-tag", "6:3 f/1 not-allowed", "8:9 g/ not-allowed", "9:29 / not-allowed",
	}
	if diff := cmp.Diff(want, places(m.Verify(&verify.Options{Position: verify.Position{Block: "ignored"}}))); diff != "" {
		t.Error(diff)
	}
}

// arms are code for one side of a branch, and whether LLVM takes it never to run.
var arms = map[string]bool{
	"unreachable":                          true,
	"call void @plain() unreachable":       true,
	"br label %end end: unreachable":       true,
	"call void @plain() #0 unreachable":    false,
	"call void @declared() unreachable":    false,
	"call void @defined() unreachable":     false,
	"call void @llvm.trap() unreachable":   false,
	"call void @plain() ret void":          false,
	"br label %arm":                        false,
	"call void @plain() cold br label %ok": false,
}

func armModule(arm string) string {
	return `define void @f(i1 %c) { br i1 %c, label %ok, label %arm, !prof !{!"branch_weights", i32 10, i32 90}
ok: ret void
arm: ` + arm + ` }
declare void @plain() declare void @declared() #0 declare void @llvm.trap()
define void @defined() noreturn { unreachable }
attributes #0 = { noreturn }`
}

func TestWeightIntoUnreachable(t *testing.T) {
	for arm, dead := range arms {
		if found := read(t, armModule(arm)).Verify(nil); dead != (len(found) == 1 && found[0].Rule == verify.RuleWeightUnreachable) {
			t.Errorf("%s: got %v", arm, found)
		}
	}
}

func TestSharedNodeIsJudgedAtEachSite(t *testing.T) {
	m := read(t, `define void @f(i1 %c) {
a: br i1 %c, label %b, label %dead, !prof !0
b: br i1 %c, label %dead, label %c2, !prof !0
c2: br i1 %c, label %a2, label %dead, !prof !0
a2: ret void, !prof !0
dead: unreachable
}
!0 = !{!"branch_weights", i32 0, i32 90}`)
	want := []string{"2:37 f/a weight-unreachable", "4:39 f/c2 weight-unreachable", "5:15 f/a2 not-allowed"}
	if diff := cmp.Diff(want, places(m.Verify(nil))); diff != "" {
		t.Error(diff)
	}
}
