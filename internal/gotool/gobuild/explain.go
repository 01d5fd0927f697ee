package gobuild

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

// An Outcome is a serialize.GoOutcome, which documents them.
type Outcome string

// The outcomes. Their values are part of the API.
const (
	Inlined       Outcome = "inlined"
	PartlyInlined Outcome = "partly-inlined"
	Devirtualized Outcome = "devirtualized"
	TooCostly     Outcome = "too-costly"
	BigCaller     Outcome = "big-caller"
	CallerInlined Outcome = "caller-inlined"
	NotInlinable  Outcome = "not-inlinable"
	NoBody        Outcome = "no-body"
	ColderCallee  Outcome = "colder-callee"
	Indirect      Outcome = "indirect"
	NoInline      Outcome = "noinline"
	NoLine        Outcome = "no-matching-line"
	NoCaller      Outcome = "no-matching-caller"
	RuntimeCall   Outcome = "runtime-call"
	Outside       Outcome = "outside"
	Unexplained   Outcome = "unexplained"
)

// A Decision is what became of one edge.
type Decision struct {
	Outcome       Outcome
	Devirtualized bool
	Detail        string
}

func decide(outcome Outcome, format string, args ...any) Decision {
	return Decision{Outcome: outcome, Detail: fmt.Sprintf(format, args...)}
}

// An inquiry is one edge, and what the log has of it.
type inquiry struct {
	*Log
	caller, callee string
	lines          []sourceLine // of the call; several if the caller was compiled more than once
	site           *site        // nil unless the line has an indirect call
}

// Explain tells what became of an edge from one of the callers that the log was read for.
func (l *Log) Explain(caller, callee string, offset int64) Decision {
	q := inquiry{Log: l, caller: caller, callee: callee, site: l.sites[siteKey{caller: caller, offset: offset}]}
	for _, start := range l.starts(caller) {
		// An offset that no file has must not wrap around to a line that one has.
		start.line += int(min(max(offset, -1<<30), 1<<30))
		q.lines = append(q.lines, start)
	}
	q.lines = slices.Compact(q.lines)
	var d Decision
	switch {
	case len(q.lines) > 0:
		d = q.inlining()
	case l.listed[gosym.PackageOf(caller)]:
		d = decide(NoCaller, "the build has no function of that name")
	default:
		d = decide(Outside, "the caller is not in the packages that were explained")
	}
	if d.Outcome == NoCaller || d.Outcome == NoLine || d.Outcome == Unexplained && l.mayBeCopy(caller) {
		d = cmp.Or(q.excuse(), d)
	}
	d.Devirtualized = q.site != nil && q.site.devirtualized[callee]
	if d.Devirtualized && d.Outcome != Inlined && d.Outcome != PartlyInlined {
		d.Outcome = Devirtualized
		d.Detail = "not inlined: " + d.Detail
	}
	return d
}

// starts returns where a function of the listed packages starts.
func (l *Log) starts(function string) []sourceLine {
	var starts []sourceLine
	for _, b := range l.bodies[function] {
		starts = append(starts, b.start)
	}
	if starts != nil || !gosym.IsClosure(function) {
		return starts
	}
	// A closure that is inlined where it is written is never compiled by itself.
	pkg := gosym.PackageOf(function)
	name := gosym.WithoutPackage(gosym.WithPlainSteps(gosym.WithoutTypeArgs(function)))
	asked := map[string]bool{}
	for _, c := range l.copies[function] {
		if home := c.host.start.pkg; !asked[home] {
			asked[home] = true
			key := closureKey{pkg: home, name: name, isForeign: pkg != home && pkg != "main"}
			starts = append(starts, l.closureStarts[key]...)
		}
	}
	return starts
}

// excuse returns the decision for an edge that does not match only because the
// profiled build inlined other functions than this one, and otherwise zero.
func (q inquiry) excuse() Decision {
	isDropped := q.isDropped()
	switch {
	case q.mayBeCopy(q.caller):
		return decide(CallerInlined,
			"the caller is an inlined copy of a closure, and the compiler does not follow the profile there")
	case isDropped && len(q.lines) > 0 && gosym.IsClosure(q.caller) && q.mayBeLive(gosym.TrimSteps(q.caller)):
		return decide(CallerInlined, "the program has the caller only as inlined copies, under other names")
	case len(q.lines) > 0 && !isDropped && (q.mayBeCopy(q.callee) || q.inlinesClosureFor(q.callee)):
		return decide(Indirect, "the callee is a closure, whose name depends on what the build inlines")
	}
	return Decision{}
}

// mayBeLive reports whether the program has a function, or may have it inlined. One
// that only makes a closure can leave no code behind.
func (l *Log) mayBeLive(function string) bool {
	m := l.remarkOn(function)
	return l.linked[function] || m != nil && m.refusal == ""
}

// isDropped reports whether the program has no copy of the caller.
func (q inquiry) isDropped() bool {
	return !slices.ContainsFunc(q.copies[q.caller], func(c *code) bool { return q.isLinked(c.host) })
}

// mayBeCopy reports whether some build of this code may give the name to an inlined copy of a closure.
func (l *Log) mayBeCopy(function string) bool {
	key := gosym.WithoutTypeArgs(function)
	if host, _, isCopy := gosym.CutHost(key, l.isDeclared); isCopy {
		return l.declared[host]
	}
	if !gosym.IsClosure(key) {
		return false
	}
	spelling, known := l.closures[gosym.WithPlainSteps(key)]
	return known && spelling != key || l.copiesRanges[gosym.TrimSteps(key)]
}

func (l *Log) isDeclared(key string) bool { return l.declared[key] }

// inlinesClosureFor reports whether the callee is a closure, and the line has one inlined or called by name.
func (q inquiry) inlinesClosureFor(callee string) bool {
	return gosym.IsClosure(callee) && slices.ContainsFunc(q.copies[q.caller], func(c *code) bool {
		return slices.ContainsFunc(append(q.onLine(c.inlined), q.onLine(c.calls)...), gosym.IsClosure)
	})
}

// inlining looks for the call in each copy of the caller that is in the program.
func (q inquiry) inlining() Decision {
	var inlined, called int // copies
	var inlinedInOwn, dropped bool
	for _, c := range q.copies[q.caller] {
		isInlined := q.isIn(c.inlined)
		inlinedInOwn = inlinedInOwn || isInlined && c.isOwn
		switch {
		case !q.isLinked(c.host):
			dropped = dropped || isInlined
		case isInlined:
			inlined++
		case q.isIn(c.calls):
			called++
		}
	}
	switch {
	case inlined > 0 && called == 0:
		return Decision{Outcome: Inlined}
	case inlined > 0:
		return decide(PartlyInlined, "in %d of %d copies of the caller", inlined, inlined+called)
	case called > 0 && inlinedInOwn || dropped && !q.isDropped():
		return decide(CallerInlined,
			"the caller was inlined everywhere, and the compiler does not follow the profile there")
	case dropped:
		return decide(NoCaller, "the linker dropped the caller")
	}
	return q.refusal()
}

// isLinked reports whether a function is in the program. Where no program has its package, all count.
func (l *Log) isLinked(b *body) bool {
	if !l.linkedBodies[b.start.pkg] {
		return true
	}
	// The linker's word may be for a copy of that name. The closure itself is there if its function is.
	isCopy := func(other *body) bool { return other.isHashed }
	if !b.isHashed && gosym.IsClosure(b.name) && slices.ContainsFunc(l.bodies[b.name], isCopy) {
		return l.linked[b.name] && l.linked[gosym.TrimSteps(b.name)]
	}
	return l.linked[b.name]
}

// isIn reports whether the edge is among some calls of the caller.
func (q inquiry) isIn(calls callees) bool { return slices.Contains(q.onLine(calls), q.callee) }

// onLine returns those of some callees that may be on the edge's line.
func (q inquiry) onLine(calls callees) []string {
	found := slices.Clip(calls[0])
	for _, at := range q.lines {
		found = append(found, calls[at.line]...)
	}
	return found
}

// refusal tells why an edge is inlined nowhere.
func (q inquiry) refusal() Decision {
	onLine := q.callsOnLine()
	switch {
	case strings.HasSuffix(q.callee, "!"):
		return decide(NoInline, "the profile names the callee so that it is not found")
	case gosym.IsRuntimeCall(q.callee):
		return decide(RuntimeCall, "the compiler or the runtime makes this call")
	case slices.Contains(onLine, q.callee):
		return q.directRefusal()
	case q.site != nil:
		return q.indirectRefusal()
	case slices.Contains(onLine, ""):
		return decide(Indirect, "the compiler did not try to devirtualize the call")
	case len(onLine) > 0 && gosym.PackageOf(q.callee) == "":
		return decide(NoBody, "the callee is assembly")
	case slices.ContainsFunc(onLine, q.mayWrap):
		return decide(NotInlinable, "the line calls it through a wrapper")
	case q.leftNoCode():
		return decide(Unexplained, "the compiler set out to inline such a call, but no code of it is left")
	}
	return decide(NoLine, "%s:%d has no such call", q.lines[0].file, q.lines[0].line)
}

// callsOnLine returns the callees of the call instructions on the edge's line. If
// the caller has no body of its own, the lines are unknown, and all count.
func (q inquiry) callsOnLine() []string {
	var found []string
	for _, c := range q.copies[q.caller] {
		if c.isOwn || q.bodies[q.caller] == nil {
			found = append(found, q.onLine(c.calls)...)
		}
	}
	return found
}

// mayWrap reports whether a function could be the compiler's wrapper of the callee.
func (q inquiry) mayWrap(function string) bool {
	bodies := q.bodies[function]
	return len(bodies) > 0 && bodies[0].start.file == generatedFile && gosym.LastName(function) == gosym.LastName(q.callee)
}

func (q inquiry) leftNoCode() bool {
	isCallee := func(name string) bool { return gosym.LastName(name) == gosym.LastName(q.callee) }
	return slices.ContainsFunc(q.lines, func(at sourceLine) bool { return slices.ContainsFunc(q.inlinedAt[at], isCallee) })
}

func (q inquiry) directRefusal() Decision {
	m := q.remarkOn(q.callee)
	if m == nil {
		return decide(NoBody, "the build compiled no Go code for the callee")
	}
	if cost, ok := strings.CutPrefix(m.refusal, "function too complex: "); ok {
		return decide(TooCostly, "%s", cost)
	}
	switch {
	case m.refusal == "no function body":
		return decide(NoBody, "the callee is not written in Go")
	case m.refusal != "":
		return decide(NotInlinable, "%s", m.refusal)
	case slices.ContainsFunc(q.starts(q.caller), func(start sourceLine) bool { return q.big[start] }):
		return decide(BigCaller, "cost %d, and a caller this large takes only tiny functions", m.cost)
	case q.caller == q.callee || slices.ContainsFunc(q.lines, func(at sourceLine) bool { return q.recursive[at] }):
		return decide(NotInlinable, "recursive")
	}
	return decide(Unexplained, "the callee can be inlined, at cost %d", m.cost)
}

func (q inquiry) indirectRefusal() Decision {
	s := q.site
	isChosen := slices.Contains(s.chosen, q.callee)
	switch {
	case s.devirtualized[q.callee]:
		return decide(Unexplained, "no direct call is left")
	case isChosen && s.bodiless[q.callee]:
		return decide(NoBody, "an indirect call, and the caller's package cannot see the callee")
	case isChosen:
		return decide(Indirect, "%s", cmp.Or(s.refusals[q.callee], "a func value that is a closure or a method"))
	case slices.ContainsFunc(s.chosen, func(chosen string) bool { return s.weights[chosen] >= s.weights[q.callee] }):
		// The compiler judges every hotter callee, but a colder one only as its maps happen to be ordered.
		return decide(ColderCallee, "the compiler chose %s", slices.Min(s.chosen))
	}
	return decide(Indirect, "%s", cmp.Or(s.refusals[q.callee], "no callee fits the call"))
}

// remarkOn returns whether a function can be inlined, or nil if the compiler did not say.
func (l *Log) remarkOn(function string) *remark {
	if m := l.remarksByName[function]; m != nil {
		return m
	}
	// Remarks spell the main package and the instances of generics in other ways than symbols do.
	for _, b := range l.bodies[function] {
		for _, m := range l.remarks[b.start] {
			if gosym.LastName(m.name) == gosym.LastName(function) && gosym.IsShape(m.name) == gosym.IsShape(function) {
				return m
			}
		}
	}
	return nil
}
