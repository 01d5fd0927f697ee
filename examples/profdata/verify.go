package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/verify"
)

// The statuses of verify, which tell a bad profile from one that was not checked.
const (
	errFindings cli.Status = 1
	errTrouble  cli.Status = 2
)

// The rules that are about a file, and not the profile in it.
const (
	ruleWrongFormat verify.Rule = "wrong-format" // the release cannot open the file
	ruleBadIndex    verify.Rule = "bad-index"    // a compiler would not find the functions in it
)

// A verifyJob is what the flags of verify ask for.
type verifyJob struct {
	opener  *cli.Opener
	flags   *flag.FlagSet
	release int
	asJSON  bool
}

func setUpVerify(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &verifyJob{opener: opener, flags: flags}
	flags.IntVar(&job.release, "llvm", 22,
		"check that this `release` of LLVM, from 14 to 23, will use the files; a Go profile fails if this is given")
	flags.BoolVar(&job.asJSON, "json", false, "print the findings as one JSON array")
	return job.run
}

func isKnownRelease(llvm int) bool { return 14 <= llvm && llvm <= 23 }

func (job *verifyJob) run(_ context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) == 0 || !isKnownRelease(job.release) {
		fmt.Fprintln(stderr, "usage: profdata verify [--llvm=14..23] [--json] FILE...")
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
		inFile, err := job.check(path, losses)
		if err != nil {
			trouble(err)
		}
		found = append(found, inFile...)
	}
	if err := job.print(stdout, found); err != nil {
		trouble(err)
	}
	if status == nil && verify.HasErrors(found) {
		return errFindings
	}
	return status
}

func (job *verifyJob) check(path string, losses *cli.LossLog) ([]verify.Diagnostic, error) {
	r, err := job.opener.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // only read
	opts := job.opener.ReadOptions(path, losses)
	opts.DropMemProf = true
	file, err := serialize.CheckFile(r, job.release, opts)
	if err != nil {
		return nil, err
	}
	rules := &verify.Options{LLVM: job.release, Position: verify.Position{Input: path}}
	return append(job.fileFindings(file, rules.Position), verify.Profile(file.Profile, rules)...), nil
}

func (job *verifyJob) fileFindings(file serialize.FileCheck, at verify.Position) []verify.Diagnostic {
	mend := fmt.Sprintf("profdata merge --llvm=%d", job.release)
	switch file.Format {
	case serialize.Pprof:
		mend += " --sample"
	case serialize.Preprofile:
		mend += " --sample, from the pprof file,"
	}
	var found []verify.Diagnostic
	report := func(rule verify.Rule, problem string) {
		message := fmt.Sprintf("%s; expected the file that %s writes", problem, mend)
		found = append(found, verify.Diagnostic{Position: at, Severity: verify.Error, Rule: rule, Message: message})
	}
	// One of Go's profiles is not meant for LLVM, unless the command line says so.
	if file.Unreadable != nil && (file.Profile.Kind() != profile.KindCallGraph || isGiven(job.flags, "llvm")) {
		report(ruleWrongFormat, file.Unreadable.Error())
	}
	if damage, ok := errors.AsType[*serialize.ReadError](file.BadIndex); ok {
		report(ruleBadIndex, fmt.Sprintf("a compiler would not find every function (offset %d: %v), "+
			"but merging mends that", damage.Offset, damage.Err))
	}
	return found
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
