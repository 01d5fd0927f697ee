package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

// instrAdvice points to LLVM, since only it knows where it put its counters.
const instrAdvice = `An instrumentation profile is applied by the release of LLVM that made it,
to the IR that was instrumented:
  profdata merge PROFILE -o MERGED.profdata
  opt -passes=pgo-instr-use -pgo-test-profile-file=MERGED.profdata -S FILE -o OUT.ll`

func annotateCommand(flags *flag.FlagSet) func(console, []string) error {
	profilePath := flags.String("profile", "", "the sample profile, a `file` in any format")
	output := flags.String("o", "-", "the `file` to write, or - for standard output")
	repair := flags.Bool("rematch", true, "first repair the profile, if the code has changed since it was taken")

	return func(c console, files []string) error {
		if *profilePath == "" {
			return errors.New("annotate needs --profile")
		}
		module, err := c.readOnlyModule(files)
		if err != nil {
			return err
		}
		losses := cli.NewLossLog(c.stderr, "irprof:")
		defer losses.Close()
		samples, err := cli.Read[*profile.Sample](c.ctx, c.opener, c.opener.ReadOptions(*profilePath, losses))
		if errors.Is(err, serialize.ErrWrongKind) {
			return fmt.Errorf("%w\n%s", err, instrAdvice)
		}
		if err != nil {
			return err
		}
		original := samples
		if *repair {
			if samples, err = c.rematchFor(module, original, losses); err != nil {
				return err
			}
		}
		annotations, err := module.Annotate(samples, nil)
		if err != nil {
			return err
		}
		reportMatches(c.stderr, module, annotations, samples != original)
		if *output != "-" {
			return module.WriteFile(c.ctx, *output)
		}
		_, err = module.WriteTo(c.stdout)
		return err
	}
}

// readOnlyModule reads the input of a command that takes just one.
func (c console) readOnlyModule(files []string) (*llvmir.Module, error) {
	if len(files) != 1 {
		return nil, fmt.Errorf("%d input files, but this command takes one", len(files))
	}
	return c.readModule(files[0])
}

// reportMatches says how well the profile fits, and where it fits worst.
func reportMatches(w io.Writer, module *llvmir.Module, annotations []llvmir.Annotation, repaired bool) {
	numFunctions := len(slices.Collect(module.Functions()))
	fmt.Fprintf(w, "irprof: the profile has %d of %d functions", len(annotations), numFunctions)
	var matched, samples float64
	for _, a := range annotations {
		matched += float64(a.Result.Matched)
		samples += float64(a.Result.Samples)
	}
	// After a repair these are only the samples that it kept, and its own report has the shares.
	if samples > 0 && !repaired {
		fmt.Fprintf(w, "; %.1f%% of their samples matched", 100*matched/samples)
	}
	fmt.Fprintln(w)
	reportPoorMatches(w, annotations)
}

// reportPoorMatches names the hottest functions that got no counts, as their samples mostly missed.
func reportPoorMatches(w io.Writer, annotations []llvmir.Annotation) {
	const (
		poorShare  = 0.5
		mostListed = 5
	)
	var poor []llvmir.Annotation
	for _, a := range annotations {
		// A part of a coroutine has few of its samples, and yet gets counts.
		if a.Result.MatchedShare() < poorShare && a.Function.Prof().IsZero() {
			poor = append(poor, a)
		}
	}
	slices.SortStableFunc(poor, func(a, b llvmir.Annotation) int {
		return cmp.Compare(b.Result.Samples, a.Result.Samples)
	})
	for _, a := range poor[:min(len(poor), mostListed)] {
		advice := "is the profile stale?"
		if _, ok := a.Function.Subprogram(); !ok {
			advice = "it has no debug locations; compile with -gline-tables-only"
		}
		fmt.Fprintf(w, "irprof: %s: only %.1f%% matched; %s\n",
			cli.Printable(a.Function.Name()), 100*a.Result.MatchedShare(), advice)
	}
	if len(poor) > mostListed {
		fmt.Fprintf(w, "irprof: and %d more like these\n", len(poor)-mostListed)
	}
}
