package native

import (
	"debug/elf"
	"encoding/hex"
	"errors"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/amd64"
	"github.com/pgokit/pgokit/internal/machine/arm64"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// An Executable is an ELF program or shared object. It reads its file as it needs
// to, and is for one goroutine at a time, with everything that is made from it.
type Executable struct {
	file *elffile.File

	// These are set by loadCode.
	architecture machine.Architecture
	debug        *debuginfo.Index
	symbols      elffile.Functions
	decoded      map[*debuginfo.Function]*function
	// The code was built with -enable-fs-discriminator.
	flowSensitive bool
}

// OpenOptions adjust [Open]. A nil *OpenOptions means the defaults.
type OpenOptions struct {
	// DebugFile is the file with the debug information, if the executable has been
	// stripped of it: an unstripped copy, or what "objcopy --only-keep-debug" wrote.
	DebugFile string
}

// Open opens an executable. What it lacks for a job, such as debug information,
// is reported when that job is asked for.
func Open(path string, opts *OpenOptions) (*Executable, error) {
	if opts == nil {
		opts = &OpenOptions{}
	}
	file, err := elffile.Open(path, opts.DebugFile)
	if err != nil {
		return nil, err
	}
	return &Executable{file: file}, nil
}

// Close closes the executable's files.
func (e *Executable) Close() error { return e.file.Close() }

// BuildID returns the executable's GNU build ID in hexadecimal, or "" if it has none.
func (e *Executable) BuildID() string { return hex.EncodeToString(e.file.BuildID) }

// named makes an error one about the executable.
func (e *Executable) named(err error) error { return fault.Named(e.file.Path, err) }

func (e *Executable) fail(cause error, format string, args ...any) error {
	return e.named(fault.AtOffset(-1, cause, format, args...))
}

// loadCode readies the executable for functionAt, once.
func (e *Executable) loadCode() error {
	if e.debug != nil {
		return nil
	}
	switch header := e.file.ELF.FileHeader; {
	case header.Class != elf.ELFCLASS64 || header.Data != elf.ELFDATA2LSB:
		return e.fail(fault.ErrUnsupported, "32-bit or big-endian code; x86-64 and arm64 are read")
	case header.Machine == elf.EM_X86_64:
		e.architecture = amd64.Architecture{}
	case header.Machine == elf.EM_AARCH64:
		e.architecture = arm64.Architecture{}
	default:
		return e.fail(fault.ErrUnsupported, "code for %v; x86-64 and arm64 are read", header.Machine)
	}
	if !e.file.HasCode() {
		return e.fail(fault.ErrUnsupported, "it has only debug information; give the executable, with this as its debug file")
	}
	symbols, err := e.file.Symbols()
	if err != nil {
		return e.named(err)
	}
	e.symbols = elffile.FunctionsOf(symbols)
	for _, s := range symbols {
		e.flowSensitive = e.flowSensitive || s.Name == "__llvm_fs_discriminator__"
	}
	e.decoded = map[*debuginfo.Function]*function{}
	e.debug, err = debuginfo.New(e.file)
	if errors.Is(err, ErrNoDebugInfo) {
		return e.fail(ErrNoDebugInfo, "the file is stripped, or was built without it; "+buildFlags)
	}
	return e.named(err)
}
