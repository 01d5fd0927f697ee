package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A showJob is what the flags of show ask for.
type showJob struct {
	opener   *cli.Opener
	flags    *flag.FlagSet
	kind     profile.Kind // 0 to let the file decide
	function string       // "" for the whole profile
	top      int

	executables executables

	layout layoutChoice
	own    printer
	llvm   llvmShow
}

func (d dialect) setUpShow(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &showJob{opener: opener, flags: flags}
	kindFlags(flags, &job.kind)
	job.executables.declare(flags)
	flags.StringVar(&job.function, "function", "",
		"print only the function with this `name`, or this GUID (0x and 16 digits);\n"+
			"in llvm-profdata's layout of an instrumentation profile, those whose names contain it")
	flags.IntVar(&job.top, "topn", 0, "list the `N` hottest functions (default 10, or none in llvm-profdata's layout)")
	job.layout.declare(flags, d, job.own.declareDemangle, job.llvm.declare)
	refuseShowFlagsOfLLVM(flags)
	return job.run
}

func (job *showJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) == 0 && len(job.executables) > 0 {
		return job.layout.write(ctx, job.executables, stdout, func(w *bufio.Writer) error {
			return job.executables.show(ctx, w, &job.llvm)
		})
	}
	if len(paths) != 1 {
		return errors.New("show takes one file")
	}
	losses := newLossLog(stderr)
	defer losses.Close()
	in, err := openInput(job.opener, paths[0], job.kind, losses)
	if err != nil {
		return err
	}
	defer in.close()
	if err := job.executables.addTo(ctx, in.opts); err != nil {
		return err
	}

	return job.layout.write(ctx, append(paths, job.executables...), stdout, func(w *bufio.Writer) error {
		if job.layout.isLLVM() {
			job.llvm.function = job.function
			job.llvm.top = job.top
			return job.llvm.show(w, in, stderr)
		}
		job.own.w = w
		job.own.top = defaultTop
		if isGiven(job.flags, "topn") {
			job.own.top = job.top
		}
		if job.function == "" {
			return job.own.showProfile(in)
		}
		var function funcref.Ref
		if err := function.UnmarshalText([]byte(job.function)); err != nil {
			return fmt.Errorf("--function: %w", err)
		}
		return job.own.showFunction(in, function)
	})
}

func (p *printer) showProfile(in *input) error {
	whole, err := in.read()
	if err != nil {
		return err
	}
	p.field("Kind", "%v", whole.Kind())
	p.field("Format", "%v", in.format)
	p.field("Fingerprint", "%016x", serialize.Fingerprint(whole))
	switch whole := whole.(type) {
	case *profile.Sample:
		p.showSample(whole)
	case *profile.Instr:
		p.showInstr(whole, in.format)
	case *profile.CallGraph:
		p.showCallGraph(whole)
	}
	return nil
}

// showFunction goes through the file's own index where it can.
func (p *printer) showFunction(in *input, function funcref.Ref) error {
	switch in.kind {
	case profile.KindSample:
		return p.showSampleFunction(in, function)
	case profile.KindInstr:
		return p.showInstrFunction(in, function)
	}
	return p.showCalls(in, function)
}

// A finder is a profile, or the index of a file, with records of type R.
type finder[R any] interface {
	LookupAll(funcref.Ref) ([]R, error)
}

// findAll returns the records of a function. Its error names the function.
func findAll[R any](source finder[R], function funcref.Ref) ([]R, error) {
	records, err := source.LookupAll(function)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", function, err)
	}
	return records, nil
}
