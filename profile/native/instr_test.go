package native_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

func instrPath(name string) string { return filepath.Join("testdata", "instr", name+".so") }

func openInstrumented(t *testing.T, name string) *native.Executable {
	t.Helper()
	e, err := native.Open(instrPath(name), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func correlationsOf(t *testing.T, names ...string) (all []*serialize.Correlation) {
	t.Helper()
	for _, name := range names {
		c, err := openInstrumented(t, name).Correlation(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

// countersOf lists a profile without its hashes.
func countersOf(p *profile.Instr) string {
	var records []string
	for r := range p.Records() {
		records = append(records, strings.TrimSpace(fmt.Sprintf("%v %v %x", r.Function(), r.Counters(), r.Bitmap())))
	}
	return strings.Join(records, ", ")
}

const irVersion10 = 1<<56 | 10

// rawFileOf returns what a runtime would write for a test object, had each counter and
// bitmap byte reached its position, from 1. The weak function's second copy stays at 0.
func rawFileOf(t *testing.T, name string, versionWord uint64, withRecords bool) []byte {
	f, err := elf.Open(instrPath(name))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // only read
	section := func(name string) (data []byte, address uint64) {
		if s := f.Section(name); s != nil {
			data, _ = s.Data() // the comparison would show a failure
			address = s.Addr
		}
		return data, address
	}
	words := func(values ...uint64) []byte {
		data, _ := binary.Append(nil, f.ByteOrder, values)
		return data
	}
	padded := func(data []byte) []byte { return append(slices.Clone(data), make([]byte, -len(data)&7)...) }
	size := func(data []byte) uint64 { return uint64(len(data)) }

	counters, countersAt := section("__llvm_prf_cnts")
	deadCopy := map[bool][2]int{true: {6, 9}, false: {7, 11}}[versionWord>>56&1 != 0]
	for i := range len(counters) / 8 {
		if i < deadCopy[0] || i >= deadCopy[1] {
			f.ByteOrder.PutUint64(counters[8*i:], uint64(i+1))
		}
	}
	bitmap, _ := section("__llvm_prf_bits")
	for i := range bitmap {
		bitmap[i] = byte(i + 1)
	}
	var records, names, ids []byte
	var recordsAt uint64
	if withRecords {
		records, recordsAt = section("__llvm_prf_data")
		names, _ = section("__llvm_prf_names")
	}
	if id, _ := hex.DecodeString(openInstrumented(t, name).BuildID()); len(id) > 0 {
		ids = append(words(size(id)), padded(id)...)
	}
	magic := map[elf.Class]uint64{elf.ELFCLASS64: 0xff6c70726f667281, elf.ELFCLASS32: 0xff6c70726f665281}[f.Class]
	header := words(magic, versionWord, size(ids), size(records)/64, 0, size(counters)/8, 0,
		size(bitmap), -size(bitmap)&7, size(names), countersAt-recordsAt, 0, 0, 0, 0, 2)
	return slices.Concat(header, ids, records, counters, padded(bitmap), padded(names))
}

func TestInstrListsEveryFunction(t *testing.T) {
	for _, name := range []string{"plain", "binary", "debug", "debug-powerpc", "mixed", "partly"} {
		e := openInstrumented(t, name)
		p, err := e.Instr(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got, want := countersOf(p), "a.c;odd [0 0], other [0], shared [0 0 0], work [0]"; got != want || p.Flags() != profile.InstrIR {
			t.Errorf("%s: got %s, %v", name, got, p.Flags())
		}
		if ids := fmt.Sprintf("%x", slices.Collect(p.BinaryIDs())); ids != "["+e.BuildID()+"]" {
			t.Errorf("%s: the IDs are %s", name, ids)
		}
	}
}

func TestErrorsSayWhatAnExecutableLacks(t *testing.T) {
	instr := func(e *native.Executable) error { _, err := e.Instr(t.Context()); return err }
	correlation := func(e *native.Executable) error { _, err := e.Correlation(t.Context()); return err }
	describe := func(e *native.Executable) error { _, err := e.Describe(t.Context(), nil); return err }
	for _, test := range []struct {
		name   string
		ask    func(*native.Executable) error
		cause  error
		phrase string
	}{
		{"lines", instr, native.ErrNotInstrumented, "-fprofile-generate"},
		{"lines", correlation, native.ErrNotInstrumented, "-fprofile-generate"},
		{"plain", correlation, native.ErrNotInstrumented, "without -profile-correlate"},
		{"stripped", instr, native.ErrNoDebugInfo, "stripped of its symbols"},
		{"mcdc", instr, native.ErrNoDebugInfo, "without the profile runtime"},
		{"debug-stripped", instr, native.ErrNoDebugInfo, "stripped of their records"},
		{"debug-stripped", correlation, native.ErrNoDebugInfo, "stripped of their records"},
		{"stripped", describe, native.ErrNoDebugInfo, "stripped"},
		{"debug-powerpc", describe, errors.ErrUnsupported, "x86-64"},
	} {
		err := test.ask(openInstrumented(t, test.name))
		if !errors.Is(err, test.cause) || !strings.Contains(err.Error(), test.phrase) || !strings.Contains(err.Error(), test.name+".so") {
			t.Errorf("%s: the error is %v; want %q", test.name, err, test.phrase)
		}
	}
}

func TestCorrelationChoosesByBuildID(t *testing.T) {
	const want = "a.c;odd [5 6], other [10], shared [1 2 3], work [4]"
	names := []string{"binary", "debug", "debug-powerpc", "mixed", "partly"}
	all := correlationsOf(t, names...)
	for i, name := range names {
		for _, withRecords := range []bool{true, false} { // the second as in LLVM 17
			raw := rawFileOf(t, name, irVersion10, withRecords)
			var losses codectest.Losses
			p, err := serialize.ReadInstr(bytes.NewReader(raw), &serialize.ReadOptions{Correlations: all, OnLoss: losses.Add})
			if err != nil || countersOf(p) != want {
				t.Fatalf("%s: got %s, %v", name, countersOf(p), err)
			}
			losses.Mention(t)

			others := slices.Delete(slices.Clone(all), i, i+1)
			_, err = serialize.ReadInstr(bytes.NewReader(raw), &serialize.ReadOptions{Correlations: others})
			codectest.Rejected(t, err, serialize.ErrNeedsExecutable, "none of the 4 executables")
			_, err = serialize.ReadInstr(bytes.NewReader(raw), &serialize.ReadOptions{Correlations: others[:1]})
			codectest.Rejected(t, err, serialize.ErrNeedsExecutable, ".so has build ID")
		}
	}
}

func TestCorrelationWithoutABuildIDMustBeUnique(t *testing.T) {
	raw := rawFileOf(t, "partly", irVersion10, true)
	_, err := serialize.ReadInstr(bytes.NewReader(raw), &serialize.ReadOptions{Correlations: correlationsOf(t, "partly", "partly")})
	codectest.Rejected(t, err, serialize.ErrNeedsExecutable, "--build-id")
}

func TestCorrelationRefusesAnotherRawVersion(t *testing.T) {
	raw := rawFileOf(t, "binary", irVersion10, false)
	// Version 11 has three more words in its header, and larger records.
	raw = slices.Insert(raw, 72, make([]byte, 24)...)
	raw[8] = 11
	_, err := serialize.ReadInstr(bytes.NewReader(raw), &serialize.ReadOptions{Correlations: correlationsOf(t, "binary")})
	codectest.Rejected(t, err, serialize.ErrMalformed, "raw version 11")
}

func TestCorrelationKeepsBitmaps(t *testing.T) {
	opts := &serialize.ReadOptions{Correlations: correlationsOf(t, "mcdc")}
	p, err := serialize.ReadInstr(bytes.NewReader(rawFileOf(t, "mcdc", 10, false)), opts)
	if want := "a.c:odd [6 7], other [12], shared [1 2 3 4] 01, work [5]"; err != nil || countersOf(p) != want {
		t.Errorf("got %s, %v", countersOf(p), err)
	}
}

func TestBitmapsThatDebugInformationOmitsAreReported(t *testing.T) {
	var losses codectest.Losses
	opts := &serialize.ReadOptions{Correlations: correlationsOf(t, "mcdc-debug"), OnLoss: losses.Add}
	if _, err := serialize.ReadInstr(bytes.NewReader(rawFileOf(t, "mcdc-debug", 10, false)), opts); err != nil {
		t.Fatal(err)
	}
	losses.Mention(t, "2 bytes of MC/DC bitmaps have no record")
}

func TestCorrelatedFleet(t *testing.T) {
	opts := &serialize.MergeOptions{Read: serialize.ReadOptions{Correlations: correlationsOf(t, "binary", "debug")}}
	m := serialize.NewMerger[*profile.Instr](opts)
	for i, name := range []string{"binary", "debug", "binary", "stripped", "debug"} {
		raw := rawFileOf(t, name, irVersion10, name == "stripped") // which needs no executable, and has two records for "shared"
		if err := m.Add(t.Context(), strconv.Itoa(i), 2, bytes.NewReader(raw)); err != nil {
			t.Fatal(err)
		}
	}
	p, _, err := m.Result(t.Context())
	if want := "a.c;odd [50 60], other [100], shared [10 20 30], work [40]"; err != nil || countersOf(p) != want {
		t.Errorf("got %s, %v", countersOf(p), err)
	}
}

// FuzzInstrumented damages an executable, and reads a sound raw file with it.
func FuzzInstrumented(f *testing.F) {
	for i, name := range []string{"binary", "debug", "debug-powerpc", "partly", "mcdc", "lines"} {
		f.Add(oracle.ReadFile(f, instrPath(name)), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		e, err := native.Open(oracle.TempFile(t, "a.so", data), nil)
		if err != nil {
			return
		}
		defer e.Close() //nolint:errcheck // only read
		_, _ = e.Instr(t.Context())
		_, _ = e.Describe(t.Context(), nil)
		if c, err := e.Correlation(t.Context()); err == nil {
			raw := rawFileOf(t, []string{"binary", "debug", "debug-powerpc", "partly", "mcdc"}[which%5], irVersion10, true)
			if _, err := serialize.ReadInstr(bytes.NewReader(raw), &serialize.ReadOptions{Correlations: []*serialize.Correlation{c}}); err != nil {
				_ = codectest.Positioned(t, err)
			}
		}
	})
}
