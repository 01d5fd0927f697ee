// Irprof works on the profile metadata in textual LLVM IR.
//
// Usage:
//
//	irprof COMMAND [flags] FILE...
//
// Run "irprof help" for the commands, and "irprof COMMAND -h" for the flags of
// one. Flags may come before or after the files, and "-" is standard input.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

// A command is one of irprof's verbs.
type command struct {
	name, arguments, summary string
	// setup declares the command's flags, and returns what to run once they are parsed.
	setup func(flags *flag.FlagSet) func(c console, files []string) error
}

func commands() []command {
	return []command{
		{"verify", "[--llvm=N] [--json] FILE...", "check !prof metadata and the profile summary", verifyCommand},
		{"annotate", "--profile P [-o OUT.ll] FILE", "put weights from a sample profile on a module", annotateCommand},
		{"rematch", "--profile OLD [-o NEW] FILE...", "repair a sample profile for today's code", rematchCommand},
		{"freq", "FILE", "print the expected visits per call of each block", freqCommand},
		{"dot", "--function F FILE", "draw a function for Graphviz, coloured by heat", dotCommand},
	}
}

// A console is what one run of a command has of the world.
type console struct {
	ctx            context.Context
	opener         *cli.Opener
	stdout, stderr io.Writer
}

// A statusError ends the program with that status and no further message. Any
// other error is printed, and the status is exitTrouble.
type statusError int

func (s statusError) Error() string { return fmt.Sprint("exit status ", int(s)) }

const (
	exitFindings = 1 // the input has errors
	exitTrouble  = 2 // the command could not do its job
)

func main() {
	cli.Main(func(ctx context.Context) int { return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := console{ctx: ctx, stdout: stdout, stderr: stderr}
	if len(args) == 0 {
		usage(c.stderr)
		return exitTrouble
	}
	for _, cmd := range commands() {
		if cmd.name == args[0] {
			return cmd.run(c, args[1:], stdin)
		}
	}
	if args[0] == "help" || args[0] == "-h" || args[0] == "--help" {
		usage(c.stdout)
		return 0
	}
	c.complain(fmt.Errorf("unknown command %q", args[0]))
	usage(c.stderr)
	return exitTrouble
}

func usage(w io.Writer) {
	fmt.Fprintln(w, "usage:")
	for _, cmd := range commands() {
		fmt.Fprintf(w, "  irprof %s %s\n    \t%s\n", cmd.name, cmd.arguments, cmd.summary)
	}
}

func (cmd command) run(c console, args []string, stdin io.Reader) int {
	flags := flag.NewFlagSet("irprof "+cmd.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	c.opener = cli.NewOpener(flags, stdin)
	action := cmd.setup(flags)
	usage := func() {
		fmt.Fprintf(c.stderr, "usage: irprof %s %s\n", cmd.name, cmd.arguments)
		flags.SetOutput(c.stderr)
		flags.PrintDefaults()
	}
	files, err := c.opener.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		usage()
		return 0
	case err != nil:
		c.complain(err)
		usage()
		return exitTrouble
	case len(files) == 0:
		c.complain(errors.New("no input file"))
		usage()
		return exitTrouble
	}
	err = c.opener.ReadLists()
	if err == nil {
		err = action(c, files)
	}
	if status, ok := errors.AsType[statusError](err); ok || err == nil {
		return int(status)
	}
	c.complain(err)
	return exitTrouble
}

func (c console) complain(err error) { cli.Complain(c.stderr, "irprof", err) }

// readModule reads a file of IR, or standard input for "-".
func (c console) readModule(path string) (*llvmir.Module, error) {
	file, err := c.opener.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	opts := &llvmir.ReadOptions{Name: path, MaxSize: c.opener.MaxSize}
	if path == cli.Stdio {
		opts.Name = "<stdin>"
	}
	return llvmir.Read(file, opts)
}
