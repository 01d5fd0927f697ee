package sampleedit

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

// Nest turns each context into an inlinee of its caller's context, if that has a record.
func Nest(p *samples.Profile, duplicateInBase bool, onLoss loss.Func) *samples.Handle {
	if p.Flags&samples.ContextSensitive == 0 {
		return Share(p)
	}
	d := p.Draft()
	n := nester{refs: p.Refs(), contexts: d.Functions, callees: make([][]int, len(p.Functions)), duplicateInBase: duplicateInBase}
	nested := n.link(p)
	for i := range n.contexts {
		if !nested[i] {
			n.replaceCalls(i)
		}
	}

	d.Flags, d.Functions = d.Flags&^samples.ContextSensitive, nil
	heads := 0
	var entries []samples.Entry
	for i, f := range n.contexts {
		if !nested[i] || duplicateInBase {
			entries = n.appendTree(entries[:0], i, 0)
			d.Add(nil, entries)
			d.Functions[len(d.Functions)-1].Saturated = f.Saturated
		} else if samples.Field(f.Entries, 0, samples.Head) != 0 {
			heads++
		}
	}
	onLoss.Report(loss.Removed, funcref.Ref{}, n.orphans, "the callers of %d contexts, which have no record to be nested in", n.orphans)
	onLoss.Report(loss.Removed, funcref.Ref{}, heads, "the heads of %d contexts that became inlinees", heads)
	onLoss.Report(loss.Removed, funcref.Ref{}, n.otherTargets, "%d call targets on lines that nesting left at zero", n.otherTargets)
	return d.Finish(0, onLoss)
}

// A nester holds the tree of contexts. Each is known by its index in the profile.
type nester struct {
	refs            []funcref.Ref
	contexts        []samples.Function
	callees         [][]int
	duplicateInBase bool

	orphans, otherTargets int
}

// link finds the callees of each context, and returns which contexts are callees.
func (n *nester) link(p *samples.Profile) (nested []bool) {
	nested = make([]bool, len(p.Functions))
	var callers []samples.Frame
	for i, f := range p.Functions {
		if len(f.Context) == 1 {
			continue
		}
		callers = append(callers[:0], f.Context[:len(f.Context)-1]...)
		callers[len(callers)-1].Loc = 0
		if caller, ok := p.FindContext(callers); ok {
			n.callees[caller], nested[i] = append(n.callees[caller], i), true
		} else {
			n.orphans++
		}
	}
	return nested
}

func (n *nester) callSite(callee int) samples.Loc {
	context := n.contexts[callee].Context
	return context[len(context)-2].Loc
}

// rank orders callees as LLVM does. The order matters only to a total that is
// too small for the counts taken off it.
func (n *nester) rank(callee int) uint64 {
	at := n.callSite(callee)
	return uint64(n.refs[n.contexts[callee].Root().Sym].GUID()) + 33*(uint64(at.Discriminator())<<32|uint64(at.Offset()))
}

// replaceCalls takes out of a context, and those below it, the calls that become
// inlinees, and gives each its new total.
func (n *nester) replaceCalls(caller int) {
	f := &n.contexts[caller]
	slices.SortStableFunc(n.callees[caller], func(a, b int) int { return cmp.Compare(n.rank(a), n.rank(b)) })
	own := f.Entries[1:]
	if i := slices.IndexFunc(own, func(e samples.Entry) bool { return e.Key.IsRecord() }); i >= 0 {
		own = own[:i]
	}
	find := func(key samples.Key, sym uint32) (int, bool) {
		return slices.BinarySearchFunc(own, key, func(e samples.Entry, key samples.Key) int {
			return cmp.Or(cmp.Compare(e.Key, key), cmp.Compare(e.Sym, sym))
		})
	}

	// A depth of 0 marks an entry for removal, which leaves the rest searchable.
	total := f.Root().Count
	var calling []int // the lines that the callees are called from
	for _, callee := range n.callees[caller] {
		n.replaceCalls(callee)
		root, at := n.contexts[callee].Root(), n.callSite(callee)
		f.Saturated = f.Saturated || n.contexts[callee].Saturated || total+root.Count < total
		total = sat.Add(total, root.Count)
		line, ok := find(samples.Line.At(at), 0)
		if !ok {
			continue
		}
		calling = append(calling, line)
		if target, ok := find(samples.Target.At(at), root.Sym); ok {
			calls := min(own[target].Count, own[line].Count)
			own[line].Count, own[target].Depth, total = own[line].Count-calls, 0, sat.Sub(total, calls)
		}
	}
	for _, line := range calling {
		if own[line].Count == 0 && own[line].Depth != 0 {
			n.removeLine(own, line)
		}
	}
	f.Entries[0].Count = total
	f.Entries = f.Entries[:1+len(slices.DeleteFunc(f.Entries[1:], func(e samples.Entry) bool { return e.Depth == 0 }))]
}

func (n *nester) removeLine(entries []samples.Entry, line int) {
	entries[line].Depth = 0
	targets := samples.TargetsAfter(entries, line)
	for i := range targets {
		if targets[i].Depth != 0 {
			targets[i].Depth = 0
			n.otherTargets++
		}
	}
}

// appendTree appends a context and those below it, as a record at that depth.
func (n *nester) appendTree(entries []samples.Entry, context int, depth uint32) []samples.Entry {
	root := len(entries)
	for _, e := range n.contexts[context].Entries {
		if e.Key != samples.Head || depth == 0 {
			e.Depth += depth
			entries = append(entries, e)
		}
	}
	if depth > 0 {
		entries[root].Key = samples.Record.At(n.callSite(context))
		if n.duplicateInBase {
			entries = append(entries, samples.Entry{Key: samples.Attributes, Count: samples.DuplicatedInBase, Depth: depth + 1})
		}
	}
	for _, callee := range n.callees[context] {
		entries = n.appendTree(entries, callee, depth+1)
	}
	return entries
}
