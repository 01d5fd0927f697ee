package sampleedit

import (
	"cmp"
	"math"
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
	n := nester{
		refs:            p.Refs(),
		contexts:        p.Draft().Functions,
		callees:         make([][]int, len(p.Functions)),
		duplicateInBase: duplicateInBase,
	}
	nested := n.link(p)
	for i := range n.contexts {
		if !nested[i] {
			n.replaceCalls(i)
		}
	}

	d := emptyDraft(p)
	d.Flags &^= samples.ContextSensitive
	heads := 0
	var entries []samples.Entry
	for i, f := range n.contexts {
		if nested[i] && !duplicateInBase {
			if samples.Field(f.Entries, 0, samples.Head) != 0 {
				heads++
			}
			continue
		}
		entries = n.appendTree(entries[:0], i, 0)
		function := d.Add(nil, entries)
		if f.Saturated {
			d.Functions[function].Saturated = true
		}
	}
	reportCount(onLoss, "the callers of %d contexts, which have no record to be nested in", n.orphans)
	reportCount(onLoss, "the heads of %d contexts that became inlinees", heads)
	reportCount(onLoss, "%d call targets on lines that nesting left at zero", n.otherTargets)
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
			n.callees[caller] = append(n.callees[caller], i)
			nested[i] = true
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
	site := uint64(at.Discriminator())<<32 | uint64(at.Offset())
	guid := n.refs[n.contexts[callee].Root().Sym].GUID()
	return uint64(guid) + 33*site // LLVM's hash of a call site, which wraps
}

// replaceCalls takes out of a context, and those below it, the calls that become
// inlinees, and gives each its new total.
func (n *nester) replaceCalls(caller int) {
	f := &n.contexts[caller]
	slices.SortStableFunc(n.callees[caller], func(a, b int) int { return cmp.Compare(n.rank(a), n.rank(b)) })
	linesEnd, _ := samples.Parts(f.Entries, 0)
	own := f.Entries[1:linesEnd]

	total := f.Root().Count
	var calling []int // the lines that the callees are called from
	for _, callee := range n.callees[caller] {
		n.replaceCalls(callee)
		root := n.contexts[callee].Root()
		at := n.callSite(callee)
		f.Saturated = f.Saturated || n.contexts[callee].Saturated
		total = add(f, total, root.Count)
		line, ok := search(own, samples.Line.At(at), 0)
		if !ok {
			continue
		}
		calling = append(calling, line)
		if target, ok := search(own, samples.Target.At(at), root.Sym); ok {
			calls := min(own[target].Count, own[line].Count)
			own[line].Count -= calls
			total = sat.Sub(total, calls)
			own[target].Depth = removed
		}
	}
	for _, line := range calling {
		if own[line].Count == 0 && own[line].Depth != removed {
			n.removeLine(own, line)
		}
	}
	f.Entries[0].Count = total
	f.Entries = slices.DeleteFunc(f.Entries, func(e samples.Entry) bool { return e.Depth == removed })
}

// removed is the depth that marks an entry for removal. Until all are marked they
// stay where they are, so that indexes stay valid.
const removed = math.MaxUint32

// search finds an entry among sorted siblings that are not records.
func search(siblings []samples.Entry, key samples.Key, sym uint32) (int, bool) {
	return slices.BinarySearchFunc(siblings, key, func(e samples.Entry, key samples.Key) int {
		return cmp.Or(cmp.Compare(e.Key, key), cmp.Compare(e.Sym, sym))
	})
}

// removeLine marks a line and its targets.
func (n *nester) removeLine(entries []samples.Entry, line int) {
	entries[line].Depth = removed
	targets := samples.TargetsAfter(entries, line)
	for i := range targets {
		if targets[i].Depth != removed {
			targets[i].Depth = removed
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
			mark := samples.Entry{Key: samples.Attributes, Count: samples.DuplicatedInBase, Depth: depth + 1}
			entries = append(entries, mark)
		}
	}
	for _, callee := range n.callees[context] {
		entries = n.appendTree(entries, callee, depth+1)
	}
	return entries
}
