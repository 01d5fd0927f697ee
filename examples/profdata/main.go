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
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// A command is one verb of the program.
type command struct {
	name, operands, summary string
	// setUp declares the command's flags, and returns what to run once they are parsed.
	setUp func(*flag.FlagSet, *cli.Opener) action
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
	cli.Main(func(ctx context.Context) int { return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}

// paceCollector puts off the first garbage collection until the heap has 80 MB, by
// when most jobs are done. After that it collects often, which keeps the peak
// low, and is cheap because profiles hold few pointers.
func paceCollector() {
	debug.SetGCPercent(2000) // of the runtime's floor of 4 MB
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 30)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	args, err := cli.ExpandResponseFiles(args)
	if err != nil {
		complain(stderr, err)
		return 1
	}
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
	opener := cli.NewOpener(flags, stdin)
	act := all[i].setUp(flags, opener)
	operands, err := opener.Parse(args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(stdout, "usage: profdata %s [flags] %s\n", all[i].name, all[i].operands)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0
	}
	if err == nil {
		err = opener.ReadLists()
	}
	if err == nil {
		err = act(ctx, operands, stdout, stderr)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		complain(stderr, err)
		return 1
	}
	return 0
}

func complain(stderr io.Writer, err error) { cli.Complain(stderr, "profdata", err) }

func newLossLog(stderr io.Writer) *cli.LossLog { return cli.NewLossLog(stderr, "warning:") }

// alias gives a flag a second name.
func alias(flags *flag.FlagSet, name, of string) {
	flags.Var(flags.Lookup(of).Value, name, "same as -"+of)
}
