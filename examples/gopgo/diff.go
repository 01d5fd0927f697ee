package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A diffReport is what diff finds. It is also the JSON.
type diffReport struct {
	Changed     bool         `json:"changed"`
	BaseSamples int64        `json:"baseSamples"`
	TestSamples int64        `json:"testSamples"`
	Edges       []edgeShift  `json:"edges"`
	Callers     []groupShift `json:"callers"`
	Packages    []groupShift `json:"packages"`

	Overlap float64    `json:"overlap"`
	Entered []callEdge `json:"entered"`
	Left    []callEdge `json:"left"`

	thin bool // whether either profile has too few samples
}

type edgeShift struct {
	Caller string  `json:"caller"`
	Callee string  `json:"callee"`
	Offset int64   `json:"offset"`
	Base   float64 `json:"base"`
	Test   float64 `json:"test"`
}

type groupShift struct {
	Name string  `json:"name"`
	Base float64 `json:"base"`
	Test float64 `json:"test"`
}

type callEdge struct {
	Caller string `json:"caller"`
	Callee string `json:"callee"`
	Offset int64  `json:"offset"`
	Weight int64  `json:"weight"`
}

func diff(_ context.Context, c *command) error {
	percent := c.Float64("hot", profile.DefaultHotPercent, "the `percentage` of the weight that is hot")
	limit := c.Uint("n", 10, "list this many shifts of each kind, or 0 for all; if given, it cuts the other lists too")
	exitCode := c.Bool("exit-code", false, fmt.Sprintf("exit with status %d if the profiles have changed", changedStatus))
	asJSON := c.Bool("json", false, "print JSON")
	opts := c.diffOptions()
	paths, err := c.inputs(2)
	if err != nil {
		return err
	}
	if !(*percent > 0 && *percent <= 100) {
		return cli.MisuseError("-hot must be above 0, and at most 100")
	}
	if paths[0] == cli.Stdio && paths[1] == cli.Stdio {
		return cli.MisuseError("only one input can be standard input")
	}
	base, err := c.readGraph(paths[0])
	if err != nil {
		return err
	}
	test, err := c.readGraph(paths[1])
	if err != nil {
		return err
	}

	report, err := compare(base, test, *percent, opts)
	if err != nil {
		return err
	}
	report.Edges = first(report.Edges, *limit)
	report.Callers = first(report.Callers, *limit)
	report.Packages = first(report.Packages, *limit)
	var hotLimit uint
	if c.isSet("n") {
		hotLimit = *limit
	}
	if !*asJSON {
		report.print(c.stdout, hotLimit)
	} else if err := cli.WriteJSON(c.stdout, report); err != nil {
		return err
	}
	if *exitCode && report.Changed {
		return errChanged
	}
	return nil
}

// diffOptions declares -tolerance.
func (c *command) diffOptions() *profile.DiffOptions {
	opts := new(profile.DiffOptions)
	usage := fmt.Sprintf("a share may grow by this `percentage` and count as unchanged (default %v)",
		100*profile.DefaultTolerance)
	c.Func("tolerance", usage, func(text string) error {
		percent, err := strconv.ParseFloat(text, 64)
		if err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
			return errors.New("want a percentage, such as 10")
		}
		opts.Tolerance = cmp.Or(percent/100, -1) // zero would mean the default
		return nil
	})
	return opts
}

func (c *command) isSet(name string) bool {
	set := false
	c.Visit(func(f *flag.Flag) { set = set || f.Name == name })
	return set
}

func compare(base, test *profile.CallGraph, percent float64, opts *profile.DiffOptions) (diffReport, error) {
	o, err := base.Overlap(test, &profile.OverlapOptions{HotPercent: percent})
	if err != nil {
		return diffReport{}, err
	}
	d, err := base.Diff(test, opts)
	if err != nil {
		return diffReport{}, err
	}
	toEdge := func(e profile.CallEdge) callEdge { return callEdge(e) }
	toGroup := func(s profile.GroupShift) groupShift { return groupShift(s) }
	baseSupport := base.HotSupport(percent)
	testSupport := test.HotSupport(percent)
	return diffReport{
		Changed:     d.Changed,
		BaseSamples: baseSupport.Samples,
		TestSamples: testSupport.Samples,
		thin:        baseSupport.Needed > 0 || testSupport.Needed > 0,
		Edges:       converted(d.Edges, func(s profile.EdgeShift) edgeShift { return edgeShift(s) }),
		Callers:     converted(d.Callers, toGroup),
		Packages:    converted(d.Packages, toGroup),
		Overlap:     o.Similarity,
		Entered:     converted(o.Entered, toEdge),
		Left:        converted(o.Left, toEdge),
	}, nil
}

// converted never returns nil, which JSON would spell null.
func converted[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}

func (r diffReport) print(w io.Writer, hotLimit uint) {
	r.printVerdict(w)
	fmt.Fprintf(w, "overlap: %.2f%%\n", 100*r.Overlap)
	list := func(what, sign string, edges []callEdge) {
		fmt.Fprintf(w, "%s the hot set: %d\n", what, len(edges))
		for _, e := range first(edges, hotLimit) {
			fmt.Fprintf(w, "%s %v -> %v (line %+d, weight %d)\n",
				sign, funcref.Name(e.Caller), funcref.Name(e.Callee), e.Offset, e.Weight)
		}
	}
	list("entered", "+", r.Entered)
	list("left", "-", r.Left)
}

func (r diffReport) printVerdict(w io.Writer) {
	if !r.Changed {
		fmt.Fprintf(w, "unchanged: sampling explains the difference between %d and %d samples\n",
			r.BaseSamples, r.TestSamples)
		if r.thin {
			fmt.Fprintln(w, "  so few samples could hide a large change; gopgo check says how many more are needed")
		}
		return
	}
	fmt.Fprintf(w, "changed: sampling does not explain the difference between %d and %d samples\n",
		r.BaseSamples, r.TestSamples)
	shift := func(base, test float64, format string, args ...any) {
		fmt.Fprintf(w, "  %5.1f%% to %5.1f%%  %s\n", 100*base, 100*test, fmt.Sprintf(format, args...))
	}
	for _, s := range r.Edges {
		shift(s.Base, s.Test, "%v -> %v (line %+d)", funcref.Name(s.Caller), funcref.Name(s.Callee), s.Offset)
	}
	for _, s := range r.Callers {
		shift(s.Base, s.Test, "calls from %v", funcref.Name(s.Name))
	}
	for _, s := range r.Packages {
		shift(s.Base, s.Test, "calls from package %s", cli.Printable(cmp.Or(s.Name, "(none)")))
	}
	if len(r.Edges)+len(r.Callers)+len(r.Packages) == 0 && min(r.BaseSamples, r.TestSamples) > 0 {
		fmt.Fprintln(w, "  the change is spread over many edges, and none stands out")
	}
}
