package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
)

// A Program is a tool's commands. One whose only command has no name takes none.
type Program struct {
	Name     string
	Commands []Command
	// MisuseStatus is the exit status for bad arguments, and FailureStatus for any other error.
	MisuseStatus, FailureStatus int
	VersionNote                 string // printed after the version
}

// A Command is one verb of a program. Run declares its flags, and then calls [Call.Operands].
type Command struct {
	Name, Arguments, Summary string
	Run                      func(context.Context, *Call) error
}

// A Call is one run of a command.
type Call struct {
	*flag.FlagSet
	Opener         *Opener
	Stdout, Stderr io.Writer
	args           []string
}

// A Status is an error that ends the program with that status, and no further message.
type Status int //nolint:errname // reads better at a return

func (s Status) Error() string { return fmt.Sprint("exit status ", int(s)) }

// A MisuseError is a mistake in the arguments. It is printed with the command's usage.
type MisuseError string

func (e MisuseError) Error() string { return string(e) }

var errVersion = errors.New("the version was asked for")

// Operands parses the flags, wherever they stand, and returns the other arguments.
// The command must return its error, which may be a request for help.
func (c *Call) Operands() ([]string, error) {
	version := c.Bool("version", false, "print the program's version")
	operands, err := c.Opener.Parse(c.args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return nil, err
	case err != nil:
		return nil, MisuseError(err.Error())
	case *version:
		return nil, errVersion
	}
	return operands, c.Opener.ReadLists()
}

// Run runs a command line, less the program's name, and returns the exit status.
func (p *Program) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if len(args) > 0 && len(args) <= 2 && args[0] == "help" {
		args = append(slices.Clone(args[1:]), "-h")
	}
	command, args, ok := p.choose(args)
	if !ok {
		return p.runWithoutCommand(args, stdout, stderr)
	}
	flags := flag.NewFlagSet(p.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	err := command.Run(ctx, &Call{FlagSet: flags, Opener: NewOpener(flags, stdin), Stdout: stdout, Stderr: stderr, args: args})
	status, reported := errors.AsType[Status](err)
	switch _, misused := errors.AsType[MisuseError](err); {
	case err == nil || reported:
		return int(status)
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintln(stdout, "usage:", p.synopsis(command))
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0
	case errors.Is(err, errVersion):
		p.printVersion(stdout)
		return 0
	case misused:
		Complain(stderr, p.Name, err)
		fmt.Fprintf(stderr, "usage: %s\n-h lists the flags\n", p.synopsis(command))
		return p.MisuseStatus
	}
	Complain(stderr, p.Name, err)
	return p.FailureStatus
}

func (p *Program) choose(args []string) (command Command, rest []string, ok bool) {
	for _, c := range p.Commands {
		if c.Name == "" {
			return c, args, true
		}
		if len(args) > 0 && c.Name == args[0] {
			return c, args[1:], true
		}
	}
	return Command{}, args, false
}

func (p *Program) runWithoutCommand(args []string, stdout, stderr io.Writer) int {
	if len(args) > 0 {
		switch strings.TrimLeft(args[0], "-") {
		case "version":
			p.printVersion(stdout)
			return 0
		case "h", "help", "help-hidden", "help-list", "help-list-hidden": // the last three are LLVM's
			p.printCommands(stdout)
			return 0
		}
		Complain(stderr, p.Name, fmt.Errorf("unknown command %q", args[0]))
	}
	p.printCommands(stderr)
	return p.MisuseStatus
}

func (p *Program) synopsis(c Command) string {
	return strings.TrimSpace(p.Name+" "+c.Name) + " " + c.Arguments
}

func (p *Program) printCommands(w io.Writer) {
	fmt.Fprintln(w, "usage:")
	for _, c := range p.Commands {
		fmt.Fprintf(w, "  %s\n    \t%s\n", p.synopsis(c), c.Summary)
	}
	fmt.Fprintf(w, "\n\"%s COMMAND -h\" lists a command's flags.\n", p.Name)
}

func (p *Program) printVersion(w io.Writer) {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	fmt.Fprintf(w, "pgokit %s %s\n%s", p.Name, version, p.VersionNote)
}
