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
	"flag"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func commands() []cli.Command {
	return []cli.Command{
		command("verify", "[--llvm=N] [--json] FILE...", "check !prof metadata and the profile summary", verifyCommand),
		command("annotate", "--profile P [-o OUT.ll] FILE", "put weights from a sample profile on a module", annotateCommand),
		command("rematch", "--profile OLD [-o NEW] FILE...", "repair a sample profile for today's code", rematchCommand),
		command("freq", "FILE", "print the expected visits per call of each block", freqCommand),
		command("dot", "--function F FILE", "draw a function for Graphviz, coloured by heat", dotCommand),
	}
}

// command takes a setup that declares flags, and returns what to run once they are parsed.
func command(name, arguments, summary string, setup func(*flag.FlagSet) func(console, []string) error) cli.Command {
	return cli.Command{Name: name, Arguments: arguments, Summary: summary, Run: func(ctx context.Context, call *cli.Call) error {
		action := setup(call.FlagSet)
		files, err := call.Operands()
		if err != nil {
			return err
		}
		if len(files) == 0 {
			return cli.MisuseError("no input file")
		}
		return action(console{ctx: ctx, opener: call.Opener, stdout: call.Stdout, stderr: call.Stderr}, files)
	}}
}

// A console is what one run of a command has of the world.
type console struct {
	ctx            context.Context
	opener         *cli.Opener
	stdout, stderr io.Writer
}

const (
	exitFindings = 1 // the input has errors
	exitTrouble  = 2 // the command could not do its job
)

func main() {
	cli.Main(func(ctx context.Context) int { return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	program := cli.Program{Name: "irprof", Commands: commands(), MisuseStatus: exitTrouble, FailureStatus: exitTrouble}
	return program.Run(ctx, args, stdin, stdout, stderr)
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
