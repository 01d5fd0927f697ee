package main

import (
	"bufio"
	"flag"
	"fmt"
	"strconv"
)

func freqCommand(*flag.FlagSet) func(console, []string) error {
	return func(c console, files []string) error {
		module, err := c.readOnlyModule(files)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(c.stdout)
		for f := range module.Functions() {
			name := printable(f.Name())
			visits, err := f.Graph().Frequencies(f.Weights())
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			for b, block := range f.Blocks() {
				fmt.Fprintf(out, "%s\t%s\t%v\n", name, printable(block.Name()), visits[b])
			}
		}
		return out.Flush()
	}
}

// printable quotes a name, as in Go, if any character of it needs that.
func printable(name string) string {
	if quoted := strconv.Quote(name); len(quoted) != len(name)+2 {
		return quoted
	}
	return name
}
