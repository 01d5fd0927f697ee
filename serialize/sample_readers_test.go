package serialize_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

const withVTables = "f:9:1/ 1: 3 g:2/ 1: vtables V:1/ 2: g:4/  1: 4/  1: vtables W:4/g:1:1/ 1: 1"

// forEachSampleForm writes withVTables for a release, in each form that can hold vtables.
func forEachSampleForm(t *testing.T, release int, check func(opts serialize.WriteOptions, file []byte, losses codectest.Losses)) {
	for _, opts := range []serialize.WriteOptions{
		{}, {SplitLayout: true}, {Format: serialize.SampleText}, {Format: serialize.SampleText, SplitLayout: true},
	} {
		var losses codectest.Losses
		opts.LLVM = release
		opts.OnLoss = losses.Add
		file := codectest.Write(t, codectest.SampleOf(t, withVTables), &opts)
		check(opts, file, losses)
	}
}

func TestWhatAReleaseCannotReadIsLeftOutOfASample(t *testing.T) {
	for release := 14; release <= 23; release++ {
		forEachSampleForm(t, release, func(opts serialize.WriteOptions, file []byte, losses codectest.Losses) {
			want := withVTables
			var lost []string
			marksFlat := opts.Format == serialize.SampleText && opts.SplitLayout
			if marksFlat && release < 20 {
				marksFlat = false
				lost = append(lost, "split layout")
			}
			if release < 22 {
				want = "f:9:1/ 1: 3 g:2/ 2: g:4/  1: 4/g:1:1/ 1: 1"
				lost = append(lost, "vtables (2 counts)")
			}
			codectest.Equal(t, codectest.Sample(t, file), codectest.SampleOf(t, want))
			losses.Mention(t, lost...)
			if bytes.Contains(file, []byte("!Flat")) != marksFlat {
				t.Errorf("%+v gives %q", opts, file)
			}
		})
	}
}

func TestEachReleaseReadsTheSampleWrittenForIt(t *testing.T) {
	for _, release := range []int{14, 16, 19, 22} {
		forEachSampleForm(t, release, func(opts serialize.WriteOptions, file []byte, _ codectest.Losses) {
			tool := fmt.Sprint("llvm-profdata-", release)
			theirs := oracle.Run(t, tool, "merge", "--sample", "--text", oracle.TempFile(t, "ours", file), "-o", "-")
			if want := codectest.SampleText(t, codectest.Sample(t, file)); string(theirs) != want {
				t.Errorf("%+v is read as\n%s\nwant\n%s", opts, theirs, want)
			}
		})
	}
}
