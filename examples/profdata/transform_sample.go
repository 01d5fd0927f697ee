package main

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/profile"
)

// sampleTransforms are the transforms that only a sample profile has.
type sampleTransforms struct {
	own, all *flag.FlagSet // these flags, and those of the whole command

	flowSensitive, partial bool
	pass                   int
	symbols                []string
	dropSymbolList         bool

	trimCold, mergeCold bool
	coldFrames          int
	coldCount           *uint64 // nil to take it from the summary
	coldCutoff          uint

	layout     int
	mergedBase bool
}

// The values of sampleTransforms.layout.
const (
	flatLayout = iota + 1
	nestedLayout
)

func (t *sampleTransforms) declare(all *flag.FlagSet) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.BoolVar(&t.flowSensitive, "profile-isfs", false, "mark the profile as having flow-sensitive discriminators")
	flags.BoolVar(&t.partial, "gen-partial-profile", false, "mark the profile as partial (extbinary)")
	t.pass = 4
	flags.Func("fs-discriminator-pass", "keep the discriminator bits up to this `pass`: Base, Pass1, Pass2, Pass3 or PassLast",
		oneOf(&t.pass, 0, "Base", "Pass1", "Pass2", "Pass3", "PassLast"))
	flags.Func("prof-sym-list", "add the names in this `file` to the symbol list, and give them back to bare GUIDs", func(path string) error {
		return eachLine(path, func(name string) error {
			t.symbols = append(t.symbols, name)
			return nil
		})
	})
	flags.BoolVar(&t.dropSymbolList, "drop-profile-symbol-list", false, "drop the symbol lists of the inputs")

	flags.BoolVar(&t.trimCold, "sample-trim-cold-context", false, "remove cold contexts")
	flags.BoolVar(&t.mergeCold, "sample-merge-cold-context", false, "add each cold context to a shorter one")
	flags.IntVar(&t.coldFrames, "sample-frame-depth-for-cold-context", 1, "keep the last `K` frames of a merged cold context")
	flags.UintVar(&t.coldCutoff, "profile-summary-cutoff-cold", 999999, "call cold what lies outside this many `millionths` of the samples")
	flags.Func("profile-summary-cold-count", "call cold a context with a total below this `count`", func(text string) error {
		count, err := strconv.ParseUint(text, 10, 64)
		t.coldCount = &count
		return err
	})

	flags.Func("convert-sample-profile-layout", "make the profile `flat`, or nest its contexts", oneOf(&t.layout, flatLayout, "flat", "nest"))
	flags.BoolVar(&t.mergedBase, "generate-merged-base-profiles", false, "also add each nested context to its function's own record")

	flags.VisitAll(func(f *flag.Flag) { all.Var(f.Value, f.Name, f.Usage) })
	t.own, t.all = flags, all
}

// oneOf parses a word as its place among the choices, counted from first.
func oneOf(into *int, first int, choices ...string) func(string) error {
	return func(word string) error {
		i := slices.Index(choices, word)
		if i < 0 {
			return fmt.Errorf("expected one of %s", strings.Join(choices, ", "))
		}
		*into = first + i
		return nil
	}
}

// given returns the name of one of these flags that was used, or "".
func (t *sampleTransforms) given() (name string) {
	t.all.Visit(func(f *flag.Flag) {
		if t.own.Lookup(f.Name) != nil {
			name = f.Name
		}
	})
	return name
}

// applyToSample takes the steps in llvm-profdata's order.
func (t *transforms) applyToSample(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
	s = t.sample.label(s, opts).MaskDiscriminators(t.sample.pass, opts)
	if t.renames() {
		s = s.Rename(t.rename, opts)
	}
	s = t.sample.reshape(s, opts)
	if t.filters() {
		s = s.Filter(func(r profile.SampleRecord) bool {
			key := sampleKey(r)
			if s.Flags()&profile.SampleContextSensitive != 0 {
				key = key[1 : len(key)-1] // llvm-profdata matches a context without its brackets
			}
			return t.keeps(r.Function(), key)
		}, opts)
	}
	return s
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
		s = s.WithSymbolList(slices.Values(slices.AppendSeq(t.symbols, s.SymbolList())))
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

func (t *sampleTransforms) coldThreshold(s *profile.Sample) (threshold uint64) {
	if t.coldCount != nil {
		return *t.coldCount
	}
	for _, cutoff := range s.Summary().Cutoffs {
		if threshold = cutoff.MinCount; uint(cutoff.Millionths) >= t.coldCutoff {
			break
		}
	}
	return threshold
}
