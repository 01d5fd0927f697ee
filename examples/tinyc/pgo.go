package main

import (
	"fmt"
	"go/token"
	"hash/fnv"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
)

// plan is where both builds start, so both get the same counters and the same hash.
func (f *function) plan() (*cfg.Plan, error) {
	opts := &cfg.PlaceOptions{CountEntry: true, Salt: f.checksum()}
	successors := make([][]int, len(f.blocks))
	for i, b := range f.blocks {
		successors[i] = b.successors
		if slices.ContainsFunc(b.code, (*instruction).mayStop) {
			opts.MayNotReturn = append(opts.MayNotReturn, i)
		}
	}
	graph, err := cfg.NewGraph(successors)
	if err != nil {
		return nil, err
	}
	return graph.PlaceCounters(opts)
}

// checksum changes with any edit of the code, even one that leaves its graph alone.
func (f *function) checksum() uint64 {
	sum := fnv.New64a()
	for _, b := range f.blocks {
		for _, in := range b.code {
			fmt.Fprintln(sum, in.op, in.result, in.operator, in.callee, in.args)
		}
		fmt.Fprintln(sum, b.value)
	}
	return sum.Sum64()
}

// instrument adds the plan's counters, and a value site before each indirect call.
func (f *function) instrument() error {
	plan, err := f.plan()
	if err != nil {
		return err
	}
	// Sites are numbered in the order that annotate.Counters expects: by block.
	site := 0
	for _, b := range f.blocks {
		var code []*instruction
		for _, in := range b.code {
			if in.isIndirectCall() {
				code = append(code, &instruction{op: opNoteCallee, callee: in.callee, index: site})
				site++
			}
			code = append(code, in)
		}
		b.code = code
	}

	counters := plan.Counters()
	for i, c := range counters {
		count := &instruction{op: opCount, index: i}
		b := f.blocks[c.Block]
		switch c.Place {
		case cfg.InBlock, cfg.OnEntry: // no edge leads to tinyc's entry block
			b.code = slices.Insert(b.code, 0, count)
		case cfg.InSource:
			b.code = append(b.code, count)
		case cfg.InTarget:
			target := f.blocks[b.successors[c.Slot]]
			target.code = slices.Insert(target.code, 0, count)
		case cfg.OnSplitEdge:
			split := block{code: []*instruction{count}, successors: []int{b.successors[c.Slot]}}
			b.successors[c.Slot] = f.addBlock(split)
		}
	}
	f.hash = plan.Hash()
	f.counters = len(counters)
	return nil
}

// annotate puts the profile's counts on the function, its branches and its calls.
// It reports whether they had to be adjusted.
func (f *function) annotate(counts *profile.Instr) (adjusted bool, err error) {
	name := funcref.Name(f.name)
	records, err := counts.LookupAll(name)
	if err != nil {
		return false, err
	}
	// Most functions of a large program never ran, and those need no plan.
	if !slices.ContainsFunc(records, hasCounts) {
		f.entryCount = branchweight.EntryCountNode(0)
		return false, nil
	}
	plan, err := f.plan()
	if err != nil {
		return false, err
	}
	record, err := counts.Lookup(name, plan.Hash())
	if err != nil {
		return false, err
	}
	result, err := annotate.Counters(plan, record, f.sites())
	if err != nil {
		return false, err
	}

	f.entryCount = branchweight.EntryCountNode(result.EntryCount)
	for i, b := range f.blocks {
		b.weights = result.Weights[i]
	}
	for _, call := range result.Calls {
		in := f.blocks[call.Block].code[call.Site]
		in.prof = branchweight.ValueProfileNode(call.ValueProfile(len(call.Targets)))
	}
	return result.Flow.Adjusted, nil
}

func hasCounts(record profile.InstrRecord) bool {
	counted := slices.ContainsFunc(record.Counters(), func(count uint64) bool { return count > 0 })
	return counted || record.Mark() != profile.MarkNone
}

// sites has one site for each instruction, and marks the calls that need targets.
func (f *function) sites() [][]annotate.Site {
	sites := make([][]annotate.Site, len(f.blocks))
	for i, b := range f.blocks {
		for _, in := range b.code {
			sites[i] = append(sites[i], annotate.Site{Indirect: in.isIndirectCall()})
		}
	}
	return sites
}

// promoteCalls gives each hot indirect call a direct call of its usual targets, which
// LLVM can then inline.
func (f *function) promoteCalls(program map[funcref.GUID]*function, hot uint64) {
	// The code after a promoted call moves to a new block, which the queue then gets.
	for queue := slices.Clone(f.blocks); len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		for i, call := range b.code {
			promotions, left := branchweight.Promote(call.prof, &branchweight.PromoteOptions{
				MinTotal: hot,
				CanCall: func(guid uint64) bool {
					target := program[funcref.GUID(guid)]
					return target != nil && target.params == len(call.args)
				},
			})
			if len(promotions) == 0 {
				continue
			}
			rest := *b
			rest.code = b.code[i+1:]
			after := f.addBlock(rest)
			queue = append(queue, f.blocks[after])

			*b = block{code: slices.Clip(b.code[:i])}
			for _, p := range promotions {
				b.weights = p.Guard
				b = f.callDirectlyIf(b, *call, symbol(program[funcref.GUID(p.Target)].name), after)
			}
			call.prof = left
			b.code = append(b.code, call)
			b.successors = []int{after}
			break
		}
	}
}

// callDirectlyIf ends a block with a test of the call's callee. If that is the target,
// it is called directly. It returns the block that runs otherwise.
func (f *function) callDirectlyIf(b *block, call instruction, target symbol, after int) *block {
	test := &instruction{op: opBinary, operator: token.EQL, args: []operand{call.callee, target}}
	test.result = f.newVariable()
	call.callee = target
	call.prof = branchweight.Node{}
	direct := f.addBlock(block{code: []*instruction{&call}, successors: []int{after}})
	otherwise := f.addBlock(block{})

	b.code = append(b.code, test)
	b.value = test.result
	b.successors = []int{direct, otherwise}
	return f.blocks[otherwise]
}
