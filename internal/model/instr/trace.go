package instr

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
)

// A Trace lists functions in the order of their first calls.
type Trace struct {
	Weight    uint64
	Functions []funcref.GUID
}

// CompareTraces gives the order of a Profile's traces, which is by content.
func CompareTraces(a, b Trace) int {
	return cmp.Or(slices.Compare(a.Functions, b.Functions), cmp.Compare(a.Weight, b.Weight))
}
