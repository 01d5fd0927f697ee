package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/tools/go/packages"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// An explanation is what explain finds. It is also the JSON.
type explanation struct {
	// Explained is the part of the hot weight whose caller is in the explained
	// packages. The shares below are parts of that.
	Explained float64        `json:"explained"`
	Totals    []outcomeTotal `json:"totals"`
	Edges     []decision     `json:"edges"`
}

type outcomeTotal struct {
	Outcome serialize.GoOutcome `json:"outcome"`
	Edges   int                 `json:"edges"`
	Share   float64             `json:"share"`
}

type decision struct {
	callEdge
	Share         float64             `json:"share"`
	Outcome       serialize.GoOutcome `json:"outcome"`
	Devirtualized bool                `json:"devirtualized"`
	Detail        string              `json:"detail,omitempty"`
}

func explain(ctx context.Context, c *command) error {
	limit := c.Uint("n", 15, "list this many edges, or 0 for all; JSON has all unless this is given")
	tags := c.String("tags", "", "the build `tags` of the profiled program")
	asJSON := c.Bool("json", false, "print JSON")
	operands, err := c.inputs(0)
	if err != nil {
		return err
	}
	if len(operands) < 2 {
		return cli.MisuseError("want a profile, and packages")
	}
	g, err := c.readGraph(operands[0])
	if err != nil {
		return err
	}
	if g.Total() <= 0 {
		return fmt.Errorf("%s has no hot edges", cli.Printable(operands[0]))
	}

	build, err := c.newBuild(ctx, *tags, operands[1:])
	if err != nil {
		return err
	}
	decisions, err := build.explain(ctx, g)
	if err != nil {
		return err
	}
	e := summarize(decisions)
	if len(e.Edges) == 0 {
		return errors.New("no hot edge starts in these packages, or in a module that they use")
	}
	if !*asJSON {
		return e.print(c.stdout, *limit)
	}
	if c.isSet("n") {
		e.Edges = first(e.Edges, *limit)
	}
	return cli.WriteJSON(c.stdout, e)
}

func (b *goBuild) explain(ctx context.Context, g *profile.CallGraph) (decisions []serialize.GoDecision, err error) {
	dir, err := cli.TempDir(ctx, "gopgo-explain-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // nothing can be done about it

	// The input may have been a pipe, or a preprofile, which go build does not take.
	pgo := filepath.Join(dir, "default.pgo")
	if err := serialize.WriteFile(ctx, pgo, g, nil); err != nil {
		return nil, err
	}
	flags := append(serialize.GoExplainFlags(b.hotModules(g)...), "-pgo="+pgo)
	err = b.read(ctx, flags, func(output io.Reader) error {
		decisions, err = serialize.ExplainGo(ctx, output, g, &serialize.ReadOptions{Name: "the output of go build"})
		return err
	})
	return decisions, err
}

// hotModules returns a pattern for each module that has a named package or a hot
// caller. A whole module is listed, since it may inline the caller anywhere.
func (b *goBuild) hotModules(g *profile.CallGraph) []string {
	wanted := map[string]bool{}
	for _, pkg := range b.named {
		wanted[pkg.PkgPath] = true
	}
	for e := range g.HotEdges(profile.DefaultHotPercent) {
		symbol, _ := funcref.ParseGoSymbol(e.Caller) // another name has no package
		wanted[symbol.Package] = true
	}
	patterns := map[string]bool{}
	for pkg := range packages.Postorder(b.named) {
		if pkg.Module != nil && wanted[pkg.PkgPath] {
			patterns[pkg.Module.Path+"/..."] = true
		}
	}
	return slices.Sorted(maps.Keys(patterns))
}

func summarize(decisions []serialize.GoDecision) explanation {
	var hot, inside float64
	for _, d := range decisions {
		hot += float64(d.Edge.Weight)
		if d.Outcome != serialize.GoOutside {
			inside += float64(d.Edge.Weight)
		}
	}

	e := explanation{Explained: inside / hot}
	totals := map[serialize.GoOutcome]outcomeTotal{}
	for _, d := range decisions {
		if d.Outcome == serialize.GoOutside {
			continue
		}
		share := float64(d.Edge.Weight) / inside
		e.Edges = append(e.Edges, decision{
			callEdge: callEdge(d.Edge), Share: share,
			Outcome: d.Outcome, Devirtualized: d.Devirtualized, Detail: d.Detail,
		})
		total := totals[d.Outcome]
		totals[d.Outcome] = outcomeTotal{Outcome: d.Outcome, Edges: total.Edges + 1, Share: total.Share + share}
	}
	e.Totals = slices.SortedFunc(maps.Values(totals), func(a, b outcomeTotal) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Outcome, b.Outcome))
	})
	return e
}

func (e explanation) print(w io.Writer, limit uint) error {
	// No source line asks for the runtime's calls, so they would only crowd out those that do.
	edges := e.Edges
	if limit > 0 {
		isRuntimeCall := func(d decision) bool { return d.Outcome == serialize.GoRuntimeCall }
		edges = slices.DeleteFunc(slices.Clone(edges), isRuntimeCall)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "share\toutcome\tcall")
	for _, d := range first(edges, limit) {
		detail := d.Detail
		if d.Devirtualized && d.Outcome != serialize.GoDevirtualized {
			detail = strings.TrimSuffix("devirtualized first; "+detail, "; ")
		}
		if detail != "" {
			detail = ": " + short(detail)
		}
		fmt.Fprintf(table, "%.1f%%\t%s\t%s%+d -> %s%s\n",
			100*d.Share, d.Outcome, short(d.Caller), d.Offset, short(d.Callee), detail)
	}

	fmt.Fprintln(table, "\nshare\toutcome\tedges")
	for _, total := range e.Totals {
		fmt.Fprintf(table, "%.1f%%\t%s\t%d\n", 100*total.Share, total.Outcome, total.Edges)
	}
	fmt.Fprintf(table, "\nThese %d edges have %.1f%% of the hot weight; the rest start in other packages.\n",
		len(e.Edges), 100*e.Explained)
	return table.Flush()
}

// directories matches an import path but for its last element.
var directories = regexp.MustCompile(`[\w.~%-]+(/[\w.~%-]+)*/`)

// short shortens the import paths in a text, to fit a screen.
func short(text string) string { return cli.Printable(directories.ReplaceAllString(text, "")) }
