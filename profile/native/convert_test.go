package native_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

var markedFunctions = []string{"clamp", "biased", "dispatch"}

func targetsOf(r profile.SampleRecord) map[string]uint64 {
	targets := map[string]uint64{}
	for at := range r.Lines() {
		for callee, count := range r.CallTargets(at) {
			targets[callee.String()] += count
		}
	}
	return targets
}

func TestExactCounts(t *testing.T) {
	sample, report := convert(t, workAmd64, oracle.ReadFile(t, workCallgrind))
	checkHotSides(t, sample, workSource, markedFunctions...)
	want := &native.Report{Evidence: native.ExactCounts, Samples: 80168, Used: 80168, Functions: 10, ByName: true}
	if diff := cmp.Diff(want, report); diff != "" {
		t.Error(diff)
	}
	if head := recordOf(t, sample, "biased").Head(); head != 400 {
		t.Errorf("biased, which 400 tail calls enter, has the head count %d", head)
	}
	if diff := cmp.Diff(map[string]uint64{"common": 344, "rare": 56}, targetsOf(recordOf(t, sample, "apply"))); diff != "" {
		t.Error(diff)
	}
	if count, _ := recordOf(t, sample, "_start").Count(profile.Location{Offset: 3}); count != 1 {
		t.Errorf("the line with a rep prefix ran once, not %d times", count)
	}
	if list := slices.Collect(sample.SymbolList()); !slices.Contains(list, "idle") || !slices.Contains(list, "biased") {
		t.Errorf("the symbol list is %q", list)
	}
	for name, text := range codectest.AsSaved(string(oracle.ReadFile(t, workCallgrind))) {
		if saved, _ := convert(t, workAmd64, []byte(text)); !saved.Equal(sample) {
			t.Errorf("%s gives another profile", name)
		}
	}
}

func TestLinesThatEndInACarriageReturnAreRefusedByName(t *testing.T) {
	for _, text := range []string{string(oracle.ReadFile(t, workCallgrind)), "# perf script\n401000\n401004\n"} {
		_, _, err := tryConvert(t, workAmd64, "", []byte(strings.ReplaceAll(text, "\n", "\r")))
		codectest.Rejected(t, err, serialize.ErrMalformed, "carriage return alone")
	}
}

// distance is how far two profiles are from having the same shares in each function's lines,
// from 0 to 1, with each function weighted by its total in exact.
func distance(t *testing.T, got, exact *profile.Sample) float64 {
	var sum, weights float64
	got = got.Flatten(nil)
	for want := range exact.Flatten(nil).Records() {
		record, _ := got.Lookup(want.Function())
		var gotSum, wantSum, apart float64
		for at, count := range want.Lines() {
			other, _ := record.Count(at)
			wantSum += float64(count)
			gotSum += float64(other)
		}
		for at, count := range want.Lines() {
			other, _ := record.Count(at)
			apart += math.Abs(float64(count)/max(wantSum, 1)-float64(other)/max(gotSum, 1)) / 2
		}
		sum += apart * wantSum
		weights += wantSum
	}
	t.Logf("distance %.4f", sum/weights)
	return sum / weights
}

func TestTimerSamples(t *testing.T) {
	exact, _ := convert(t, workAmd64, oracle.ReadFile(t, workCallgrind))
	sample, report := convert(t, workAmd64, storedTrace(t).Timer(7, 0).File())
	checkHotSides(t, sample, workSource, markedFunctions...)
	if report.Evidence != native.TimerSamples || report.Used != report.Samples || report.Used < report.Wanted || report.ByName {
		t.Errorf("got %+v", report)
	}
	if distance(t, sample, exact) > 0.08 {
		t.Error("the profile is far from the exact one")
	}
	caller := recordOf(t, sample, "tail")
	if calls := targetsOf(caller)["biased"]; calls == 0 || calls != caller.Head() {
		t.Errorf("tail is entered %d times, and calls biased %d times", caller.Head(), calls)
	}
}

// Like the hardware's, these samples depend on more than how often an instruction runs.
func withUnevenTimes(trace *recordtest.Trace) *recordtest.Trace {
	uneven := &recordtest.Trace{Maps: trace.Maps}
	for _, step := range trace.Steps {
		cycles := []int{0, 0, 1, 1, 1, 2, 3, 12}[step.IP*0x9e3779b97f4a7c15>>61]
		uneven.Steps = append(uneven.Steps, slices.Repeat([]recordtest.Step{step}, cycles)...)
	}
	return uneven
}

func TestTracedProgram(t *testing.T) {
	const steps = 16_000
	exact, _ := convert(t, workAmd64, oracle.ReadFile(t, workCallgrind))
	binary := recordtest.Runnable(t, workAmd64)
	trace := recordtest.TraceAmd64(t, steps, binary)

	t.Run("registers", func(t *testing.T) {
		uneven := withUnevenTimes(trace)
		timer, _ := convert(t, binary, uneven.Timer(3, 0).File())
		sample, report := convert(t, binary, uneven.Timer(3, recordtest.AllRegisters).File())
		checkHotSides(t, sample, workSource, markedFunctions...)
		if report.Evidence != native.Registers || distance(t, sample, exact) > 0.7*distance(t, timer, exact) {
			t.Errorf("%v do not sharpen the profile", report.Evidence)
		}
		if targets := targetsOf(recordOf(t, sample, "apply")); targets["rare"] == 0 || targets["common"] < 3*targets["rare"] {
			t.Errorf("the indirect call has the targets %v", targets)
		}
		if got := xxhash.Sum64String(codectest.SampleText(t, sample)); got != 0x59b610d6f228d665 {
			t.Errorf("the profile's hash is %#x; measure a change of the estimate on real programs first", got)
		}
	})
	t.Run("few sightings of an indirect call", func(t *testing.T) {
		apply := symbolOf(t, workAmd64, "apply").Value
		entries := slices.DeleteFunc(slices.Clone(trace.Steps), func(s recordtest.Step) bool { return s.IP != apply })
		for sightings, listed := range map[int]bool{4: false, 5: true} {
			few := &recordtest.Trace{Maps: trace.Maps, Steps: entries[:sightings]}
			sample, _ := convert(t, binary, few.Timer(1, recordtest.AllRegisters).File())
			if targets := targetsOf(recordOf(t, sample, "apply")); len(targets) > 0 != listed {
				t.Errorf("%d sightings give the targets %v", sightings, targets)
			}
		}
	})
	t.Run("branch records", func(t *testing.T) {
		sample, report := convert(t, binary, trace.Branches(500, isNextIn(t, trace)).File())
		checkHotSides(t, sample, workSource, markedFunctions...)
		if report.Evidence != native.BranchRecords || report.Used != 500 || distance(t, sample, exact) > 0.02 {
			t.Errorf("got %+v", report)
		}
	})
}

// The registers of a process hold addresses that the loader has moved.
func TestRegistersOfAMovedProgram(t *testing.T) {
	binary := recordtest.Runnable(t, workPIE)
	// Without a loader, nothing fills in the table of interpret. The trace ends before that.
	trace := recordtest.TraceAmd64(t, 55, binary)
	r := trace.Timer(1, recordtest.AllRegisters)
	if _, report := convert(t, binary, r.File()); report.Used != 55 || report.Evidence != native.Registers {
		t.Errorf("got %+v", report)
	}
}

func TestBranchRecordsThatCannotBe(t *testing.T) {
	tail := symbolOf(t, workAmd64, "tail")
	biased := symbolOf(t, workAmd64, "biased")
	jump := tail.Value + tail.Size - 5
	r := &recordtest.Recording{Events: []recordtest.Event{{Branches: true}}}
	r.Map(1, storedTrace(t).Maps[0])
	for _, branches := range [][]recording.Branch{
		{{From: jump, To: biased.Value}, {From: 1, To: tail.Value}},
		{{From: tail.Value, To: 1}, {From: 1, To: jump}},                         // backward
		{{From: jump, To: 1}, {From: 1, To: biased.Value}},                       // across functions
		{{From: biased.Value + biased.Size - 1, To: 1}, {To: biased.Value}},      // across a return
		{{From: jump, To: 1}, {From: 1, To: 2}, {From: 1, To: biased.Value + 1}}, // through another file
	} {
		r.Add(recordtest.Sample{Process: 1, Branches: branches})
	}
	sample, _ := convert(t, workAmd64, r.File())
	codectest.Equal(t, sample.WithSymbolList(nil), codectest.SampleOf(t, "biased:0:3/tail:12:1/ 0: 1 biased:1"))
}

func TestRecordingsAddUpInAnyOrder(t *testing.T) {
	trace := storedTrace(t)
	var recordings [][]byte
	for n, period := range []uint64{100_000, 250_000, 100_000, 1_000_000} {
		r := trace.Timer(101+n, 0)
		r.Events[0].Period = period
		recordings = append(recordings, r.File())
	}
	want, wantReport := convert(t, workAmd64, recordings...)
	rapid.Check(t, func(rt *rapid.T) {
		got, report := convert(t, workAmd64, rapid.Permutation(recordings).Draw(rt, "order")...)
		codectest.Equal(rt, got, want)
		if diff := cmp.Diff(wantReport, report); diff != "" {
			rt.Fatal(diff)
		}
	})
}

// samplesIn returns a recording with samples at the start of a function.
func samplesIn(t *testing.T, function string, samples int, event recordtest.Event) *recordtest.Recording {
	r := &recordtest.Recording{Events: []recordtest.Event{event}}
	r.Map(1, storedTrace(t).Maps[0])
	address := symbolOf(t, workAmd64, function).Value
	for range samples {
		r.Add(recordtest.Sample{Process: 1, IP: address})
	}
	return r
}

var clock = recordtest.Event{Type: recordtest.Software, Config: recordtest.CPUClock}

func TestRecordingsAddUpByTime(t *testing.T) {
	fast := samplesIn(t, "common", 1000, clock).File()
	same, _ := convert(t, workAmd64, fast, fast)
	slow := samplesIn(t, "common", 100, recordtest.Event{Period: 1000, Frequency: true}).File()
	mixed, report := convert(t, workAmd64, fast, slow)
	codectest.Equal(t, mixed, same)
	if report.Used != 1100 {
		t.Errorf("got %+v", report)
	}
}

func TestUnlikeRecordingsAreRefused(t *testing.T) {
	timer := samplesIn(t, "common", 1, clock).File()
	for _, other := range [][]byte{oracle.ReadFile(t, workCallgrind), samplesIn(t, "common", 1, recordtest.Event{}).File()} {
		_, _, err := tryConvert(t, workAmd64, "", timer, other)
		if _, ok := errors.AsType[*profile.MixError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
}

func TestReportSaysWhereSamplesFell(t *testing.T) {
	r := samplesIn(t, "common", 5, clock)
	r.Map(1, recording.Mapping{Start: 0x7000_0000, End: 0x7000_1000, File: &recording.File{Path: "/lib/other.so"}})
	common := symbolOf(t, workAmd64, "common")
	for i, s := range []recordtest.Sample{
		{Process: 1, IP: common.Value + common.Size}, // padding
		{Process: 2, IP: common.Value},
		{Process: 1, IP: 1 << 63, Kernel: true},
		{Process: 1, IP: 0x7000_0000},
	} {
		for range i + 1 {
			r.Add(s)
		}
	}
	r.Lose(9)
	_, report := convert(t, workAmd64, r.File())
	var counts []uint64
	for _, share := range report.Unused {
		counts = append(counts, share.Samples)
	}
	if !slices.Equal(counts, []uint64{4, 3, 2, 1}) || report.Unused[0].Place != "/lib/other.so" ||
		report.Samples != 15 || report.Used != 5 || report.Wanted != 10_000 || report.Lost != 9 {
		t.Errorf("got %+v", report)
	}
}

func TestMatching(t *testing.T) {
	id := openELF(t, workAmd64).BuildID
	for _, c := range []struct {
		name  string
		file  recording.File
		shift uint64
		old   bool
		cause error
		cure  string
	}{
		{name: "the ID under another name", file: recording.File{Path: "/bin/x", BuildID: id}},
		{name: "a padded ID", file: recording.File{Path: "/bin/x", BuildID: id}, old: true},
		{name: "the name without an ID", file: recording.File{Path: "/bin/work-amd64"}},
		{name: "the name with another ID", file: recording.File{Path: "/work-amd64", BuildID: []byte{1}}, cause: native.ErrMismatch, cure: "give the executable that ran"},
		{name: "the name with moved code", file: recording.File{Path: "/work-amd64"}, shift: 16, cause: native.ErrMismatch, cure: "rebuilt"},
		{name: "the name with no such code", file: recording.File{Path: "/work-amd64"}, shift: 1 << 20, cause: native.ErrMismatch},
		{name: "another name", file: recording.File{Path: "/bin/x"}, cause: native.ErrNoSamples, cure: "most samples are in /bin/x"},
	} {
		trace := storedTrace(t)
		trace.Maps[0].File = &c.file
		trace.Maps[0].Offset += c.shift
		r := &recordtest.Recording{Events: []recordtest.Event{clock}, Old: c.old}
		r.Map(1, trace.Maps[0])
		for i := 0; i < len(trace.Steps); i += 100 {
			r.Add(recordtest.Sample{Process: 1, IP: trace.Steps[i].IP})
		}
		_, report, err := tryConvert(t, workAmd64, "", r.File())
		if !errors.Is(err, c.cause) || err != nil && !strings.Contains(err.Error(), c.cure) {
			t.Errorf("%s: got %v", c.name, err)
		}
		if err == nil && report.ByName != (c.file.BuildID == nil) {
			t.Errorf("%s: got %+v", c.name, report)
		}
	}
}

func TestAFewStrayAddressesAreNoSignOfARebuild(t *testing.T) {
	for strays, cause := range map[int]error{1: nil, 3: native.ErrMismatch} {
		r := &recordtest.Recording{Events: []recordtest.Event{clock}}
		r.Map(1, recordtest.FixedMaps(t, workAmd64)[0])
		start := symbolOf(t, workAmd64, "common").Value
		for i := range 100 {
			r.Add(recordtest.Sample{Process: 1, IP: start + uint64(min(1, i/(100-strays)))})
		}
		if _, _, err := tryConvert(t, workAmd64, "", r.File()); !errors.Is(err, cause) {
			t.Errorf("%d%% of the samples in the middle of an instruction: got %v", strays, err)
		}
	}
}

func TestUnfitFiles(t *testing.T) {
	good := samplesIn(t, "common", 1, clock).File()
	whole := oracle.ReadFile(t, workAmd64)
	hidden := bytes.ReplaceAll(whole, []byte(".debug_"), []byte(".other_"))
	stripped := oracle.TempFile(t, "work-amd64", hidden)
	for _, c := range []struct {
		binary, debug string
		recording     []byte
		cause         error
	}{
		{stripped, workAmd64, good, nil},
		{stripped, "", good, native.ErrNoDebugInfo},
		{stripped, workPIE, good, native.ErrMismatch},
		{workSource, "", good, serialize.ErrUnknownFormat},
		{oracle.TempFile(t, "empty", ""), "", good, serialize.ErrEmpty},
		{oracle.TempFile(t, "cut", whole[:len(whole)/2]), "", good, serialize.ErrTruncated},
		{workAmd64, "", nil, serialize.ErrEmpty},
		{workAmd64, "", whole, serialize.ErrUnknownFormat},
		{workAmd64, "", good[:len(good)-1], serialize.ErrTruncated},
		{workAmd64, "", []byte("main:1:1\n 1: 1\n"), serialize.ErrMalformed},
		{workAmd64, "", samplesIn(t, "common", 0, clock).File(), native.ErrNoSamples},
	} {
		if _, _, err := tryConvert(t, c.binary, c.debug, c.recording); !errors.Is(err, c.cause) {
			t.Errorf("%s with %.10q: got %v, want %v", c.binary, c.recording, err, c.cause)
		}
	}
}

func TestAFailedRecordingAddsNothing(t *testing.T) {
	executable, err := native.Open(workAmd64, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer executable.Close() //nolint:errcheck // it is only read
	good := samplesIn(t, "common", 10, clock).File()
	bad := samplesIn(t, "rare", 10, clock).Pipe()
	converter, _ := native.NewConverter(executable, &native.ConvertOptions{MaxSize: 2000})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := converter.Add(ended, "", bytes.NewReader(bad)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	codectest.Rejected(t, converter.Add(t.Context(), "cut", bytes.NewReader(bad[:len(bad)-1])), serialize.ErrTruncated, "cut: offset")
	long := samplesIn(t, "rare", 100, clock).File()
	codectest.Rejected(t, converter.Add(t.Context(), "", bytes.NewReader(long)), serialize.ErrLimit, "2000")
	if _, _, err := converter.Profile(t.Context()); !errors.Is(err, native.ErrNoSamples) {
		t.Errorf("got %v", err)
	}
	if err := converter.Add(t.Context(), "", io.MultiReader(bytes.NewReader(good))); err != nil { // it cannot seek
		t.Fatal(err)
	}
	got, _, _ := converter.Profile(t.Context())
	want, _ := convert(t, workAmd64, good)
	codectest.Equal(t, got, want)
}

func TestGoldenEstimate(t *testing.T) {
	sample, _ := convert(t, workAmd64, withUnevenTimes(storedTrace(t)).Timer(11, 0).File())
	if got := xxhash.Sum64String(codectest.SampleText(t, sample)); got != 0xe684e1939ee6a13d {
		t.Errorf("the profile's hash is %#x", got)
	}
}

func FuzzExecutable(f *testing.F) {
	f.Add(oracle.ReadFile(f, workAmd64))
	f.Add(oracle.ReadFile(f, workArm64))
	samples := storedTrace(f).Timer(200, recordtest.AllRegisters).File()
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, err := tryConvert(t, oracle.TempFile(t, "work-amd64", data), "", samples)
		if _, ok := errors.AsType[*serialize.ReadError](err); err != nil && !ok {
			t.Fatalf("got %T: %v", err, err)
		}
	})
}
