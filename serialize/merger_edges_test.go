package serialize_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// openText is a MergeOptions.Open for files in memory. Any other file is missing.
func openText(files map[string]string) func(string) (io.ReadCloser, error) {
	return func(path string) (io.ReadCloser, error) {
		text, ok := files[path]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return io.NopCloser(strings.NewReader(text)), nil
	}
}

func TestTheSameBadInputIsNamedInAnyOrder(t *testing.T) {
	paths := []string{"a-good", "b-bad", "c-missing", "d-bad", "e-good"}
	open := openText(map[string]string{"a-good": "f:1:1\n", "b-bad": "f:1:1\n x\n", "d-bad": "?", "e-good": "f:1:1\n"})
	for workers := 1; workers <= 3; workers++ {
		err := profiletest.CheckOrder(len(paths), func(order []int) ([]byte, error) {
			var files []serialize.File
			for _, i := range order {
				files = append(files, serialize.File{Path: paths[i]})
			}
			opts := &serialize.MergeOptions{Workers: workers, Open: open}
			_, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), files, opts)
			if read := codectest.Positioned(t, err); read.Input != "b-bad" {
				return nil, err
			}
			return []byte(err.Error()), nil
		}, nil)
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLossesComeSorted(t *testing.T) {
	var got []string
	m := serialize.NewMerger[*profile.CallGraph](&serialize.MergeOptions{
		SkipBadInputs: true,
		OnLoss:        func(l profile.Loss) { got = append(got, fmt.Sprint(l.Kind, " ", l.Input)) },
	})
	const unsorted = "GO PREPROFILE V1\nf\ng\n1 1\nf\nh\n1 2\n"
	err := errors.Join(
		m.Add(t.Context(), "z", 1, strings.NewReader(unsorted)),
		m.Add(t.Context(), "bad", 1, strings.NewReader("?")),
		m.Add(t.Context(), "a", 1, strings.NewReader(unsorted)),
	)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := m.Result(t.Context()); err != nil {
		t.Fatal(err)
	}
	if want := []string{"skipped-input bad", "unstored a", "unstored z"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A countedFile gives its descriptor back when it is closed.
type countedFile struct {
	io.Reader
	open *atomic.Int32
}

func (f countedFile) Close() error {
	f.open.Add(-1)
	return nil
}

func TestMergeStaysWithinTheDescriptorLimit(t *testing.T) {
	const inputs = 60
	for limit, want := range map[int32]error{0: syscall.EMFILE, 1: nil, 3: nil} {
		var open, refused atomic.Int32
		opts := &serialize.MergeOptions{Workers: 16, SkipBadInputs: true}
		opts.Open = func(path string) (io.ReadCloser, error) {
			if open.Add(1) > limit {
				open.Add(-1)
				refused.Add(1)
				return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.EMFILE}
			}
			// The first files stay open until the limit has been felt.
			for refused.Load() == 0 {
				time.Sleep(time.Millisecond)
			}
			return countedFile{Reader: strings.NewReader("f:1:0\n"), open: &open}, nil
		}
		files := slices.Repeat(filesOf("in"), inputs)
		_, report, err := serialize.MergeFiles[*profile.Sample](t.Context(), files, opts)
		if !errors.Is(err, want) || len(report.Skipped) > 0 || want == nil && report.Merged != inputs {
			t.Errorf("limit %d: got %v, with %+v", limit, err, report)
		}
	}
}

func TestAFaultOfTheMachineIsNeverSkipped(t *testing.T) {
	for _, cause := range []error{syscall.EIO, syscall.ENOMEM} {
		m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{SkipBadInputs: true})
		addErr := m.Add(t.Context(), "in", 1, iotest.ErrReader(cause))
		if _, _, err := m.Result(t.Context()); !errors.Is(addErr, cause) || !errors.Is(err, cause) {
			t.Errorf("got %v and %v, want %v", addErr, err, cause)
		}
	}
}

func TestBlockedProgressDoesNotHoldUpTheResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{
			OnProgress: func(serialize.Progress) { <-release },
		})
		for range 3 {
			go m.Add(t.Context(), "in", 1, strings.NewReader("f:1:1\n")) //nolint:errcheck // Result tells
		}
		synctest.Wait()
		merged, _, err := m.Result(context.WithoutCancel(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, merged, codectest.SampleOf(t, "f:3:3"))
	})
}

func TestInputNamesAreEscaped(t *testing.T) {
	const name, quoted = "a\x1b[2J\nb", `"a\x1b[2J\nb"`
	_, err := serialize.Read(strings.NewReader("?"), &serialize.ReadOptions{Name: name})
	for _, text := range []string{err.Error(), profile.Loss{Kind: profile.LossCut, Input: name}.String()} {
		if !strings.Contains(text, quoted) {
			t.Errorf("got %q", text)
		}
	}
}
