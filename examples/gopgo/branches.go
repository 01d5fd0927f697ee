package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/serialize"
)

// A row is a branch and how often it runs.
type row struct {
	gossa.Branch
	count uint64
}

func branches(ctx context.Context, c *command) error {
	path := c.String("profile", "", "the CPU profile, a `file`")
	limit := c.Uint("n", 20, "list this many branches; 0 for all")
	tags := c.String("tags", "", "the build `tags` of the profiled program")
	patterns, err := c.inputs(0)
	if err != nil {
		return err
	}
	if *path == "" {
		return c.misuse("-profile is required")
	}
	samples, err := serialize.ReadFile[*profile.Sample](ctx, *path, nil)
	if err != nil {
		return err
	}
	if samples.Len() > 0 && !hasLines(samples) {
		return fmt.Errorf("%s has only call edges, as after gopgo merge; branches needs an original CPU profile", *path)
	}
	pkgs, err := buildSSA(ctx, *tags, patterns)
	if err != nil {
		return err
	}

	index := gossa.NewIndex(samples)
	var rows []row
	var total float64
	for _, pkg := range pkgs {
		for fn := range gossa.Functions(pkg) {
			e, err := index.Estimate(fn)
			if err != nil {
				return err
			}
			for _, b := range e.Branches {
				if isWritten(b) {
					count := e.Counts[b.If.Block().Index]
					rows, total = append(rows, row{b, count}), total+float64(count)
				}
			}
		}
	}
	if total == 0 {
		fmt.Fprintln(c.stderr, "gopgo: warning: the profile has no samples for the branches of these packages")
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.count, a.count) })
	if *limit > 0 {
		rows = rows[:min(*limit, uint(len(rows)))]
	}

	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "position\ttrue\tfalse\tfrom\tshare\tfunction\tcondition")
	for _, r := range rows {
		fn, basis := r.If.Parent(), "samples"
		if r.Static {
			basis = "static"
		}
		text, negated := condition(r.If)
		holds := r.Then
		if negated {
			holds = holds.Complement()
		}
		at := fn.Prog.Fset.Position(r.Pos)
		fmt.Fprintf(table, "%s:%d\t%.1f%%\t%.1f%%\t%s\t%.1f%%\t%s\t%s\n", shortPath(at.Filename), at.Line, 100*holds.Float64(),
			100*holds.Complement().Float64(), basis, 100*float64(r.count)/max(total, 1), fn.RelString(fn.Pkg.Pkg), text)
	}
	return table.Flush()
}

func buildSSA(ctx context.Context, tags string, patterns []string) ([]*ssa.Package, error) {
	loaded, err := packages.Load(&packages.Config{Context: ctx, Mode: packages.LoadSyntax, BuildFlags: []string{"-tags=" + tags}}, patterns...)
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	for pkg := range packages.Postorder(loaded) {
		for _, problem := range pkg.Errors {
			err = errors.Join(err, problem)
		}
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return cmp.Compare(a.ID, b.ID) })
	program, pkgs := ssautil.Packages(loaded, ssa.GlobalDebug)
	program.Build()
	return pkgs, nil
}

// isWritten reports whether a branch is in the source, unlike the checks that
// SSA adds around a range over a function.
func isWritten(b gossa.Branch) bool {
	return b.Pos.IsValid() && !slices.ContainsFunc(b.If.Block().Succs, func(to *ssa.BasicBlock) bool {
		return strings.HasPrefix(to.Comment, "rangefunc.") && to.Comment != "rangefunc.done" || to.Comment == "yield-invalid"
	})
}

// condition returns a branch's condition as it is written, and whether that is
// the opposite of the instruction's: SSA drops a "!" and swaps the successors.
func condition(test *ssa.If) (text string, negated bool) {
	block := test.Block()
	var expr ast.Expr
	for _, instr := range block.Instrs {
		if ref, ok := instr.(*ssa.DebugRef); ok && ref.X == test.Cond {
			expr = ref.Expr
		}
	}
	if expr == nil || block.Parent().Syntax() == nil {
		// SSA made the test, for a range, a switch or a select.
		kind, _, _ := strings.Cut(block.Succs[0].Comment, ".")
		if strings.HasPrefix(kind, "range") || strings.HasPrefix(block.Comment, "range") {
			return "(loop goes on)", false
		}
		return "(case matches)", false
	}
	for node := range ast.Preorder(block.Parent().Syntax()) {
		if not, ok := node.(*ast.UnaryExpr); ok && not.Op == token.NOT && ast.Unparen(not.X) == expr {
			return types.ExprString(not), true
		}
	}
	return types.ExprString(expr), false
}

// shortPath makes a path relative, if it is below the working directory.
func shortPath(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
			return short
		}
	}
	return path
}

// hasLines reports whether some sample lies past the first line of a function.
func hasLines(samples *profile.Sample) bool {
	for r := range samples.Records() {
		for at, count := range r.Lines() {
			if at.Offset != 0 && count > 0 {
				return true
			}
		}
		for range r.Inlinees() {
			return true
		}
	}
	return false
}
