package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

const loopModule = `define void @f(i1 %c) !dbg !0 {
  br label %"a\22&lt;\5C"
"a\22&lt;\5C":
  call void @g(), !dbg !DILocation(line: 1, scope: !0)
  br i1 %c, label %"a\22&lt;\5C", label %done, !prof !{!"branch_weights", i32 3, i32 1}
done:
  call void @g(), !dbg !DILocation(line: 2, scope: !0)
  br i1 %c, label %end, label %end
end:
  ret void
}
define void @g() { ret void }
!0 = distinct !DISubprogram(name: "f")
`

// onLoop runs a command with loopModule as its standard input.
func onLoop(args ...string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = run(context.Background(), args, strings.NewReader(loopModule), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

func TestGoldenFreq(t *testing.T) {
	const want = "f\t0\t1\nf\t" + `"a\"&lt;\\"` + "\t4\nf\tdone\t1\nf\tend\t1\ng\t0\t1\n"
	if status, got, stderr := onLoop("freq", "-"); status != 0 || got != want {
		t.Errorf("status %d, %s\ngot  %q\nwant %q", status, stderr, got, want)
	}
}

func TestDot(t *testing.T) {
	_, got, stderr := onLoop("dot", "-", "--function", "f")
	for _, want := range []string{`b1 -> b1 [label=" 75%", style=solid`, `b2 -> b3 [label=" 50%", style=dashed`, `\n4", fillcolor="0.000 0.700 1"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s%s", want, got, stderr)
		}
	}
	const drawn = `>&quot;a\&quot;&amp;lt;\\&quot;<`
	if svg := string(oracle.Run(t, "dot", "-Tsvg", oracle.TempFile(t, "f.dot", got))); !strings.Contains(svg, drawn) {
		t.Errorf("the block's name is not drawn as %s in\n%s", drawn, svg)
	}
}

func TestAnnotate(t *testing.T) {
	samples := oracle.TempFile(t, "p.prof", "f:0:0\n 1: 80\n 2: 10\ng:0:0\n 1: 10\n")
	status, text, stderr := onLoop("annotate", "--profile", samples, "-")
	const report = "irprof: the profile has 2 of 2 functions; 90.0% of their samples matched\n" +
		"irprof: g: only 0.0% matched; it has no debug locations; compile with -gline-tables-only\n"
	if status != 0 || stderr != report || !strings.Contains(text, `!{!"branch_weights", i32 70, i32 10}`) {
		t.Errorf("status %d\n%s%s", status, stderr, text)
	}
	path := filepath.Join(t.TempDir(), "out.ll")
	onLoop("annotate", "-", "--profile", samples, "-o", path)
	probes := oracle.TempFile(t, "probes.prof", "f:0:0\n 1: 80\n !CFGChecksum: 1\n")
	for message, args := range map[string][]string{
		"pseudo-probes":         {"annotate", "--profile", probes, "-o", path, "-"},
		"absent.prof":           {"annotate", "--profile", "absent.prof", "-o", path, "-"},
		"needs --profile":       {"annotate", "-"},
		"absent.ll":             {"annotate", "--profile", samples, "absent.ll"},
		"takes one":             {"freq", "-", "-"},
		"needs --function":      {"dot", "-"},
		"h: function not found": {"dot", "--function=h", "-"},
	} {
		if status, _, stderr := onLoop(args...); status != exitTrouble || !strings.Contains(stderr, message) {
			t.Errorf("%q: status %d, %s", args, status, stderr)
		}
	}
	if got := string(oracle.ReadFile(t, path)); got != text {
		t.Errorf("the output file holds\n%s", got)
	}
}

// cases is a directory of random functions whose true counts are known.
type cases struct{ tool, dir string }

func makeCases(t testing.TB, flags string) cases {
	c := cases{oracle.Shared(t, "tools/make-cfg-cases")[0], t.TempDir()}
	oracle.Run(t, "python3", append([]string{c.tool, "make", c.dir}, strings.Fields(flags)...)...)
	return c
}

func (c cases) path(name string) string { return filepath.Join(c.dir, name) }

func (c cases) annotate(irprof string) []string {
	return []string{irprof, "annotate", "--profile", c.path("samples.prof"), "-o", c.path("out.ll"), c.path("plain.ll")}
}

func (c cases) profi() []string {
	return []string{"opt-22", "-passes=sample-profile", "-sample-profile-use-profi",
		"-sample-profile-file=" + c.path("samples.prof"), "-S", "-o", c.path("out.ll"), c.path("plain.ll")}
}

func (c cases) score(t *testing.T, command []string) float64 {
	oracle.Run(t, command[0], command[1:]...)
	return parseFloat(t, string(oracle.Run(t, "python3", c.tool, "score", c.dir, c.path("out.ll"))))
}

func parseFloat(t *testing.T, text string) float64 {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestAccuracy(t *testing.T) {
	irprof := oracle.Build(t, "irprof")
	for _, flags := range []string{"--seed 1", "--seed 2", "--seed 3", "--blocks 10", "--blocks 200", "--gotos 0.2"} {
		c := makeCases(t, flags)
		ours, profi := c.score(t, c.annotate(irprof)), c.score(t, c.profi())
		if ours > 0.85*profi {
			t.Errorf("%s: the error is %v, and profi's %v", flags, ours, profi)
		}

		var truth map[string]map[string]struct{ Visits float64 }
		if err := json.Unmarshal(oracle.ReadFile(t, c.path("truth.json")), &truth); err != nil {
			t.Fatal(err)
		}
		var worst float64
		for line := range strings.Lines(string(oracle.Run(t, irprof, "freq", c.path("weighted.ll")))) {
			fields := strings.Split(line, "\t")
			worst = max(worst, math.Abs(parseFloat(t, fields[2])/truth[fields[0]][fields[1]].Visits-1))
			if delete(truth[fields[0]], fields[1]); len(truth[fields[0]]) == 0 {
				delete(truth, fields[0])
			}
		}
		if !(worst <= 1e-9) || len(truth) > 0 {
			t.Errorf("%s: frequencies are off by %v, and %d functions lack some", flags, worst, len(truth))
		}
		t.Logf("%-12s  error %.4f  profi %.4f  ratio %.2f  frequencies off by %.0e", flags, ours, profi, ours/profi, worst)
	}
}

func BenchmarkVersusProfi(b *testing.B) {
	c := makeCases(b, "--functions 1 --blocks 20000 --gotos 0")
	oracle.Race(b, c.annotate(oracle.Build(b, "irprof")), c.profi())
}

// foldLines moves the part of a line offset above 16 bits, which no profile can
// hold, into the discriminator.
func (c cases) foldLines(t testing.TB) (module, samples string) {
	fold := func(name, pattern string, replace func(n int, rest string) string) string {
		expression := regexp.MustCompile(pattern)
		return oracle.TempFile(t, name, expression.ReplaceAllStringFunc(string(oracle.ReadFile(t, c.path(name))), func(text string) string {
			match := expression.FindStringSubmatch(text)
			n, _ := strconv.Atoi(match[1])
			return replace(n, match[2])
		}))
	}
	module = fold("plain.ll", `DILocation\(line: (\d+), scope: (!\d+)`, func(line int, scope string) string {
		if line > 1<<16 {
			scope = fmt.Sprintf("!DILexicalBlockFile(scope: %s, discriminator: %d)", scope, (line-1)>>16*2)
		}
		return fmt.Sprintf("DILocation(line: %d, scope: %s", line, scope)
	})
	samples = fold("samples.prof", `\n (\d+)(:)`, func(offset int, colon string) string {
		return fmt.Sprintf("\n %d.%d%s", offset&0xffff, offset>>16, colon)
	})
	return module, samples
}

func BenchmarkGrowthAnnotate(b *testing.B) {
	irprof := oracle.Build(b, "irprof")
	command := func(blocks int) []string {
		c := makeCases(b, fmt.Sprint("--functions 1 --gotos 0 --blocks ", blocks))
		module, samples := c.foldLines(b)
		return []string{irprof, "annotate", "--profile", samples, "-o", c.path("out.ll"), module}
	}
	oracle.Growth(b, command(20_000), command(200_000))
}

func TestDotShortensLongNames(t *testing.T) {
	name := strings.Repeat("é&", 7000)
	module := fmt.Sprintf("define void @%q() {\n%[1]q:\n  ret void\n}\n", name)
	status, drawing, stderr := irprofWith(t, module, "dot", "--function", name, "-")
	if status != 0 || len(drawing) > 4096 {
		t.Fatalf("status %d, %d bytes, %.100s", status, len(drawing), stderr)
	}
	oracle.Run(t, "dot", "-Tsvg", oracle.TempFile(t, "f.dot", drawing))
}
