// Gopgo works with the profiles that guide the Go compiler.
//
// Usage:
//
//	gopgo merge -o default.pgo [-gzip] [-rename OLD=NEW] [-skip-bad] IN...
//	gopgo edges IN
//	gopgo check IN
//	gopgo diff [-hot 99] A B
//	gopgo branches -profile P [-n 20] [-tags LIST] PACKAGES
//
// Merge writes the sum of its inputs as a small pprof profile, whose bytes do not
// depend on their order. Edges prints what "go tool preprofile" would. Check says
// whether Go can use a profile, and exits with status 1 if it cannot. Diff shows
// how alike two profiles are, and the edges that entered or left the hot set.
// Branches lists the hottest branches of packages, with their probabilities.
//
// Flags may come before or after the inputs. For edges, check and diff, the input
// "-" is standard input.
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
	"os/signal"
	"strings"

	"github.com/pgokit/pgokit/profile"
)

const usage = `usage:
  gopgo merge -o default.pgo IN...     add up profiles, reproducibly
  gopgo edges IN                       print the call edges as a preprofile
  gopgo check IN                       say whether Go can use a profile
  gopgo diff A B                       compare two profiles' hot sets
  gopgo branches -profile P PACKAGES   list the hottest branches

"gopgo COMMAND -h" lists a command's flags.
`

// errUsage is a mistake in the arguments that has already been explained.
var errUsage = errors.New("usage")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// A command is one run of the program.
type command struct {
	*flag.FlagSet
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	name := ""
	if len(args) > 0 {
		name = args[0]
	}
	action, ok := map[string]func(context.Context, *command) error{
		"merge": merge, "edges": edges, "check": check, "diff": diff, "branches": branches,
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
	c := &command{flag.NewFlagSet("gopgo "+name, flag.ContinueOnError), args[1:], stdin, out, stderr}
	c.SetOutput(stderr)
	c.Usage = func() {
		for line := range strings.Lines(usage) {
			if strings.Contains(line, c.Name()) {
				fmt.Fprint(stderr, "usage:\n", line)
			}
		}
		c.PrintDefaults()
	}
	switch err := cmp.Or(action(ctx, c), out.Flush()); {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, errUsage):
		return 2
	default:
		fmt.Fprintln(stderr, "gopgo:", err)
		return 1
	}
}

// inputs parses the flags, wherever they are, and returns the other arguments.
// There must be n of them, or any number above zero if n is 0.
func (c *command) inputs(n int) ([]string, error) {
	var inputs []string
	for args := c.args; len(args) > 0; {
		if err := c.Parse(args); err != nil {
			return nil, errors.Join(errUsage, err)
		}
		rest := c.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			inputs = append(inputs, rest...)
			break
		}
		inputs, args = append(inputs, rest[0]), rest[1:]
	}
	if len(inputs) == 0 || n > 0 && len(inputs) != n {
		return nil, c.misuse("wrong number of inputs")
	}
	return inputs, nil
}

func (c *command) misuse(problem string) error {
	fmt.Fprintf(c.stderr, "%s: %s\n", c.Name(), problem)
	c.Usage()
	return errUsage
}

func (c *command) warn(l profile.Loss) { fmt.Fprintln(c.stderr, "gopgo: warning:", l) }
