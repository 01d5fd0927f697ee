package llvmir_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func readSamples(t *testing.T, text string) *profile.Sample {
	t.Helper()
	p, err := serialize.ReadSample(strings.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// branchWeights annotates a module, and returns the weights of each function's branches.
func branchWeights(t *testing.T, m *llvmir.Module, p *profile.Sample) map[string]string {
	t.Helper()
	if _, err := m.Annotate(p, nil); err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for f := range m.Functions() {
		for block, weights := range f.Weights() {
			if f.Graph().NumSlots(block) > 1 {
				all[f.Name()] += fmt.Sprint(weights)
			}
		}
	}
	return all
}

func branchSamples(t *testing.T) *profile.Sample {
	text := "seen:0:0\n 1: 1000\n 2: 50\nseen_field:0:0\n 1: 1000\n 2: 10\ncleanup:0:0\n 1: 100\n 2: 30\n"
	for name := range strings.FieldsSeq("same_predicate same_field constants four_turns seven_bytes may_break") {
		text += name + ":0:0\n 1: 100\n"
	}
	return readSamples(t, text)
}

func TestGoldenBranchesWithoutSamples(t *testing.T) {
	m := read(t, string(oracle.ReadFile(t, "testdata/branches.ll")))
	want := map[string]string{
		"seen":           "[50 950]",
		"same_predicate": "[95 5]",
		"seen_field":     "[10 990]",
		"same_field":     "[1 99][]",
		"cleanup":        "[30 70][1 70 30]",
		"constants":      "[1 100][1 100]",
		"four_turns":     "[400 100]",
		"seven_bytes":    "[100 600]",
		"may_break":      "[][]",
	}
	if diff := cmp.Diff(want, branchWeights(t, m, branchSamples(t))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// The parser does not check operands, so whatever stands there must be survived.
func TestAnnotateSurvivesAnyOperands(t *testing.T) {
	words := strings.SplitAfter(string(oracle.ReadFile(t, "testdata/branches.ll")), " ")
	p := branchSamples(t)
	annotated := 0
	for i := range words {
		replacement := []string{"", "%next ", "%where ", ", "}[i%4]
		text := strings.Join(slices.Concat(words[:i], []string{replacement}, words[i+1:]), "")
		m, err := llvmir.Read(strings.NewReader(text), nil)
		if err != nil {
			continue
		}
		if _, err := m.Annotate(p, nil); err != nil {
			t.Fatalf("%v, in\n%s", err, text)
		}
		annotated++
	}
	if annotated < len(words)/3 {
		t.Errorf("only %d of %d modules were read", annotated, len(words))
	}
}

func FuzzAnnotate(f *testing.F) {
	f.Add(string(oracle.ReadFile(f, "testdata/branches.ll")))
	f.Add(probedChoice)
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range []*profile.Sample{branchSamples(t), readSamples(t, probeSamples)} {
			m, err := llvmir.Read(strings.NewReader(text), nil)
			if err != nil {
				return
			}
			if _, err := m.Annotate(p, nil); err == nil {
				read(t, write(t, m))
			}
		}
	})
}

// choice is "k ? a() : b()" on one line, with the arms' discriminators left open.
const choice = `%s
define void @work(i1 %%k) !dbg !0 {
  br i1 %%k, label %%a, label %%b
a:
  call void @a(), !dbg !DILocation(line: 2, scope: !DILexicalBlockFile(scope: !0, discriminator: %d))
  ret void
b:
  call void @b(), !dbg !DILocation(line: 2, scope: !DILexicalBlockFile(scope: !0, discriminator: %d))
  ret void
}
!0 = distinct !DISubprogram(name: "work", line: 1)
`

const choiceSamples = "work:0:0\n 1: 1000\n 1.1: 100\n 1.2: 900\n"

func TestDiscriminatorsAreDecodedByTheIR(t *testing.T) {
	probe := func(id uint16, base uint32) uint32 {
		d, _ := profile.CallProbe{ID: id, Percent: 100, Base: base, HasBase: true}.Encode()
		return d
	}
	p := readSamples(t, choiceSamples)
	for name, text := range map[string]string{
		"plain":          fmt.Sprintf(choice, "", 2, 4),
		"flow-sensitive": fmt.Sprintf(choice, "@__llvm_fs_discriminator__ = weak_odr constant i1 true", 1, 2),
		"probed":         fmt.Sprintf(choice, "", probe(4, 1), probe(3, 2)),
	} {
		for _, p := range []*profile.Sample{p, p.WithFlowSensitive(true)} {
			if got := branchWeights(t, read(t, text), p)["work"]; got != "[100 900]" {
				t.Errorf("%s IR and a profile with the flags %q give %s", name, p.Flags(), got)
			}
		}
	}
}

func TestDiscriminatorsOfClang(t *testing.T) {
	source := oracle.TempFile(t, "choice.c", "void a(void), b(void);\nvoid work(int k) {\n  k ? a() : b();\n}\n")
	p := readSamples(t, choiceSamples)
	for _, flags := range []string{"", "-mllvm -enable-fs-discriminator", "-fpseudo-probe-for-profiling"} {
		flags += " -O2 -gline-tables-only -fdebug-info-for-profiling -S -emit-llvm -o - " + source
		text := string(oracle.Run(t, "clang-22", strings.Fields(flags)...))
		for _, p := range []*profile.Sample{p, p.WithFlowSensitive(true)} {
			// The test is k == 0, so b comes first.
			if got := branchWeights(t, read(t, text), p)["work"]; got != "[900 100]" {
				t.Errorf("%s and a profile with the flags %q give %s", flags, p.Flags(), got)
			}
		}
	}
}

// probedChoice has a block probe in one arm, and in the other that of an inlined call.
const probedChoice = `
define void @work(i1 %k, ptr %p) !dbg !0 {
  call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1), !dbg !DILocation(line: 9, scope: !0)
  call void %p(), !dbg !DILocation(line: 9, scope: !DILexicalBlockFile(scope: !0, discriminator: 387973175))
  br i1 %k, label %a, label %b
a:
  call void @llvm.pseudoprobe(i64 1, i64 2, i32 0, i64 -1), !dbg !DILocation(line: 9, scope: !0)
  ret void
b:
  call void @llvm.pseudoprobe(i64 2, i64 1, i32 0, i64 -1), !dbg !DILocation(line: 9, scope: !1, inlinedAt: !2)
  ret void
}
!llvm.pseudo_probe_desc = !{!3, !4}
!0 = distinct !DISubprogram(name: "work", line: 1)
!1 = distinct !DISubprogram(name: "b", line: 1)
!2 = !DILocation(line: 9, scope: !DILexicalBlockFile(scope: !0, discriminator: 455082015))
!3 = !{i64 1, i64 77, !"work"}
!4 = !{i64 2, i64 88, !"b"}
`

const probeSamples = "work:0:0\n 1: 1000\n 2: 100\n 6: 1000 a:1000\n 3: b:0\n  1: 900\n  !CFGChecksum: 88\n !CFGChecksum: 77\n"

func TestAnnotateFromProbes(t *testing.T) {
	m := read(t, probedChoice)
	if got := branchWeights(t, m, readSamples(t, probeSamples))["work"]; got != "[100 900]" {
		t.Errorf("got %s", got)
	}
	if text := write(t, m); !strings.Contains(text, `!"VP", i32 0, i64 1000`) {
		t.Errorf("the indirect call has no targets:\n%s", text)
	}
	stale := readSamples(t, strings.Replace(probeSamples, "77", "78", 1))
	if got := branchWeights(t, read(t, probedChoice), stale)["work"]; got != "[]" {
		t.Errorf("another checksum gives %s", got)
	}
}

func TestUnsampledSlotIsRareNotImpossible(t *testing.T) {
	for samples, want := range map[int]string{1000: "[1 1000]", 3: "[1 102]"} {
		p := readSamples(t, fmt.Sprintf("work:0:0\n 1.1: 0\n 1.2: %d\n", samples))
		if got := branchWeights(t, read(t, fmt.Sprintf(choice, "", 2, 4)), p)["work"]; got != want {
			t.Errorf("%d samples give %s, want %s", samples, got, want)
		}
	}
}
