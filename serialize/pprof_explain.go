package serialize

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A GoDecision is what the Go compiler did with one hot edge.
type GoDecision struct {
	Edge    profile.CallEdge
	Outcome GoOutcome
	// Devirtualized is set if the profile turned an indirect call into a direct
	// one, whether or not that was then inlined.
	Devirtualized bool
	Detail        string // for people: the wording may change
}

// A GoOutcome is the stable ID of what became of an edge. Later releases may add more.
type GoOutcome string

// The outcomes. A caller has a copy of its code wherever it was itself inlined.
const (
	GoInlined       GoOutcome = "inlined"        // in every copy of the caller that has the call
	GoPartlyInlined GoOutcome = "partly-inlined" // in some copies, and called in others
	GoDevirtualized GoOutcome = "devirtualized"  // made a direct call, but not inlined

	GoTooCostly     GoOutcome = "too-costly"     // the callee is over the budget for hot functions
	GoBigCaller     GoOutcome = "big-caller"     // the caller is too large to take more
	GoCallerInlined GoOutcome = "caller-inlined" // the caller has only inlined copies, in which no line is hot
	GoNotInlinable  GoOutcome = "not-inlinable"  // for a defer, a recursion, //go:noinline or the like
	GoNoBody        GoOutcome = "no-body"        // the callee is assembly, or out of the caller's sight
	GoColderCallee  GoOutcome = "colder-callee"  // an indirect call, for which another callee was chosen
	GoIndirect      GoOutcome = "indirect"       // an indirect call that cannot be made direct for this callee
	GoNoInline      GoOutcome = "noinline"       // as asked, by [profile.CallGraph.NoInline]

	GoNoMatchingLine   GoOutcome = "no-matching-line"   // that line of the caller has no such call
	GoNoMatchingCaller GoOutcome = "no-matching-caller" // the program has no such caller

	GoRuntimeCall GoOutcome = "runtime-call" // allocation, maps, preemption: no call in the source
	GoOutside     GoOutcome = "outside"      // the caller's package was not explained
	GoUnexplained GoOutcome = "unexplained"  // the output does not tell
)

// GoExplainFlags returns the flags that make "go build -pgo=FILE" print what
// [ExplainGo] reads. They explain the calls made in the packages on the command
// line, and in those that the patterns match, such as "example.com/m/...". They
// take the place of any other -gcflags and -ldflags.
func GoExplainFlags(patterns ...string) []string {
	// For each package, the last flag that matches it holds.
	flags := []string{
		"-ldflags=" + gobuild.LinkerFlags,
		"-gcflags=all=" + gobuild.RemarkFlags,
		"-gcflags=" + gobuild.ListingFlags,
	}
	for _, pattern := range patterns {
		flags = append(flags, "-gcflags="+pattern+"="+gobuild.ListingFlags)
	}
	return flags
}

// ExplainGo says what the Go compiler did with each hot edge of g, and why, in the
// order of [profile.CallGraph.HotEdges]. It reads the standard error of a
// successful build with that profile and with [GoExplainFlags]. If the build
// links a program, only code that is in it counts.
//
// That output is no stable format; it is known to be understood for Go 1.26 and 1.27. An
// error is a *[ReadError]. It wraps [ErrUnsupported] if the output is unfamiliar,
// and [ErrMalformed] if the compiler found another hot set than g has.
func ExplainGo(ctx context.Context, r io.Reader, g *profile.CallGraph, opts *ReadOptions) ([]GoDecision, error) {
	opts = copyOf(opts)
	hot := slices.Collect(g.HotEdges(profile.DefaultHotPercent))
	if len(hot) == 0 {
		return nil, nil
	}
	callers := map[string]bool{}
	for _, e := range hot {
		callers[e.Caller] = true
	}
	log, err := gobuild.Read(source.NewContext(ctx, r, opts.limits()), callers)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	threshold := 100 * float64(hot[len(hot)-1].Weight) / float64(g.Total())
	if !(math.Abs(log.HotThreshold-threshold) <= 1e-9*math.Abs(threshold)) {
		return nil, fault.Named(opts.Name, fault.AtOffset(0, ErrMalformed,
			"the build had another hot set: its last edge has %v%% of the weight, and the profile's has %v%%",
			log.HotThreshold, threshold))
	}

	decisions := make([]GoDecision, len(hot))
	for i, e := range hot {
		d := log.Explain(e.Caller, e.Callee, e.Offset)
		decisions[i] = GoDecision{
			Edge:          e,
			Outcome:       GoOutcome(d.Outcome),
			Devirtualized: d.Devirtualized,
			Detail:        d.Detail,
		}
	}
	return decisions, nil
}
