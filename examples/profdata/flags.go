package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/profile"
)

// switchFlag declares a flag without a value.
func switchFlag(flags *flag.FlagSet, name, usage string, set func()) {
	flags.BoolFunc(name, usage, func(value string) error {
		if value != "true" {
			return errors.New("the flag takes no value")
		}
		set()
		return nil
	})
}

// choiceFlag declares a flag whose value is one of a few words. It stores the
// word's position among them.
func choiceFlag(flags *flag.FlagSet, into *int, name, usage string, words ...string) {
	flags.Func(name, usage, func(given string) error {
		for position, word := range words {
			if word == given {
				*into = position
				return nil
			}
		}
		return fmt.Errorf("expected one of %s", strings.Join(words, ", "))
	})
}

// kindFlags declares the flags that insist on one kind of profile.
func kindFlags(flags *flag.FlagSet, kind *profile.Kind) {
	switchFlag(flags, "sample", "read sample profiles, converting pprof (default: detect the kind)",
		func() { *kind = profile.KindSample })
	switchFlag(flags, "instr", "read instrumentation profiles",
		func() { *kind = profile.KindInstr })
}

// What llvm-profdata can do and this program cannot, as reasons for refuseFlags.
const (
	lacksCorrelation = "correlating a profile with its executable is not supported"
	lacksMemProf     = "memory profiles are not supported"
)

// refuseFlags declares flags that only fail, with a better reason than that
// they are unknown.
func refuseFlags(flags *flag.FlagSet, reason string, names ...string) {
	for _, name := range names {
		// As a boolean, the flag fails in the same way with a value and without one.
		flags.BoolFunc(name, "refused: "+reason, func(string) error {
			return fmt.Errorf("%s; --%s needs LLVM's own llvm-profdata", reason, name)
		})
	}
}

// oneKindFlags remembers the flags that mean something for only one kind of
// profile. The kind is known only once the inputs are read.
type oneKindFlags struct {
	all   *flag.FlagSet
	kinds map[string]profile.Kind // by the flag's name
}

// A oneKindFlag is the name of a flag, and the kind of profile that it is for.
type oneKindFlag struct {
	name string
	kind profile.Kind
}

// declare adds to all the flags that the functions declare, as being for one kind.
func (o *oneKindFlags) declare(all *flag.FlagSet, kind profile.Kind, declarers ...func(*flag.FlagSet)) {
	if o.all == nil {
		o.all = all
		o.kinds = map[string]profile.Kind{}
	}
	group := flag.NewFlagSet("", flag.ContinueOnError)
	for _, declare := range declarers {
		declare(group)
	}
	group.VisitAll(func(f *flag.Flag) {
		all.Var(f.Value, f.Name, f.Usage)
		o.kinds[f.Name] = kind
	})
}

// givenForOtherThan returns the flags on the command line that do not apply to a kind.
func (o *oneKindFlags) givenForOtherThan(kind profile.Kind) []oneKindFlag {
	var given []oneKindFlag
	o.all.Visit(func(f *flag.Flag) {
		if wanted, ok := o.kinds[f.Name]; ok && wanted != kind {
			given = append(given, oneKindFlag{name: f.Name, kind: wanted})
		}
	})
	return given
}
