package verify_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/verify"
)

// Two names with one GUID.
var twins = [2]funcref.Ref{funcref.Name("twinmhpeploijhdbgncg"), funcref.Name("twineecjhdoallbojjeo")}

func TestSampleProfile(t *testing.T) {
	f, at := funcref.Name("f"), profile.Location{Offset: 1}
	for i, c := range []struct {
		fill func(*profile.SampleBuilder)
		want string
	}{
		{func(*profile.SampleBuilder) {}, "!no-samples"},
		{func(b *profile.SampleBuilder) { b.AddFunction(f, 1<<40, 0).AddCount(at, math.MaxUint32) }, ""},
		{func(b *profile.SampleBuilder) { b.AddFunction(f, 1, 0).AddInlinee(at, f, 1).AddCount(at, 1<<32) }, "count-too-large"},
		{func(b *profile.SampleBuilder) { b.AddFunction(f, 1, 0).AddCount(at, math.MaxUint64) }, "saturated saturated"},
		{func(b *profile.SampleBuilder) { b.AddFunction(f, 1, 0).AddCallTarget(at, f, math.MaxUint64) }, "saturated"},
		{func(b *profile.SampleBuilder) { b.AddFunction(f, 1, 0).AddVTable(at, f, math.MaxUint64) }, "saturated"},
		{func(b *profile.SampleBuilder) { b.AddFunction(twins[0], 1, 0).AddCallTarget(at, twins[1], 1) }, "ambiguous-guid"},
		{func(b *profile.SampleBuilder) {
			for i := range 100 {
				b.AddFunction(funcref.Name(fmt.Sprint(i)), 1, 0)
				b.AddFunction(funcref.Name(fmt.Sprint("f.part.", i)), 1, 0)
				b.AddFunction(funcref.Name(fmt.Sprint("f.__uniq.", i)), 1, 0)
			}
		}, "unmatchable-name unmatchable-name"},
	} {
		var b profile.SampleBuilder
		c.fill(&b)
		p, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		if found := verify.Profile(p, nil); verdict(found) != c.want {
			t.Errorf("case %d: got %v, want %q", i, found, c.want)
		}
	}
	if got := verdict(verify.Profile(nil, nil)); got != "!no-samples" {
		t.Errorf("no profile gives %q", got)
	}
}

func TestFindingNamesABareGUID(t *testing.T) {
	var b profile.SampleBuilder
	b.AddFunction(funcref.FromGUID(0xabc), math.MaxUint64, 0)
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	found := verify.Profile(p, &verify.Options{Position: verify.Position{Input: "p"}})
	if len(found) != 1 || found[0].Position != (verify.Position{Input: "p", Function: "0x0000000000000abc"}) {
		t.Errorf("got %v", found)
	}
}

func buildInstr(t *testing.T, fill func(*profile.InstrBuilder)) *profile.Instr {
	t.Helper()
	var b profile.InstrBuilder
	fill(&b)
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestInstrProfile(t *testing.T) {
	f := funcref.Name("f")
	for i, c := range []struct {
		fill func(*profile.InstrBuilder)
		want string
	}{
		{func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 0, 0) }, "!no-samples"},
		{func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 0, 1<<60).SetMark(profile.MarkHot) }, ""},
		{func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 1<<56); b.AddRecord(f, 2, 0) }, ""},
		{func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 0, 1<<56+1) }, "count-too-large"},
		{func(b *profile.InstrBuilder) { b.AddRecord(f, 1, math.MaxUint64) }, "saturated"},
		{func(b *profile.InstrBuilder) {
			b.AddRecord(f, 1, 1).AddSite(profile.ValueMemOpSize, profile.InstrValue{Size: 8, Count: math.MaxUint64})
		}, "saturated"},
		{func(b *profile.InstrBuilder) { b.AddRecord(twins[0], 1, 1); b.AddRecord(twins[1], 1, 1) }, "ambiguous-guid"},
		{func(b *profile.InstrBuilder) {
			b.AddRecord(f, 1, 1)
			b.AddFlags(profile.InstrIR | profile.InstrEntryOnly)
		}, "!coverage-only"},
	} {
		if found := verify.Profile(buildInstr(t, c.fill), nil); verdict(found) != c.want {
			t.Errorf("case %d: got %v, want %q", i, found, c.want)
		}
	}
}

// newestVersions is the last indexed version that each release reads.
var newestVersions = map[int]int{14: 7, 16: 9, 19: 12, 22: 13}

func ofVersion(t *testing.T, version int) *profile.Instr {
	return buildInstr(t, func(b *profile.InstrBuilder) {
		b.AddFlags(profile.InstrIR)
		b.AddRecord(funcref.Name("f"), 1, 1)
		b.SetVersion(version)
	})
}

func TestTooNew(t *testing.T) {
	for release, newest := range newestVersions {
		for version, want := range map[int]string{newest: "", newest + 1: "!too-new"} {
			if got := verdict(verify.Profile(ofVersion(t, version), &verify.Options{LLVM: release})); got != want {
				t.Errorf("version %d for LLVM %d: got %q, want %q", version, release, got, want)
			}
		}
	}
}

func TestNewestVersionsAgainstLLVM(t *testing.T) {
	text := oracle.TempFile(t, "p.proftext", ":ir\nf\n1\n1\n1\n")
	for release, newest := range newestVersions {
		tool, indexed := fmt.Sprint("llvm-profdata-", release), filepath.Join(t.TempDir(), "indexed")
		oracle.Run(t, tool, "merge", text, "-o", indexed)
		data := oracle.ReadFile(t, indexed)
		const versionOffset = 8
		if int(data[versionOffset]) != newest {
			t.Errorf("%s writes version %d, want %d", tool, data[versionOffset], newest)
		}
		data[versionOffset]++
		if _, stderr, _ := oracle.Try(t, tool, "show", oracle.TempFile(t, "newer", data)); !strings.Contains(string(stderr), "version") {
			t.Errorf("%s says %q of the next version", tool, stderr)
		}
	}
}

func TestAndroidProfilesAreQuiet(t *testing.T) {
	for _, path := range oracle.Shared(t, "corpus/android-*/*") {
		p, err := serialize.ReadFile[profile.Profile](t.Context(), path, nil)
		if err != nil {
			t.Fatal(err)
		}
		verify.Assert(t, verify.Profile(p, &verify.Options{Position: verify.Position{Input: path}}))
	}
}

// LLVM uses the fixed profile of each of these rules, and not the failing one.
func TestIgnoredSamplesAgainstLLVM(t *testing.T) {
	const function = `define void @NAME() "use-sample-profile" !dbg !2 {
  call void @NAME(), !dbg !DILocation(line: 2, scope: !2)
  ret void
}
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !DIFile(filename: "a.c", directory: ""))
!2 = distinct !DISubprogram(name: "f", line: 1, file: !DIFile(filename: "a.c", directory: ""), spFlags: DISPFlagDefinition, unit: !1)`
	for _, rule := range documentedRules(t) {
		name, ok := map[string]string{"zero-total": "main", "unmatchable-name": "parse.llvm.8815"}[rule.name]
		if !ok {
			continue
		}
		path := oracle.TempFile(t, "m.ll", strings.ReplaceAll(function, "NAME", name))
		for samples, used := range map[string]bool{rule.failing: false, rule.fixed: true} {
			out := oracle.Run(t, "opt-22", "-S", "-passes=sample-profile", "-sample-profile-file="+oracle.TempFile(t, "samples", samples), path)
			if strings.Contains(string(out), "branch_weights") != used {
				t.Errorf("with\n%sLLVM gives\n%s", samples, out)
			}
		}
	}
}
