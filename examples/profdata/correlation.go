package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

// executables are the paths of the programs that raw files were correlated with.
type executables []string

// declare takes the two flags alike, since a program says in which mode it was built.
func (e *executables) declare(flags *flag.FlagSet) {
	flags.Func("binary-file", "take the records that raw files lack from this `executable`; "+
		"of several, from the one with their build ID", func(path string) error {
		if path != "" && !slices.Contains(*e, path) {
			*e = append(*e, path)
		}
		return nil
	})
	alias(flags, "debug-info", "binary-file")
	flags.Uint("max-debug-info-correlation-warnings", 0, "accepted for llvm-profdata's sake: there is at most one")
	refuseFlags(flags, "looking for executables is not supported; name each with --binary-file or --debug-info",
		"debuginfod", "debug-file-directory", "correlate")
}

// addTo reads each executable, once for all the files that are read with the options.
func (e executables) addTo(ctx context.Context, opts *serialize.ReadOptions) error {
	for _, path := range e {
		correlation, err := fromExecutable(path, func(e *native.Executable) (*native.Correlation, error) {
			return e.Correlation(ctx)
		})
		if err != nil {
			return err
		}
		opts.Correlations = append(opts.Correlations, correlation)
	}
	return nil
}

// show prints what llvm-profdata does of an executable without a profile.
func (e executables) show(ctx context.Context, w *bufio.Writer, opts *llvmShow) error {
	if len(e) != 1 || opts.format != showAsText {
		return errors.New("without a profile, show takes one executable, and prints text")
	}
	blank, err := fromExecutable(e[0], func(e *native.Executable) (*profile.Instr, error) { return e.Instr(ctx) })
	if err != nil {
		return err
	}
	if opts.symbolList {
		for record := range blank.Records() {
			fmt.Fprintln(w, record.Function())
		}
	}
	fmt.Fprintf(w, "Found %d functions\n", blank.Len())
	return nil
}
