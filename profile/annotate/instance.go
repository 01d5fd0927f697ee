package annotate

import "github.com/pgokit/pgokit/funcref"

// An instance is a function's samples in one setting, such as one inlined copy.
// Copies are solved apart because each was optimized apart: a line that one copy
// lacks would otherwise seem to have run less often than its neighbours.
type instance struct {
	function *function
	counts   map[*line]uint64
	callees  map[*callGroup]*byFunction[callee]
	// spliced lists, by block, the copies that are entered each time the block runs.
	spliced map[int][]*instance
	head    uint64
	// hasCopies says that head leaves out the calls of some inlined copies.
	hasCopies bool
	// sampled says that some count is not zero, here or in a copy within.
	sampled bool

	estimate
}

// An estimate is the latest flow through an instance.
type estimate struct {
	calls  uint64
	blocks []uint64
	edges  [][]uint64
	// unseen marks the branches of which the instance's own samples say nothing.
	unseen []bool
	// guessed and open are as in a [cfg.Flow], with the hints counted as data.
	guessed, open []bool
}

// A callee is what an instance's samples say of the calls from one line to one function.
type callee struct {
	calls uint64 // as a call target
	// copy is the inlined copy, if it is spliced in.
	copy *instance
	// inlined says that there is a copy, and entries how often it seems to have
	// been entered, by its first lines. If that is doubtful, it may be far too low.
	inlined  bool
	entries  uint64
	doubtful bool
}

func (f *function) newInstance() *instance {
	in := &instance{function: f, counts: map[*line]uint64{}}
	f.instances = append(f.instances, in)
	return in
}

func (f *function) baseInstance() *instance {
	if f.base == nil {
		f.base = f.newInstance()
	}
	return f.base
}

// callee returns the entry for a function that a group calls, making it if need be.
func (in *instance) callee(group *callGroup, function funcref.Ref) *callee {
	if in.callees == nil {
		in.callees = map[*callGroup]*byFunction[callee]{}
	}
	if in.callees[group] == nil {
		in.callees[group] = &byFunction[callee]{}
	}
	return in.callees[group].findOrAdd(function)
}

// splice returns the copy of f that a group of the instance calls, making it if need be.
func (in *instance) splice(group *callGroup, f *function) *instance {
	c := in.callee(group, f.Function)
	if c.copy == nil {
		c.copy = f.newInstance()
		if in.spliced == nil {
			in.spliced = map[int][]*instance{}
		}
		in.spliced[group.block] = append(in.spliced[group.block], c.copy)
	}
	return c.copy
}
