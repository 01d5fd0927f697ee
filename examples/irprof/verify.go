package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/verify"
)

func verifyCommand(flags *flag.FlagSet) func(console, []string) error {
	release := flags.Int("llvm", 22, "apply the rules of LLVM `release`, from 14 to 23")
	asJSON := flags.Bool("json", false, "print the findings as one JSON array")

	return func(c console, files []string) error {
		if *release < 14 || *release > 23 {
			return fmt.Errorf("--llvm=%d: expected a release from 14 to 23", *release)
		}
		found, unreadable := []verify.Diagnostic{}, false
		for _, path := range files {
			module, err := c.readModule(path)
			if err != nil {
				c.complain(err)
				unreadable = true
				continue
			}
			found = append(found, module.Verify(&verify.Options{LLVM: *release})...)
		}
		switch err := printFindings(c.stdout, found, *asJSON); {
		case err != nil:
			return err
		case unreadable:
			return cli.Status(exitTrouble)
		case verify.HasErrors(found):
			return cli.Status(exitFindings)
		}
		return nil
	}
}

func printFindings(w io.Writer, found []verify.Diagnostic, asJSON bool) error {
	if asJSON {
		return cli.WriteJSON(w, found)
	}
	out := bufio.NewWriter(w)
	for _, d := range found {
		fmt.Fprintln(out, d)
	}
	return out.Flush()
}
