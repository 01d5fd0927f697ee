package native_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/amd64"
	"github.com/pgokit/pgokit/internal/machine/arm64"
	"github.com/pgokit/pgokit/internal/machine/elffile"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
)

const (
	workAmd64     = "testdata/work-amd64"
	workPIE       = "testdata/work-amd64-pie"
	workArm64     = "testdata/work-arm64"
	workSource    = "testdata/work.c"
	workCallgrind = "testdata/work.callgrind"
)

func tryConvert(t testing.TB, binary, debugFile string, recordings ...[]byte) (*profile.Sample, *native.Report, error) {
	executable, err := native.Open(binary, &native.OpenOptions{DebugFile: debugFile})
	if err != nil {
		return nil, nil, err
	}
	defer executable.Close() //nolint:errcheck // it is only read
	converter, err := native.NewConverter(executable, nil)
	if err != nil {
		return nil, nil, err
	}
	for i, data := range recordings {
		if err := converter.Add(t.Context(), fmt.Sprint("recording ", i), bytes.NewReader(data)); err != nil {
			return nil, nil, err
		}
	}
	return converter.Profile(t.Context())
}

func convert(t testing.TB, binary string, recordings ...[]byte) (*profile.Sample, *native.Report) {
	t.Helper()
	sample, report, err := tryConvert(t, binary, "", recordings...)
	if err != nil {
		t.Fatal(err)
	}
	return sample, report
}

func openELF(t testing.TB, path string) *elffile.File {
	file, err := elffile.Open(path, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func symbolOf(t testing.TB, binary, name string) elf.Symbol {
	symbols, _ := openELF(t, binary).Symbols()
	for _, symbol := range symbols {
		if symbol.Name == name {
			return symbol
		}
	}
	t.Fatalf("%s has no %s", binary, name)
	return elf.Symbol{}
}

// storedTrace has each instruction of work-amd64 as often as it ran, but not in order. Any machine can make it.
func storedTrace(t testing.TB) *recordtest.Trace {
	trace := &recordtest.Trace{Maps: recordtest.FixedMaps(t, workAmd64)}
	trace.Maps[0].File.BuildID = openELF(t, workAmd64).BuildID
	for _, address := range recordtest.Executed(t, workCallgrind) {
		trace.Steps = append(trace.Steps, recordtest.Step{IP: address})
	}
	return trace
}

// isNextIn returns the test that Trace.Branches needs.
func isNextIn(t testing.TB, trace *recordtest.Trace) func(from, to uint64) bool {
	var space recording.Space
	files := map[string]*elffile.File{}
	for _, m := range trace.Maps {
		space = space.With(m)
		files[m.File.Path] = openELF(t, m.File.Path)
	}
	architectures := map[elf.Machine]machine.Architecture{elf.EM_X86_64: amd64.Architecture{}, elf.EM_AARCH64: arm64.Architecture{}}
	ends := map[uint64]uint64{}
	return func(from, to uint64) bool {
		if m := space.Find(from); m != nil && ends[from] == 0 {
			address, _ := files[m.File.Path].CodeAddress(m.FileOffset(from))
			code, _ := files[m.File.Path].Bytes(address, 15)
			in, _ := architectures[files[m.File.Path].ELF.Machine].Decode(code, from)
			ends[from] = in.End()
			if in.Kind.Transfers() && in.Kind != machine.Branch {
				ends[from] = from // a jump to the next instruction is taken too
			}
		}
		return ends[from] == to
	}
}

// lineCount adds up a function's line over all its copies.
func lineCount(sample *profile.Sample, function string, offset int) (sum uint64) {
	var visit func(profile.SampleRecord)
	visit = func(r profile.SampleRecord) {
		var most uint64
		for at, count := range r.Lines() {
			if int(at.Offset) == offset && strings.Contains(r.Function().String(), function) {
				most = max(most, count)
			}
		}
		sum += most
		for _, inlinee := range r.Inlinees() {
			visit(inlinee)
		}
	}
	for r := range sample.Records() {
		visit(r)
	}
	return sum
}

// checkHotSides compares the lines of a source that are marked hot and cold, in the functions named.
func checkHotSides(t *testing.T, sample *profile.Sample, source string, functions ...string) {
	t.Helper()
	checkSides(t, 2, sample, source, functions)
}

// checkSampledSides is checkHotSides for a real timer, whose bias depends on the processor.
func checkSampledSides(t *testing.T, sample *profile.Sample, source string, functions ...string) {
	t.Helper()
	checkSides(t, 1, sample, source, functions)
}

func checkSides(t *testing.T, leastRatio uint64, sample *profile.Sample, source string, functions []string) {
	t.Helper()
	lines := strings.Split(string(oracle.ReadFile(t, source)), "\n")
	for _, function := range functions {
		definition := regexp.MustCompile(`^\S.*\b` + function + `\(.*\{$`)
		counts := map[string]uint64{}
		start := -1
		for n, line := range lines {
			if definition.MatchString(line) {
				start = n
			}
			if _, mark, ok := strings.Cut(line, " // "); ok && start >= 0 {
				counts[mark] = lineCount(sample, function, n-start)
			}
			if line == "}" && start >= 0 {
				break
			}
		}
		if _, marked := counts["cold"]; !marked || counts["hot"] <= leastRatio*counts["cold"] {
			t.Errorf("%s has the counts %v", function, counts)
		}
	}
}

func recordOf(t testing.TB, sample *profile.Sample, function string) profile.SampleRecord {
	t.Helper()
	r, err := sample.Lookup(funcref.Name(function))
	if err != nil {
		t.Fatal(function, ": ", err)
	}
	return r
}
