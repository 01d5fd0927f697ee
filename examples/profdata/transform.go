package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// transforms are what the flags of merge ask to be done between merging and writing.
type transforms struct {
	only     *pattern // nil to keep all
	except   *pattern // nil to remove none
	newNames funcref.Map[funcref.Ref]
	sample   sampleTransforms
	sparse   bool
}

// declare declares the flags of the transforms that every kind of profile has.
func (t *transforms) declare(flags *flag.FlagSet, opener *cli.Opener, d dialect) {
	flags.Func("function", "keep only the functions, contexts or callers that match this `regexp`",
		d.setPattern(&t.only))
	flags.Func("no-function", "remove the functions, contexts or callers that match this `regexp`",
		d.setPattern(&t.except))
	flags.Func("remapping-file", "rename functions by this `file`, one \"OLD NEW\" a line", opener.Lines(t.addRemapping))
	alias(flags, "r", "remapping-file")
}

// A pattern is a regular expression, and the text that it was given as.
type pattern struct {
	*regexp.Regexp
	text string
}

// setPattern parses a flag as a regular expression. An empty one is no filter.
func (d dialect) setPattern(into **pattern) func(string) error {
	compile := regexp.Compile
	if d.isLLVM {
		compile = compilePOSIX
	}
	return func(text string) error {
		if text == "" {
			return nil
		}
		expression, err := compile(text)
		*into = &pattern{Regexp: expression, text: text}
		return err
	}
}

func (t *transforms) addRemapping(line string) error {
	names := strings.Fields(line)
	if len(names) != 2 {
		return errors.New("expected an old name and a new one")
	}
	from := funcref.Name(names[0])
	to := funcref.Name(names[1])
	earlier, err := t.newNames.Lookup(from)
	if err == nil && !earlier.Equal(to) {
		return fmt.Errorf("%v is already renamed to %v", from, earlier)
	}
	return t.newNames.Set(from, to)
}

func (t *transforms) renames() bool { return t.newNames.Len() > 0 }

func (t *transforms) rename(function funcref.Ref) funcref.Ref {
	if renamed, err := t.newNames.Lookup(function); err == nil {
		return renamed
	}
	return function
}

func (t *transforms) filters() bool { return t.only != nil || t.except != nil }

// keeps reports whether the filters accept a record of a function, with its key
// spelled as text.
func (t *transforms) keeps(function funcref.Ref, key string) bool {
	if t.only != nil && !t.only.matches(function, key) {
		return false
	}
	return t.except == nil || !t.except.matches(function, key)
}

// matches reports whether a pattern matches a record's key. A bare GUID has no
// name to search, so it also matches a pattern that is its exact name.
func (p *pattern) matches(function funcref.Ref, key string) bool {
	if p.MatchString(key) {
		return true
	}
	_, named := function.Name()
	return !named && function.Same(funcref.Name(p.text))
}

// transform applies the transforms that the profile's kind has.
func (job *mergeJob) transform(_ context.Context, p profile.Profile) (profile.Profile, error) {
	opts := &profile.TransformOptions{OnLoss: job.losses.Add}
	switch p := p.(type) {
	case *profile.Sample:
		return job.transforms.applyToSample(p, opts)
	case *profile.Instr:
		return job.transforms.applyToInstr(p, opts), nil
	case *profile.CallGraph:
		return job.transforms.applyToCallGraph(p, opts), nil
	}
	return nil, fmt.Errorf("cannot transform %v data", p.Kind())
}

// applyToCallGraph takes a function to be the edges that it is the caller of.
func (t *transforms) applyToCallGraph(g *profile.CallGraph, opts *profile.TransformOptions) *profile.CallGraph {
	if t.renames() {
		g = g.Rename(t.rename, opts)
	}
	if t.filters() {
		g = g.Filter(func(e profile.CallEdge) bool { return t.keeps(funcref.Name(e.Caller), e.Caller) }, opts)
	}
	return g
}
