package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/profdata/internal/llvmtext"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// An llvmShow is what the flags of show ask of llvm-profdata's layout. As there,
// a flag for the other kind of profile has no effect.
type llvmShow struct {
	function string
	top      int
	format   int

	instr llvmtext.InstrOptions // its AllFunctions, HotFunctions and DetailedSummary are for samples too

	byContext     bool // the summary of a sample profile counts each context apart
	symbolList    bool
	flowSensitive bool
	passes        int
}

// The values of llvmShow.format.
const (
	showAsText = iota
	showAsJSON
	showAsYAML
)

func (s *llvmShow) declare(flags *flag.FlagSet) {
	instr := &s.instr
	flags.BoolVar(&instr.AllFunctions, "all-functions", false, "print every function")
	flags.BoolVar(&instr.DetailedSummary, "detailed-summary", false, "print how the counts are distributed")
	flags.BoolVar(&instr.HotFunctions, "hot-func-list", false, "list the hot functions")
	choiceFlag(flags, &s.format, "show-format", "print `text`, or a sample profile as json", "text", "json", "yaml")

	flags.BoolVar(&instr.ContextSensitive, "showcs", false, "take the context-sensitive records in place of the others")
	flags.Uint64Var(&instr.ValueCutoff, "value-cutoff", 0, "leave out the functions with no counter of this `size`")
	flags.BoolVar(&instr.BelowCutoff, "list-below-cutoff", false, "list the functions that -value-cutoff leaves out")
	flags.BoolVar(&instr.Covered, "covered", false, "only list the functions that ran")
	flags.BoolVar(&instr.AsText, "text", false, "only print the functions, in the text format")
	flags.BoolVar(&instr.Counts, "counts", false, "print each function's counters")
	flags.BoolVar(&instr.CallTargets, "ic-targets", false, "print each function's indirect call targets")
	flags.BoolVar(&instr.VTables, "show-vtables", false, "print each function's vtables")
	flags.BoolVar(&instr.MemOpSizes, "memop-sizes", false, "print the sizes of each function's memory operations")
	flags.Func("detailed-summary-cutoffs", "use these `millionths`, with commas between, in -detailed-summary",
		s.addCutoffs)
	flags.BoolVar(&instr.BinaryIDs, "binary-ids", false, "print the IDs of the profiled binaries")
	flags.BoolVar(&instr.Version, "profile-version", false, "print the version of the file's format")
	flags.BoolVar(&instr.Traces, "temporal-profile-traces", false, "print the temporal traces")

	switchFlag(flags, "json", "same as -show-format=json", func() { s.format = showAsJSON })
	flags.BoolVar(&s.symbolList, "show-prof-sym-list", false, "print the symbol list of a sample profile")
	flags.BoolVar(&s.flowSensitive, "profile-isfs", false, "take a sample profile's discriminators as flow-sensitive")
	discriminatorPassFlag(flags, &s.passes)
	s.declareSummaryFlags(flags)
}

// declareSummaryFlags follows LLVM, whose list of hot functions heeds the first two
// only for an instrumentation profile.
func (s *llvmShow) declareSummaryFlags(flags *flag.FlagSet) {
	flags.UintVar(&s.instr.HotShare, "profile-summary-cutoff-hot", 990000,
		"call hot the counters that make up this many `millionths` of the total")
	flags.Func("profile-summary-hot-count", "call hot a counter of at least this `size`", func(digits string) error {
		count, err := strconv.ParseUint(digits, 10, 64)
		s.instr.HotCount = &count
		return err
	})
	flags.BoolFunc("profile-summary-contextless", "add up a function's contexts for a summary (default true)",
		func(value string) error {
			contextless, err := strconv.ParseBool(value)
			s.byContext = !contextless
			return err
		})
	for _, name := range []string{
		"cutoff-cold", "cold-count", "huge-working-set-size-threshold", "large-working-set-size-threshold",
	} {
		flags.Uint64("profile-summary-"+name, 0, "accepted for llvm-profdata's sake: nothing that is shown depends on it")
	}
}

func refuseShowFlagsOfLLVM(flags *flag.FlagSet) {
	refuseFlags(flags, lacksMemProf, "memory", "profiled-binary")
	refuseFlags(flags, "listing the sections of a file is not supported", "show-sec-info-only")
}

func (s *llvmShow) addCutoffs(list string) error {
	for digits := range strings.SplitSeq(list, ",") {
		share, err := strconv.ParseUint(digits, 10, 32)
		if err != nil || share > 1_000_000 {
			return errors.New("expected numbers from 0 to 1000000")
		}
		s.instr.Cutoffs = append(s.instr.Cutoffs, uint32(share))
	}
	return nil
}

func (s *llvmShow) show(w *bufio.Writer, in *input, stderr io.Writer) error {
	if s.instr.AllFunctions && s.function != "" {
		fmt.Fprintln(stderr, "warning: --function is ignored: --all-functions shows them all")
		s.function = ""
	}
	switch {
	case s.format == showAsYAML:
		return errors.New("YAML is for memory profiles and debug information, which are not supported")
	case in.kind == profile.KindSample:
		return s.showSample(w, in)
	case in.kind == profile.KindInstr:
		return s.showInstr(w, in)
	}
	return noLLVMLayout(in.kind)
}

func noLLVMLayout(kind profile.Kind) error {
	return fmt.Errorf("llvm-profdata has no layout for %v data; --sample converts pprof", kind)
}

func (s *llvmShow) showInstr(w *bufio.Writer, in *input) error {
	if s.format == showAsJSON {
		return errors.New("JSON is only for sample profiles")
	}
	listing, err := serialize.ListInstr(in.content, in.opts)
	if err != nil {
		return err
	}
	s.instr.Function = s.function
	s.instr.Top = s.top
	return llvmtext.ShowInstr(w, listing, &s.instr)
}

func (s *llvmShow) showSample(w *bufio.Writer, in *input) error {
	if s.format == showAsJSON && s.function != "" {
		return errors.New("JSON is only for all functions; leave out --function")
	}
	listsHot := s.instr.HotFunctions || s.top > 0
	needsSummary := listsHot || s.instr.DetailedSummary
	masks := s.passes < lastDiscriminatorPass

	if s.function != "" && !needsSummary && !s.symbolList && !masks {
		index, err := in.sampleIndex()
		if err == nil {
			return s.showSampleFunction(w, index)
		}
		if !errors.Is(err, errNoIndex) {
			return err
		}
	}

	whole, err := in.readSample()
	if err != nil {
		return err
	}
	if s.flowSensitive {
		whole = whole.WithFlowSensitive(true)
	}
	whole = whole.MaskDiscriminators(s.passes, nil)

	switch {
	case s.function != "":
		if err := s.showSampleFunction(w, whole); err != nil {
			return err
		}
	case s.format == showAsJSON:
		llvmtext.ShowSampleJSON(w, whole)
	default:
		llvmtext.ShowSample(w, whole)
	}
	if s.symbolList {
		llvmtext.ShowSymbolList(w, whole)
	}
	if !needsSummary {
		return nil
	}
	summary := s.storedSummary(in, whole)
	if s.instr.DetailedSummary {
		llvmtext.ShowSampleSummary(w, summary)
	}
	if listsHot {
		llvmtext.ShowHotFunctions(w, whole, summary.HotThreshold(), s.top)
	}
	return nil
}

// A sampleSource is a sample profile, or the index of a file.
type sampleSource interface {
	Flags() profile.SampleFlags
	Lookup(funcref.Ref) (profile.SampleRecord, error)
}

// showSampleFunction prints an empty record where LLVM finds none: for an unknown
// name, and for any name in a profile of contexts.
func (s *llvmShow) showSampleFunction(w *bufio.Writer, source sampleSource) error {
	var record profile.SampleRecord
	if source.Flags()&profile.SampleContextSensitive == 0 {
		found, err := source.Lookup(funcref.Name(s.function))
		if err == nil {
			record = found
		} else if !errors.Is(err, funcref.ErrNotFound) {
			return err
		}
	}
	llvmtext.ShowSampleRecord(w, record)
	return nil
}

// storedSummary returns the summary in an ext-binary file, which is the one that
// compilers go by. For other inputs it computes one.
func (s *llvmShow) storedSummary(in *input, whole *profile.Sample) profile.Summary {
	index, err := in.sampleIndex()
	if err != nil {
		return llvmtext.SampleSummary(whole, s.byContext)
	}
	return index.Summary()
}
