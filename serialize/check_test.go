package serialize_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleCheckFile() {
	check, err := serialize.CheckFile(strings.NewReader("main:9:1\n 1: 9\n !Flat\n"), 19, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(check.Format, check.Unreadable)
	// Output: sample-text LLVM 19 cannot read !Flat lines
}

// hasBadIndex fails the test if the file cannot be read, or if writing it again does not mend it.
func hasBadIndex(t *testing.T, file []byte) bool {
	t.Helper()
	check, err := serialize.CheckFile(bytes.NewReader(file), 22, nil)
	if err != nil {
		t.Fatal(err)
	}
	mended, err := serialize.CheckFile(bytes.NewReader(codectest.Write(t, check.Profile, nil)), 22, nil)
	if err != nil || mended.BadIndex != nil {
		t.Fatalf("once written again: %v, %v", err, mended.BadIndex)
	}
	return check.BadIndex != nil
}

// checkEachByte damages, in turn, each byte of a part of a file that only lookups use.
func checkEachByte(t *testing.T, file []byte, start, end int) {
	t.Helper()
	if hasBadIndex(t, file) || start >= end {
		t.Fatalf("the whole file has a bad index, or none from %d to %d", start, end)
	}
	for i := start; i < end; i++ {
		for _, value := range []byte{0, file[i] ^ 1, file[i] ^ 0x40} {
			damaged := bytes.Clone(file)
			damaged[i] = value
			_, err := serialize.Read(bytes.NewReader(damaged), nil)
			if value != file[i] && err == nil && !hasBadIndex(t, damaged) {
				t.Errorf("byte %d may be %#x in place of %#x", i, value, file[i])
			}
		}
	}
}

func word(file []byte, offset int) int { return int(binary.LittleEndian.Uint64(file[offset:])) }

func TestDamageToAHashTableIsFound(t *testing.T) {
	file := codectest.Write(t, codectest.InstrOf(t, ":ir/a/1/1/1/a/2/1/1/b/1/1/2/c/1/1/3/d/1/1/4/name/1/1/5"), nil)
	table := word(file, 32)
	checkEachByte(t, file, table+16, table+16+8*word(file, table))
	name := bytes.Index(file, []byte("name"))
	checkEachByte(t, file, name-24, name-16) // its GUID
	checkEachByte(t, file, name, name+len("name"))
}

// sectionEntries returns where the section table of an ext-binary file lists a type.
func sectionEntries(file []byte, sectionType int) (offsets []int) {
	const count, first, size = 10, 18, 32
	for i := range word(file, count) {
		if word(file, first+i*size) == sectionType {
			offsets = append(offsets, first+i*size)
		}
	}
	return offsets
}

func TestDamageToATableOfOffsetsIsFound(t *testing.T) {
	const flat = "f:9:1/ 1: 5 g:5/ 2: h:4/  1: 4/g:5:5/ 1: 5/h:1:1/ 1: 1"
	const offsetsType = 4
	for lines, options := range map[string][]serialize.WriteOptions{
		flat:                                {{}, {MD5: true}, {SplitLayout: true}},
		"[f]:9:1/ 1: 9/[f:1 @ g]:5:1/ 1: 5": {{}},
	} {
		for _, opts := range options {
			file := codectest.Write(t, codectest.SampleOf(t, lines), &opts)
			for _, entry := range sectionEntries(file, offsetsType) {
				start := word(file, entry+16)
				checkEachByte(t, file, start, start+word(file, entry+24))

				emptied := bytes.Clone(file)
				clear(emptied[entry+24 : entry+32])
				// A compiler takes the sections in the order of the table.
				swapped := slices.Concat(file[:entry], file[entry+32:entry+64], file[entry:entry+32], file[entry+64:])
				if !hasBadIndex(t, emptied) || !hasBadIndex(t, swapped) {
					t.Errorf("%+v: the table may be empty, or follow its records", opts)
				}
			}
		}
	}

	compact := oracle.ReadFile(t, "../internal/codec/samplebin/testdata/llvm16.compbinary")
	checkEachByte(t, compact, len(compact)-4, len(compact))
}

func TestTheIndexesOfLLVMAreWhole(t *testing.T) {
	checked := 0
	for _, pattern := range []string{"sample/*.*", "instr/*/*.profdata", "android-instr/*", "android-sample/libui-2024-03-*"} {
		for _, path := range oracle.Shared(t, "corpus/"+pattern) {
			opts := &serialize.ReadOptions{DropMemProf: true}
			check, err := serialize.CheckFile(bytes.NewReader(oracle.ReadFile(t, path)), 22, opts)
			if err == nil && check.BadIndex != nil {
				t.Errorf("%s: %v", filepath.Base(path), check.BadIndex)
			}
			if check.Format == serialize.InstrIndexed || check.Format == serialize.SampleExtBinary {
				checked++
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d files have an index", checked)
	}
}

func TestACompilerCannotReadAGzippedFile(t *testing.T) {
	file := pack(t, codectest.Write(t, codectest.SampleOf(t, "f:9:1/ 1: 9"), nil))
	check, err := serialize.CheckFile(bytes.NewReader(file), 22, nil)
	if err != nil || check.BadIndex != nil || !strings.Contains(fmt.Sprint(check.Unreadable), "gzipped") {
		t.Errorf("got %+v, %v", check, err)
	}
	if _, err := serialize.CheckFile(bytes.NewReader(file), 13, nil); !errors.Is(err, serialize.ErrUnsupported) {
		t.Errorf("for LLVM 13: got %v", err)
	}
}
