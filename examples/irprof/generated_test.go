package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

// generated is the control flow of one function that a program wrote.
type generated struct {
	successors [][]int
	weights    [][]int
	random     *rand.Rand
}

func newGenerated(blocks int) *generated {
	return &generated{
		successors: make([][]int, blocks),
		weights:    make([][]int, blocks),
		random:     rand.New(rand.NewPCG(1, 2)),
	}
}

// connect adds a slot whose weight is up to most, and usually far less.
func (g *generated) connect(from, to, most int) {
	g.successors[from] = append(g.successors[from], to)
	g.weights[from] = append(g.weights[from], 1+g.random.IntN(most)>>g.random.IntN(4))
}

// automaton is a lexer as re2c writes it: each state switches on a character, to so
// many other states or to the action of a token, which goes on to the next token.
func automaton(states, transitions int) *generated {
	const entry, nextToken, exit, firstAction, actions = 0, 1, 2, 3, 50
	const firstState = firstAction + actions
	g := newGenerated(firstState + states)
	g.connect(entry, nextToken, 1)
	g.successors[nextToken] = []int{exit, firstState}
	g.weights[nextToken] = []int{1, 1000}
	for action := range actions {
		g.connect(firstAction+action, nextToken, 1)
	}
	for state := range states {
		b := firstState + state
		g.connect(b, firstAction+g.random.IntN(actions), 50)
		g.connect(b, firstState+(state+1)%states, 1000)
		for range transitions - 1 {
			g.connect(b, firstState+g.random.IntN(states), 1000)
		}
	}
	return g
}

// fallingSwitch is one switch, each of whose cases may break or fall through.
func fallingSwitch(cases int) *generated {
	g := newGenerated(cases + 2)
	exit := cases + 1
	g.connect(0, exit, 1000)
	for b := 1; b <= cases; b++ {
		g.connect(0, b, 1000)
		g.connect(b, exit, 1000)
		g.connect(b, b+1, 1000)
	}
	return g
}

// module returns the function as LLVM IR, with block b on line b+2.
func (g *generated) module(name string) string {
	var code, metadata strings.Builder
	fmt.Fprintf(&code, "define void @%s() \"use-sample-profile\" !dbg !4 {\n", name)
	for b, targets := range g.successors {
		location, weights := 5+2*b, 6+2*b
		fmt.Fprintf(&metadata, "!%d = !DILocation(line: %d, scope: !4)\n", location, b+2)
		fmt.Fprintf(&code, "b%d:\n  %%c%d = call i32 @next(), !dbg !%d\n", b, b, location)
		switch len(targets) {
		case 0:
			code.WriteString("  ret void\n")
		case 1:
			fmt.Fprintf(&code, "  br label %%b%d\n", targets[0])
		default:
			fmt.Fprintf(&code, "  switch i32 %%c%d, label %%b%d [\n", b, targets[0])
			for value, to := range targets[1:] {
				fmt.Fprintf(&code, "    i32 %d, label %%b%d\n", value, to)
			}
			fmt.Fprintf(&code, "  ], !prof !%d\n", weights)
			fmt.Fprintf(&metadata, "!%d = !{!\"branch_weights\"", weights)
			for _, weight := range g.weights[b] {
				fmt.Fprintf(&metadata, ", i32 %d", weight)
			}
			metadata.WriteString("}\n")
		}
	}
	return code.String() + `}
declare i32 @next()
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!3}
!0 = !DIFile(filename: "generated.c", directory: ".")
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !0, emissionKind: LineTablesOnly)
!2 = !DISubroutineType(types: !{})
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "` + name + `", file: !0, line: 1, type: !2, spFlags: DISPFlagDefinition, unit: !1)
` + metadata.String()
}

// A noise gives the count of a block that ran so many times.
type noise func(random *rand.Rand, visits float64) float64

func poisson(random *rand.Rand, visits float64) float64 {
	return max(0, visits+math.Sqrt(visits)*random.NormFloat64())
}

// logNormal is off by a factor, as timer samples are.
func logNormal(random *rand.Rand, visits float64) float64 {
	return visits * math.Exp(random.NormFloat64())
}

// pareto is heavy-tailed, and has nothing to do with the visits.
func pareto(random *rand.Rand, _ float64) float64 {
	const least, shape = 100, 0.8
	return least * math.Pow(1-random.Float64(), -1/shape)
}

// samples runs the function until the average block has run 1,000 times. It returns
// a profile of that with noise, which lacks a fifth of the blocks.
func (g *generated) samples(name string, noisy noise) string {
	visits := make([]float64, len(g.successors))
	sums := make([][]int, len(g.successors)) // running totals of the weights
	for b, weights := range g.weights {
		total := 0
		for _, weight := range weights {
			total += weight
			sums[b] = append(sums[b], total)
		}
	}
	b := 0
	for range 1000 * len(visits) {
		visits[b]++
		if len(sums[b]) == 0 {
			b = 0
			continue
		}
		slot, _ := slices.BinarySearch(sums[b], 1+g.random.IntN(sums[b][len(sums[b])-1]))
		b = g.successors[b][slot]
	}
	var lines strings.Builder
	for b, mean := range visits {
		if g.random.IntN(5) > 0 {
			fmt.Fprintf(&lines, " %d: %.0f\n", b+1, noisy(g.random, mean))
		}
	}
	return fmt.Sprintf("%s:%d:%.0f\n%s", name, 1000*len(visits), visits[0], &lines)
}

// commands returns, by name, command lines that work on the function.
func (g *generated) commands(t testing.TB, irprof string, noisy noise) map[string][]string {
	module := oracle.TempFile(t, "generated.ll", g.module("f"))
	samples := oracle.TempFile(t, "generated.prof", g.samples("f", noisy))
	return map[string][]string{
		"freq":     {irprof, "freq", module},
		"annotate": {irprof, "annotate", "--profile", samples, module},
		"opt":      {"opt-22", "-passes=print<block-freq>", "-disable-output", module},
	}
}

// The inferred weights of a generated function must lead back to its true frequencies.
func TestGeneratedCode(t *testing.T) {
	output := func(input string, args ...string) string {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), args, strings.NewReader(input), &stdout, &stderr); status != 0 {
			t.Fatalf("%s: status %d, %s", args[0], status, &stderr)
		}
		return stdout.String()
	}
	shares := func(module string) []float64 {
		var visits []float64
		var total float64
		for line := range strings.Lines(output(module, "freq", "-")) {
			visits = append(visits, parseFloat(t, strings.Split(line, "\t")[2]))
			total += visits[len(visits)-1]
		}
		for b := range visits {
			visits[b] /= total
		}
		return visits
	}
	for name, g := range map[string]*generated{"automaton": automaton(1000, 3), "switch": fallingSwitch(1000)} {
		module := g.module("f")
		samples := oracle.TempFile(t, "generated.prof", g.samples("f", poisson))
		inferred := shares(output(module, "annotate", "--profile", samples, "-"))
		var misplaced float64
		for b, want := range shares(module) {
			misplaced += math.Abs(inferred[b]-want) / 2
		}
		if misplaced > 0.1 {
			t.Errorf("%s: %.3f of the visits are at the wrong block", name, misplaced)
		}
	}
}

func TestFreqGoesOnAfterAHardFunction(t *testing.T) {
	module, err := llvmir.Read(strings.NewReader(loopModule), nil)
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	err = printFrequencies(console{stdout: &stdout, stderr: &stderr}, module, func(f *llvmir.Function) ([]float64, error) {
		if f.Name() == "f" {
			return nil, cfg.ErrTooTangled
		}
		return frequencies(f)
	})
	if !errors.Is(err, cli.Status(exitTrouble)) || stdout.String() != "g\t0\t1\n" ||
		!strings.HasPrefix(stderr.String(), "irprof: f: cfg: a loop is too tangled") {
		t.Errorf("got %v, %q and %q", err, &stdout, &stderr)
	}
}

func BenchmarkVersusAutomaton(b *testing.B) {
	irprof := oracle.Build(b, "irprof")
	for _, transitions := range []int{2, 6} {
		commands := automaton(12_000, transitions).commands(b, irprof, poisson)
		for _, name := range []string{"freq", "annotate"} {
			b.Run(fmt.Sprintf("%s/%d-transitions", name, transitions), func(b *testing.B) {
				oracle.Race(b, commands[name], commands["opt"])
			})
		}
		for i, name := range []string{"pareto", "log-normal"} {
			b.Run(fmt.Sprintf("annotate-%s/%d-transitions", name, transitions), func(b *testing.B) {
				noisy := automaton(12_000, transitions).commands(b, irprof, []noise{pareto, logNormal}[i])
				oracle.Race(b, noisy["annotate"], noisy["opt"])
			})
		}
	}
}

func BenchmarkGrowthFallingSwitch(b *testing.B) {
	irprof := oracle.Build(b, "irprof")
	small := fallingSwitch(5_000).commands(b, irprof, poisson)
	large := fallingSwitch(50_000).commands(b, irprof, poisson)
	for _, name := range []string{"freq", "annotate"} {
		b.Run(name, func(b *testing.B) { oracle.Growth(b, small[name], large[name]) })
	}
}
