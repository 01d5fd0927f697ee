package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// readGraph takes an empty file for an empty profile, as Go does.
func (c *command) readGraph(path string) (*profile.CallGraph, error) {
	f, err := c.opener.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	g, err := serialize.ReadCallGraph(f, c.opener.ReadOptions(path, c.losses))
	if errors.Is(err, serialize.ErrEmpty) {
		cli.ListEmpty(c.stderr, warning, []string{path})
		return new(profile.CallGraph), nil
	}
	return g, err
}

func edges(_ context.Context, c *command) error {
	paths, err := c.inputs(1)
	if err != nil {
		return err
	}
	g, err := c.readGraph(paths[0])
	if err != nil {
		return err
	}
	return serialize.Write(c.stdout, g, &serialize.WriteOptions{Format: serialize.Preprofile})
}

func check(_ context.Context, c *command) error {
	paths, err := c.inputs(1)
	if err != nil {
		return err
	}
	f, err := c.opener.Open(paths[0])
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	d, err := serialize.DiagnoseGo(f, &serialize.ReadOptions{Name: paths[0], MaxSize: c.opener.MaxSize})
	if err != nil {
		return err
	}
	shown := cli.Printable(paths[0])
	for _, finding := range d.Findings {
		fmt.Fprintf(c.stdout, "%s: %v: %s: %s\n", shown, finding.Effect, finding.Problem, finding.Detail)
		for _, name := range finding.Functions {
			fmt.Fprintf(c.stdout, "\t%v\n", funcref.Name(name))
		}
	}
	if !d.Usable() {
		return fmt.Errorf("%s is of no use to Go", shown)
	}
	hot := slices.Collect(d.Graph.HotEdges(profile.DefaultHotPercent))
	fmt.Fprintf(c.stdout, "%s: Go can use this profile: %d edges, %d of them hot\n", shown, d.Graph.Len(), len(hot))
	return nil
}

func diff(_ context.Context, c *command) error {
	percent := c.Float64("hot", profile.DefaultHotPercent, "the `percentage` of the weight that is hot")
	paths, err := c.inputs(2)
	if err != nil {
		return err
	}
	if !(*percent > 0 && *percent <= 100) {
		return c.misuse("-hot must be above 0, and at most 100")
	}
	if paths[0] == "-" && paths[1] == "-" {
		return c.misuse("only one input can be standard input")
	}
	var graphs [2]*profile.CallGraph
	for i, path := range paths {
		if graphs[i], err = c.readGraph(path); err != nil {
			return err
		}
	}
	o, err := graphs[0].Overlap(graphs[1], &profile.OverlapOptions{HotPercent: *percent})
	if err != nil {
		return err
	}
	fmt.Fprintf(c.stdout, "overlap: %.2f%%\n", 100*o.Similarity)
	list := func(what, sign string, edges []profile.CallEdge) {
		fmt.Fprintf(c.stdout, "%s the hot set: %d\n", what, len(edges))
		for _, e := range edges {
			fmt.Fprintf(c.stdout, "%s %v -> %v (line %+d, weight %d)\n", sign, funcref.Name(e.Caller), funcref.Name(e.Callee), e.Offset, e.Weight)
		}
	}
	list("entered", "+", o.Entered)
	list("left", "-", o.Left)
	return nil
}
