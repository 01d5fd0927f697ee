package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
)

// A Severity says how bad a finding is.
type Severity string

// The severities.
const (
	Warning Severity = "warning"
	Error   Severity = "error"
)

// A Position is the place of a finding. Any field may be left zero.
type Position struct {
	Input    string `json:"input,omitempty"`  // the name of a file or other input
	Line     int    `json:"line,omitempty"`   // from 1
	Column   int    `json:"column,omitempty"` // in bytes, from 1
	Function string `json:"function,omitempty"`
	Block    string `json:"block,omitempty"`
}

// A Diagnostic is one finding.
type Diagnostic struct {
	Position
	Severity Severity `json:"severity"`
	Rule     Rule     `json:"rule"`
	Message  string   `json:"message"` // for people; the wording may change
}

// String returns "input:line:column: severity: message [rule]", less the parts
// that are not known. Without a line, the function and block precede the message.
func (d Diagnostic) String() string {
	var parts []string
	if file := d.inFile(); file != "" {
		parts = append(parts, file)
	}
	parts = append(parts, string(d.Severity))
	if d.Line <= 0 && d.Function != "" {
		parts = append(parts, "in "+fault.Printable(d.Function))
	}
	if d.Line <= 0 && d.Block != "" {
		parts = append(parts, "block "+fault.Printable(d.Block))
	}
	parts = append(parts, fmt.Sprintf("%s [%s]", d.Message, d.Rule))
	return strings.Join(parts, ": ")
}

// inFile returns "input:line:column", less the parts that are not known.
func (p Position) inFile() string {
	var parts []string
	if p.Input != "" {
		parts = append(parts, fault.Printable(p.Input))
	}
	if p.Line > 0 {
		parts = append(parts, strconv.Itoa(p.Line))
		if p.Column > 0 {
			parts = append(parts, strconv.Itoa(p.Column))
		}
	}
	return strings.Join(parts, ":")
}

// HasErrors reports whether any finding is an [Error].
func HasErrors(found []Diagnostic) bool {
	return slices.ContainsFunc(found, func(d Diagnostic) bool { return d.Severity == Error })
}

// TB is the part of [testing.TB] that [Assert] needs.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
}

// Assert fails the test, listing the findings, if there are any. Warnings count
// too, except those of the allowed rules.
func Assert(t TB, found []Diagnostic, allowed ...Rule) {
	t.Helper()
	var lines []string
	for _, d := range found {
		if d.Severity != Warning || !slices.Contains(allowed, d.Rule) {
			lines = append(lines, d.String())
		}
	}
	if len(lines) > 0 {
		t.Errorf("profile data has %s:\n%s", plural(len(lines), "finding"), strings.Join(lines, "\n"))
	}
}
