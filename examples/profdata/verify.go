package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/verify"
)

// The statuses of verify, which tell a bad profile from one that was not checked.
const (
	errFindings exitStatus = 1
	errTrouble  exitStatus = 2
)

// A verifyJob is what the flags of verify ask for.
type verifyJob struct {
	opener  *cli.Opener
	release int
	asJSON  bool
}

func setUpVerify(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &verifyJob{opener: opener}
	flags.IntVar(&job.release, "llvm", 22, "check for LLVM `release` 14, 16, 19 or 22")
	flags.BoolVar(&job.asJSON, "json", false, "print the findings as one JSON array")
	return job.run
}

func (job *verifyJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) == 0 || !slices.Contains([]int{14, 16, 19, 22}, job.release) {
		fmt.Fprintln(stderr, "usage: profdata verify [--llvm=14|16|19|22] [--json] FILE...")
		return errTrouble
	}
	var status error
	trouble := func(err error) {
		complain(stderr, err)
		status = errTrouble
	}
	losses := newLossLog(stderr)
	defer losses.Close()
	found := []verify.Diagnostic{}
	for _, path := range paths {
		opts := job.opener.ReadOptions(path, losses)
		opts.DropMemProf = true
		p, err := cli.Read[profile.Profile](ctx, job.opener, opts)
		if err != nil {
			trouble(err)
			continue
		}
		found = append(found, verify.Profile(p, &verify.Options{LLVM: job.release, Position: verify.Position{Input: path}})...)
	}
	if err := job.print(stdout, found); err != nil {
		trouble(err)
	}
	if status == nil && verify.HasErrors(found) {
		return errFindings
	}
	return status
}

func (job *verifyJob) print(stdout io.Writer, found []verify.Diagnostic) error {
	if job.asJSON {
		return cli.WriteJSON(stdout, found)
	}
	w := bufio.NewWriter(stdout)
	for _, d := range found {
		fmt.Fprintln(w, d)
	}
	return w.Flush()
}
