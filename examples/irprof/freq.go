package main

import (
	"bufio"
	"flag"
	"fmt"
	"strconv"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func freqCommand(*flag.FlagSet) func(console, []string) error {
	return func(c console, files []string) error {
		module, err := c.readOnlyModule(files)
		if err != nil {
			return err
		}
		return printFrequencies(c, module, frequencies)
	}
}

func frequencies(f *llvmir.Function) ([]float64, error) { return f.Graph().Frequencies(f.Weights()) }

// printFrequencies names each function that cannot be solved, and goes on to the rest.
func printFrequencies(c console, module *llvmir.Module, solve func(*llvmir.Function) ([]float64, error)) error {
	var status error
	out := bufio.NewWriter(c.stdout)
	for f := range module.Functions() {
		name := quoteField(f.Name())
		visits, err := solve(f)
		if err != nil {
			c.complain(fmt.Errorf("%s: %w", name, err))
			status = cli.Status(exitTrouble)
			continue
		}
		for b, block := range f.Blocks() {
			fmt.Fprintf(out, "%s\t%s\t%v\n", name, quoteField(block.Name()), visits[b])
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return status
}

// quoteField quotes a name, as in Go, if any character of it needs that. Unlike
// [cli.Printable] it also does so for a quote, so that a program can read the name back.
func quoteField(name string) string {
	if quoted := strconv.Quote(name); len(quoted) != len(name)+2 {
		return quoted
	}
	return name
}
