package instrraw_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// plain has only what every version holds.
const plain = ":ir/f/1/2/70/0/g/2/1/30/main/3/1/1/2/0/2/4/f:70/g:30/** External Symbol **:2/** External Symbol **:1/0/1/1/2/8:90/0:10"

// fullest returns a profile with all that a version holds.
func fullest(t testing.TB, version int) *profile.Instr {
	switch {
	case version >= 10:
		return codectest.InstrOf(t, codectest.RichInstr)
	case version == 9:
		return codectest.InstrOf(t, plain+"/mcdc/4/1/5/$3/1/2/3")
	}
	return codectest.InstrOf(t, plain)
}

func read(data []byte) error {
	_, err := serialize.ReadInstr(bytes.NewReader(data), nil)
	return err
}

func sameText(t codectest.T, got, want *profile.Instr) {
	t.Helper()
	if got, want := codectest.InstrText(t, got), codectest.InstrText(t, want); got != want {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

// withWord returns a copy of a file with one little-endian word changed.
func withWord(file []byte, offset int, word uint64) []byte {
	file = slices.Clone(file)
	binary.LittleEndian.PutUint64(file[offset:], word)
	return file
}

func compilerFiles(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.profraw")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test data: %v", err)
	}
	return paths
}

func TestGoldenFilesOfCompilers(t *testing.T) {
	for _, path := range compilerFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			p := codectest.Instr(t, oracle.ReadFile(t, path))
			sameText(t, p, codectest.Instr(t, oracle.ReadFile(t, strings.TrimSuffix(path, "raw")+"text")))
			if ids := slices.Collect(p.BinaryIDs()); len(ids) != 1 || len(ids[0]) != 20 {
				t.Errorf("binary IDs %x", ids)
			}
		})
	}
}

func TestVersionsOfCompilers(t *testing.T) {
	for name, want := range map[string][3]int{
		"fe14": {8, 7, 7}, "ir16": {8, 7, 7}, "mcdc19": {10, 12, 12}, "fe22": {10, 13, 13}, "temporal22": {10, 12, 10}, "vtable22": {10, 12, 12},
	} {
		p := codectest.Instr(t, oracle.ReadFile(t, "testdata/"+name+".profraw"))
		if got := [3]int{p.RawVersion(), p.Version(), p.OldestVersion()}; got != want {
			t.Errorf("%s: the raw, own and oldest versions are %v, want %v", name, got, want)
		}
	}
}

func TestGoldenEveryVersionAndMachine(t *testing.T) {
	for _, r := range allRuns() {
		t.Run(r.String(), func(t *testing.T) {
			want := fullest(t, r.version)
			if r.version >= 5 {
				r.padding = 24
			}
			got := codectest.Instr(t, r.encode(want))
			if sameText(t, got, want); got.RawVersion() != r.version {
				t.Errorf("version %d", got.RawVersion())
			}
		})
	}
}

func TestLLVMReadsWhatTheTestsEncode(t *testing.T) {
	for _, r := range allRuns() {
		command := map[int][]string{8: {"llvm-profdata-16"}, 10: {"llvm-profdata-22", "--keep-vtable-symbols"}}[r.version]
		if command == nil {
			continue
		}
		want := fullest(t, r.version)
		path := oracle.TempFile(t, "run.profraw", r.encode(want))
		got := codectest.Instr(t, oracle.Run(t, command[0], append([]string{"merge", "--text", path, "-o", "-"}, command[1:]...)...))
		if r.big && r.version == 8 { // LLVM up to 17 loses the targets, which we must not
			codectest.InstrLines(t, got, strings.NewReplacer("f:", "** External Symbol **:", "g:", "** External Symbol **:").Replace(plain))
		} else {
			sameText(t, got, want)
		}
	}
}

func TestRandomProfilesRoundTrip(t *testing.T) {
	profiles := profiletest.Instrs(&profiletest.Options{Basic: true, Counts: rapid.Uint64Range(0, 1<<52)})
	rapid.Check(t, func(t *rapid.T) {
		want, r := profiles.Draw(t, "profile"), rapid.SampledFrom(allRuns()).Draw(t, "run")
		sameText(t, codectest.Instr(t, r.encode(want)), want)
	})
}

func TestByteCoverageCountsRuns(t *testing.T) {
	file := run{version: 10}.encode(codectest.InstrOf(t, ":ir/:single_byte_coverage/:temporal_prof_traces/1/1/1/g,f/f/1/3/1/0/1/g/2/1/1/h/3/1/0"))
	merged, _, _ := codectest.MergeInstr(t, file, file)
	codectest.InstrLines(t, merged, ":ir/:single_byte_coverage/:temporal_prof_traces/2/2/1/g,f,/1/g,f,/f/1/3/2/0/2/g/2/1/2/h/3/1/0")
}

func TestSeveralProfilesInAFile(t *testing.T) {
	// The library lies at the program's addresses: each profile has its own map.
	r := run{version: 10}
	program, library := r.encode(codectest.InstrOf(t, plain)), r.encode(codectest.InstrOf(t, ":ir/a/5/1/4/1/0/1/1/a:4/g/2/1/1"))
	want, _, _ := codectest.MergeInstr(t, program, library)
	codectest.Equal(t, codectest.Instr(t, slices.Concat(program, make([]byte, 16), library, make([]byte, 3))), want)

	for phrase, rest := range map[string][]byte{
		"at a multiple of 8":            append([]byte{0}, library...),
		"are not another":               []byte("something else"),
		"differs from the file's first": run{version: 10, narrow: true}.encode(codectest.InstrOf(t, plain)),
		"their placement":               r.encode(codectest.InstrOf(t, ":ir/:entry_first/f/1/1/1")),
		"size of counters":              r.encode(codectest.InstrOf(t, ":ir/:single_byte_coverage/f/1/1/1")),
		"level of instrumentation":      r.encode(codectest.InstrOf(t, "f/1/1/1")),
	} {
		codectest.Rejected(t, read(slices.Concat(program, rest)), serialize.ErrMalformed, phrase)
	}
	codectest.Rejected(t, read(slices.Concat(program, library[:5])), serialize.ErrTruncated, "too few for another")
}

func TestVersionsMayDifferWithinAFile(t *testing.T) {
	for own := 4; own <= 11; own++ {
		for prebuilt := 4; prebuilt <= 11; prebuilt++ {
			program := run{version: own}.encode(codectest.InstrOf(t, plain))
			library := run{version: prebuilt}.encode(codectest.InstrOf(t, ":ir/a/5/1/4/1/0/1/1/a:4/g/2/1/1"))
			want, _, _ := codectest.MergeInstr(t, program, library)
			got := codectest.Instr(t, slices.Concat(program, library))
			codectest.Equal(t, got, want)
			if got.Version() != want.Version() || got.RawVersion() != max(own, prebuilt) {
				t.Errorf("raw %d with %d: version %d, raw %d", own, prebuilt, got.Version(), got.RawVersion())
			}
		}
	}
}

// Clang 14 and 22 hash a function differently, and no indexed version suits both.
func TestVersionsWithinAFileKeepTheirMeaning(t *testing.T) {
	program, library := oracle.ReadFile(t, "testdata/fe22.profraw"), oracle.ReadFile(t, "testdata/fe14.profraw")
	want, _, _ := codectest.MergeInstr(t, program, library)
	got, losses, _ := codectest.MergeInstr(t, slices.Concat(library, program))
	codectest.Equal(t, got, want)
	losses.Mention(t, "its records belong to indexed versions 13 to 14")
}

func TestProgramWithALibraryOfAnOlderClang(t *testing.T) {
	dir := t.TempDir()
	library, program, raw := filepath.Join(dir, "libold.so"), filepath.Join(dir, "program"), filepath.Join(dir, "run.profraw")
	oracle.Run(t, "clang-16", "-fprofile-instr-generate", "-shared", "-fPIC", "-o", library,
		oracle.TempFile(t, "old.c", "int old(int x) { return x + 1; }\n"))
	oracle.Run(t, "clang-22", "-fprofile-instr-generate", "-o", program, library,
		oracle.TempFile(t, "main.c", "int old(int);\nint main(void) { return old(old(-2)); }\n"))
	t.Setenv("LLVM_PROFILE_FILE", raw)
	oracle.Run(t, program)
	codectest.InstrLines(t, codectest.Instr(t, oracle.ReadFile(t, raw)), "main/24/1/1/old/24/1/2")
}

func TestContinuousModeLeavesSitesEmpty(t *testing.T) {
	p, losses, _ := codectest.MergeInstr(t, run{version: 10, padding: 4096, noValues: true}.encode(codectest.InstrOf(t, plain)))
	codectest.InstrLines(t, p, ":ir/f/1/2/70/0/g/2/1/30/main/3/1/1/2/0/2/0/0/1/1/0")
	losses.Mention(t, "3 value sites are left empty")
}

func TestUniformCountsAreSummedBeforeTheyAreJudged(t *testing.T) {
	p := codectest.InstrOf(t, ":ir/host/1/1/1/kernel/1/3/100/100/0")
	file := func(counts ...uint64) []byte {
		return run{version: 11, uniform: map[string][]uint64{"kernel": counts}}.encode(p)
	}
	merged, _, _ := codectest.MergeInstr(t, file(100, 100, 0), file(80, 79, 0))
	records := slices.Collect(merged.Records())
	if host, kernel := records[0].Uniformity(), records[1].Uniformity(); host != nil || !bytes.Equal(kernel, []byte{0b11111101}) {
		t.Errorf("uniformity %b and %b", host, kernel)
	}
	codectest.Rejected(t, read(file(1)), serialize.ErrMalformed, "uniform counters lie outside")
}

func TestNamesAreMatchedByGUID(t *testing.T) {
	want := codectest.InstrOf(t, plain)
	sameText(t, codectest.Instr(t, run{version: 10, names: []string{"main", "unused", "g", "", "f", "g"}}.encode(want)), want)
	codectest.Rejected(t, read(run{version: 10, names: []string{"main", "f"}}.encode(want)), serialize.ErrMalformed, "has no name for record")

	a, b := codectest.Twins()
	_, losses, _ := codectest.MergeInstr(t, run{version: 10, names: []string{"unused", a, b}}.encode(codectest.InstrOf(t, a+"/1/1/1")))
	losses.Mention(t, "could belong to another with the same GUID")
}

func TestCountersWithoutARecordAreRefused(t *testing.T) {
	for lines, want := range map[string]string{
		"f/1/1/1/g/1/3/5/0/5":                       "2 counters that ran have no record",
		"f/1/1/1/g/1/3/0/0/0":                       "", // as a weak function leaves behind
		":single_byte_coverage/f/1/1/1/g/1/3/1/0/0": "1 counters that ran have no record",
	} {
		// Without the last record, whose bytes become padding.
		const numRecords, paddingBeforeCounters = 24, 32
		file := run{version: 10}.encode(codectest.InstrOf(t, lines))
		err := read(withWord(withWord(file, numRecords, 1), paddingBeforeCounters, 64))
		if err != nil || want != "" {
			codectest.Rejected(t, err, serialize.ErrNeedsExecutable, cmp.Or(want, "no error"))
		}
	}
}

func TestADroppedCopyOfAWeakFunctionNeverRan(t *testing.T) {
	const header, record, hash, counterPointer = 128, 64, 8, 16
	for copyHash, want := range map[uint64]string{
		1: "f/1/2/200/100",
		2: "f/1/2/200/100/f/2/2/0/0",
	} {
		file := run{version: 10}.encode(codectest.InstrOf(t, "f/1/2/200/100/f/2/2/0/0"))
		first := binary.LittleEndian.Uint64(file[header+counterPointer:])
		file = withWord(file, header+record+counterPointer, first-record) // relative to its own record
		file = withWord(file, header+record+hash, copyHash)
		sameText(t, codectest.Instr(t, file), codectest.InstrOf(t, want))
	}
}

func TestPaddingBeforeATimestampIsNoCounter(t *testing.T) {
	// Each function has a timestamp and 8 bytes, of which the last 7 of g stand for padding.
	const numRecords, paddingBeforeCounters, timestampOfG = 24, 32, 128 + 2*64 + 16
	file := run{version: 10}.encode(codectest.InstrOf(t,
		":ir/:single_byte_coverage/:temporal_prof_traces/1/1/1/f,g/f/1/8/1/0/0/0/0/0/0/0/g/1/8/0/1/1/1/1/1/1/1"))
	file = withWord(withWord(file, numRecords, 1), paddingBeforeCounters, 64)
	codectest.Rejected(t, read(file), serialize.ErrNeedsExecutable, "1 counters that ran have no record")
	if err := read(withWord(file, timestampOfG, 1<<64-1)); err != nil {
		t.Error(err)
	}
}

func TestRepeatedSizeIsReported(t *testing.T) {
	file := run{version: 10}.encode(codectest.InstrOf(t, ":ir/f/1/1/1/1/1/1/2/8:5/4:2"))
	const lastValue = 16 // from the end
	merged, losses, _ := codectest.MergeInstr(t, withWord(file, len(file)-lastValue, 8))
	codectest.InstrLines(t, merged, ":ir/f/1/1/1/1/1/1/1/8:7")
	losses.Mention(t, "repeated: 0: f: a site lists a value more than once")
}

func TestRepeatedNamesTakeNoMemory(t *testing.T) {
	const repeats = 1 << 18
	want := codectest.InstrOf(t, "f/1/1/1")
	file := run{version: 10, compress: true, names: slices.Repeat([]string{"f"}, repeats)}.encode(want)
	if allocated := codectest.Allocated(func() { sameText(t, codectest.Instr(t, file), want) }); allocated > 8*repeats {
		t.Errorf("%d bytes of names took %d", 2*repeats, allocated)
	}
}

func TestUnknownFlagsAreReported(t *testing.T) {
	_, losses, _ := codectest.MergeInstr(t, run{version: 10, flags: 1 << 40}.encode(codectest.InstrOf(t, plain)))
	losses.Mention(t, "unknown flags 0x10000000000")
}

func TestBadFiles(t *testing.T) {
	const record, counters = 128, 128 + 64
	file := run{version: 10}.encode(codectest.InstrOf(t, "f/1/2/1/1/$1/1/1/1/1/1/8:1"))
	for _, test := range []struct {
		file   []byte
		cause  error
		phrase string
	}{
		{withWord(file, 8, 12), serialize.ErrUnsupported, "raw version 12; versions 4 to 11"},
		{withWord(file, 8, 3), serialize.ErrUnsupported, "raw version 3; versions 4 to 11"},
		{withWord(file, 24, 0), serialize.ErrNeedsExecutable, "--binary-file"},
		{withWord(withWord(file, 24, 0), 8, 10|1<<59), serialize.ErrNeedsExecutable, "--debug-info"},
		{withWord(file, 24, 0), serialize.ErrNeedsExecutable, "--debug-info"}, // the front end sets no flag
		{withWord(file, 24, 1<<60), serialize.ErrTruncated, "data records cannot fit"},
		{file[:counters+9], serialize.ErrTruncated, "2 counters cannot fit"},
		{file[:len(file)-8], serialize.ErrTruncated, "value data needs"},
		{withWord(file, counters+8, 1<<56+1), serialize.ErrMalformed, "above 2^56"},
		{withWord(file, record+16, 0), serialize.ErrMalformed, "counters lie outside"},
		{withWord(file, record+24, 0), serialize.ErrMalformed, "bitmap lies outside"},
		{withWord(file, record+48, 0), serialize.ErrMalformed, "has no counters"},
		{withWord(file, record+48, 2|2<<48), serialize.ErrMalformed, "has 2 memop-size sites, but value data for 1"},
		{withWord(file, record+48, 2|0xffff<<48), serialize.ErrLimit, "far more than the file holds"},
	} {
		codectest.Rejected(t, read(test.file), test.cause, test.phrase)
	}
	// Together these have the bits of a counter that is too large, though neither is.
	codectest.InstrLines(t, codectest.Instr(t, withWord(file, counters, 1<<56)), fmt.Sprintf("f/1/2/%d/1/$1/0x1/1/1/1/1/8:1", uint64(1<<56)))
}

func TestHugeNamesAreRefusedBeforeAllocating(t *testing.T) {
	const names = 128 + 64 + 8
	file := run{version: 10}.encode(codectest.InstrOf(t, strings.Repeat("f", 40)+"/1/1/1"))
	for size, cause := range map[uint64]error{1 << 60: serialize.ErrLimit, 1 << 29: serialize.ErrMalformed} {
		bad := slices.Clone(file)
		copy(bad[names:], append(binary.AppendUvarint(nil, size), 20))
		var err error
		if allocated := codectest.Allocated(func() { err = read(bad) }); allocated > 1<<20 {
			t.Errorf("a claim of %d bytes took %d", size, allocated)
		}
		codectest.Rejected(t, err, cause, fmt.Sprint(size))
	}
}

func TestDamage(t *testing.T) {
	small := codectest.InstrOf(t, ":ir/:temporal_prof_traces/1/1/1/f/f/1/1/1/$1/1/2/0/1/1/f:1/2/1/1/V:1")
	codectest.Damage(t, run{version: 11, uniform: map[string][]uint64{"f": {0, 1}}}.encode(small), read)
	codectest.Damage(t, run{version: 5, big: true, narrow: true}.encode(codectest.InstrOf(t, "f/1/1/1/1/0/1/1/f:1")), read)
}

func FuzzRaw(f *testing.F) {
	for _, path := range compilerFiles(f) {
		f.Add(oracle.ReadFile(f, path))
	}
	for _, r := range allRuns() {
		f.Add(r.encode(fullest(f, r.version)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { codectest.RewriteInstr(t, data) })
}

// FuzzFleet checks that what a Fleet remembers of one file never changes how it reads the next.
func FuzzFleet(f *testing.F) {
	for _, r := range allRuns() {
		first := r.encode(fullest(f, r.version))
		r.base += 0x1000
		r.library = r.version % 2
		f.Add(first, r.encode(fullest(f, r.version)))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		_, _, err := codectest.MergeInstr(t, a, b, a)
		for _, alone := range []error{read(a), read(b)} {
			if err == nil && alone != nil && !errors.Is(alone, serialize.ErrEmpty) {
				t.Errorf("a merge took a file that alone gives %v", alone)
			}
		}
	})
}
