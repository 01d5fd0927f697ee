package serialize_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// checkMergeOrder merges drawn profiles from files, in many orders and on
// varying numbers of workers. The bytes and the losses must never change.
func checkMergeOrder[P profile.Profile](t *testing.T, draw func(*rapid.T) *rapid.Generator[P]) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var files []serialize.File
		for i, p := range rapid.SliceOfN(draw(t), 2, 5).Draw(t, "profiles") {
			files = append(files, serialize.File{Path: filepath.Join(dir, fmt.Sprint(i)), Weight: rapid.Uint64Range(0, 3).Draw(t, "weight")})
			if err := os.WriteFile(files[i].Path, codectest.Write(t, p, nil), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		workers := 0
		err := profiletest.CheckOrder(len(files), func(order []int) ([]byte, error) {
			var ordered []serialize.File
			for _, i := range order {
				ordered = append(ordered, files[i])
			}
			var losses codectest.Losses
			workers++
			merged, _, err := serialize.MergeFiles[P](t.Context(), ordered, &serialize.MergeOptions{Workers: workers, OnLoss: losses.Add})
			if err != nil {
				return nil, err
			}
			return fmt.Append(codectest.Write(t, merged, nil), serialize.Fingerprint(merged), losses), nil
		}, &profiletest.OrderOptions{Orders: 5})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestAnyOrderAndWorkersGiveTheSameBytes(t *testing.T) {
	t.Run("sample", func(t *testing.T) {
		checkMergeOrder(t, func(t *rapid.T) *rapid.Generator[*profile.Sample] {
			return profiletest.Samples(&profiletest.Options{Contexts: rapid.Bool().Draw(t, "contexts"), Probes: rapid.Bool().Draw(t, "probes")})
		})
	})
	t.Run("instr", func(t *testing.T) {
		checkMergeOrder(t, func(t *rapid.T) *rapid.Generator[*profile.Instr] {
			return profiletest.Instrs(&profiletest.Options{FrontEnd: rapid.Bool().Draw(t, "front end")})
		})
	})
	t.Run("call graph", func(t *testing.T) {
		checkMergeOrder(t, func(*rapid.T) *rapid.Generator[*profile.CallGraph] {
			// pprof cannot hold a graph whose weights are all zero.
			return profiletest.CallGraphs(&profiletest.Options{Counts: profiletest.Counts().Filter(func(n uint64) bool { return n > 0 })})
		})
	})
}

func TestMergerTakesInputsConcurrently(t *testing.T) {
	var progress []serialize.Progress
	m := serialize.NewMerger[profile.Profile](&serialize.MergeOptions{OnProgress: func(p serialize.Progress) { progress = append(progress, p) }})
	const text = "f:3:1\n 1: 3 g:2\n"
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			if err := errors.Join(m.Add(t.Context(), "stream", 1, strings.NewReader(text)), m.AddProfile(t.Context(), "memory", 3, codectest.Sample(t, text))); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	merged, report, err := m.Result(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	codectest.Equal(t, merged.(*profile.Sample), codectest.SampleOf(t, "f:600:200/ 1: 600 g:400"))
	if last := progress[len(progress)-1]; report.Merged != 100 || last.Done != 100 || last.Bytes != int64(50*len(text)) {
		t.Errorf("report %+v, progress %+v", report, last)
	}
	if _, _, err := m.Result(t.Context()); !errors.Is(err, serialize.ErrMergerDone) || !errors.Is(m.Add(t.Context(), "late", 1, nil), serialize.ErrMergerDone) {
		t.Errorf("after the result: %v", err)
	}
}

func TestBadInputs(t *testing.T) {
	good, empty := oracle.TempFile(t, "good", "f:1:1\n"), oracle.TempFile(t, "empty", "")
	// The bad file's first function and the name behind a GUID must not get in.
	bad, missing := oracle.TempFile(t, "bad", "f:5:5\nhidden:1:1\n 1: x\n"), filepath.Join(t.TempDir(), "missing")
	hashed := oracle.TempFile(t, "hashed", extOf(t, "hidden:2:2", &serialize.WriteOptions{MD5: true}))

	_, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), filesOf(good, bad, empty), nil)
	if read := codectest.Positioned(t, err); read.Input != bad || read.Line != 3 {
		t.Errorf("got %v", err)
	}
	if _, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), filesOf(good, missing), nil); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), missing) {
		t.Errorf("got %v", err)
	}

	var losses codectest.Losses
	opts := &serialize.MergeOptions{SkipBadInputs: true, OnLoss: losses.Add}
	merged, report, err := serialize.MergeFiles[*profile.Sample](t.Context(), filesOf(missing, bad, good, empty, hashed), opts)
	if err != nil {
		t.Fatal(err)
	}
	codectest.Equal(t, merged, mergeSampleFiles(t, good, hashed))
	if report.Merged != 2 || !slices.Equal(report.Empty, []string{empty}) || len(report.Skipped) != 2 || report.Skipped[0].Input != bad ||
		len(losses) != 2 || losses[0].Kind != profile.LossSkippedInput {
		t.Errorf("report %+v, losses %v", report, losses)
	}
}

func TestMergeOfNothingOrOfTwoModels(t *testing.T) {
	if s, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), nil, nil); err != nil || s.Len() != 0 {
		t.Errorf("no samples: %v", err)
	}
	if _, _, err := serialize.MergeFiles[profile.Profile](t.Context(), nil, nil); !errors.Is(err, serialize.ErrEmpty) {
		t.Errorf("no profiles: %v", err)
	}
	files := filesOf(oracle.TempFile(t, "sample", "f:1:1\n"), oracle.TempFile(t, "instr", "f\n1\n1\n1\n"))
	if _, _, err := serialize.MergeFiles[profile.Profile](t.Context(), files, &serialize.MergeOptions{SkipBadInputs: true}); !errors.Is(err, profile.ErrIncompatible) {
		t.Errorf("two models: %v", err)
	}
	if _, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), files, nil); !errors.Is(err, serialize.ErrWrongKind) {
		t.Errorf("the other model: %v", err)
	}
	if err := serialize.NewMerger[*profile.Sample](nil).AddProfile(t.Context(), "nil", 1, nil); err == nil {
		t.Error("a nil profile was added")
	}
}

// oneOfEachFormat returns a profile, with the options to write it in each format.
func oneOfEachFormat(t testing.TB) map[serialize.Format]profile.Profile {
	s := codectest.SampleOf(t, "main:900:3/ 1: 300 f:20 g:200/ 4: f:600/  1: 600/g:5:5/ 0: 5")
	instr, err := serialize.ReadInstr(strings.NewReader(":ir\nmain\n7\n2\n10\n3\nf\n9\n1\n3\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	graph, err := serialize.ReadCallGraph(strings.NewReader("GO PREPROFILE V1\nmain.main\nmain.f\n2 90\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return map[serialize.Format]profile.Profile{
		serialize.SampleText: s, serialize.SampleBinary: s, serialize.SampleExtBinary: s, serialize.SampleGCOV: s, serialize.SampleGCOV2: s,
		serialize.InstrText: instr, serialize.InstrIndexed: instr, serialize.Pprof: graph, serialize.Preprofile: graph,
	}
}

// A fullDisk takes a few bytes and then fails.
type fullDisk struct{ room int }

var errBroken = errors.New("broken")

func (d *fullDisk) Write(p []byte) (int, error) {
	n := min(len(p), d.room)
	if d.room -= n; n < len(p) {
		return n, errBroken
	}
	return n, nil
}

func TestFailingReadersAndWriters(t *testing.T) {
	for format, p := range oneOfEachFormat(t) {
		for _, compress := range []bool{false, true} {
			opts := &serialize.WriteOptions{Format: format, Compress: compress}
			file := codectest.Write(t, p, opts)
			for n := range file {
				if err := serialize.Write(&fullDisk{n}, p, opts); !errors.Is(err, errBroken) {
					t.Fatalf("%v, writer fails after %d bytes: got %v", format, n, err)
				}
				_, err := serialize.Read(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(errBroken)), &serialize.ReadOptions{Name: "in"})
				if read, ok := errors.AsType[*serialize.ReadError](err); !ok || !errors.Is(err, errBroken) || read.Input != "in" {
					t.Fatalf("%v, reader fails after %d bytes: got %v", format, n, err)
				}
			}
			slow, err := serialize.Read(iotest.OneByteReader(bytes.NewReader(file)), nil)
			if err != nil || serialize.Fingerprint(slow) != serialize.Fingerprint(p) {
				t.Errorf("%v, a byte at a time: another profile, or %v", format, err)
			}
		}
	}
}

// A bubble fails the test if any goroutine started in it is left.
func TestCancellationInMidMerge(t *testing.T) {
	for format, p := range oneOfEachFormat(t) {
		files := slices.Repeat(filesOf(oracle.TempFile(t, "in", codectest.Write(t, p, &serialize.WriteOptions{Format: format}))), 100)
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			opts := &serialize.MergeOptions{Workers: 4, SkipBadInputs: true, OnProgress: func(p serialize.Progress) {
				if p.Done == 10 && p.Total == 100 {
					cancel()
				}
			}}
			_, report, err := serialize.MergeFiles[profile.Profile](ctx, files, opts)
			if !errors.Is(err, context.Canceled) || report.Merged+len(report.Skipped) > 14 {
				t.Errorf("%v: got %v, with %+v", format, err, report)
			}
		})
	}
}

func TestAStalledInputCostsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{SkipBadInputs: true})
		if err := m.Add(t.Context(), "good", 1, strings.NewReader("f:1:1\n")); err != nil {
			t.Fatal(err)
		}
		upload, client := io.Pipe()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		added := make(chan error)
		go func() { added <- m.Add(ctx, "stalled", 1, upload) }()
		synctest.Wait()

		if _, report, err := m.Result(ctx); !errors.Is(err, context.DeadlineExceeded) || report.Merged != 1 {
			t.Fatalf("got %+v, %v", report, err)
		}
		if err := m.Add(t.Context(), "late", 1, strings.NewReader("f:1:1\n")); !errors.Is(err, serialize.ErrMergerDone) {
			t.Errorf("got %v", err)
		}
		if _, err := client.Write([]byte("f:2:2\n")); err != nil || !errors.Is(<-added, context.DeadlineExceeded) {
			t.Errorf("the stalled input was not cut short: %v", err)
		}
		merged, report, err := m.Result(t.Context())
		if err != nil || len(report.Skipped) != 1 {
			t.Fatalf("got %+v, %v", report, err)
		}
		codectest.Equal(t, merged, codectest.SampleOf(t, "f:1:1"))
	})
}

func TestFailedWriteLeavesTheFileAlone(t *testing.T) {
	path := oracle.TempFile(t, "out", "before")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	s := codectest.SampleOf(t, "[f]:1:1")
	for want, err := range map[error]error{
		context.Canceled:             serialize.WriteFile(cancelled, path, s, nil),
		serialize.ErrUnrepresentable: serialize.WriteFile(t.Context(), path, s, &serialize.WriteOptions{Format: serialize.SampleBinary}),
		serialize.ErrWrongKind:       serialize.WriteFile(t.Context(), path, s, &serialize.WriteOptions{Format: serialize.InstrText}),
		serialize.ErrUnsupported:     serialize.WriteFile(t.Context(), path, s, &serialize.WriteOptions{Format: serialize.SampleCompactBinary}),
	} {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if err := serialize.WriteFile(t.Context(), path, (*profile.Sample)(nil), nil); err == nil {
		t.Error("a nil profile was written")
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || string(oracle.ReadFile(t, path)) != "before" {
		t.Errorf("the directory holds %v", entries)
	}
}
