package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// edits is what a merge does to the names of functions.
type edits struct {
	renames  map[string]string
	noInline map[string]bool
}

func (e *edits) declare(c *command) {
	e.renames = map[string]string{}
	c.Func("rename", "give a function another name, as `OLD=NEW`; may be repeated", func(value string) error {
		old, name, ok := strings.Cut(value, "=")
		if !ok || name == "" {
			return errors.New("want OLD=NEW")
		}
		e.renames[old] = name
		return nil
	})

	e.noInline = map[string]bool{}
	addNoInline := func(name string) error {
		if name == "" {
			return errors.New("want the name of a function")
		}
		e.noInline[name] = true
		return nil
	}
	c.Func("noinline", "keep the profile from inlining this `function`, sampled or not; may be repeated", addNoInline)
	c.Func("noinline-file", "read such functions from this `file`, one a line", c.opener.Lines(addNoInline))
}

// isNoInline reports whether a function is listed, as it is or without its type arguments.
func (e *edits) isNoInline(name string) bool {
	if e.noInline[name] {
		return true
	}
	symbol, err := funcref.ParseGoSymbol(name)
	symbol.TypeArgs = nil
	return err == nil && e.noInline[symbol.String()]
}

// applyToFresh edits the sum of the inputs, which must have each function to be renamed.
func (e *edits) applyToFresh(g *profile.CallGraph, opts *profile.TransformOptions) (*profile.CallGraph, error) {
	if len(e.renames) > 0 {
		unused := maps.Clone(e.renames)
		g = rename(g, opts, func(old string) string {
			delete(unused, old)
			return cmp.Or(e.renames[old], old)
		})
		if len(unused) > 0 {
			first := slices.Sorted(maps.Keys(unused))[0]
			return nil, fmt.Errorf("-rename: no edge has the function %q", first)
		}
	}
	if len(e.noInline) > 0 {
		g = g.NoInline(e.isNoInline, opts)
	}
	return g, nil
}

// applyToOld brings an earlier output in line with today's edits. What has been
// renamed stays so, and a function that has left the -noinline list gets its name back.
func (e *edits) applyToOld(g *profile.CallGraph, opts *profile.TransformOptions) *profile.CallGraph {
	renamed := map[string]bool{}
	for _, name := range e.renames {
		renamed[name] = true
	}
	g = rename(g, opts, func(name string) string {
		if renamed[name] {
			return name
		}
		name = strings.TrimSuffix(name, "!")
		return cmp.Or(e.renames[name], name)
	})
	return g.NoInline(e.isNoInline, opts)
}

func rename(g *profile.CallGraph, opts *profile.TransformOptions, to func(string) string) *profile.CallGraph {
	return g.Rename(func(function funcref.Ref) funcref.Ref {
		name, _ := function.Name()
		return funcref.Name(to(name))
	}, opts)
}
