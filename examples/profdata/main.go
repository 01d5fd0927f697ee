// Profdata merges and inspects profiles, with llvm-profdata's spellings. Unlike
// llvm-profdata, it detects the kind of profile, and its output does not depend
// on the order of its inputs.
//
// Usage:
//
//	profdata COMMAND [flags] FILE...
//
// Run "profdata" for the commands, and "profdata COMMAND -h" for their flags.
// Flags may come before or after the files. "-" is standard input, and "@FILE"
// stands for the arguments in that file.
//
// Under the name llvm-profdata, by a link or a copy, show and overlap print that
// tool's text. They also do when given a flag that only that tool has.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// A command is one verb of the program.
type command struct {
	name     string
	operands string
	summary  string
	// setUp declares the command's flags, and returns what to run once they are parsed.
	setUp func(*flag.FlagSet, *cli.Opener) action
}

type action func(ctx context.Context, operands []string, stdout, stderr io.Writer) error

func (d dialect) commands() []command {
	return []command{{
		name:     "merge",
		operands: "FILE|DIR...",
		summary:  "add up profiles, or convert one",
		setUp:    d.setUpMerge,
	}, {
		name:     "show",
		operands: "FILE",
		summary:  "print a profile's summary and hottest functions, or one function",
		setUp:    d.setUpShow,
	}, {
		name:     "overlap",
		operands: "BASE TEST",
		summary:  "score how alike two profiles are, and list the functions that moved most",
		setUp:    d.setUpOverlap,
	}, {
		name:     "order",
		operands: "FILE",
		summary:  "print an order of functions for the linker, from temporal traces",
		setUp:    setUpOrder,
	}, {
		name:     "rematch",
		operands: "--today=FILE OLD",
		summary:  "say how much of a profile today's build will use, and repair it",
		setUp:    setUpRematch,
	}, {
		name:     "verify",
		operands: "FILE...",
		summary:  "check for what would make a compiler ignore or misuse a profile",
		setUp:    setUpVerify,
	}}
}

// An exitStatus is an error that has been reported already.
type exitStatus int //nolint:errname // reads better at a return

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	if os.Getenv("GOGC") == "" {
		tuneMemory(os.Args[1:])
	}
	cli.Main(func(ctx context.Context) int {
		return dialectOf(os.Args[0]).run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	})
}

// run runs a command line, less the program's name, and returns the exit status.
func (d dialect) run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	err := d.dispatch(ctx, args, stdin, stdout, stderr)
	if err == nil {
		return 0
	}
	if status, reported := errors.AsType[exitStatus](err); reported {
		return int(status)
	}
	complain(stderr, err)
	return 1
}

func (d dialect) dispatch(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	args, err := cli.ExpandResponseFiles(args)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		d.printUsage(stderr)
		return exitStatus(1)
	}
	for _, c := range d.commands() {
		if c.name == args[0] {
			return d.runCommand(ctx, c, args[1:], stdin, stdout, stderr)
		}
	}
	switch strings.TrimLeft(args[0], "-") {
	case "version":
		d.printVersion(stdout)
		return nil
	case "h", "help", "help-hidden", "help-list", "help-list-hidden":
		d.printUsage(stderr)
		if len(args) == 1 {
			return nil
		}
	default:
		d.printUsage(stderr)
	}
	return exitStatus(1)
}

func (d dialect) printUsage(w io.Writer) {
	fmt.Fprintln(w, "usage: profdata COMMAND [flags] FILE...")
	for _, c := range d.commands() {
		fmt.Fprintf(w, "  %-8s %s\n", c.name, c.summary)
	}
}

func (d dialect) runCommand(
	ctx context.Context, c command, args []string, stdin io.Reader, stdout, stderr io.Writer,
) error {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	opener := cli.NewOpener(flags, stdin)
	act := c.setUp(flags, opener)
	var general generalFlags
	general.declare(flags)

	operands, err := opener.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp) || general.help:
		fmt.Fprintf(stdout, "usage: profdata %s [flags] %s\n", c.name, c.operands)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return err
	case general.version:
		d.printVersion(stdout)
		return nil
	}
	if err := checkRefused(flags); err != nil {
		return err
	}
	if err := opener.ReadLists(); err != nil {
		return err
	}
	return act(ctx, operands, stdout, stderr)
}

func complain(stderr io.Writer, err error) { cli.Complain(stderr, "profdata", err) }

func newLossLog(stderr io.Writer) *cli.LossLog { return cli.NewLossLog(stderr, "warning:") }
