package llvmtext

import (
	"bufio"
	"fmt"
	"strings"
)

// OverlapOptions are the operands and flags of overlap.
type OverlapOptions struct {
	BaseName string
	TestName string

	ContextSensitive bool // compare the records of an instrumentation profile from after inlining

	// A function of the test profile gets its own report if it meets any of these.
	Function         string  // a part of its name; "" for none
	ValueCutoff      *uint64 // its largest count is at least this; nil for none
	SimilarityCutoff uint64  // in a sample profile, its similarity is below this many millionths
}

// WantsFunctions reports whether any function can get its own report.
func (opts *OverlapOptions) WantsFunctions() bool {
	return opts.Function != "" || opts.ValueCutoff != nil || opts.SimilarityCutoff > 0
}

func (opts *OverlapOptions) selectsName(name string) bool {
	return opts.Function != "" && strings.Contains(name, opts.Function)
}

func (opts *OverlapOptions) selectsCount(largest uint64) bool {
	return opts.ValueCutoff != nil && largest >= *opts.ValueCutoff
}

func printOverlapHeading(w *bufio.Writer, opts *OverlapOptions) {
	fmt.Fprintf(w, "Profile overlap information for base_profile: %s and test_profile: %s\n",
		opts.BaseName, opts.TestName)
	fmt.Fprintln(w, "Program level:")
}
