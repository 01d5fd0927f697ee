package native

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
)

// A goUnwinder puts back the caller that frame pointers skip. Until a function has set
// the pointer, which a small leaf never does, it is its caller's. So where main calls
// parse and parse calls next, the stack shows main calling next.
type goUnwinder struct {
	*goStacks
	// skips says that the stacks were found by frame pointers.
	skips bool
	// entered has, for each call, the functions that other samples show it to enter.
	entered map[uint64]map[uint64]bool
	// methods has the one name of those, if they are methods. A call through an
	// interface enters no method of another name.
	methods map[uint64]string
	// ofFuncValue has the calls that entered something other than a method.
	ofFuncValue map[uint64]bool
	// seen has how often the return address of each call was sampled, or on a stack.
	seen map[uint64]float64
	// owed has the fraction of a sample that each call has yet to get.
	owed map[uint64]float64

	byName          map[string]*debuginfo.Function
	calls           map[*function]map[uint64][]*machine.Instruction
	frameSetAt      map[*function]uint64
	all             float64
	shared, unknown float64 // the weight whose call is one of several, or was not found
}

func newGoUnwinder(s *goStacks, stacks []goStack) (*goUnwinder, error) {
	u := &goUnwinder{
		goStacks:    s,
		entered:     map[uint64]map[uint64]bool{},
		methods:     map[uint64]string{},
		ofFuncValue: map[uint64]bool{},
		seen:        map[uint64]float64{},
		owed:        map[uint64]float64{},
		calls:       map[*function]map[uint64][]*machine.Instruction{},
		frameSetAt:  map[*function]uint64{},
	}
	var calls, others int // of the places above the leaf's caller
	var skipped, kept int // of the frameless leaves below a direct call
	for _, stack := range stacks {
		value := math.Abs(float64(s.values[stack]))
		u.all += value
		u.seen[stack[0].address] += value
		for i := 1; i < len(stack) && stack[i].address != 0; i++ {
			callee, err := u.decodedAt(stack[i-1].address)
			if err != nil {
				return nil, err
			}
			call, err := u.instructionBefore(stack[i].address)
			switch {
			case err != nil:
				return nil, err
			case callee == nil:
			case call == nil || !call.Kind.IsCall():
				others++
			case i > 1 || u.hasFrameAt(callee, stack[0].address):
				calls++
				u.noteCall(call, callee, value)
			case call.Kind == machine.Call && call.Target == callee.code.Entry:
				kept++
			case call.Kind == machine.Call:
				skipped++
			}
		}
	}
	// Only a function that a signal interrupted is left at another instruction than a call.
	if others > calls+skipped+kept {
		return nil, u.rebuilt()
	}
	u.skips = s.given == nil || skipped > kept
	return u, nil
}

func (u *goUnwinder) noteCall(call *machine.Instruction, callee *function, value float64) {
	u.seen[call.End()] += value
	if u.entered[call.Address] == nil {
		u.entered[call.Address] = map[uint64]bool{}
		u.methods[call.Address] = methodOf(callee)
	} else if !u.entered[call.Address][callee.code.Entry] && u.methods[call.Address] != methodOf(callee) {
		u.methods[call.Address] = ""
	}
	if !u.entered[call.Address][callee.code.Entry] && methodOf(callee) == "" {
		u.ofFuncValue[call.Address] = true
	}
	u.entered[call.Address][callee.code.Entry] = true
}

// decodedAt returns nil where there is no function, or one that cannot be decoded.
func (u *goUnwinder) decodedAt(address uint64) (*function, error) {
	f, err := u.functionAt(address)
	if f == nil || f.code == nil {
		return nil, err
	}
	return f, nil
}

// instructionBefore returns the call of a return address. Some profilers give that
// address as it is, and some less one.
func (u *goUnwinder) instructionBefore(address uint64) (*machine.Instruction, error) {
	f, err := u.decodedAt(address - 1)
	if f == nil {
		return nil, err
	}
	code := f.code.Instructions
	return &code[sort.Search(len(code)-1, func(i int) bool { return code[i].End() >= address })], nil
}

// frameSetters start the instructions that end Go's prologues: MOVQ SP, BP; two forms
// of LEAQ n(SP), BP before Go 1.21; and SUB $8, RSP, R29 on arm64.
var frameSetters = [...]string{"\x48\x89\xe5", "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24", "\xfd\x23\x00\xd1"}

// hasFrameAt reports whether the frame pointer is a function's own at an address in it.
func (u *goUnwinder) hasFrameAt(f *function, address uint64) bool {
	setAt, ok := u.frameSetAt[f]
	if !ok {
		setAt = math.MaxUint64
		for i, in := range f.code.Instructions {
			sets := func(prefix string) bool { return bytes.HasPrefix(f.code.Code(i), []byte(prefix)) }
			if slices.ContainsFunc(frameSetters[:], sets) {
				setAt = in.Address
				break
			}
		}
		u.frameSetAt[f] = setAt
	}
	i, ok := f.code.Index(address)
	return address > setAt && (!ok || f.code.Instructions[i].Kind != machine.Return)
}

// complete gives add the stacks that a sampled one stands for.
func (u *goUnwinder) complete(stack goStack, value int64, add func([]goPlace, int64) error) error {
	places, err := u.callPlaces(stack)
	if err != nil {
		return err
	}
	calls, replaces, err := u.missingCalls(stack)
	switch {
	case err != nil:
		return err
	case calls == nil:
		return add(places, value)
	case len(calls) == 0:
		u.unknown += math.Abs(float64(value))
		return add(places[:1], value)
	case len(calls) > 1:
		u.shared += math.Abs(float64(value))
	}

	// The calls share as they were seen to return. One that never was must not become hot.
	weightOf := func(call *machine.Instruction) float64 { return u.seen[call.End()] }
	var total float64
	for _, call := range calls {
		total += weightOf(call)
	}
	if total == 0 {
		weightOf = func(*machine.Instruction) float64 { return 1 }
		total = float64(len(calls))
	}
	above := places[min(1+replaces, len(places)):]
	for _, call := range calls {
		due := u.owed[call.Address] + float64(float64(value)*(weightOf(call)/total))
		part := math.Round(due)
		u.owed[call.Address] = due - part
		if part == 0 {
			continue
		}
		if err := add(append([]goPlace{places[0], {address: call.Address}}, above...), int64(part)); err != nil {
			return err
		}
	}
	return nil
}

// callPlaces returns a stack with each return address replaced by that of its call.
func (u *goUnwinder) callPlaces(stack goStack) ([]goPlace, error) {
	places := []goPlace{stack[0]}
	for i := 1; i < len(stack) && stack[i] != (goPlace{}); i++ {
		place := stack[i]
		in, err := u.instructionBefore(place.address)
		if err != nil {
			return nil, err
		}
		if in != nil && in.Kind.IsCall() {
			place.address = in.Address
		} else if in != nil && u.inOneFunction(stack[i-1].address, place.address) {
			continue // Go's profiler marks an inlined call so, and the address below has that frame already
		}
		places = append(places, place)
	}
	return places, nil
}

func (u *goUnwinder) inOneFunction(a, b uint64) bool {
	// Both have been looked up before, so neither fails.
	first, _ := u.debug.FunctionAt(a)
	second, _ := u.debug.FunctionAt(b)
	return first == second
}

// missingCalls returns the calls that may have entered a stack's leaf, or nil if the
// stack has that call. They take the place of so many of its callers.
func (u *goUnwinder) missingCalls(stack goStack) (calls []*machine.Instruction, replaces int, err error) {
	if stack[1].given > 0 {
		calls, err = u.callsByName(stack[0], stack[1])
		return calls, 1, err
	}
	leaf, err := u.decodedAt(stack[0].address)
	if leaf == nil || !u.skips || u.hasFrameAt(leaf, stack[0].address) {
		return nil, 0, err
	}
	above, err := u.instructionBefore(stack[1].address)
	if above == nil || !above.Kind.IsCall() {
		return nil, 0, err
	}
	parents := []uint64{above.Target}
	if above.Kind == machine.IndirectCall {
		parents = slices.Sorted(maps.Keys(u.entered[above.Address]))
	}

	direct := []*machine.Instruction{}
	indirect := []*machine.Instruction{}
	for _, entry := range parents {
		parent, err := u.decodedAt(entry)
		if err != nil {
			return nil, 0, err
		}
		if parent == nil {
			continue
		}
		byTarget, err := u.callsIn(parent)
		if err != nil {
			return nil, 0, err
		}
		direct = append(direct, byTarget[leaf.code.Entry]...)
		indirect = append(indirect, byTarget[anyTarget]...)
	}
	if len(direct) > 0 {
		return direct, 0, nil
	}
	return u.likelyToEnter(leaf, indirect), 0, nil
}

// likelyToEnter narrows indirect calls down to those that would enter a leaf.
func (u *goUnwinder) likelyToEnter(leaf *function, calls []*machine.Instruction) []*machine.Instruction {
	method := methodOf(leaf)
	calls = slices.DeleteFunc(calls, func(call *machine.Instruction) bool {
		other := u.methods[call.Address]
		return other != "" && other != method
	})
	// A func value seldom is a method itself, since that of x.M is a wrapper.
	isOfFuncValue := func(call *machine.Instruction) bool { return u.ofFuncValue[call.Address] }
	others := slices.DeleteFunc(slices.Clone(calls), isOfFuncValue)
	if method != "" && len(others) > 0 {
		return others
	}
	return calls
}

// methodOf returns the name of a method, or "" for another function.
func methodOf(f *function) string {
	symbol, _ := gosym.Parse(gosym.WithoutTypeArgs(f.source.Name))
	if symbol.Receiver == "" || symbol.Suffix != "" {
		return ""
	}
	return symbol.Name
}

// anyTarget stands for the target of an indirect call.
const anyTarget = 0

// callsIn returns a function's calls, by their targets and by the functions that those jump to.
func (u *goUnwinder) callsIn(f *function) (map[uint64][]*machine.Instruction, error) {
	if calls, ok := u.calls[f]; ok {
		return calls, nil
	}
	calls := map[uint64][]*machine.Instruction{}
	for i := range f.code.Instructions {
		switch in := &f.code.Instructions[i]; in.Kind {
		case machine.Call:
			callee, err := u.decodedAt(in.Target)
			if err != nil {
				return nil, err
			}
			calls[in.Target] = append(calls[in.Target], in)
			for _, target := range tailCallsOf(callee) {
				calls[target] = append(calls[target], in)
			}
		case machine.IndirectCall:
			calls[anyTarget] = append(calls[anyTarget], in)
		}
	}
	u.calls[f] = calls
	return calls, nil
}

// tailCallsOf returns where a function, which may be nil, jumps out of itself. Go's
// assembly does so to share code, as memequal does with memeqbody.
func tailCallsOf(f *function) (targets []uint64) {
	if f == nil {
		return nil
	}
	for _, in := range f.code.Instructions {
		if in.Kind != machine.Jump {
			continue
		}
		if _, inside := f.code.Index(in.Target); !inside && !slices.Contains(targets, in.Target) {
			targets = append(targets, in.Target)
		}
	}
	return targets
}

// callsByName finds the calls between two locations that have no addresses. That gives
// back their lines and inlined frames, if the file has none. Otherwise it returns nil.
func (u *goUnwinder) callsByName(leaf, above goPlace) ([]*machine.Instruction, error) {
	if leaf.given == 0 || u.hasInlineFrames {
		return nil, nil
	}
	callee, err := u.functionOf(leaf)
	if callee == nil {
		return nil, err
	}
	caller, err := u.functionOf(above)
	if caller == nil {
		return nil, err
	}
	byTarget, err := u.callsIn(caller)
	if err != nil {
		return nil, err
	}
	calls := byTarget[callee.code.Entry]
	line := u.given.Locations[above.given-1].Frames[0].Line
	onLine := slices.DeleteFunc(slices.Clone(calls), func(call *machine.Instruction) bool {
		frames := caller.source.AppendStack(nil, call.Address)
		return !slices.ContainsFunc(frames, func(f debuginfo.Frame) bool { return int64(f.Line) == line })
	})
	if len(onLine) > 0 {
		return onLine, nil
	}
	return calls, nil
}

func (u *goUnwinder) functionOf(place goPlace) (*function, error) {
	if u.byName == nil {
		u.byName = map[string]*debuginfo.Function{}
		for f, err := range u.debug.Functions() {
			if err != nil {
				return nil, u.named(err)
			}
			if f.StartLine > 1 || u.byName[f.Name] == nil { // a wrapper can share its name
				u.byName[f.Name] = f
			}
		}
	}
	f := u.byName[u.given.Names[u.given.Locations[place.given-1].Frames[0].Name]]
	if f == nil {
		return nil, nil
	}
	return u.decodedAt(f.Ranges[0].Start)
}

func (u *goUnwinder) report(onLoss loss.Func) {
	oneSample := float64(u.sampling.OneSample())
	count := func(weight float64) int { return int(min(math.Ceil(weight/oneSample), math.MaxInt32)) }
	onLoss.Report(loss.Ambiguous, funcref.Ref{}, count(u.shared),
		"%.1f%% of the samples lack the call of their leaf, and were shared among several that could be it",
		100*u.shared/u.all)
	onLoss.Report(loss.Unstored, funcref.Ref{}, count(u.unknown),
		"%.1f%% of the samples lack the call of their leaf, and none was found", 100*u.unknown/u.all)
}
