package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// A layoutChoice picks the layout of show or overlap: llvm-profdata's under that
// name or when given a flag that only it has, and otherwise the program's own.
type layoutChoice struct {
	dialect dialect
	own     flagGroup // the flags that only the program's own layout has
	llvm    flagGroup
	output  string
}

// declare declares the flags that only one of the layouts has.
func (c *layoutChoice) declare(flags *flag.FlagSet, d dialect, own, llvm func(*flag.FlagSet)) {
	c.dialect = d
	c.own = declareGroup(flags, "", own)
	c.llvm = declareGroup(flags, " (llvm-profdata's layout)", llvm, func(flags *flag.FlagSet) {
		flags.StringVar(&c.output, "o", cli.Stdio, "write to this `file`")
		alias(flags, "output", "o")
	})
}

func (c *layoutChoice) isLLVM() bool { return c.dialect.isLLVM || len(c.llvm.given()) > 0 }

// write gives report the output, and flushes it. The operands are the command's.
func (c *layoutChoice) write(
	ctx context.Context, operands []string, stdout io.Writer, report func(*bufio.Writer) error,
) error {
	if own := c.own.given(); len(own) > 0 && c.isLLVM() {
		return fmt.Errorf("--%s is not for llvm-profdata's layout, which the program's name or another flag asks for",
			own[0])
	}
	return writeReport(ctx, cli.Output{Path: c.output, Stdout: stdout}, operands, report)
}

// writeReport is [cli.Output.Write], except that a report may not replace its own input.
func writeReport(ctx context.Context, output cli.Output, operands []string, report func(*bufio.Writer) error) error {
	if err := cli.CheckSpares(output.Path, operands...); err != nil {
		return err
	}
	return output.Write(ctx, report)
}
