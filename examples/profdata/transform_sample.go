package main

import (
	"flag"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// sampleTransforms are the transforms that only a sample profile has.
type sampleTransforms struct {
	flowSensitive  bool
	partial        bool
	passes         int // how many of the compiler's late passes keep their discriminator bits
	symbols        []string
	dropSymbolList bool

	trimCold   bool
	mergeCold  bool
	coldFrames int
	coldCount  *uint64 // nil to take it from the summary
	coldCutoff uint

	layout     int
	mergedBase bool
}

// The values of sampleTransforms.layout.
const (
	sameLayout = iota - 1
	flatLayout
	nestedLayout
)

func (t *sampleTransforms) declare(flags *flag.FlagSet, opener *cli.Opener) {
	flags.BoolVar(&t.flowSensitive, "profile-isfs", false, "mark the profile as having flow-sensitive discriminators")
	flags.BoolVar(&t.partial, "gen-partial-profile", false, "mark the profile as partial (extbinary)")
	discriminatorPassFlag(flags, &t.passes)
	flags.Func("prof-sym-list", "add the names in this `file` to the symbol list, and give them back to bare GUIDs",
		opener.Lines(t.addSymbol))
	flags.BoolVar(&t.dropSymbolList, "drop-profile-symbol-list", false, "drop the symbol lists of the inputs")

	flags.BoolVar(&t.trimCold, "sample-trim-cold-context", false, "remove cold contexts")
	flags.BoolVar(&t.mergeCold, "sample-merge-cold-context", false, "add each cold context to a shorter one")
	flags.IntVar(&t.coldFrames, "sample-frame-depth-for-cold-context", 1,
		"keep the last `K` frames of a merged cold context")
	flags.UintVar(&t.coldCutoff, "profile-summary-cutoff-cold", 999999,
		"call cold what lies outside this many `millionths` of the samples")
	flags.Func("profile-summary-cold-count", "call cold a context with a total below this `count`", t.setColdCount)

	t.layout = sameLayout
	choiceFlag(flags, &t.layout, "convert-sample-profile-layout", "make the profile `flat`, or nest its contexts",
		"flat", "nest")
	flags.BoolVar(&t.mergedBase, "generate-merged-base-profiles", false,
		"also add each nested context to its function's own record")
}

// lastDiscriminatorPass is the number of late passes that add bits to a discriminator.
const lastDiscriminatorPass = 4

// discriminatorPassFlag declares the flag that gives the argument of
// [profile.Sample.MaskDiscriminators]. The default keeps every bit.
func discriminatorPassFlag(flags *flag.FlagSet, passes *int) {
	*passes = lastDiscriminatorPass
	choiceFlag(flags, passes, "fs-discriminator-pass",
		"keep the discriminator bits up to this `pass`: Base, Pass1, Pass2, Pass3 or PassLast",
		"Base", "Pass1", "Pass2", "Pass3", "PassLast")
}

func (t *sampleTransforms) addSymbol(name string) error {
	t.symbols = append(t.symbols, name)
	return nil
}

func (t *sampleTransforms) setColdCount(text string) error {
	count, err := strconv.ParseUint(text, 10, 64)
	t.coldCount = &count
	return err
}

// applyToSample takes the steps in llvm-profdata's order.
func (t *transforms) applyToSample(s *profile.Sample, opts *profile.TransformOptions) (*profile.Sample, error) {
	s = t.sample.label(s, opts)
	s = s.MaskDiscriminators(t.sample.passes, opts)
	if t.renames() {
		s = s.Rename(t.rename, opts)
	}
	s = t.sample.reshape(s, opts)
	if t.filters() {
		if err := checkContexts(s.Records()); err != nil {
			return nil, err
		}
		s = s.Filter(func(r profile.SampleRecord) bool {
			if context := r.Context(); context != nil {
				return t.keeps(r.Function(), spellContext(context, funcref.Ref.String))
			}
			return t.keeps(r.Function(), r.Function().String())
		}, opts)
	}
	return s, nil
}

// label sets the flags, the symbol list and the names that it holds.
func (t *sampleTransforms) label(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
	if t.flowSensitive {
		s = s.WithFlowSensitive(true)
	}
	if t.partial {
		s = s.WithPartial(true)
	}
	if t.dropSymbolList {
		s = s.WithSymbolList(nil)
	}
	if t.symbols != nil {
		names := slices.AppendSeq(slices.Clone(t.symbols), s.SymbolList())
		s = s.WithSymbolList(slices.Values(names))
		s = s.RestoreNames(s.SymbolList(), opts)
	}
	return s
}

func (t *sampleTransforms) reshape(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
	if t.mergeCold || t.trimCold {
		threshold := t.coldThreshold(s)
		if t.mergeCold {
			s = s.MergeColdContexts(threshold, t.coldFrames, opts)
		}
		if t.trimCold {
			s = s.TrimColdContexts(threshold, opts)
		}
	}
	switch t.layout {
	case flatLayout:
		return s.Flatten(opts)
	case nestedLayout:
		return s.Nest(&profile.NestOptions{DuplicateInBase: t.mergedBase, OnLoss: opts.OnLoss})
	}
	return s
}

// coldThreshold returns the count that was given, or else that of the first of
// the summary's cutoffs that reaches the share given.
func (t *sampleTransforms) coldThreshold(s *profile.Sample) uint64 {
	if t.coldCount != nil {
		return *t.coldCount
	}
	summary := s.Summary()
	for _, cutoff := range summary.Cutoffs {
		if uint(cutoff.Millionths) >= t.coldCutoff {
			return cutoff.MinCount
		}
	}
	return summary.ColdThreshold()
}
