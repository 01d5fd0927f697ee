package elffile

import "debug/elf"

// Import returns the name of the symbol whose address the loader stores in a slot, or "".
func (f *File) Import(slot uint64) string { return f.relocated().imports[slot] }

// relocations say what the loader stores at each address.
type relocations struct {
	relative map[uint64]uint64
	imports  map[uint64]string
}

// relocated reads the dynamic relocations of x86-64 and arm64. They only sharpen
// what is known, so damaged ones are passed over.
func (f *File) relocated() *relocations {
	const packedRelocations elf.SectionType = 19 // SHT_RELR
	if f.relocations != nil {
		return f.relocations
	}
	f.relocations = &relocations{relative: map[uint64]uint64{}, imports: map[uint64]string{}}
	symbols, _ := readSymbols(f.ELF.DynamicSymbols)
	for _, section := range f.ELF.Sections {
		switch {
		case section.Flags&elf.SHF_ALLOC == 0:
		case section.Type == elf.SHT_RELA: //nolint:misspell // ELF's name
			entries, _ := section.Data()
			f.addRelocations(entries, symbols)
		case section.Type == packedRelocations:
			entries, _ := section.Data()
			f.addPackedRelocations(entries)
		}
	}
	return f.relocations
}

func (f *File) addRelocations(entries []byte, symbols []elf.Symbol) {
	const entrySize = 24
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		slot := f.ELF.ByteOrder.Uint64(entries)
		info := f.ELF.ByteOrder.Uint64(entries[8:])
		symbol := uint64(elf.R_SYM64(info))
		switch kind := elf.R_TYPE64(info); {
		case kind == uint32(elf.R_X86_64_RELATIVE), kind == uint32(elf.R_AARCH64_RELATIVE):
			f.relocations.relative[slot] = f.ELF.ByteOrder.Uint64(entries[16:])
		case symbol > 0 && symbol <= uint64(len(symbols)):
			f.relocations.imports[slot] = symbols[symbol-1].Name // debug/elf leaves out symbol 0
		}
	}
}

// addPackedRelocations reads a list of slots that hold their own targets. An even entry
// is a slot. An odd one has a bit for each of the 63 slots that come next.
func (f *File) addPackedRelocations(entries []byte) {
	var next uint64
	for ; len(entries) >= 8; entries = entries[8:] {
		entry := f.ELF.ByteOrder.Uint64(entries)
		slots := 63
		chosen := entry >> 1
		if entry&1 == 0 {
			next = entry
			slots = 1
			chosen = 1
		}
		for i := range slots {
			if s := f.segment(elf.PT_LOAD, next); s != nil && chosen>>i&1 != 0 {
				f.relocations.relative[next], _ = f.initial(s, next, 8)
			}
			next += 8
		}
	}
}
