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
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// warning starts each line about a loss.
const warning = "gopgo: warning:"

// changedStatus ends diff -exit-code. No failure has it.
const changedStatus = 3

const errChanged = cli.Status(changedStatus)

func main() {
	cli.Main(func(ctx context.Context) int { return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}

// A command is one run of the program.
type command struct {
	*cli.Call
	opener         *cli.Opener
	losses         *cli.LossLog
	stdout, stderr io.Writer
	unbuffered     io.Writer // what stdout writes to
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	program := cli.Program{Name: "gopgo", MisuseStatus: 2, FailureStatus: 1, Commands: []cli.Command{
		verb("merge", "-o default.pgo IN...", "add up profiles, reproducibly", merge),
		verb("edges", "IN", "print the call edges as a preprofile", edges),
		verb("check", "IN... [PACKAGES]", "say whether Go can use a profile", check),
		verb("rematch", "-o OUT IN PACKAGES", "repair a profile for today's source", rematchEdges),
		verb("diff", "A B", "tell a change from the noise of sampling", diff),
		verb("explain", "IN PACKAGES", "say what the compiler did with the hot edges", explain),
		verb("branches", "-profile P PACKAGES", "list the hottest branches", branches),
	}}
	return program.Run(ctx, args, stdin, stdout, stderr)
}

func verb(name, arguments, summary string, action func(context.Context, *command) error) cli.Command {
	return cli.Command{Name: name, Arguments: arguments, Summary: summary, Run: func(ctx context.Context, call *cli.Call) error {
		out := bufio.NewWriter(call.Stdout)
		losses := cli.NewLossLog(call.Stderr, warning)
		defer losses.Close()
		c := &command{Call: call, opener: call.Opener, losses: losses, stdout: out, stderr: call.Stderr, unbuffered: call.Stdout}
		return cmp.Or(action(ctx, c), out.Flush())
	}}
}

// inputs parses the flags, wherever they are, and returns the other arguments.
// There must be n of them, or any number above zero if n is 0.
func (c *command) inputs(n int) ([]string, error) {
	inputs, err := c.Operands()
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 || n > 0 && len(inputs) != n {
		return nil, cli.MisuseError("wrong number of inputs")
	}
	return inputs, nil
}
