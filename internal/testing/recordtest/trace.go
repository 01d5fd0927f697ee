package recordtest

import (
	"bytes"
	"debug/elf"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/pgokit/pgokit/internal/codec/callgrind"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A Trace is every instruction that one thread ran.
type Trace struct {
	Steps []Step
	Maps  []recording.Mapping // the executable ones, at the end
}

// A Step is the state of a thread before an instruction.
type Step struct {
	IP        uint64
	Registers [24]uint64 // by perf's numbers for x86-64
}

// TraceArm64 runs a static arm64 executable under QEMU. Its steps have no registers.
func TraceArm64(t testing.TB, path string) *Trace {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	oracle.Run(t, "qemu-aarch64", "-singlestep", "-d", "exec,nochain", "-D", log, path)
	trace := &Trace{Maps: FixedMaps(t, path)}
	for _, match := range regexp.MustCompile(`\[[0-9a-f]+/([0-9a-f]+)/`).FindAllSubmatch(oracle.ReadFile(t, log), -1) {
		ip, _ := strconv.ParseUint(string(match[1]), 16, 64)
		trace.Steps = append(trace.Steps, Step{IP: ip})
	}
	return trace
}

// FixedMaps returns the mappings of an executable that is loaded where it was linked.
func FixedMaps(t testing.TB, path string) (mappings []recording.Mapping) {
	t.Helper()
	const pageMask = 4095
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // it is only read
	file := &recording.File{Path: path}
	for _, s := range f.Progs {
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 {
			end := (s.Vaddr + s.Memsz + pageMask) &^ pageMask
			mappings = append(mappings, recording.Mapping{Start: s.Vaddr &^ pageMask, End: end, Offset: s.Off &^ pageMask, File: file})
		}
	}
	return mappings
}

// Runnable returns a copy of a stored executable that may be run, whatever the checkout's modes.
func Runnable(t testing.TB, path string) string {
	t.Helper()
	copied := oracle.TempFile(t, filepath.Base(path), oracle.ReadFile(t, path))
	if err := os.Chmod(copied, 0o755); err != nil {
		t.Fatal(err)
	}
	return copied
}

const process = 7

func (trace *Trace) begin(e Event) *Recording {
	r := &Recording{Events: []Event{e}}
	for _, m := range trace.Maps {
		r.Map(process, m)
	}
	return r
}

// Timer returns a sample of every nth step, as if each instruction took the same time.
func (trace *Trace) Timer(n int, registers uint64) *Recording {
	r := trace.begin(Event{Type: Software, Config: CPUClock, Registers: registers})
	for i := 0; i < len(trace.Steps); i += n {
		r.Add(Sample{Process: process, IP: trace.Steps[i].IP, Registers: trace.Steps[i].Registers})
	}
	return r
}

// Branches returns so many samples, each with the last 32 taken branches. It goes round
// the trace as often as that needs. isNext reports whether one address directly follows another.
func (trace *Trace) Branches(samples int, isNext func(from, to uint64) bool) *Recording {
	const (
		depth = 32
		every = 31 // so that the ranges between branches tile the trace
		round = 1000
	)
	var newestFirst []recording.Branch
	for i := len(trace.Steps) - 1; i > 0; i-- {
		branch := recording.Branch{From: trace.Steps[i-1].IP, To: trace.Steps[i].IP}
		if branch.From != branch.To && !isNext(branch.From, branch.To) {
			newestFirst = append(newestFirst, branch)
		}
	}
	r := trace.begin(Event{Branches: true})
	for n := range samples {
		stack := newestFirst[n*every%(len(newestFirst)-depth):][:depth]
		r.Add(Sample{Process: process, IP: stack[0].To, Branches: stack})
		if n%round == 0 {
			r.EndRound()
		}
	}
	return r
}

// Stored returns the path of an executable that was built from profile/native/testdata/work.c:
// "work-amd64", "work-amd64-pie", "work-arm64" or "work-arm64-gcc".
func Stored(t testing.TB, name string) string {
	return filepath.Join(oracle.Root(t), "profile", "native", "testdata", name)
}

// Executed returns each address in callgrind's output, as often as it ran.
func Executed(t testing.TB, path string) (addresses []uint64) {
	t.Helper()
	src := source.New(bytes.NewReader(oracle.ReadFile(t, path)), source.Limits{})
	trace, err := callgrind.Read(src, func(string) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range slices.Sorted(maps.Keys(trace.Counts)) {
		addresses = append(addresses, slices.Repeat([]uint64{address}, int(trace.Counts[address]))...)
	}
	return addresses
}
