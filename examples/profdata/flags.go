package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/pgokit/pgokit/profile"
)

// alias gives a flag a second name.
func alias(flags *flag.FlagSet, name, of string) {
	flags.Var(flags.Lookup(of).Value, name, "same as -"+of)
}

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

// lacksMemProf is a reason for refuseFlags.
const lacksMemProf = "memory profiles are not supported"

// refuseFlags declares flags that fail with a better reason than that they are
// unknown. checkRefused finds them.
func refuseFlags(flags *flag.FlagSet, reason string, names ...string) {
	for _, name := range names {
		flags.Var(refusal(reason), name, "refused: "+reason)
	}
}

// A refusal is the [flag.Value] of a refused flag. It holds the reason.
type refusal string

func (refusal) String() string   { return "" }
func (refusal) Set(string) error { return nil }

// IsBoolFlag lets the flag parse with a value and without one.
func (refusal) IsBoolFlag() bool { return true }

// checkRefused returns an error if a refused flag was given.
func checkRefused(flags *flag.FlagSet) error {
	var err error
	flags.Visit(func(f *flag.Flag) {
		if reason, refused := f.Value.(refusal); refused {
			err = fmt.Errorf("--%s needs LLVM's own llvm-profdata: %s", f.Name, string(reason))
		}
	})
	return err
}

// isGiven reports whether a flag is on the command line.
func isGiven(flags *flag.FlagSet, name string) bool {
	given := false
	flags.Visit(func(f *flag.Flag) {
		given = given || f.Name == name
	})
	return given
}

// A flagGroup is some of a command's flags.
type flagGroup struct {
	all     *flag.FlagSet
	members *flag.FlagSet
}

// declareGroup adds to all the flags that the functions declare, with a remark
// after the usage of each.
func declareGroup(all *flag.FlagSet, remark string, declarers ...func(*flag.FlagSet)) flagGroup {
	members := flag.NewFlagSet("", flag.ContinueOnError)
	for _, declare := range declarers {
		declare(members)
	}
	members.VisitAll(func(f *flag.Flag) { all.Var(f.Value, f.Name, f.Usage+remark) })
	return flagGroup{all: all, members: members}
}

// given returns the names of the group's flags that are on the command line.
func (g flagGroup) given() []string {
	var names []string
	g.all.Visit(func(f *flag.Flag) {
		if g.members.Lookup(f.Name) != nil {
			names = append(names, f.Name)
		}
	})
	return names
}

// oneKindFlags are the flags that mean something for only one kind of profile.
// The kind is known only once the inputs are read.
type oneKindFlags []oneKindGroup

type oneKindGroup struct {
	flagGroup
	kind profile.Kind
}

// declare adds to all the flags that the functions declare, as being for one kind.
func (o *oneKindFlags) declare(all *flag.FlagSet, kind profile.Kind, declarers ...func(*flag.FlagSet)) {
	*o = append(*o, oneKindGroup{flagGroup: declareGroup(all, "", declarers...), kind: kind})
}

// noteIgnored names the flags on the command line that do not apply to a kind.
func (o oneKindFlags) noteIgnored(stderr io.Writer, kind profile.Kind) {
	for _, group := range o {
		if group.kind == kind {
			continue
		}
		for _, name := range group.given() {
			fmt.Fprintf(stderr, "note: --%s is ignored: it is for %v profiles\n", name, group.kind)
		}
	}
}
