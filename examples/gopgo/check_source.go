package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

// A sourceMatch is how well a profile's hot edges fit the source. It is also the JSON.
type sourceMatch struct {
	// Weight is that of the calls which the packages' source made.
	Weight uint64 `json:"weight"`
	// Share is the part of it that is still on a call, and Repaired the part that rematch would put on one.
	Share    float64 `json:"share"`
	Repaired float64 `json:"repaired"`
	// Inserted is the weight of calls that the compiler made up, and Outside that of other packages' calls.
	Inserted uint64          `json:"inserted"`
	Outside  uint64          `json:"outside"`
	Worst    []staleFunction `json:"worst"`
}

type staleFunction struct {
	Function string `json:"function"`
	Lost     uint64 `json:"lost"`
	// Outcome is what rematch would make of it.
	Outcome string `json:"outcome"`
}

// A sourceCheck compares profiles with packages.
type sourceCheck struct {
	minMatch *float64
	tags     *string
	listing  *gossa.Listing // nil if there are no packages
}

func (c *command) newSourceCheck() *sourceCheck {
	return &sourceCheck{
		minMatch: c.Float64("min-match", 50, "fail if under this `percent` of the packages' hot weight matches"),
		tags:     c.String("tags", "", "the build `tags` of the program"),
	}
}

// load loads the packages among check's arguments, and returns the others.
func (s *sourceCheck) load(ctx context.Context, c *command, args []string) (files []string, err error) {
	var patterns []string
	for i, arg := range args {
		if i == 0 || isProfilePath(arg) {
			files = append(files, arg)
		} else {
			patterns = append(patterns, arg)
		}
	}
	switch {
	case !(*s.minMatch >= 0 && *s.minMatch <= 100):
		return nil, cli.MisuseError("-min-match must be from 0 to 100")
	case patterns == nil && c.isSet("min-match"):
		return nil, cli.MisuseError("-min-match needs packages")
	case patterns != nil:
		s.listing, err = c.listing(ctx, *s.tags, patterns)
	}
	return files, err
}

// isProfilePath tells a profile from a pattern of packages.
func isProfilePath(arg string) bool {
	info, err := os.Stat(arg)
	if err != nil {
		// A misspelt profile should be reported as a missing file.
		return arg == cli.Stdio || slices.Contains([]string{".pprof", ".pgo", ".prof", ".gz"}, filepath.Ext(arg))
	}
	return !info.IsDir() && filepath.Ext(arg) != ".go"
}

// match returns nil if there are no packages, and an error too if the profile fails the check.
func (s *sourceCheck) match(ctx context.Context, file *checkReport) (*sourceMatch, error) {
	if s.listing == nil {
		return nil, nil
	}
	// A call without a place says nothing of the profile's age.
	g := file.graph
	unplaced := file.functionsWith(serialize.GoNoStartLines, serialize.GoNoLines)
	g = g.Filter(func(e profile.CallEdge) bool { return !unplaced[e.Caller] }, nil)
	_, report, err := rematch.CallGraph(ctx, g, s.listing.Describe(g), nil)
	if err != nil {
		return nil, err
	}
	m := &sourceMatch{Weight: report.Total, Inserted: report.Implicit, Outside: report.Outside}
	m.Worst = []staleFunction{} // not null, in JSON
	if report.Total > 0 {       // a profile of other code altogether is no match
		m.Share = report.ShareBefore()
		m.Repaired = report.ShareAfter()
	}
	for _, l := range report.Leftovers {
		name, _ := l.Function.Name()
		m.Worst = append(m.Worst, staleFunction{Function: name, Lost: l.Weight - l.Before, Outcome: l.Reason.String()})
	}
	const mostListed = 5
	slices.SortStableFunc(m.Worst, func(a, b staleFunction) int { return cmp.Compare(b.Lost, a.Lost) })
	m.Worst = m.Worst[:min(len(m.Worst), mostListed)]
	path := cli.Printable(file.File)
	switch {
	case file.has(serialize.GoNoInlineFrames) && *s.minMatch > 0:
		// The calls that were inlined have no edges, so all the others can match while those are lost.
		return nil, fmt.Errorf("%s lacks inlined frames, so its match cannot be told; %s", path, mendWithExecutable)
	case 100*m.Share >= *s.minMatch:
		return m, nil
	case len(unplaced) > 0 && m.Weight == 0:
		return nil, fmt.Errorf("%s lacks lines, so its age cannot be told; %s", path, mendWithExecutable)
	}
	return m, fmt.Errorf("%s is stale: %.1f%% matches, and the limit is %v%%", path, 100*m.Share, *s.minMatch)
}

func (m *sourceMatch) print(w io.Writer, file string) {
	if m == nil {
		return
	}
	if m.Weight == 0 {
		fmt.Fprintf(w, "%s: no hot call is made by these packages\n", file)
		return
	}
	fmt.Fprintf(w, "%s: %.1f%% of the packages' hot weight lands on a call in the source", file, 100*m.Share)
	if m.Repaired > m.Share {
		fmt.Fprintf(w, "; gopgo rematch would make that %.1f%%", 100*m.Repaired)
	}
	fmt.Fprintln(w)
	for _, f := range m.Worst {
		fmt.Fprintf(w, "\t%4.1f%% lost in %s (%s)\n",
			100*float64(f.Lost)/float64(m.Weight), cli.Printable(f.Function), f.Outcome)
	}
	all := float64(m.Weight) + float64(m.Inserted) + float64(m.Outside)
	fmt.Fprintf(w, "%s: counted apart: %.1f%% of all hot weight is on calls that the compiler inserts,"+
		" and %.1f%% in other packages, tests and inlined copies of closures\n",
		file, 100*float64(m.Inserted)/all, 100*float64(m.Outside)/all)
}
