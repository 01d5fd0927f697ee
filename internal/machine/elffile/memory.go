package elffile

import (
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/pgokit/pgokit/internal/fault"
)

// CodeAddress returns the address of the code at an offset of the file.
func (f *File) CodeAddress(offset uint64) (uint64, bool) {
	for _, s := range f.ELF.Progs {
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && offset-s.Off < s.Filesz {
			return offset - s.Off + s.Vaddr, true
		}
	}
	return 0, false
}

// IsCode reports whether an address is in an executable segment.
func (f *File) IsCode(address uint64) bool {
	s := f.segment(elf.PT_LOAD, address)
	return s != nil && s.Flags&elf.PF_X != 0
}

// HasCode reports whether the file holds its code, as a separate debug file does not.
func (f *File) HasCode() bool {
	text := f.ELF.Section(".text")
	return text == nil || text.Type != elf.SHT_NOBITS
}

func (f *File) segment(kind elf.ProgType, address uint64) *elf.Prog {
	for _, s := range f.ELF.Progs {
		if s.Type == kind && address-s.Vaddr < s.Filesz {
			return s
		}
	}
	return nil
}

// Bytes returns what is loaded at an address: size bytes, or fewer where the segment ends.
func (f *File) Bytes(address, size uint64) ([]byte, error) {
	s := f.segment(elf.PT_LOAD, address)
	if s == nil {
		return nil, fault.AtOffset(-1, fault.ErrMalformed, "no segment holds the address %#x", address)
	}
	start := address - s.Vaddr
	size = min(size, s.Filesz-start)
	// The segment's size is only a claim, so the buffer grows with what is really there.
	data, err := io.ReadAll(io.NewSectionReader(s, int64(start), int64(size)))
	if err == nil && uint64(len(data)) < size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, Damaged("a segment", err)
	}
	return data, nil
}

// Constant returns the little-endian number of 1 to 8 bytes at an address, if the
// program cannot change it.
func (f *File) Constant(address uint64, size int) (uint64, bool) {
	s := f.segment(elf.PT_LOAD, address)
	if s == nil || s.Flags&elf.PF_W != 0 {
		return 0, false
	}
	return f.initial(s, address, size)
}

// Pointer returns the address that the file itself stores in the 8 bytes at an
// address, in memory that is read-only once the program has been loaded.
func (f *File) Pointer(address uint64) (uint64, bool) {
	s := f.segment(elf.PT_LOAD, address)
	if s == nil || s.Flags&elf.PF_W != 0 && f.segment(elf.PT_GNU_RELRO, address) == nil {
		return 0, false
	}
	if f.ELF.Type == elf.ET_EXEC {
		return f.initial(s, address, 8)
	}
	target, ok := f.relocated().relative[address]
	return target, ok
}

// initial reads a number through a cache, since a few tables are read over and over.
func (f *File) initial(s *elf.Prog, address uint64, size int) (uint64, bool) {
	const pageSize = 4096
	var word [8]byte
	start := max(address&^(pageSize-1), s.Vaddr)
	page, ok := f.pages[start]
	if !ok {
		page, _ = f.Bytes(start, pageSize+uint64(len(word))) // what cannot be read is not known
		f.pages[start] = page
	}
	at := int(address - start)
	if at+size > len(page) {
		return 0, false
	}
	copy(word[:], page[at:at+size])
	return binary.LittleEndian.Uint64(word[:]), true
}
