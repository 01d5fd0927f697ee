// Profdata merges and inspects profiles, with llvm-profdata's spellings. Unlike
// llvm-profdata, it detects the kind of profile, and its output does not depend
// on the order of its inputs.
//
// Usage:
//
//	profdata COMMAND [flags] FILE...
//
// Run "profdata" for the commands, and "profdata COMMAND -h" for their flags.
// Flags may come before or after the files.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
)

// A command is one verb of the program.
type command struct {
	name, operands, summary string
	// setUp declares the command's flags, and returns what to run once they are parsed.
	setUp func(*flag.FlagSet) action
}

type action func(ctx context.Context, operands []string, stdout, stderr io.Writer) error

func commands() []command {
	return []command{
		{"merge", "FILE|DIR...", "add up profiles, or convert one", setUpMerge},
		{"show", "FILE", "print a profile's summary and hottest functions, or one function", setUpShow},
		{"overlap", "BASE TEST", "score how alike two profiles are, and list the functions that moved most", setUpOverlap},
		{"verify", "FILE...", "check for what would make a compiler ignore or misuse a profile", setUpVerify},
	}
}

// An exitStatus is an error that has been reported already.
type exitStatus int //nolint:errname // reads better at a return

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	// The first interrupt cancels, which removes a half-written file; a second kills.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// paceCollector puts off the first garbage collection until the heap has 80 MB, by
// when most jobs are done. After that it collects often, which keeps the peak
// low, and is cheap because profiles hold few pointers.
func paceCollector() {
	debug.SetGCPercent(2000) // of the runtime's floor of 4 MB
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 30)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return len(args) > 0 && c.name == args[0] })
	if i < 0 {
		fmt.Fprintln(stderr, "usage: profdata COMMAND [flags] FILE...")
		for _, c := range all {
			fmt.Fprintf(stderr, "  %-8s %s\n", c.name, c.summary)
		}
		if len(args) == 1 && slices.Contains([]string{"help", "h"}, strings.TrimLeft(args[0], "-")) {
			return 0
		}
		return 1
	}

	flags := flag.NewFlagSet(all[i].name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	act := all[i].setUp(flags)
	operands, err := parseAnywhere(flags, args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(stdout, "usage: profdata %s [flags] %s\n", all[i].name, all[i].operands)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0
	}
	if err == nil {
		err = act(ctx, operands, stdout, stderr)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		fmt.Fprintln(stderr, "profdata:", err)
		return 1
	}
	return 0
}

// parseAnywhere parses flags wherever they stand, up to a "--", and returns the other arguments.
func parseAnywhere(flags *flag.FlagSet, args []string) (operands []string, err error) {
	for len(args) > 0 {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		rest := flags.Args()
		if parsed := args[:len(args)-len(rest)]; len(rest) == 0 || len(parsed) > 0 && parsed[len(parsed)-1] == "--" {
			return append(operands, rest...), nil
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
	return operands, nil
}

// alias gives a flag a second name.
func alias(flags *flag.FlagSet, name, of string) {
	flags.Var(flags.Lookup(of).Value, name, "same as -"+of)
}
