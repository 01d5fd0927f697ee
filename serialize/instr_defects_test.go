package serialize_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// These are the ways in which llvm-profdata loses data or fails. Those that need
// a damaged file are tested with their codec.

func rawFile(t *testing.T, name string) []byte {
	return oracle.ReadFile(t, "../internal/codec/instrraw/testdata/"+name+".profraw")
}

func TestRawFileCutInsideItsCounters(t *testing.T) {
	good := rawFile(t, "fe22")
	counters := 128 + binary.LittleEndian.Uint64(good[16:]) + 64*binary.LittleEndian.Uint64(good[24:])
	files := []serialize.File{{Path: oracle.TempFile(t, "good", good)}, {Path: oracle.TempFile(t, "cut", good[:counters+20])}}
	_, _, err := serialize.MergeFiles[*profile.Instr](t.Context(), files, nil)
	if codectest.Rejected(t, err, serialize.ErrTruncated, "counters"); codectest.Positioned(t, err).Input != files[1].Path {
		t.Errorf("the error names another file: %v", err)
	}
	merged, report, err := serialize.MergeFiles[*profile.Instr](t.Context(), files, &serialize.MergeOptions{SkipBadInputs: true})
	if err != nil || len(report.Skipped) != 1 {
		t.Fatal(report, err)
	}
	codectest.Equal(t, merged, codectest.Instr(t, good))
}

func TestZeroByteFileAmongRawFiles(t *testing.T) {
	good := rawFile(t, "ir16")
	files := []serialize.File{{Path: oracle.TempFile(t, "empty", "")}, {Path: oracle.TempFile(t, "good", good)}}
	merged, report, err := serialize.MergeFiles[profile.Profile](t.Context(), files, nil)
	if err != nil || report.Merged != 1 || !slices.Equal(report.Empty, []string{files[0].Path}) {
		t.Fatal(report, err)
	}
	codectest.Equal(t, merged.(*profile.Instr), codectest.Instr(t, good))
}

func TestUnknownVersionNamesTheFile(t *testing.T) {
	indexed := codectest.Write(t, codectest.Instr(t, rawFile(t, "fe22")), nil)
	for want, file := range map[string][]byte{"raw version 99; versions 4 to 11": rawFile(t, "fe22"), "indexed version 99; versions 1 to 14": indexed} {
		file[8] = 99
		_, err := serialize.ReadFile[*profile.Instr](t.Context(), oracle.TempFile(t, "future", file), nil)
		codectest.Rejected(t, err, serialize.ErrUnsupported, "future: offset 8")
		codectest.Rejected(t, err, serialize.ErrUnsupported, want)
	}
}

func TestWeightReachesValuesNewToASite(t *testing.T) {
	m := serialize.NewMerger[*profile.Instr](nil)
	for weight, lines := range map[uint64]string{1: ":ir/f/1/1/5/1/1/1/1/8:5", 3: ":ir/f/1/1/7/1/1/1/2/8:1/4:6"} {
		if err := m.Add(t.Context(), "", weight, strings.NewReader(codectest.Lines(lines))); err != nil {
			t.Fatal(err)
		}
	}
	merged, _, err := m.Result(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	codectest.InstrLines(t, merged, ":ir/f/1/1/26/1/1/1/2/4:18/8:8")
}

func TestInstrDataThatLLVMLosesIsKept(t *testing.T) {
	for name, test := range map[string]struct{ lines, want string }{
		"the largest hashes":     {lines: "f/18446744073709551614/1/1/f/18446744073709551615/1/2"},
		"a long bitmap":          {lines: "f/1/1/1/$300" + strings.Repeat("/0x7", 300)},
		"no bitmap after a sum":  {"f/1/1/1/$1/1/f/1/1/1/$1/2/g/1/1/1", "f/1/1/2/$1/0x3/g/1/1/1"},
		"a name like a bitmap":   {"$s4main/1/1/1/$t/1/1/1", "$s4main/1/1/1/$0/$t/1/1/1"},
		"a mark with its weight": {lines: "f/1/2/18446744073709551615/0"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.want == "" {
				test.want = test.lines
			}
			p := codectest.Instr(t, codectest.Lines(test.lines))
			for _, format := range []serialize.Format{serialize.InstrText, serialize.InstrIndexed} {
				codectest.InstrLines(t, codectest.Instr(t, codectest.Write(t, p, &serialize.WriteOptions{Format: format})), test.want)
			}
		})
	}
}

func TestTextSaysWhatItLoses(t *testing.T) {
	var b profile.InstrBuilder
	b.AddFlags(profile.InstrIR | profile.InstrEntryOnly)
	b.AddBinaryID([]byte{1})
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	var losses codectest.Losses
	asText := &serialize.WriteOptions{Format: serialize.InstrText, OnLoss: losses.Add}
	codectest.Write(t, p, asText)
	losses.Mention(t, "binary IDs", "entry-only coverage")

	// A target keeps its name in text, though its record is gone. An indexed file has only its GUID.
	sparse := codectest.Instr(t, codectest.Lines(":ir/f/1/1/4/1/0/1/1/g:4/g/1/1/0")).Sparse(nil)
	codectest.InstrLines(t, sparse, ":ir/f/1/1/4/1/0/1/1/g:4")
	losses = nil
	codectest.Write(t, codectest.Instr(t, codectest.Write(t, sparse, &serialize.WriteOptions{OnLoss: losses.Add})), asText)
	losses.Mention(t, "only their GUIDs are kept", "GUIDs of targets")
}

func TestMemProfNeedsConsent(t *testing.T) {
	want := codectest.Instr(t, codectest.Lines(":ir/f/1/1/1"))
	file := codectest.Write(t, want, &serialize.WriteOptions{IndexedVersion: 13})
	file[15] |= 1 << 6
	_, err := serialize.ReadInstr(bytes.NewReader(file), nil)
	codectest.Rejected(t, err, serialize.ErrUnsupported, "memprof")
	var losses codectest.Losses
	got, err := serialize.ReadInstr(bytes.NewReader(file), &serialize.ReadOptions{DropMemProf: true, OnLoss: losses.Add})
	if err != nil {
		t.Fatal(err)
	}
	codectest.Equal(t, got, want)
	losses.Mention(t, "memprof")
}

func TestSitesAreCutOnlyOnWriting(t *testing.T) {
	site := func(first, count int) string {
		text := ":ir/f/1/1/1/1/1/1/200"
		for size := range 200 {
			text += fmt.Sprintf("/%d:%d", first+size, count)
		}
		return codectest.Lines(text)
	}
	// LLVM would cut some of the first input's values before the third arrives.
	merged, losses, _ := codectest.MergeInstr(t, site(0, 2), site(200, 3), site(0, 2))
	losses.Mention(t)
	for _, format := range []serialize.Format{serialize.InstrText, serialize.InstrIndexed} {
		losses = nil
		for r := range codectest.Instr(t, codectest.Write(t, merged, &serialize.WriteOptions{Format: format, OnLoss: losses.Add})).Records() {
			values := r.Site(profile.ValueMemOpSize, 0)
			if len(values) != 255 || values[199].Size != 199 || values[199].Count != 4 || values[254].Size != 254 {
				t.Errorf("%v: %v", format, values)
			}
		}
		losses.Mention(t, "has 400 values")
	}
}

func TestInstrKindsThatCannotMix(t *testing.T) {
	_, _, err := codectest.MergeInstr(t, rawFile(t, "fe14"), rawFile(t, "ir16"))
	if mix, ok := errors.AsType[*profile.MixError](err); !ok || mix.Inputs != [2]string{"1", "0"} {
		t.Errorf("got %v", err)
	}
}

func TestVersionsWhoseMeaningsDiffer(t *testing.T) {
	old, cut := codectest.Instr(t, rawFile(t, "mcdc19")), codectest.Instr(t, rawFile(t, "fe22"))
	_, losses, _ := codectest.MergeInstr(t, codectest.Write(t, old, nil), codectest.Write(t, cut, nil))
	losses.Mention(t, "its records belong to indexed version 12")
	losses = nil
	codectest.Write(t, cut, &serialize.WriteOptions{IndexedVersion: 12, OnLoss: losses.Add})
	losses.Mention(t, "are labeled 12")
}

func TestAWeakFunctionIsCountedOnce(t *testing.T) {
	const weak = "extern int (*call)(int);\n__attribute__((weak, noinline)) int twin(int x) { return call(x); }\n"
	first := oracle.TempFile(t, "a.c", weak+"int id(int x) { return x; }\nint (*call)(int) = id;\n")
	second := oracle.TempFile(t, "b.c", weak+"int main(void) { for (int i = 0; i < 7; i++) twin(i); }\n")
	program := filepath.Join(t.TempDir(), "program")
	oracle.Run(t, "clang-22", "-fprofile-generate", "-mllvm", "-pgo-temporal-instrumentation", first, second, "-o", program)
	t.Setenv("LLVM_PROFILE_FILE", program+".profraw")
	oracle.Run(t, program)

	text := string(codectest.Write(t, codectest.Instr(t, oracle.ReadFile(t, program+".profraw")),
		&serialize.WriteOptions{Format: serialize.InstrText}))
	for _, want := range []string{"\nmain,twin,id,\n", "# Counter Values:\n7\n# Num Value Kinds", "\nid:7\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
