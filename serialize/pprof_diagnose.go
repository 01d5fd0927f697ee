package serialize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/pprof"
	"github.com/pgokit/pgokit/internal/codec/preprofile"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// ErrUnusable is the cause of a [ReadError] for a well-formed CPU profile that
// lacks what optimization needs, such as start lines. [DiagnoseGo] says more.
var ErrUnusable = errors.New("unusable profile")

// A GoDiagnosis says what "go build -pgo" would make of a file.
type GoDiagnosis struct {
	// Graph is the edges in the file. It is empty if there are none that Go would find.
	Graph *profile.CallGraph
	// Findings is what is wrong, the most serious first.
	Findings []GoFinding
	// HasStacks says that the file has more than its edges: stacks, sampled lines or
	// labels, all of which are lost when Graph is written in its place.
	HasStacks bool
}

// Usable reports whether the build would succeed and be guided by the profile.
// It is false for the zero GoDiagnosis, which comes with an error.
func (d GoDiagnosis) Usable() bool {
	return d.Graph != nil && !slices.ContainsFunc(d.Findings, func(f GoFinding) bool { return f.Effect != GoDegraded })
}

// A GoFinding is one thing that is wrong with a Go profile.
type GoFinding struct {
	Problem   GoProblem
	Effect    GoEffect
	Functions []string // all the functions concerned, sorted, if only some are
	Detail    string   // for people: the wording may change
}

// String describes the finding in one line, with the first few functions.
func (f GoFinding) String() string {
	text := fmt.Sprintf("%s: %s: %s", f.Effect, f.Problem, f.Detail)
	if len(f.Functions) > 0 {
		text += ": " + listed(f.Functions, len(f.Functions))
	}
	return text
}

// A GoEffect is what a problem does to the build.
type GoEffect string

// The effects.
const (
	GoRejected GoEffect = "rejected" // the build fails, or misreads the profile
	GoIgnored  GoEffect = "ignored"  // the build succeeds, as if it had no profile
	GoDegraded GoEffect = "degraded" // the build uses the profile, but not all of it
)

// A GoProblem is the stable ID of a kind of finding. Later releases may add more.
type GoProblem string

// The problems. Where all frames have one, its effect may be worse than where some do.
const (
	GoNotPprof       GoProblem = "not-pprof"        // a preprofile, which only the compiler reads
	GoNotCPU         GoProblem = "not-cpu"          // no sample type that Go takes, as in a heap profile
	GoNoSamples      GoProblem = "no-samples"       // an empty file or profile
	GoZeroValues     GoProblem = "zero-values"      // every value that Go takes is zero
	GoNoFrames       GoProblem = "no-frames"        // no sample has a location, or all cancel out
	GoNoEdges        GoProblem = "no-edges"         // no calls, or a total weight of zero
	GoNoNames        GoProblem = "no-names"         // frames that were never symbolized
	GoNoStartLines   GoProblem = "no-start-lines"   // functions without a start line
	GoNoLines        GoProblem = "no-lines"         // calls without a line number
	GoNoInlineFrames GoProblem = "no-inline-frames" // many functions, and none with an inlined call
	GoElidedTypeArgs GoProblem = "elided-type-args" // generic names with "[...]"
	GoBadNames       GoProblem = "bad-names"        // names with a line break, or of 64 KiB or more
	GoNegativeValues GoProblem = "negative-values"  // as in the difference of two profiles
	GoOverflow       GoProblem = "overflow"         // weights past 64 bits, which wrap in Go
)

// DiagnoseGo tells whether the Go toolchain can use a profile for optimization,
// and what stands in the way. A file that is neither a well-formed pprof profile
// nor a preprofile, which Go cannot use either, gives a *[ReadError].
func DiagnoseGo(r io.Reader, opts *ReadOptions) (GoDiagnosis, error) {
	opts = copyOf(opts)
	d := GoDiagnosis{Graph: new(profile.CallGraph)}
	src, format, _, err := begin[*profile.CallGraph](context.Background(), r, opts)
	switch {
	case errors.Is(err, ErrEmpty) && src.Offset() == 0:
		d.add(GoNoSamples, GoIgnored, "the file is empty")
		return d, nil
	case err != nil:
	case format == Pprof && src.Unpacked:
		d.add(GoNotPprof, GoRejected, "the file is gzipped twice; unpack it once, with gunzip")
	case format == Preprofile:
		err = d.examinePreprofile(src)
	default:
		err = d.examinePprof(src, opts)
	}
	if err != nil {
		return GoDiagnosis{}, fault.Named(opts.Name, err)
	}
	return d, nil
}

// add adds a finding about the whole profile.
func (d *GoDiagnosis) add(problem GoProblem, effect GoEffect, format string, args ...any) {
	d.Findings = append(d.Findings, GoFinding{Problem: problem, Effect: effect, Detail: fmt.Sprintf(format, args...)})
}

// addAbout adds a finding about functions, if there are any.
func (d *GoDiagnosis) addAbout(problem GoProblem, effect GoEffect, functions []string, detail string) {
	if len(functions) > 0 {
		d.Findings = append(d.Findings, GoFinding{Problem: problem, Effect: effect, Functions: functions, Detail: detail})
	}
}

func (d *GoDiagnosis) examinePreprofile(src *source.Source) error {
	g, err := preprofile.Read(src, nil)
	d.Graph = (*profile.CallGraph)(g)
	d.add(GoNotPprof, GoRejected,
		"a preprofile is for the compiler's -pgoprofile flag; go build -pgo needs it converted to pprof")
	return err
}

// examinePprof adds its findings in the order of their seriousness.
func (d *GoDiagnosis) examinePprof(src *source.Source, opts *ReadOptions) error {
	p, err := pprof.Read(src, opts.pprofOptions())
	if err != nil {
		return err
	}
	saturated := false
	a, err := pprof.Analyze(p, func(loss.Loss) { saturated = true })
	if err != nil {
		return err
	}
	d.HasStacks = p.HasStacks()
	if rejected, ok := rejection(p, a); ok {
		d.Findings = append(d.Findings, rejected)
		return nil
	}

	total, exact := a.Graph.Total().Int()
	switch {
	case p.NumSamples == 0:
		d.add(GoNoSamples, GoIgnored, "the profile has no samples")
	case len(a.Graph.Edges()) == 0:
		d.add(GoNoEdges, GoIgnored, "no sample shows one function calling another")
	case total == 0:
		d.add(GoNoEdges, GoIgnored, "the weights of the edges sum to zero")
	case !a.PlacesCall:
		d.add(GoNoEdges, GoIgnored, "no call has a caller with a name, a start line and a line")
	default:
		d.Graph = (*profile.CallGraph)(a.Graph)
	}
	d.addAbout(GoBadNames, GoRejected, d.namesWhere(isCorrupted),
		"a name with a line break, or of 64 KiB or more, is corrupted on its way to the compiler")

	if saturated || !exact {
		d.add(GoOverflow, GoDegraded,
			"the weights sum to more than 64 bits hold, so Go wraps them and finds the wrong hot set")
	}
	if p.Negative > 0 {
		d.add(GoNegativeValues, GoDegraded,
			"%d of %d samples are negative, which moves the hot cut-off", p.Negative, p.NumSamples)
	}
	d.addAbout(GoNoStartLines, GoDegraded, a.NoStartLine,
		"Go silently misses the calls made by functions without a start line")
	d.addAbout(GoNoLines, GoDegraded, a.NoLine,
		"Go cannot place calls without a line number")
	if p.LacksInlineFrames() {
		d.add(GoNoInlineFrames, GoDegraded,
			"no location has an inlined call, so Go misses those calls, and misplaces the ones that they make")
	}
	d.addAbout(GoElidedTypeArgs, GoDegraded, d.namesWhere(gosym.IsElided),
		"names without their type arguments match no function")
	if a.Unnamed > 0 {
		d.add(GoNoNames, GoDegraded,
			"%d of %d frames have no function name; their edges match nothing, but count toward the hot cut-off",
			a.Unnamed, a.Frames)
	}
	return nil
}

func isCorrupted(name string) bool { return !preprofile.Holds(name) }

// namesWhere returns the graph's functions that have a property, sorted.
func (d *GoDiagnosis) namesWhere(has func(name string) bool) []string {
	var names []string
	for _, name := range graphData(d.Graph).Names() {
		if has(name) {
			names = append(names, name)
		}
	}
	return names
}

// rejection returns the reason that Go would refuse to read the profile, if it would.
func rejection(p *pprof.Profile, a *pprof.Analysis) (GoFinding, bool) {
	if p.NumSamples == 0 || a.HasStartLine {
		return GoFinding{}, false
	}
	problem, detail := whyNoStartLine(p, a)
	return GoFinding{Problem: problem, Effect: GoRejected, Detail: detail}, true
}

// whyNoStartLine finds the first cause of what Go sees only as missing start lines.
func whyNoStartLine(p *pprof.Profile, a *pprof.Analysis) (problem GoProblem, detail string) {
	const misleading = " (Go blames missing start lines)"
	switch {
	case p.Column == pprof.None:
		var types []string
		for _, t := range p.Types {
			types = append(types, t.Type+"/"+t.Unit)
		}
		return GoNotCPU, "want a CPU profile, with samples/count or cpu/nanoseconds, but the sample types are " +
			listed(types, p.NumTypes) + "; gopgo merge -value TYPE takes another"
	case p.NonZero == 0:
		detail = fmt.Sprintf("all %d samples have the value zero", p.NumSamples)
		if p.OtherNonZero > 0 {
			detail += fmt.Sprintf(" in column %d, the first that Go accepts, though other columns have values",
				p.Column+1)
		}
		return GoZeroValues, detail + misleading
	case a.Frames == 0:
		return GoNoFrames, "the samples have no locations, or their values cancel out" + misleading
	case a.Unnamed == a.Frames:
		return GoNoNames, "no frame has a function name: the profile was not symbolized" + misleading
	}
	return GoNoStartLines,
		"no function has a start line; Go has recorded them since 1.20, but some profilers leave them out," +
			" and gopgo merge -exe takes them from the executable"
}

// err returns a rejection as the error of a reader.
func (f GoFinding) err() error {
	if f.Problem == GoNotCPU {
		return fault.AtOffset(0, ErrWrongKind, "%s", f.Detail)
	}
	return fault.AtOffset(0, ErrUnusable, "%s", f.Detail)
}

// listed quotes the first few of n names, for a message.
func listed(names []string, n int) string {
	const mostListed = 8
	var quoted []string
	for _, name := range names[:min(len(names), mostListed)] {
		quoted = append(quoted, fault.Quote(name))
	}
	if n > len(quoted) {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), n-len(quoted))
	}
	return strings.Join(quoted, ", ")
}
