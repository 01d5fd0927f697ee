// Package linkorder orders functions so that the runs of a program touch few pages, and
// touch them late.
//
// A trace lists the functions of one run in the order of their first calls. At each step of
// a run, the pages of all the functions so far are in memory. So each prefix of each trace
// is a set of functions that should lie on few pages. The functions are split in two so
// that most prefixes lie mostly on one side, and then each side is split again. Functions
// that belong together thus lie close at every scale, whatever a real page holds.
package linkorder

import (
	"cmp"
	"slices"
)

// PageFunctions is how many functions are taken to fit a page. LLVM uses the same figure.
const PageFunctions = 32

// maxRounds bounds the rounds of one split.
const maxRounds = 16

// A function is what the traces say of one, and its state in the present split.
type function struct {
	id     int
	traces []int // those that have it
	// lateness is the mean step of its first call.
	lateness float64
	// prefixes is the number of prefixes that have it.
	prefixes int64

	inFront bool    // its side in the present split
	pull    float64 // how much its prefixes draw it to the front
}

// A call is the first one of a function in a trace.
type call struct {
	function *function
	// stepsLeft is the number of the trace's prefixes that have the function.
	stepsLeft int
}

// Order returns the functions 0 to n-1 in a good order. No trace may list one twice.
// Where the traces do not decide, the lower number comes first. The result depends on
// the order of the traces.
func Order(n int, traces [][]int) []int {
	functions := make([]*function, n)
	for id := range functions {
		functions[id] = &function{id: id}
	}
	calls := make([][]call, len(traces))
	for t, trace := range traces {
		for step, id := range trace {
			f := functions[id]
			f.traces = append(f.traces, t)
			f.lateness += float64(step)
			f.prefixes += int64(len(trace) - step)
			calls[t] = append(calls[t], call{function: f, stepsLeft: len(trace) - step})
		}
	}
	for _, f := range functions {
		f.lateness /= float64(max(1, len(f.traces)))
	}
	arrange(functions, calls)
	order := make([]int, n)
	for i, f := range functions {
		order[i] = f.id
	}
	return order
}

// arrange orders some functions, given the traces cut down to those.
func arrange(functions []*function, traces [][]call) {
	pages := (len(functions) + PageFunctions - 1) / PageFunctions
	if pages < 2 {
		slices.SortFunc(functions, byPrefixes)
		return
	}
	cut := pages / 2 * PageFunctions

	// Where a split ends depends on where it starts, so the best of several is kept.
	bestContrast := -1.0
	for _, start := range []func(a, b *function) int{byPrefixes, byTraces, byLateness} {
		candidate := slices.SortedFunc(slices.Values(functions), start)
		if contrast := split(candidate, cut, traces); contrast > bestContrast {
			bestContrast = contrast
			copy(functions, candidate)
		}
	}

	markSides(functions, cut)
	var front, back [][]call
	for _, trace := range traces {
		front = appendSide(front, trace, true)
		back = appendSide(back, trace, false)
	}
	arrange(functions[:cut], front)
	arrange(functions[cut:], back)
}

func markSides(functions []*function, cut int) {
	for i, f := range functions {
		f.inFront = i < cut
	}
}

// appendSide appends the part of a trace that lies on one side, if there is any.
func appendSide(traces [][]call, trace []call, inFront bool) [][]call {
	var part []call
	for _, c := range trace {
		if c.function.inFront == inFront {
			part = append(part, c)
		}
	}
	if part == nil {
		return traces
	}
	return append(traces, part)
}

// split improves the division of functions at cut, and returns its contrast. Each round
// puts in front those that are pulled there most, as k-means would with two fixed sizes.
func split(functions []*function, cut int, traces [][]call) (contrast float64) {
	for range maxRounds {
		markSides(functions, cut)
		contrast = measurePulls(functions, cut, traces)
		slices.SortFunc(functions, byPull)
		if !slices.ContainsFunc(functions[:cut], func(f *function) bool { return !f.inFront }) {
			break
		}
	}
	return contrast
}

// measurePulls sets the functions' pulls, and returns how one-sided the prefixes are in all.
//
// A prefix that has the share a of the front side and b of the back pulls each of its
// functions by r + r³, where r = (a-b)/(a+b). That grows like the logarithm of a/b, but
// stays finite. A prefix that is all on one side thus pulls fully, however small it is,
// and a function that a run happens to skip changes little.
func measurePulls(functions []*function, cut int, traces [][]call) (contrast float64) {
	for _, f := range functions {
		f.pull = 0
	}
	for _, trace := range traces {
		inFront := 0
		for _, c := range trace {
			if c.function.inFront {
				inFront++
			}
		}
		// From the longest prefix to the shortest, so that pull is the sum for all that
		// have the function at hand. Those between two calls are alike, and count together.
		var pull float64
		done := 0
		for i, c := range slices.Backward(trace) {
			a := float64(inFront) / float64(cut)
			b := float64(i+1-inFront) / float64(len(functions)-cut)
			r := (a - b) / (a + b)
			lean := float64(float64(c.stepsLeft-done) * r * (1 + float64(r*r)))
			pull += lean
			contrast += float64(lean * (a - b))
			c.function.pull += pull
			done = c.stepsLeft
			if c.function.inFront {
				inFront--
			}
		}
	}
	return contrast
}

func byPrefixes(a, b *function) int {
	return cmp.Or(cmp.Compare(b.prefixes, a.prefixes), cmp.Compare(a.id, b.id))
}

func byLateness(a, b *function) int {
	return cmp.Or(cmp.Compare(a.lateness, b.lateness), byPrefixes(a, b))
}

func byTraces(a, b *function) int {
	return cmp.Or(slices.Compare(a.traces, b.traces), byPrefixes(a, b))
}

func byPull(a, b *function) int { return cmp.Or(cmp.Compare(b.pull, a.pull), byPrefixes(a, b)) }
