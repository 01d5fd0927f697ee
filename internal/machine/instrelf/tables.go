// Package instrelf finds the tables that LLVM's instrumentation leaves in an executable.
package instrelf

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"

	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// ErrNotInstrumented is the cause for an executable without the tables that were asked for.
var ErrNotInstrumented = errors.New("not instrumented")

// Read returns all the tables that a file has.
func Read(ctx context.Context, file *elffile.File) (t instrraw.Tables, err error) {
	defer elffile.Recover(&err)
	t = instrraw.Tables{
		Name:        file.Path,
		BuildID:     file.BuildID,
		BigEndian:   file.ELF.ByteOrder == binary.BigEndian,
		PointerSize: pointerSize(file.ELF),
		Counters:    spanOf(file, "__llvm_prf_cnts"),
		Bitmap:      spanOf(file, "__llvm_prf_bits"),
	}
	if t.Counters.Size == 0 {
		if len(file.ELF.Sections) == 0 {
			return t, fault.AtOffset(-1, elffile.ErrNoDebugInfo, "the file is stripped of its section headers")
		}
		return t, fault.AtOffset(-1, ErrNotInstrumented,
			"it has no counters; build it with -fprofile-generate, -fprofile-instr-generate or -Cprofile-generate")
	}
	sections := sectionReader{file: file}
	t.Loaded.Address = spanOf(file, "__llvm_prf_data").Address
	t.Loaded.Records = sections.read("__llvm_prf_data")
	t.Loaded.Names = sections.read("__llvm_prf_names")
	t.Unloaded.Records = sections.read("__llvm_covdata")
	t.Unloaded.Names = sections.read("__llvm_covnames")
	t.VTableNames = sections.read("__llvm_prf_vns")
	if sections.err != nil {
		return t, sections.err
	}
	t.Probes, err = readProbes(ctx, file)
	return t, err
}

func pointerSize(f *elf.File) int {
	if f.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

func spanOf(file *elffile.File, name string) instrraw.Span {
	section := file.ELF.Section(name)
	if section == nil {
		return instrraw.Span{}
	}
	return instrraw.Span{Address: section.Addr, Size: section.Size}
}

// A sectionReader reads whole sections, and keeps the first error.
type sectionReader struct {
	file *elffile.File
	err  error
}

// read returns nil if neither the executable nor its debug file holds the section.
func (r *sectionReader) read(name string) []byte {
	for _, f := range []*elf.File{r.file.ELF, r.file.Debug} {
		section := f.Section(name)
		if r.err != nil || section == nil || section.Type == elf.SHT_NOBITS {
			continue
		}
		data, err := section.Data()
		if err != nil {
			r.err = elffile.Damaged("the section "+name, err)
		}
		return data
	}
	return nil
}

// VersionWord returns the version and flags that the executable gives its raw profiles.
func VersionWord(file *elffile.File) (uint64, error) {
	symbols, err := file.Symbols()
	if err != nil {
		return 0, err
	}
	for _, s := range symbols {
		if s.Name != "__llvm_profile_raw_version" || s.Section == elf.SHN_UNDEF {
			continue
		}
		word, err := file.Bytes(s.Value, 8)
		if err != nil {
			return 0, err
		}
		if len(word) < 8 {
			return 0, elffile.Damaged("the version of the instrumentation", io.ErrUnexpectedEOF)
		}
		return file.ELF.ByteOrder.Uint64(word), nil
	}
	cause := "the file is stripped of its symbols"
	if file.Debug.SectionByType(elf.SHT_SYMTAB) != nil {
		cause = "the file is stripped of its local symbols, or linked without the profile runtime"
	}
	return 0, fault.AtOffset(-1, elffile.ErrNoDebugInfo,
		"%s, so nothing tells how it was instrumented; give a whole copy, or a profile of it", cause)
}
