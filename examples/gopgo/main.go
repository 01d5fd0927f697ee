// Gopgo works with the profiles that guide the Go compiler.
//
// Usage:
//
//	gopgo merge -o default.pgo [-decay 0.5] [-if-changed] [-noinline NAME] [-exe EXECUTABLE] IN...
//	gopgo edges IN
//	gopgo check [-json] [-min-match 50] IN... [PACKAGES]
//	gopgo rematch -o OUT IN PACKAGES
//	gopgo diff [-n 10] [-exit-code] [-json] A B
//	gopgo explain [-n 15] [-json] [-tags LIST] IN PACKAGES
//	gopgo branches -profile P [-n 20] [-tags LIST] PACKAGES
//
// Merge writes the sum of its inputs as a small pprof profile, whose bytes do not
// depend on their order; given the executable, it takes the data of perf and other
// profilers too. Edges prints what "go tool preprofile" would. Check says
// whether Go can use a profile and, given packages, how much of it still fits their
// source; it exits with status 1 if not. Rematch repairs one that is stale. Diff says
// whether two profiles differ by more than sampling explains, and where.
// Explain builds packages, and says what the compiler did with each hot edge.
// Branches lists the hottest branches of packages, with their probabilities.
//
// Flags may come before or after the inputs. The input "-" is standard input.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

const usage = `usage:
  gopgo merge -o default.pgo IN...     add up profiles, reproducibly
  gopgo edges IN                       print the call edges as a preprofile
  gopgo check IN... [PACKAGES]         say whether Go can use a profile
  gopgo rematch -o OUT IN PACKAGES     repair a profile for today's source
  gopgo diff A B                       tell a change from the noise of sampling
  gopgo explain IN PACKAGES            say what the compiler did with the hot edges
  gopgo branches -profile P PACKAGES   list the hottest branches

"gopgo COMMAND -h" lists a command's flags.
`

// warning starts each line about a loss.
const warning = "gopgo: warning:"

// errUsage is a mistake in the arguments that has already been explained.
var errUsage = errors.New("usage")

// errChanged ends diff -exit-code with changedStatus, which no failure has.
var errChanged = errors.New("changed")

const changedStatus = 3

func main() {
	cli.Main(func(ctx context.Context) int { return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}

// A command is one run of the program.
type command struct {
	*flag.FlagSet
	args           []string
	opener         *cli.Opener
	losses         *cli.LossLog
	stdout, stderr io.Writer
	unbuffered     io.Writer // what stdout writes to
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	name := ""
	if len(args) > 0 {
		name = args[0]
	}
	action, ok := map[string]func(context.Context, *command) error{
		"merge": merge, "edges": edges, "check": check, "diff": diff, "branches": branches,
		"rematch": rematchEdges, "explain": explain,
	}[name]
	switch {
	case name == "help" || name == "-h" || name == "-help" || name == "--help":
		fmt.Fprint(stdout, usage)
		return 0
	case !ok:
		if name != "" {
			fmt.Fprintf(stderr, "gopgo: unknown command %q\n", name)
		}
		fmt.Fprint(stderr, usage)
		return 2
	}

	out := bufio.NewWriter(stdout)
	flags := flag.NewFlagSet("gopgo "+name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	c := &command{
		FlagSet:    flags,
		args:       args[1:],
		opener:     cli.NewOpener(flags, stdin),
		losses:     cli.NewLossLog(stderr, warning),
		stdout:     out,
		stderr:     stderr,
		unbuffered: stdout,
	}
	err := cmp.Or(action(ctx, c), out.Flush())
	c.losses.Close()
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, errUsage):
		return 2
	case errors.Is(err, errChanged):
		return changedStatus
	default:
		cli.Complain(stderr, "gopgo", err)
		return 1
	}
}

// inputs parses the flags, wherever they are, and returns the other arguments.
// There must be n of them, or any number above zero if n is 0.
func (c *command) inputs(n int) ([]string, error) {
	inputs, err := c.operands()
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 || n > 0 && len(inputs) != n {
		return nil, c.misuse("wrong number of inputs")
	}
	return inputs, nil
}

// operands is like inputs for any number, even none.
func (c *command) operands() ([]string, error) {
	operands, err := c.opener.Parse(c.args)
	if errors.Is(err, flag.ErrHelp) {
		c.printUsage()
		return nil, err
	}
	if err != nil {
		return nil, c.misuse(err.Error())
	}
	return operands, c.opener.ReadLists()
}

func (c *command) misuse(problem string) error {
	cli.Complain(c.stderr, c.Name(), errors.New(problem))
	c.printUsage()
	return errUsage
}

func (c *command) printUsage() {
	for line := range strings.Lines(usage) {
		if strings.Contains(line, c.Name()) {
			fmt.Fprint(c.stderr, "usage:\n", line)
		}
	}
	c.SetOutput(c.stderr)
	c.PrintDefaults()
}
