package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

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

func (c *layoutChoice) isLLVM() bool { return c.dialect == llvmDialect || len(c.llvm.given()) > 0 }

// write gives report the output, and flushes it. The operands are the command's.
func (c *layoutChoice) write(operands []string, stdout io.Writer, report func(*bufio.Writer) error) error {
	if own := c.own.given(); len(own) > 0 && c.isLLVM() {
		return fmt.Errorf("--%s is not for llvm-profdata's layout, which the program's name or another flag asks for",
			own[0])
	}
	return writeReport(c.output, operands, stdout, report)
}

// writeReport gives report the file at output, or stdout for "-", and flushes it.
func writeReport(output string, operands []string, stdout io.Writer, report func(*bufio.Writer) error) error {
	if output == cli.Stdio {
		return writeBuffered(stdout, report)
	}
	for _, operand := range operands {
		if sameFile(operand, output) {
			return fmt.Errorf("%s is both an input and the output", cli.Printable(operand))
		}
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	err = writeBuffered(file, report)
	return errors.Join(err, file.Close())
}

func writeBuffered(to io.Writer, report func(*bufio.Writer) error) error {
	const pipeSize = 64 << 10 // on Linux
	w := bufio.NewWriterSize(to, pipeSize)
	if err := report(w); err != nil {
		return err
	}
	return w.Flush()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
