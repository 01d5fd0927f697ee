package main

import (
	"context"
	"errors"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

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

// first returns the first n items, or all if n is 0.
func first[T any](items []T, n uint) []T {
	if n == 0 {
		return items
	}
	return items[:min(n, uint(len(items)))]
}
