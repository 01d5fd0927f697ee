package profile

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/linkorder"
)

// OrderFunctions returns the functions of some temporal traces, each once, in an order
// for the linker: one in which runs like those touch few pages of code, and touch them
// late. It aims at a small [PageFaultArea].
//
// The result does not depend on the order of the traces, nor on the machine. Their
// weights are ignored, as in LLVM. Functions are told apart by GUID, and have a name if
// any trace gives one. Time grows with the total length of the traces, times its logarithm.
func OrderFunctions(traces []InstrTrace) []funcref.Ref {
	refs := map[funcref.GUID]funcref.Ref{}
	for _, trace := range traces {
		for _, function := range trace.Functions {
			// Names compare above bare GUIDs.
			if known, ok := refs[function.GUID()]; !ok || function.Compare(known) > 0 {
				refs[function.GUID()] = function
			}
		}
	}
	guids := slices.Sorted(maps.Keys(refs))
	numberOf := make(map[funcref.GUID]int, len(guids))
	for number, guid := range guids {
		numberOf[guid] = number
	}

	numbered := make([][]int, len(traces))
	listedIn := make([]int, len(guids)) // by function, 1 + the latest trace that has it
	for t, trace := range traces {
		for _, function := range trace.Functions {
			number := numberOf[function.GUID()]
			if listedIn[number] != t+1 {
				listedIn[number] = t + 1
				numbered[t] = append(numbered[t], number)
			}
		}
	}
	slices.SortFunc(numbered, slices.Compare)

	order := make([]funcref.Ref, len(guids))
	for i, number := range linkorder.Order(len(guids), numbered) {
		order[i] = refs[guids[number]]
	}
	return order
}

// PageFaultArea scores an order of functions on some traces, as "llvm-profdata order
// --num-test-traces" does. Lower is better.
//
// A page is 32 consecutive functions. After each function of each trace, the number of
// pages that the trace has touched so far is added. A function that the order lacks is
// skipped, and one that it repeats lies at its first place.
func PageFaultArea(order []funcref.Ref, traces []InstrTrace) uint64 {
	pageOf := make(map[funcref.GUID]int, len(order))
	for i, function := range slices.Backward(order) {
		pageOf[function.GUID()] = i / linkorder.PageFunctions
	}
	var area uint64
	for _, trace := range traces {
		touched := map[int]bool{}
		for _, function := range trace.Functions {
			if page, ok := pageOf[function.GUID()]; ok {
				touched[page] = true
				area += uint64(len(touched))
			}
		}
	}
	return area
}
