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
)

// An overlapJob is what the flags of overlap ask for.
type overlapJob struct {
	opener  *cli.Opener
	kind    profile.Kind // 0 to let the base decide
	options profile.OverlapOptions

	layout layoutChoice
	own    printer
	llvm   llvmOverlap
}

func (d dialect) setUpOverlap(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &overlapJob{opener: opener}
	kindFlags(flags, &job.kind)
	flags.BoolVar(&job.options.ContextSensitive, "cs", false,
		"compare the context-sensitive records of instrumentation profiles")
	declareOwn := func(flags *flag.FlagSet) {
		flags.IntVar(&job.own.top, "topn", defaultTop, "list the `N` functions that moved most")
		job.own.declareDemangle(flags)
	}
	job.layout.declare(flags, d, declareOwn, job.llvm.declare)
	return job.run
}

func (job *overlapJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) != 2 {
		return errors.New("overlap takes two files, the base and the test profile")
	}
	losses := newLossLog(stderr)
	defer losses.Close()
	base, err := openInput(job.opener, paths[0], job.kind, losses)
	if err != nil {
		return err
	}
	defer base.close()
	test, err := openInput(job.opener, paths[1], base.kind, losses)
	if err != nil {
		return err
	}
	defer test.close()

	return job.layout.write(ctx, paths, stdout, func(w *bufio.Writer) error {
		if job.layout.isLLVM() {
			job.llvm.options.ContextSensitive = job.options.ContextSensitive
			return job.llvm.show(w, base, test)
		}
		job.own.w = w
		return job.own.showOverlap(base, test, &job.options)
	})
}

// showOverlap compares two inputs of one kind.
func (p *printer) showOverlap(baseInput, testInput *input, opts *profile.OverlapOptions) error {
	base, err := baseInput.read()
	if err != nil {
		return err
	}
	test, err := testInput.read()
	if err != nil {
		return err
	}

	var o profile.Overlap
	var showScores func(profile.Overlap)
	switch base := base.(type) {
	case *profile.Sample:
		o, err = base.Overlap(test.(*profile.Sample), opts)
		showScores = p.showSampleOverlap
	case *profile.Instr:
		o, err = base.Overlap(test.(*profile.Instr), opts)
		showScores = p.showInstrOverlap
	case *profile.CallGraph:
		o, err = base.Overlap(test.(*profile.CallGraph), opts)
		showScores = p.showCallGraphOverlap
	default:
		err = fmt.Errorf("cannot compare %v data", base.Kind())
	}
	if err != nil {
		return err
	}
	showScores(o)
	p.showMoved(o)
	return nil
}

func (p *printer) showSampleOverlap(o profile.Overlap) {
	p.field("Similarity", "%s", percent(o.Similarity))
	p.field("Sample overlap", "%s", percent(o.Common))
	p.showTotal("Base samples", o.BaseTotal, o.BaseOnly)
	p.showTotal("Test samples", o.TestTotal, o.TestOnly)
	p.showSets("Functions", o.Functions)
	p.showSets("Hot functions", o.HotFunctions)
	p.showSets("Hot blocks", o.HotCounts)
}

func (p *printer) showCallGraphOverlap(o profile.Overlap) {
	p.field("Similarity", "%s", percent(o.Similarity))
	p.field("Weight overlap", "%s", percent(o.Common))
	p.showTotal("Base weight", o.BaseTotal, o.BaseOnly)
	p.showTotal("Test weight", o.TestTotal, o.TestOnly)
	p.showSets("Callers", o.Functions)
	p.showSets("Hot callers", o.HotFunctions)
	p.showSets("Hot edges", o.HotCounts)
	p.showEdges("Edges that became hot", o.Entered)
	p.showEdges("Edges that are no longer hot", o.Left)
}

func (p *printer) showInstrOverlap(o profile.Overlap) {
	f := o.Functions
	p.field("Functions", "%d in both, %d mismatched, %d only in base, %d only in test",
		f.Both, f.Mismatched, f.BaseOnly, f.TestOnly)
	p.showInstrScore(o.OverlapScore)
	for kind := range profile.ValueVTable + 1 {
		if score, ok := o.Values[kind]; ok {
			p.printf("\nValues of kind %v\n", kind)
			p.showInstrScore(score)
		}
	}
}

func (p *printer) showInstrScore(s profile.OverlapScore) {
	p.field("Similarity", "%s", percent(s.Similarity))
	p.showTotal("Base count", s.BaseTotal, s.BaseOnly)
	p.field("Test count", "%d (%s only there, %s mismatched)",
		s.TestTotal, percentOf(s.TestOnly, s.TestTotal), percentOf(s.Mismatched, s.TestTotal))
}

func (p *printer) showTotal(name string, total, onlyThere uint64) {
	p.field(name, "%d (%s only there)", total, percentOf(onlyThere, total))
}

func (p *printer) showSets(name string, s profile.OverlapSets) {
	p.field(name, "%s (%d in both, %d only in base, %d only in test)",
		percent(s.Ratio()), s.Both, s.BaseOnly, s.TestOnly)
}

func (p *printer) showMoved(o profile.Overlap) {
	const row = "%9s %10s %10s %10s  %s\n"
	moved := firstOf(o.Moved, p.top)
	if len(moved) > 0 {
		p.printf("\n"+row, "Drift", "Similarity", "Base share", "Test share", "Functions that moved most")
	}
	for _, f := range moved {
		p.printf(row, percent(f.Drift), percent(f.Similarity),
			percentOf(f.BaseTotal, o.BaseTotal), percentOf(f.TestTotal, o.TestTotal), p.key(f.Function, f.Context))
	}
}
