package main

import (
	"bufio"
	"flag"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A printer writes the program's own layout of show and overlap.
type printer struct {
	w        *bufio.Writer
	top      int // how many rows a ranking has
	demangle bool
}

// defaultTop is the length of a ranking without --topn.
const defaultTop = 10

func (p *printer) declareDemangle(flags *flag.FlagSet) {
	flags.BoolVar(&p.demangle, "demangle", false, "print C++ and Rust names as they are in the source")
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p.w, format, args...) }

// field prints a line of a report's heading.
func (p *printer) field(name, format string, args ...any) {
	p.printf("%-19s %s\n", name+":", fmt.Sprintf(format, args...))
}

func (p *printer) summary(s profile.Summary) {
	p.field("Functions", "%d", s.NumFunctions)
	p.field("Counts", "%d", s.NumCounts)
	p.field("Total count", "%d", s.TotalCount)
	p.field("Max count", "%d", s.MaxCount)
	p.field("Max function count", "%d", s.MaxFunctionCount)
	p.field("Hot threshold", "%d", s.HotThreshold())
	p.field("Cold threshold", "%d", s.ColdThreshold())
}

// firstOf returns at most the first n items.
func firstOf[T any](items []T, n int) []T { return items[:min(max(n, 0), len(items))] }

// name spells a function so that it is safe on a terminal.
func (p *printer) name(function funcref.Ref) string {
	if name, named := function.Name(); named && p.demangle {
		return funcref.Name(demangled(name)).String()
	}
	return function.String()
}

// key spells a top-level record's function, or its context in brackets.
func (p *printer) key(function funcref.Ref, context []profile.Frame) string {
	if context == nil {
		return p.name(function)
	}
	return "[" + spellContext(context, p.name) + "]"
}

func spellContext(context []profile.Frame, name func(funcref.Ref) string) string {
	var text strings.Builder
	last := len(context) - 1
	for _, caller := range context[:last] {
		fmt.Fprintf(&text, "%s:%v @ ", name(caller.Function), caller.Location)
	}
	text.WriteString(name(context[last].Function))
	return text.String()
}

// demangled returns any other name as it is. The name of a static function in an
// instrumentation profile keeps the file that it starts with.
func demangled(name string) string {
	// A short symbol can stand for an enormous name, so the result is cut at 2^14 bytes.
	const maxLengthLog2 = 14
	symbolStart := strings.LastIndexAny(name, ";:") + 1
	return name[:symbolStart] + demangle.Filter(name[symbolStart:], demangle.MaxLength(maxLengthLog2))
}

func percent(share float64) string { return fmt.Sprintf("%.3f%%", share*100) }

func percentOf(part, whole uint64) string { return percent(float64(part) / float64(max(whole, 1))) }
