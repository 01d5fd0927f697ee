package main

import (
	"context"
	"flag"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
)

// instrEdits are what the flags of merge ask to be done to traces, and with samples.
type instrEdits struct {
	maxTraces, maxTraceLength int // negative for no limit

	samplesPath string
	supplement  profile.SupplementOptions
}

func (e *instrEdits) declare(flags *flag.FlagSet) {
	flags.IntVar(&e.maxTraces, "temporal-profile-trace-reservoir-size", -1,
		"keep a sample of at most `N` temporal traces; -1 keeps all")
	flags.IntVar(&e.maxTraceLength, "temporal-profile-max-trace-length", -1,
		"keep the first `N` functions of each temporal trace; -1 keeps all")
	flags.StringVar(&e.samplesPath, "supplement-instr-with-sample", "",
		"warm up the cold functions that are not cold in this sample `profile`")
	flags.Uint64Var(&e.supplement.ColdThreshold, "instr-prof-cold-threshold", 0,
		"supplement the functions with no counter above this `count` (default: the profile's cold threshold)")
	flags.IntVar(&e.supplement.MinCounters, "suppl-min-size-threshold", 10,
		"supplement only the functions with at least `N` counters")
	flags.Float64Var(&e.supplement.MaxZeroShare, "zero-counter-threshold", 0.7,
		"mark a supplemented function, and do not scale it, if more than this `share` of its counters are zero")
}

// limitTraces applies the limits on temporal traces.
func (job *mergeJob) limitTraces(_ context.Context, p profile.Profile) (profile.Profile, error) {
	counts, isInstr := p.(*profile.Instr)
	if !isInstr {
		return p, nil
	}
	opts := &profile.TransformOptions{OnLoss: job.losses.Add}
	if n := job.instrEdits.maxTraces; n >= 0 {
		counts = counts.LimitTraces(n, opts)
	}
	if n := job.instrEdits.maxTraceLength; n >= 0 {
		counts = counts.ShortenTraces(n, opts)
	}
	return counts, nil
}

// supplement applies --supplement-instr-with-sample.
func (job *mergeJob) supplement(ctx context.Context, p profile.Profile) (profile.Profile, error) {
	counts, isInstr := p.(*profile.Instr)
	path := job.instrEdits.samplesPath
	if !isInstr || path == "" {
		return p, nil
	}
	samples, err := cli.Read[*profile.Sample](ctx, job.opener, job.opener.ReadOptions(path, job.losses))
	if err != nil {
		return nil, err
	}
	opts := job.instrEdits.supplement
	opts.OnLoss = job.losses.Add
	// A flag's 0 means just that, where an option's would mean the default.
	opts.MinCounters = max(opts.MinCounters, 1)
	if opts.MaxZeroShare == 0 {
		opts.MaxZeroShare = -1
	}
	return counts.Supplement(samples, &opts), nil
}
