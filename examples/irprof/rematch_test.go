package main

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

// editedModule is editedSource, in short.
const editedModule = `define void @choose(i1 %c) !dbg !0 {
  call void @first(), !dbg !DILocation(line: 4, scope: !0)
  br i1 %c, label %then, label %else
then:
  call void @often(), !dbg !DILocation(line: 5, scope: !0)
  ret void
else:
  call void @seldom(), !dbg !DILocation(line: 7, scope: !0)
  ret void
}
declare void @first()
declare void @often()
declare void @seldom()
!0 = distinct !DISubprogram(name: "choose", line: 1, scopeLine: 1)
`

const editedSource = `int first(void), often(void), seldom(void); void choose(void) {
  // Two lines of comment
  // that are newer than the profile.
  if (first())
    often();
  else
    seldom();
}
`

// As it stands, this gives the samples of seldom's line to often's.
const uneditedProfile = "choose:2000:1000\n 1: 1000 first:1000\n 2: 810 often:810\n 4: 190 seldom:190\n"

func irprofWith(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = run(t.Context(), args, strings.NewReader(stdin), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

// shareOfThen returns the probability of the first branch with weights, or -1.
func shareOfThen(module string) float64 {
	weights := regexp.MustCompile(`"branch_weights", i32 (\d+), i32 (\d+)}`).FindStringSubmatch(module)
	if weights == nil {
		return -1
	}
	then, _ := strconv.ParseFloat(weights[1], 64)
	otherwise, _ := strconv.ParseFloat(weights[2], 64)
	return then / (then + otherwise)
}

func isRight(share float64) bool { return share > 0.8 && share < 0.82 }

func TestAnnotateRematches(t *testing.T) {
	old := oracle.TempFile(t, "old.prof", uneditedProfile)
	_, module, stderr := irprofWith(t, editedModule, "annotate", "--profile", old, "-")
	if !isRight(shareOfThen(module)) || !strings.Contains(stderr, "0.0% of the samples were in place, 100.0% were moved") {
		t.Errorf("got\n%s%s", module, stderr)
	}
	_, module, stderr = irprofWith(t, editedModule, "annotate", "--rematch=false", "--profile", old, "-")
	if isRight(shareOfThen(module)) || strings.Contains(stderr, "rematch:") {
		t.Errorf("with --rematch=false, got\n%s%s", module, stderr)
	}
}

func TestDoubtGivesNoWeights(t *testing.T) {
	old := oracle.TempFile(t, "old.prof", "choose:0:9\n 1: 9 a:9\n 2: 9 b:9\n 3: 9 c:9\n 4: 9 d:9\n 9: 90\n 12: 90\n 13: 90\n")
	status, module, stderr := irprofWith(t, editedModule, "annotate", "--profile", old, "-")
	if status != 0 || strings.Contains(module, "!prof") || !strings.Contains(stderr, "choose (100.0%) is doubted") {
		t.Errorf("status %d\n%s%s", status, module, stderr)
	}
}

func TestRematchCommand(t *testing.T) {
	module := oracle.TempFile(t, "m.ll", editedModule)
	const want = "choose:2000:1000\n 3: 1000 first:1000\n 4: 810 often:810\n 6: 190 seldom:190\n"
	status, got, stderr := irprofWith(t, uneditedProfile, "rematch", "-v", "--profile", "-", "-o", "-", module, module)
	if status != 0 || got != want || !strings.Contains(stderr, "shift choose, lines 1 to 4, by +2: weight 2000") {
		t.Errorf("status %d\n%s%s", status, got, stderr)
	}

	_, gcov, _ := irprofWith(t, uneditedProfile, "rematch", "--profile", "-", "--format", "sample-gcov2", "-o", "-", module)
	_, again, stderr := irprofWith(t, gcov, "rematch", "--profile", "-", "-o", "-", module)
	if format, _, err := serialize.Detect(strings.NewReader(again), nil); format != serialize.SampleGCOV2 {
		t.Errorf("the format became %v: %v\n%s", format, err, stderr)
	}

	old := oracle.TempFile(t, "old.prof", uneditedProfile)
	for message, args := range map[string][]string{
		"needs --profile":    {module},
		"-gline-tables-only": {"--profile", old, "-"},
		"m.ll":               {"--profile", module, module},
	} {
		status, _, stderr := irprofWith(t, "define void @f() { ret void }", append([]string{"rematch"}, args...)...)
		if status != exitTrouble || !strings.Contains(stderr, message) {
			t.Errorf("%q: status %d, %s", args, status, stderr)
		}
	}
}

func TestClangGainsFromRematch(t *testing.T) {
	source := oracle.TempFile(t, "choose.c", editedSource)
	compile := func(flags ...string) string {
		flags = append(flags, "-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-S", "-emit-llvm", "-o", "-", source)
		return string(oracle.Run(t, "clang-22", flags...))
	}
	old := oracle.TempFile(t, "old.prof", uneditedProfile)
	repaired := filepath.Join(t.TempDir(), "new.prof")
	if status, _, stderr := irprofWith(t, compile(), "rematch", "--profile", old, "-o", repaired, "-"); status != 0 {
		t.Fatal(stderr)
	}
	// The optimizer may have turned the condition round.
	right := func(module string) bool { return isRight(shareOfThen(module)) || isRight(1-shareOfThen(module)) }
	if module := compile("-fprofile-sample-use=" + repaired); !right(module) {
		t.Errorf("got\n%s", module)
	}
}
