package gossa_test

import (
	"cmp"
	"go/ast"
	"go/token"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/cover"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/serialize"
)

// A workload is some of a package's own benchmarks, run a fixed number of times.
type workload struct{ path, benchmarks, times string }

// A score compares estimates with exact counts. Its sums are weighted by executions.
type score struct {
	branches                    int
	executions, right, distance float64
}

func (s *score) add(estimate, taken, all float64) {
	s.branches++
	s.executions += all
	s.distance += math.Abs(estimate*all - taken)
	switch agreement := (estimate - 0.5) * (taken/all - 0.5); {
	case agreement > 0:
		s.right += all
	case agreement == 0:
		s.right += all / 2
	}
}

func (s score) percentRight() float64 { return 100 * s.right / s.executions }
func (s score) meanError() float64    { return 100 * s.distance / s.executions }

// compare runs a workload once for a CPU profile, and again for exact counts.
func compare(t testing.TB, w workload) (sampled, static score) {
	dir := t.TempDir()
	cpu, counts := filepath.Join(dir, "cpu.pprof"), filepath.Join(dir, "cover.out")
	run := []string{"test", w.path, "-run=^$", "-cpu=1", "-bench=" + w.benchmarks, "-benchtime=" + w.times, "-o", filepath.Join(dir, "test.exe")}
	oracle.Run(t, "go", append(run, "-cpuprofile="+cpu)...)
	oracle.Run(t, "go", append(run, "-covermode=count", "-coverprofile="+counts)...)
	return scoreFiles(t, load(t, w.path), cpu, counts)
}

type loaded struct {
	*packages.Package
	functions []*ssa.Function
}

func load(t testing.TB, path string) loaded {
	pkgs, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, path)
	if err != nil || packages.PrintErrors(pkgs) > 0 {
		t.Fatalf("loading %s: %v", path, err)
	}
	_, built := ssautil.Packages(pkgs, ssa.GlobalDebug)
	built[0].Build()
	return loaded{pkgs[0], slices.Collect(gossa.Functions(built[0]))}
}

func scoreFiles(t testing.TB, pkg loaded, cpu, counts string) (sampled, static score) {
	samples, err := serialize.ReadFile[*profile.Sample](t.Context(), cpu, nil)
	if err != nil {
		t.Fatal(err)
	}
	covered, err := cover.ParseProfiles(counts)
	if err != nil {
		t.Fatal(err)
	}
	truth := exactCounts{pkg.Fset, map[string][]cover.ProfileBlock{}}
	for _, file := range covered {
		truth.blocks[filepath.Base(file.FileName)] = file.Blocks
	}
	return scoreIndex(t, pkg, gossa.NewIndex(samples), truth), scoreIndex(t, pkg, new(gossa.Index), truth)
}

// scoreIndex scores the statements whose two sides coverage counts exactly: each
// if, and each loop that ends only by its condition.
func scoreIndex(t testing.TB, pkg loaded, x *gossa.Index, truth exactCounts) score {
	var all estimates
	for _, fn := range pkg.functions {
		e, err := x.Estimate(fn)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, e.Branches...)
	}
	slices.SortStableFunc(all, func(a, b gossa.Branch) int { return cmp.Compare(a.Pos, b.Pos) })

	var s score
	for _, file := range pkg.Syntax {
		for node := range ast.Preorder(file) {
			var body *ast.BlockStmt
			var estimate float64
			switch stmt := node.(type) {
			case *ast.IfStmt:
				body, estimate = stmt.Body, all.chance(stmt.Cond)
			case *ast.ForStmt:
				body, estimate = stmt.Body, all.chance(stmt.Cond)
			case *ast.RangeStmt:
				body, estimate = stmt.Body, all.goesOn(stmt)
			default:
				continue
			}
			taken, executions := truth.from(body.Pos()), truth.at(node.Pos())
			_, isIf := node.(*ast.IfStmt)
			if !isIf {
				executions += taken
			}
			if executions > 0 && !math.IsNaN(estimate) && (isIf || !jumpsOut(body)) {
				s.add(estimate, taken, executions)
			}
		}
	}
	return s
}

func jumpsOut(body *ast.BlockStmt) bool {
	for node := range ast.Preorder(body) {
		jump, isJump := node.(*ast.BranchStmt)
		if _, returns := node.(*ast.ReturnStmt); returns || isJump && (jump.Tok == token.BREAK || jump.Label != nil) {
			return true
		}
	}
	return false
}

// estimates are sorted by position.
type estimates []gossa.Branch

// within returns the last branch in a range.
func (all estimates) within(from, to token.Pos) (gossa.Branch, bool) {
	i, _ := slices.BinarySearchFunc(all, to, func(b gossa.Branch, pos token.Pos) int { return cmp.Compare(b.Pos, pos) })
	if i == 0 || all[i-1].Pos < from {
		return gossa.Branch{}, false
	}
	return all[i-1], true
}

// goesOn returns the probability that a range has another element, or NaN.
func (all estimates) goesOn(loop *ast.RangeStmt) float64 {
	b, ok := all.within(loop.Pos(), loop.Body.Pos())
	if !ok {
		return math.NaN()
	}
	if text, holds := b.Condition(); text == "(loop goes on)" {
		return holds.Float64()
	}
	return b.Then.Float64()
}

// chance returns the probability that a whole condition holds.
func (all estimates) chance(cond ast.Expr) float64 {
	switch e := ast.Unparen(cond).(type) {
	case nil:
		return math.NaN()
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return 1 - all.chance(e.X)
		}
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LAND:
			return all.chance(e.X) * all.chance(e.Y)
		case token.LOR:
			return 1 - (1-all.chance(e.X))*(1-all.chance(e.Y))
		}
	}
	if b, ok := all.within(cond.Pos(), cond.End()); ok {
		return b.Then.Float64()
	}
	return math.NaN()
}

type exactCounts struct {
	fset   *token.FileSet
	blocks map[string][]cover.ProfileBlock // sorted
}

// search returns the blocks of a position's file, and the first that starts there or later.
func (c exactCounts) search(pos token.Pos) (blocks []cover.ProfileBlock, i int, exact bool) {
	at := c.fset.Position(pos)
	blocks = c.blocks[filepath.Base(at.Filename)]
	i, exact = slices.BinarySearchFunc(blocks, at, func(b cover.ProfileBlock, at token.Position) int {
		return cmp.Or(cmp.Compare(b.StartLine, at.Line), cmp.Compare(b.StartCol, at.Column))
	})
	return blocks, i, exact
}

func (c exactCounts) from(pos token.Pos) float64 {
	blocks, i, _ := c.search(pos)
	return float64(blocks[i].Count)
}

func (c exactCounts) at(pos token.Pos) float64 {
	blocks, i, exact := c.search(pos)
	if !exact {
		i--
	}
	return float64(blocks[i].Count)
}

// BenchmarkAccuracy reports how often each estimate picks the hotter side of a
// branch, and by how many points its probability is off.
func BenchmarkAccuracy(b *testing.B) {
	for _, w := range []workload{
		{"compress/flate", "^Benchmark(En|De)code$", "4x"},
		{"encoding/json", "^BenchmarkCode(En|De)coder$", "60x"},
		{"go/parser", "^BenchmarkParse$", "600x"},
		// The constants of the estimate were not tuned on these.
		{"compress/bzip2", ".", "60x"},
		{"encoding/xml", "arshal$", "50000x"},
		{"image/jpeg", "code", "60x"},
	} {
		b.Run(strings.ReplaceAll(w.path, "/", "-"), func(b *testing.B) {
			var sampled, static score
			for b.Loop() {
				sampled, static = compare(b, w)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(sampled.branches), "branches")
			b.ReportMetric(sampled.percentRight(), "%right")
			b.ReportMetric(static.percentRight(), "static-%right")
			b.ReportMetric(sampled.meanError(), "error")
			b.ReportMetric(static.meanError(), "static-error")
			if sampled.percentRight() <= static.percentRight() {
				b.Errorf("the profile gives %.1f%%, no better than the static %.1f%%", sampled.percentRight(), static.percentRight())
			}
		})
	}
}
