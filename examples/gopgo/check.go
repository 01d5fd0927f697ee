package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A checkReport is what check finds in one file. It is also the JSON.
type checkReport struct {
	File     string    `json:"file"`
	Error    string    `json:"error,omitempty"` // why the file cannot be read
	Usable   bool      `json:"usable"`
	Findings []finding `json:"findings"`

	Edges         int     `json:"edges"`
	HotEdges      int     `json:"hotEdges"`
	Samples       int64   `json:"samples"`
	SingleEdges   int     `json:"singleEdges"`
	SingleShare   float64 `json:"singleShare"`
	SecondsNeeded float64 `json:"secondsNeeded"`

	Match *sourceMatch `json:"match,omitempty"` // if packages were given

	graph     *profile.CallGraph // nil unless the file is usable
	hasStacks bool
}

type finding struct {
	Problem   serialize.GoProblem `json:"problem"`
	Effect    serialize.GoEffect  `json:"effect"`
	Functions []string            `json:"functions,omitempty"`
	Detail    string              `json:"detail"`
}

const mendWithExecutable = "gopgo merge -exe takes what is missing from the executable"

func (r *checkReport) has(problems ...serialize.GoProblem) bool {
	return slices.ContainsFunc(r.Findings, func(f finding) bool { return slices.Contains(problems, f.Problem) })
}

func (r *checkReport) functionsWith(problems ...serialize.GoProblem) map[string]bool {
	functions := map[string]bool{}
	for _, f := range r.Findings {
		for _, name := range f.Functions {
			if slices.Contains(problems, f.Problem) {
				functions[name] = true
			}
		}
	}
	return functions
}

func check(ctx context.Context, c *command) error {
	asJSON := c.Bool("json", false, "print a line of JSON for each file")
	source := c.newSourceCheck()
	args, err := c.inputs(0)
	if err != nil {
		return err
	}
	paths, err := source.load(ctx, c, args)
	if err != nil {
		return err
	}

	// One bad file does not hide what is wrong with the next.
	var failures []error
	for _, path := range paths {
		report, err := c.checkFile(path)
		if err == nil {
			report.Match, err = source.match(ctx, &report)
		}
		failures = append(failures, err)
		if !*asJSON {
			report.print(c.stdout)
		} else if err := cli.WriteJSON(c.stdout, report); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

// checkFile returns a report, and an error too if the file fails the check.
func (c *command) checkFile(path string) (checkReport, error) {
	report := checkReport{File: path, Findings: []finding{}}
	d, err := c.diagnose(path)
	if err != nil {
		report.Error = err.Error()
		return report, err
	}
	report.hasStacks = d.HasStacks
	for _, f := range d.Findings {
		report.Findings = append(report.Findings, finding(f))
	}
	if !d.Usable() {
		if report.has(serialize.GoNoStartLines, serialize.GoNoLines, serialize.GoNoNames) {
			return report, fmt.Errorf("%s is of no use to Go; %s", cli.Printable(path), mendWithExecutable)
		}
		return report, fmt.Errorf("%s is of no use to Go", cli.Printable(path))
	}

	support := d.Graph.HotSupport(profile.DefaultHotPercent)
	report.Usable = true
	report.graph = d.Graph
	report.Edges = d.Graph.Len()
	report.HotEdges = support.Edges
	report.Samples = support.Samples
	report.SingleEdges = support.Single
	report.SingleShare = support.SingleShare
	report.SecondsNeeded = support.Needed.Seconds()
	return report, nil
}

func (c *command) diagnose(path string) (serialize.GoDiagnosis, error) {
	f, err := c.opener.Open(path)
	if err != nil {
		return serialize.GoDiagnosis{}, err
	}
	defer f.Close() //nolint:errcheck // only read
	return serialize.DiagnoseGo(f, c.opener.ReadOptions(path, c.losses))
}

func (r checkReport) print(w io.Writer) {
	file := cli.Printable(r.File)
	for _, f := range r.Findings {
		fmt.Fprintf(w, "%s: %v: %s: %s\n", file, f.Effect, f.Problem, f.Detail)
		for _, name := range f.Functions {
			fmt.Fprintf(w, "\t%v\n", funcref.Name(name))
		}
	}
	if !r.Usable {
		return
	}
	fmt.Fprintf(w, "%s: Go can use this profile: %d edges, %d of them hot\n", file, r.Edges, r.HotEdges)
	r.Match.print(w, file)
	if r.SecondsNeeded > 0 {
		fmt.Fprintf(w, "%s: warning: the hot set rests on too few samples: %d in all, and just one for %d of its edges"+
			" (%.0f%% of the weight); profile about %.0f more seconds of CPU time\n",
			file, r.Samples, r.SingleEdges, 100*r.SingleShare, r.SecondsNeeded)
	}
}
