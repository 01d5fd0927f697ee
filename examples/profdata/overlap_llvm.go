package main

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"strconv"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/profdata/internal/llvmtext"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// An llvmOverlap is what the flags of overlap ask of llvm-profdata's layout.
type llvmOverlap struct {
	options llvmtext.OverlapOptions
}

func (o *llvmOverlap) declare(flags *flag.FlagSet) {
	flags.StringVar(&o.options.Function, "function", "", "report on each function whose name contains this `text`")
	flags.Func("value-cutoff", "report on each function with a count of this `size` in the test profile",
		func(digits string) error {
			cutoff, err := strconv.ParseUint(digits, 10, 64)
			o.options.ValueCutoff = &cutoff
			return err
		})
	flags.Uint64Var(&o.options.SimilarityCutoff, "similarity-cutoff", 0,
		"report on each function of a sample profile whose similarity is below this many `millionths`")
}

// show compares two inputs of one kind.
func (o *llvmOverlap) show(w *bufio.Writer, base, test *input) error {
	o.options.BaseName = cli.Printable(base.opts.Name)
	o.options.TestName = cli.Printable(test.opts.Name)
	switch base.kind {
	case profile.KindSample:
		return o.showSample(w, base, test)
	case profile.KindInstr:
		return o.showInstr(w, base, test)
	}
	return noLLVMLayout(base.kind)
}

func (o *llvmOverlap) showSample(w *bufio.Writer, baseInput, testInput *input) error {
	base, err := baseInput.readSample()
	if err != nil {
		return err
	}
	test, err := testInput.readSample()
	if err != nil {
		return err
	}
	return llvmtext.OverlapSample(w, base, test, &o.options)
}

func (o *llvmOverlap) showInstr(w *bufio.Writer, baseInput, testInput *input) error {
	base, err := serialize.ReadInstr(baseInput.content, baseInput.opts)
	if err != nil {
		return err
	}
	// The reports on functions are in the order of the test file, which takes a
	// second reading. The file may be a pipe, so a copy is kept.
	var copied bytes.Buffer
	content := testInput.content
	if o.options.WantsFunctions() {
		content = io.TeeReader(content, &copied)
	}
	test, err := serialize.ReadInstr(content, testInput.opts)
	if err != nil {
		return err
	}
	records := test.Records()
	if o.options.WantsFunctions() {
		listing, err := serialize.ListInstr(&copied, testInput.opts)
		if err != nil {
			return err
		}
		records = listing.Records()
	}
	return llvmtext.OverlapInstr(w, base, test, records, &o.options)
}
