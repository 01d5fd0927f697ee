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
	"cmp"
	"context"
	"flag"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

type action func(ctx context.Context, operands []string, stdout, stderr io.Writer) error

func (d dialect) program() *cli.Program {
	p := &cli.Program{Name: "profdata", MisuseStatus: 1, FailureStatus: 1}
	if d.isLLVM { // build scripts look for the words "LLVM version N"
		p.VersionNote = "  standing in for llvm-profdata of LLVM version " + llvmVersion + "\n"
	}
	add := func(name, arguments, summary string, setUp func(*flag.FlagSet, *cli.Opener) action) {
		run := func(ctx context.Context, call *cli.Call) error {
			return runAction(ctx, call, setUp(call.FlagSet, call.Opener))
		}
		p.Commands = append(p.Commands, cli.Command{Name: name, Arguments: "[flags] " + arguments, Summary: summary, Run: run})
	}
	add("merge", "FILE|DIR...", "add up profiles, or convert one", d.setUpMerge)
	add("show", "FILE", "print a profile's summary and hottest functions, or one function", d.setUpShow)
	add("overlap", "BASE TEST", "score how alike two profiles are, and list the functions that moved most", d.setUpOverlap)
	add("order", "FILE", "print an order of functions for the linker, from temporal traces", setUpOrder)
	add("rematch", "--today=FILE OLD", "say how much of a profile today's build will use, and repair it", setUpRematch)
	add("verify", "FILE...", "check for what would make a compiler ignore or misuse a profile", setUpVerify)
	return p
}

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
	args, err := cli.ExpandResponseFiles(args)
	if err != nil {
		complain(stderr, err)
		return 1
	}
	return d.program().Run(ctx, args, stdin, stdout, stderr)
}

func runAction(ctx context.Context, call *cli.Call, act action) error {
	var help bool
	for _, name := range []string{"help-hidden", "help-list", "help-list-hidden"} {
		call.BoolVar(&help, name, false, "same as -help")
	}
	call.Bool("color", false, "accepted for llvm-profdata's sake: nothing is colored")
	refuseFlags(call.FlagSet, "printing the flags' values is not supported", "print-options", "print-all-options")
	operands, err := call.Operands()
	if help {
		return flag.ErrHelp
	}
	if err := cmp.Or(err, checkRefused(call.FlagSet)); err != nil {
		return err
	}
	return act(ctx, operands, call.Stdout, call.Stderr)
}

func complain(stderr io.Writer, err error) { cli.Complain(stderr, "profdata", err) }

func newLossLog(stderr io.Writer) *cli.LossLog { return cli.NewLossLog(stderr, "warning:") }
