package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// A matchReport is what rematch prints. Shares are from 0 to 1, of Total.
type matchReport struct {
	Kind          string           `json:"kind"`
	Total         uint64           `json:"total"`
	Outside       uint64           `json:"outside"` // see whyOutside
	Share         float64          `json:"share"`
	RepairedShare float64          `json:"repairedShare"`
	Passed        bool             `json:"passed"`
	Functions     []unusedFunction `json:"functions"`

	kind    profile.Kind
	written bool // the repaired profile is the one that the build will get
}

// An unusedFunction has counts that today's build will not use as they are.
type unusedFunction struct {
	Function funcref.Ref `json:"function"`
	Cause    string      `json:"cause"` // "renamed", "changed" or "gone"
	// Today is zero unless the function was renamed, and just one name fits.
	Today    funcref.Ref `json:"today,omitzero"`
	Unused   uint64      `json:"unused"`
	Repaired uint64      `json:"repaired"` // of the unused counts
}

// judged returns the share that --min-match is about.
func (r *matchReport) judged() float64 {
	if r.written {
		return r.RepairedShare
	}
	return r.Share
}

func (job *rematchJob) summarize(kind profile.Kind, from *rematch.Report) *matchReport {
	total := from.Total
	if kind == profile.KindSample {
		// Otherwise a program that lost its line tables would pass on the strength of one library.
		total = max(total, total+from.Outside)
	}
	r := &matchReport{
		Kind:          kind.String(),
		Total:         total,
		Outside:       from.Outside,
		Share:         float64(from.Before) / float64(total),
		RepairedShare: float64(from.After) / float64(total),
		Functions:     []unusedFunction{},
		kind:          kind,
		written:       job.output != "",
	}
	r.Passed = r.judged() >= job.minMatch/100
	newNames := map[funcref.GUID]funcref.Ref{}
	for _, rename := range from.Renames {
		newNames[rename.From.GUID()] = rename.To
	}
	for _, l := range from.Leftovers {
		f := unusedFunction{
			Function: l.Function,
			Cause:    "changed",
			Today:    newNames[l.Function.GUID()],
			Unused:   l.Weight - l.Before,
			Repaired: l.After - l.Before,
		}
		switch {
		case l.Reason == rematch.Gone:
			f.Cause = "gone"
		case l.Reason == rematch.Ambiguous || !f.Today.IsZero():
			f.Cause = "renamed"
		}
		r.Functions = append(r.Functions, f)
	}
	slices.SortFunc(r.Functions, func(a, b unusedFunction) int {
		return cmp.Or(cmp.Compare(b.Unused, a.Unused), a.Function.Compare(b.Function))
	})
	return r
}

func (job *rematchJob) print(w io.Writer, r *matchReport) error {
	if job.asJSON {
		return cli.WriteJSON(w, r)
	}
	p := &job.printer
	p.w = bufio.NewWriter(w)
	p.printf("Today's build will use %s of the profile's counts", percentDown(r.Share))
	if r.RepairedShare != r.Share {
		p.printf(", and %s once it is repaired", percentDown(r.RepairedShare))
	}
	p.printf(".\n")
	switch {
	case r.Outside == 0:
	case r.kind == profile.KindSample:
		p.printf("%.1f%% count as unused because %s.\n", 100*float64(r.Outside)/float64(r.Total), whyOutside(r.kind))
	default:
		p.printf("That leaves out %d counts: %s.\n", r.Outside, whyOutside(r.kind))
	}
	listed := firstOf(r.Functions, p.top)
	if len(listed) > 0 {
		p.printf("\n%7s %9s  %-8s %s\n", "Unused", "Repaired", "Cause", "Function")
	}
	for _, f := range listed {
		p.printf("%6.1f%% %8.1f%%  %-8s %s%s\n", 100*float64(f.Unused)/float64(r.Total),
			100*float64(f.Repaired)/float64(r.Total), f.Cause, p.name(f.Function), p.newName(f))
	}
	if more := len(r.Functions) - len(listed); more > 0 && len(listed) > 0 {
		p.printf("and %d more\n", more)
	}
	return p.w.Flush()
}

func (p *printer) newName(f unusedFunction) string {
	switch {
	case !f.Today.IsZero() && p.name(f.Today) == p.name(f.Function):
		return " (in a part of the symbol that demangling leaves out)"
	case !f.Today.IsZero():
		return " -> " + p.name(f.Today)
	case f.Cause == "renamed":
		return " (several of today's names fit)"
	}
	return ""
}

// whyOutside explains the counts that today's files say nothing of.
func whyOutside(kind profile.Kind) string {
	if kind == profile.KindInstr {
		return "they are of another pass, before or after inlining; give that pass's build as another --today"
	}
	return "they are in a shared library that needs its own --today, or in code built without " +
		"clang's -gline-tables-only -fdebug-info-for-profiling or rustc's -Cdebuginfo=1"
}

// percentDown rounds down, so that a share under a limit never looks as if it met it.
func percentDown(share float64) string {
	const roundingError = 1e-9 // of the product, which must not make 0.57 into 56.9%
	return fmt.Sprintf("%.1f%%", math.Floor(1000*share+roundingError)/10)
}
