package serialize

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/internal/codec/instrindexed"
	"github.com/pgokit/pgokit/internal/codec/samplebin"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A FileCheck is a profile, and what only its file can tell: whether a compiler
// gets at the profile. Package verify checks the profile itself. Writing the
// profile again, with [WriteOptions.LLVM], mends both faults.
type FileCheck struct {
	Profile profile.Profile
	Format  Format

	// Unreadable says why the release of LLVM cannot open the file, or is nil. A raw
	// or text file passes if the release's own llvm-profdata can read it.
	Unreadable error
	// BadIndex is a *[ReadError] if the table through which a compiler finds functions
	// is missing or damaged, or else nil. [Read] needs no such table.
	BadIndex error
}

// CheckFile is like [Read], and also checks the file for a major release of LLVM,
// from 14 to 23. It holds the whole input in memory.
func CheckFile(r io.Reader, llvm int, opts *ReadOptions) (FileCheck, error) {
	opts = copyOf(opts)
	if llvm != release.NearestLLVM(llvm) {
		return FileCheck{}, unknownLLVM(llvm)
	}
	src, format, _, err := begin[profile.Profile](context.Background(), r, opts)
	if err != nil {
		return FileCheck{}, fault.Named(opts.Name, err)
	}
	data, err := src.ReadAll(nil)
	if err != nil {
		return FileCheck{}, fault.Named(opts.Name, err)
	}
	p, err := Read(bytes.NewReader(data), opts)
	if err != nil {
		return FileCheck{}, err
	}

	file := checkedFile{data: data, format: format, gzipped: src.Unpacked, profile: p}
	check := FileCheck{Profile: p, Format: format, BadIndex: fault.Named(opts.Name, file.checkIndex(src.Limits))}
	if what := file.obstacle(llvm); what != "" {
		check.Unreadable = fmt.Errorf("LLVM %d cannot read %s", llvm, what)
	}
	return check, nil
}

type checkedFile struct {
	data    []byte // once unpacked
	format  Format
	gzipped bool
	profile profile.Profile
}

func (f *checkedFile) checkIndex(limits source.Limits) error {
	r := bytes.NewReader(f.data)
	switch f.format {
	case InstrIndexed:
		return instrindexed.CheckTable(source.New(r, limits))
	case SampleExtBinary:
		return samplebin.CheckExtOffsets(source.NewParts(r, r.Size(), limits))
	case SampleCompactBinary:
		return samplebin.CheckCompactOffsets(source.New(r, limits))
	}
	return nil
}

// obstacle describes what keeps a release from opening the file, or returns "".
func (f *checkedFile) obstacle(llvm int) string {
	switch f.format {
	case InstrRaw:
		if version := f.profile.(*profile.Instr).RawVersion(); version != release.LLVM(llvm).Raw {
			return fmt.Sprintf("raw version %d, only its own, %d", version, release.LLVM(llvm).Raw)
		}
	case InstrText, SampleText:
		if what := f.textObstacle(llvm); what != "" {
			return what
		}
	case SampleBinary, SampleExtBinary:
		// The version follows the magic number, which is a varint too.
		_, magicSize := binary.Uvarint(f.data)
		if version, _ := binary.Uvarint(f.data[magicSize:]); version > uint64(release.LLVM(llvm).Sample) {
			return fmt.Sprintf("sample profiles of version %d", version)
		}
	case SampleCompactBinary:
		if llvm > release.LastCompactBinary {
			return fmt.Sprintf("the compact-binary format, which was removed after LLVM %d", release.LastCompactBinary)
		}
	case SampleGCOV1, SampleGCOV2, SampleGCOV3:
		return fmt.Sprintf("the format %v, which is for GCC", f.format)
	case Pprof, Preprofile:
		return fmt.Sprintf("the format %v, which is for Go", f.format)
	}
	if f.gzipped {
		return "a gzipped file"
	}
	return ""
}

func (f *checkedFile) textObstacle(llvm int) string {
	counts, isInstr := f.profile.(*profile.Instr)
	switch {
	case hasByteOrderMark(f.data):
		return "text that starts with a byte-order mark"
	case !isInstr && llvm < release.FlatMarks && bytes.Contains(f.data, []byte(" !Flat")):
		return "!Flat lines"
	case isInstr && llvm < release.BitmapText && bytes.Contains(f.data, []byte("\n$0")):
		return "$0 lines"
	case isInstr && llvm < release.CoverageText && counts.Flags()&profile.InstrByteCoverage != 0:
		return "the directive :single_byte_coverage"
	}
	return ""
}
