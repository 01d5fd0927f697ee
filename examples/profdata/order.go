package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// machOWarning is a line of llvm-profdata's layout.
const machOWarning = `# Warning: Mach-O may prefix symbols with "_" depending on the linkage and this output ` +
	`does not take that into account. Some post-processing may be required before passing to the linker ` +
	`via -order_file.`

// An orderJob is what the flags of order ask for.
type orderJob struct {
	opener     *cli.Opener
	testTraces uint
	output     string
}

func setUpOrder(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &orderJob{opener: opener}
	flags.UintVar(&job.testTraces, "num-test-traces", 0, "hold out this `many` traces, and score the order on them")
	flags.StringVar(&job.output, "o", cli.Stdio, "write to this `file`")
	alias(flags, "output", "o")
	return job.run
}

func (job *orderJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) != 1 {
		return errors.New("order takes one profile; merge several first")
	}
	losses := newLossLog(stderr)
	defer losses.Close()
	opts := job.opener.ReadOptions(paths[0], losses)
	opts.DropMemProf = true
	p, err := cli.Read[*profile.Instr](ctx, job.opener, opts)
	if err != nil {
		return err
	}

	traces := slices.Collect(p.Traces())
	if job.testTraces > 0 && job.testTraces >= uint(len(traces)) {
		return fmt.Errorf("--num-test-traces=%d must be less than the profile's %d traces", job.testTraces, len(traces))
	}
	if len(traces) == 0 {
		fmt.Fprintln(stderr, "warning: the profile has no temporal traces;",
			"build with -fprofile-generate -mllvm -pgo-temporal-instrumentation")
	}
	training := len(traces) - int(job.testTraces)
	order := profile.OrderFunctions(traces[:training])
	listed := slices.DeleteFunc(slices.Clone(order), func(f funcref.Ref) bool { return !isListable(f) })
	if missing := len(order) - len(listed); missing > 0 {
		fmt.Fprintf(stderr, "warning: left out %d of %d functions, whose names are unknown or cannot be listed\n",
			missing, len(order))
	}

	return writeReport(ctx, cli.Output{Path: job.output, Stdout: stdout}, paths, func(w *bufio.Writer) error {
		fmt.Fprintf(w, "# Ordered %d functions\n", len(listed))
		if job.testTraces > 0 {
			area := profile.PageFaultArea(listed, traces[training:])
			fmt.Fprintf(w, "# Total area under the page fault curve: %e\n", float64(area))
		}
		fmt.Fprintln(w, machOWarning)
		for _, function := range listed {
			file, symbol := splitLocalName(function)
			if file != "" {
				fmt.Fprintln(w, "#", file)
			}
			fmt.Fprintln(w, symbol)
		}
		return nil
	})
}

// splitLocalName takes apart the "file;symbol" of a static function. Any other has no file.
func splitLocalName(function funcref.Ref) (file, symbol string) {
	name, _ := function.Name()
	if file, symbol, isLocal := strings.Cut(name, ";"); isLocal {
		return file, symbol
	}
	return "", name
}

// isListable reports whether a linker would read a function's lines as that function.
func isListable(function funcref.Ref) bool {
	file, symbol := splitLocalName(function)
	return symbol != "" && symbol[0] != '#' && !strings.ContainsAny(file+symbol, "\r\n")
}
