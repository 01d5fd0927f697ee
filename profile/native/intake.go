package native

import (
	"cmp"
	"debug/elf"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/callgrind"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/machine/amd64"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/source"
)

// An intake makes the tally of one recording.
type intake struct {
	*tally
	locator   *locator
	fixed     recording.Space // for a recording without maps
	emulators map[*function]*amd64.Emulator
	snapshot  amd64.Snapshot
	// recent counts hops before they go to the map, which saves a fifth of the time of branch records.
	recent [1 << recentBits]countedHop
}

const recentBits = 12

type countedHop struct {
	hop
	count uint64
}

func newIntake(e *Executable) *intake {
	in := &intake{tally: newTally(), locator: e.newLocator(), emulators: map[*function]*amd64.Emulator{}}
	in.evidence = TimerSamples
	return in
}

// The places of samples that are in no file.
const (
	placeKernel      = "[kernel]"
	placeUnknown     = "[unknown]"
	placeOtherEvents = "[other events than the one that best shows where the program runs]"
)

func (in *intake) addSample(s *recording.Sample) error {
	in.period = cmp.Or(in.period, s.Period)
	if s.Space == nil && len(s.Branches) > 0 {
		// llvm-profgen takes branch records without maps, and they show whether they fit.
		if in.fixed == nil {
			in.fixed = in.locator.fixedSpace()
		}
		s.Space = in.fixed
	}
	address, ours := in.locator.locate(s.Space, s.IP)
	if len(s.Branches) > 0 {
		in.evidence = BranchRecords
		address = in.addBranches(s)
		ours = address != outside
	}
	switch mapping := s.Space.Find(s.IP); {
	case ours:
		increase(in.hits, address, s.Count)
		return in.addRegisters(s, address)
	case s.Kernel:
		increase(in.elsewhere, placeKernel, s.Count)
	case mapping == nil:
		increase(in.elsewhere, placeUnknown, s.Count)
	default:
		increase(in.elsewhere, mapping.File.Path, s.Count)
	}
	return nil
}

// addBranches returns the newest address in the executable that a branch went to, or outside.
func (in *intake) addBranches(s *recording.Sample) (newest uint64) {
	// Most branches stay in one mapping, all of whose addresses the loader moved alike.
	var home recording.Mapping
	var slide uint64
	locate := func(address uint64) (uint64, bool) {
		if home.Holds(address) {
			return address - slide, true
		}
		own, ok := in.locator.locate(s.Space, address)
		if ok {
			home = *s.Space.Find(address)
			slide = address - own
		}
		return own, ok
	}
	var until uint64 = outside
	for _, branch := range s.Branches {
		from, _ := locate(branch.From)
		if to, ok := locate(branch.To); ok {
			in.addHop(hop{from: from, to: to, until: until}, s.Count)
			newest = cmp.Or(newest, to)
		}
		until = from
	}
	return newest
}

func (in *intake) addHop(h hop, count uint64) {
	const goldenRatio = 0x9e3779b97f4a7c15 // spreads neighbouring addresses
	slot := &in.recent[(h.from^h.to<<16^h.until<<32)*goldenRatio>>(64-recentBits)]
	if slot.hop != h {
		in.flushHop(slot)
		slot.hop = h
	}
	slot.count = sat.Add(slot.count, count)
}

func (in *intake) flushHop(slot *countedHop) {
	if slot.count > 0 {
		increase(in.hops, slot.hop, slot.count)
		slot.count = 0
	}
}

// addRegisters runs the code forward from a timer sample.
func (in *intake) addRegisters(s *recording.Sample, address uint64) error {
	e := in.locator.Executable
	registers := &s.Registers
	if registers.Present == 0 || in.evidence == BranchRecords || e.file.ELF.Machine != elf.EM_X86_64 {
		return nil
	}
	in.evidence = Registers
	in.snapshot.Slide = s.IP - address
	in.snapshot.IP = address
	if registers.Present>>amd64.PerfIP&1 != 0 {
		// A precise event has the address of an earlier instruction than its registers do.
		in.snapshot.IP = registers.Values[amd64.PerfIP] - in.snapshot.Slide
	}
	f, err := e.functionAt(in.snapshot.IP)
	if f == nil || f.code == nil {
		return err
	}
	emulator := in.emulators[f]
	if emulator == nil {
		emulator = amd64.NewEmulator(f.code, e.file)
		in.emulators[f] = emulator
	}
	in.snapshot.SetRegisters(registers.Present, &registers.Values)
	emulator.Run(&in.snapshot, func(from, to uint64) {
		if !e.file.IsCode(to) {
			to = outside
		}
		increase(in.directions, recording.Branch{From: from, To: to}, s.Count)
	})
	return nil
}

func (in *intake) readTrace(src *source.Source) (*recording.Facts, error) {
	var files recording.Files
	trace, err := callgrind.Read(src, func(path string) bool {
		return in.locator.match(files.Intern(path, nil)) == byName
	})
	if err != nil {
		return nil, err
	}
	in.evidence = ExactCounts
	in.locator.trustedName = true
	in.hits = trace.Counts
	in.elsewhere = trace.Elsewhere
	for jump, count := range trace.Jumps {
		in.hops[hop{from: jump.From, to: jump.To}] = count
	}
	return &recording.Facts{Files: files.List}, nil
}

// finish refuses a recording that is not of this executable.
func (in *intake) finish(facts *recording.Facts) (*tally, error) {
	for i := range in.recent {
		in.flushHop(&in.recent[i])
	}
	in.lost = facts.Lost
	in.byName = in.locator.trustedName
	if len(in.hits) == 0 {
		var busiest string
		if places := sortedPlaces(in.elsewhere); len(places) > 0 {
			busiest = places[0].Place
		}
		return nil, in.locator.whyNoSamples(facts.Files, busiest)
	}
	if facts.OtherEvents > 0 {
		in.elsewhere[placeOtherEvents] = facts.OtherEvents
	}
	var stack sourceStack
	for _, address := range slices.Sorted(maps.Keys(in.hits)) {
		f, err := in.locator.functionAt(address)
		if err != nil {
			return nil, err
		}
		switch {
		case f == nil:
			increase(in.elsewhere, in.locator.whyNoFunction(address), in.hits[address])
		case !f.source.Unit.Split && !stack.set(f.source, funcref.Ref{}, address):
			increase(in.elsewhere, placeNoNames, in.hits[address])
		default:
			increase(in.samples, f, in.hits[address])
		}
	}
	if !in.byName {
		return in.tally, nil
	}
	return in.tally, in.checkFit()
}

// misfitShare is the share of addresses that may be no instruction's. In a rebuilt x86-64
// executable it is about three quarters. It is not 0, since processors record some stray branches.
const misfitShare = 0.02

// checkFit stands in for a build ID. Samples are at the starts of instructions, and taken
// branches start at jumps, calls and returns.
func (in *intake) checkFit() error {
	var all, misfits float64
	check := func(address, count uint64, transfers bool) error {
		f, err := in.locator.functionAt(address)
		if f == nil || f.code == nil {
			return err
		}
		// A count weighs no more than this, so that one loop that happens to fit cannot outvote the rest.
		const mostWeight = 100
		weight := float64(min(count, mostWeight))
		all += weight
		if i, ok := f.code.Index(address); !ok || transfers && !f.code.Instructions[i].Kind.Transfers() {
			misfits += weight
		}
		return nil
	}
	for address, count := range in.hits {
		if err := check(address, count, false); err != nil {
			return err
		}
	}
	for h, count := range in.hops {
		if h.from == h.to {
			continue // a rep prefix
		}
		if err := check(h.from, count, true); err != nil {
			return err
		}
	}
	stray := float64(in.locator.outside)
	if misfits+stray > misfitShare*(all+stray) {
		return in.locator.rebuilt()
	}
	return nil
}
