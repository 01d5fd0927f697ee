// Package elffile reads what profiles need of an ELF executable or shared object:
// its identity, its code and constants, and its symbols. Addresses are those that
// the file was linked at, unless a name says otherwise.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
)

// The causes that only executables have.
var (
	ErrNoDebugInfo = errors.New("debug information is missing")
	ErrMismatch    = errors.New("not the same build")
)

// A File is an open executable. It reads lazily, and is for one goroutine at a time.
type File struct {
	Path    string
	ELF     *elf.File
	Debug   *elf.File // the separate debug file if there is one, and otherwise ELF
	BuildID []byte    // nil if there is none

	open        []io.Closer
	pages       map[uint64][]byte
	relocations *relocations
}

// Open opens an executable. debugPath, unless it is empty, is the file that has its
// debug information and symbols. An error is a *fault.ReadError.
func Open(path, debugPath string) (*File, error) {
	f, err := openOne(path)
	if err != nil || debugPath == "" {
		return f, err
	}
	debug, err := openOne(debugPath)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.open = append(f.open, debug)
	f.Debug = debug.ELF
	if !sameBuild(f, debug) {
		err := fault.AtOffset(-1, ErrMismatch, "it is not the debug file of %s; give the one that was split from it",
			fault.Printable(path))
		return nil, errors.Join(fault.Named(debugPath, err), f.Close())
	}
	return f, nil
}

func openOne(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := New(file, path)
	if err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	f.open = []io.Closer{file}
	return f, nil
}

// New is like [Open] for an executable that is open already, or in memory.
func New(r io.ReaderAt, path string) (*File, error) {
	parsed, err := parse(r)
	if err != nil {
		return nil, fault.Named(path, err)
	}
	return &File{Path: path, ELF: parsed, Debug: parsed, BuildID: buildID(parsed), pages: map[uint64][]byte{}}, nil
}

func parse(r io.ReaderAt) (parsed *elf.File, err error) {
	defer Recover(&err)
	magic := make([]byte, len(elf.ELFMAG))
	n, err := r.ReadAt(magic, 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case n == 0:
		return nil, &fault.ReadError{Offset: -1, Err: fault.ErrEmpty}
	case string(magic) != elf.ELFMAG:
		return nil, fault.AtOffset(0, fault.ErrUnknownFormat, "not an ELF executable or shared object")
	}
	parsed, err = elf.NewFile(r)
	if err != nil {
		return nil, Damaged("the ELF headers", err)
	}
	if parsed.Type != elf.ET_EXEC && parsed.Type != elf.ET_DYN {
		return nil, fault.AtOffset(-1, fault.ErrUnsupported,
			"an ELF file of type %v; give the linked executable or shared object", parsed.Type)
	}
	return parsed, nil
}

// Damaged gives a cause to an error of debug/elf or debug/dwarf in some part of a file.
func Damaged(part string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.AtOffset(-1, fault.ErrTruncated, "the file ends inside %s", part)
	}
	return fault.AtOffset(-1, fault.ErrMalformed, "%s: %v", part, err)
}

// Recover turns a panic into an error, when deferred. By their own documentation,
// debug/elf and debug/dwarf may panic on a damaged file.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fault.AtOffset(-1, fault.ErrMalformed, "%v", cause)
	}
}

// Close closes what [Open] opened.
func (f *File) Close() error {
	var err error
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	f.open = nil
	return err
}

// sameBuild compares build IDs. If neither file has one, it compares where the
// sections lie, and what they hold unless that was stripped.
func sameBuild(f, debug *File) bool {
	if f.BuildID != nil || debug.BuildID != nil {
		return bytes.Equal(f.BuildID, debug.BuildID)
	}
	for _, section := range f.ELF.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		twin := debug.ELF.Section(section.Name)
		if twin == nil || twin.Addr != section.Addr || twin.Size != section.Size {
			return false
		}
		if twin.Type == elf.SHT_PROGBITS && section.Type == elf.SHT_PROGBITS {
			content, _ := section.Data() // damage is reported where the content is needed
			twinContent, _ := twin.Data()
			if !bytes.Equal(content, twinContent) {
				return false
			}
		}
	}
	return true
}

func buildID(f *elf.File) []byte {
	const maxNotes = 1 << 16 // the build ID comes early
	var notes []io.Reader
	for _, section := range f.Sections {
		if section.Type == elf.SHT_NOTE {
			notes = append(notes, section.Open())
		}
	}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_NOTE {
			notes = append(notes, segment.Open())
		}
	}
	for _, r := range notes {
		data, _ := io.ReadAll(io.LimitReader(r, maxNotes)) // damaged notes hold no ID
		if id := findBuildID(data, f.ByteOrder); id != nil {
			return id
		}
	}
	return nil
}

func findBuildID(notes []byte, order binary.ByteOrder) []byte {
	const gnuBuildID = 3
	c := cursor.New(notes, 0)
	c.BigEndian = order == binary.BigEndian
	for c.Len() > 0 {
		nameSize := uint64(c.Uint32())
		size := uint64(c.Uint32())
		kind := c.Uint32()
		name := c.Bytes(nameSize)
		c.Bytes(-nameSize % 4)
		content := c.Bytes(size)
		if kind == gnuBuildID && string(name) == "GNU\x00" && len(content) > 0 {
			return bytes.Clone(content)
		}
		c.Bytes(-size % 4)
	}
	return nil
}
