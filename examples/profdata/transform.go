package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// transforms are what the flags of merge ask to be done between merging and writing.
type transforms struct {
	only, except *regexp.Regexp
	newNames     funcref.Map[funcref.Ref]
	sample       sampleTransforms
	sparse       bool
}

func (t *transforms) declare(flags *flag.FlagSet) {
	pattern := func(into **regexp.Regexp) func(string) error {
		return func(text string) (err error) {
			if text != "" {
				*into, err = regexp.Compile(text)
			}
			return err
		}
	}
	flags.Func("function", "keep only the functions or contexts that match this `regexp`", pattern(&t.only))
	flags.Func("no-function", "remove the functions or contexts that match this `regexp`", pattern(&t.except))
	flags.Func("remapping-file", "rename functions by this `file`, one \"OLD NEW\" a line", func(path string) error {
		return eachLine(path, t.addRemapping)
	})
	alias(flags, "r", "remapping-file")
	flags.BoolVar(&t.sparse, "sparse", false, "leave out the functions of an instrumentation profile that never ran")
	t.sample.declare(flags)
}

func (t *transforms) addRemapping(line string) error {
	names := strings.Fields(line)
	if len(names) != 2 {
		return errors.New("expected an old name and a new one")
	}
	from, to := funcref.Name(names[0]), funcref.Name(names[1])
	if earlier, err := t.newNames.Lookup(from); err == nil && !earlier.Equal(to) {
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
// spelled as text. A bare GUID also matches a pattern that is its exact name.
func (t *transforms) keeps(function funcref.Ref, key string) bool {
	_, named := function.Name()
	matches := func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(key) || !named && function.Same(funcref.Name(pattern.String()))
	}
	return (t.only == nil || matches(t.only)) && (t.except == nil || !matches(t.except))
}

func (t *transforms) apply(p profile.Profile, losses *lossLog) (profile.Profile, error) {
	opts := &profile.TransformOptions{OnLoss: losses.add}
	if t.sparse && p.Kind() != profile.KindInstr {
		return nil, fmt.Errorf("--sparse is for instrumentation profiles, not %v data", p.Kind())
	}
	if s, ok := p.(*profile.Sample); ok {
		return t.applyToSample(s, opts), nil
	}
	if given := t.sample.given(); given != "" {
		return nil, fmt.Errorf("--%s is for sample profiles, not %v data", given, p.Kind())
	}
	if i, ok := p.(*profile.Instr); ok {
		return t.applyToInstr(i, opts), nil
	}
	if t.renames() || t.filters() {
		return nil, fmt.Errorf("cannot rename or filter %v data", p.Kind())
	}
	return p, nil
}
