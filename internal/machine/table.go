package machine

import "slices"

// Memory is the part of an executable that the program cannot change.
type Memory interface {
	// Constant returns the number of 1 to 8 bytes at an address.
	Constant(address uint64, size int) (uint64, bool)
	// Pointer returns the address that is stored at an address.
	Pointer(address uint64) (uint64, bool)
	// IsCode reports whether an address is in an executable segment.
	IsCode(address uint64) bool
}

// A Table holds the targets of an indirect jump. An entry of 8 bytes is an
// address. A smaller one is shifted left, and added to Base.
type Table struct {
	Address   uint64
	EntrySize int
	Signed    bool
	Shift     uint8
	Base      uint64
	Entries   int // 0 if the code does not show it
}

// maxTableEntries bounds the reading of a table whose length is not known.
const maxTableEntries = 1 << 16

func (t Table) target(memory Memory, entry uint64) (uint64, bool) {
	if t.EntrySize == 8 {
		return memory.Pointer(entry)
	}
	offset, ok := memory.Constant(entry, t.EntrySize)
	if t.Signed {
		unused := 64 - 8*t.EntrySize
		offset = uint64(int64(offset<<unused) >> unused)
	}
	return t.Base + offset<<t.Shift, ok
}

// tableTargets returns the distinct instructions that a table leads to. The table
// ends at an entry that leads out of the function, or at the next of the sorted
// addresses that the function refers to.
func (f *Function) tableTargets(t Table, memory Memory, references []uint64) []int {
	entries := maxTableEntries
	if t.Entries > 0 {
		entries = min(entries, t.Entries)
	}
	if next, _ := slices.BinarySearch(references, t.Address+1); next < len(references) {
		entries = int(min(uint64(entries), (references[next]-t.Address)/uint64(t.EntrySize)))
	}
	var targets []int
	for entry := range entries {
		address, ok := t.target(memory, t.Address+uint64(entry*t.EntrySize))
		if !ok {
			break
		}
		i, isInstruction := f.Index(address)
		if isInstruction {
			targets = append(targets, i)
			continue
		}
		// A case that cannot happen has a label after the function's last instruction.
		if i == 0 || f.Instructions[i-1].End() != address {
			break
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// references returns the fixed addresses in the function's operands, sorted.
func (f *Function) references() []uint64 {
	var addresses []uint64
	for _, in := range f.Instructions {
		if in.Target != 0 && (in.Kind == Plain || in.Kind == IndirectJump) {
			addresses = append(addresses, in.Target)
		}
	}
	slices.Sort(addresses)
	return addresses
}

// A tableSearch finds the jump tables of one function.
type tableSearch struct {
	*Function
	memory  Memory
	sources map[int][]int // for an instruction, the branches and jumps that lead to it
	seen    []int         // for an instruction, the last search that came by
	search  int
}

// jumpTargets returns the instructions that each indirect jump with a table leads to.
func (f *Function) jumpTargets(memory Memory) map[int][]int {
	var pending []int
	for i, in := range f.Instructions {
		if in.Kind == IndirectJump {
			pending = append(pending, i)
		}
	}
	if pending == nil {
		return nil
	}
	s := tableSearch{Function: f, memory: memory, sources: map[int][]int{}, seen: make([]int, len(f.Instructions))}
	for i := range f.Instructions {
		if target, ok := f.localTarget(i); ok {
			s.sources[target] = append(s.sources[target], i)
		}
	}
	return s.resolve(pending)
}

func (s *tableSearch) resolve(pending []int) map[int][]int {
	references := s.references()
	byTable := map[Table][]int{}
	byJump := map[int][]int{}
	// The way back from a jump to its table's address may lead through another table.
	for before := 0; before != len(pending); {
		before = len(pending)
		pending = slices.DeleteFunc(pending, func(jump int) bool {
			table, ok := s.architecture.JumpTable(s.Function, jump, s.writer)
			if !ok {
				return false
			}
			if _, known := byTable[table]; !known {
				byTable[table] = s.tableTargets(table, s.memory, references)
				for _, target := range byTable[table] {
					s.sources[target] = append(s.sources[target], jump)
				}
			}
			byJump[jump] = byTable[table]
			return true
		})
	}
	return byJump
}

// writer is a [WriterFunc]. It takes the nearest writer on any path, since a
// compiler gives a table's address to the register on all of them.
func (s *tableSearch) writer(reader int, register uint8) (int, bool) {
	s.search++
	queue := s.appendPredecessors(nil, reader)
	for ; len(queue) > 0; queue = queue[1:] {
		i := queue[0]
		switch in := &s.Instructions[i]; {
		case s.seen[i] == s.search:
		case in.Writes>>register&1 == 0:
			s.seen[i] = s.search
			queue = s.appendPredecessors(queue, i)
		case !in.Kind.IsCall(): // a call that loses the register is one that never returns
			return i, true
		}
	}
	return 0, false
}

func (s *tableSearch) appendPredecessors(list []int, i int) []int {
	if i > 0 && s.HasNext(i-1) && s.Instructions[i-1].Kind.goesOn() {
		list = append(list, i-1)
	}
	return append(list, s.sources[i]...)
}

// goesOn reports whether the next instruction can follow.
func (k Kind) goesOn() bool { return k <= Branch || k.IsCall() }

// localTarget returns the instruction of f that instruction i branches or jumps to.
func (f *Function) localTarget(i int) (int, bool) {
	in := &f.Instructions[i]
	if in.Kind != Branch && in.Kind != Jump {
		return 0, false
	}
	return f.Index(in.Target)
}
