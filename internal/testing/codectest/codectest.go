// Package codectest holds what the tests of all formats share.
package codectest

import (
	"bytes"
	"errors"
	"fmt"
	"runtime/metrics"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// T is what *testing.T and *rapid.T have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Lines turns each "/" into a line break, so a small text profile fits on one line.
func Lines(text string) string { return strings.ReplaceAll(text, "/", "\n") + "\n" }

// Sample reads a sample profile that must be valid.
func Sample[Data string | []byte](t T, data Data) *profile.Sample {
	t.Helper()
	s, err := serialize.ReadSample(bytes.NewReader([]byte(data)), nil)
	if err != nil {
		t.Fatalf("reading a sample profile: %v", err)
	}
	return s
}

// SampleOf is [Sample] for a text in the notation of [Lines].
func SampleOf(t T, lines string) *profile.Sample {
	t.Helper()
	return Sample(t, Lines(lines))
}

// Write returns the bytes of a profile that must be writable.
func Write(t T, p profile.Profile, opts *serialize.WriteOptions) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := serialize.Write(&out, p, opts); err != nil {
		t.Fatalf("%v", err)
	}
	return out.Bytes()
}

// SampleText returns a sample profile as text.
func SampleText(t T, s *profile.Sample) string {
	t.Helper()
	return string(Write(t, s, &serialize.WriteOptions{Format: serialize.SampleText}))
}

// Equal fails the test, with a diff, if two profiles differ.
func Equal[P interface{ Equal(P) bool }](t T, got, want P) {
	t.Helper()
	if !got.Equal(want) {
		t.Fatalf("profiles differ (-want +got):\n%s", cmp.Diff(want, got, profiletest.CmpOptions()))
	}
}

// Losses collects what an OnLoss callback is told.
type Losses []profile.Loss

// Add is the callback.
func (l *Losses) Add(loss profile.Loss) { *l = append(*l, loss) }

// String lists the losses, one a line.
func (l Losses) String() string {
	var text strings.Builder
	for _, loss := range l {
		fmt.Fprintln(&text, loss)
	}
	return text.String()
}

// Positioned fails the test unless err is a *ReadError with a position and a known cause.
func Positioned(t T, err error) *serialize.ReadError {
	t.Helper()
	read, ok := errors.AsType[*serialize.ReadError](err)
	causes := []error{
		serialize.ErrEmpty, serialize.ErrTruncated, serialize.ErrMalformed, serialize.ErrUnsupported,
		serialize.ErrLimit, serialize.ErrUnknownFormat, serialize.ErrWrongKind,
		serialize.ErrNeedsExecutable, serialize.ErrUnusable,
	}
	hasPosition := ok && (read.Line != 0 || read.Offset >= 0)
	hasCause := slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	if !hasPosition || !hasCause {
		t.Fatalf("error %v (%T) lacks a type, a position or a known cause", err, err)
	}
	return read
}

// Allocated returns roughly how many bytes f allocates.
func Allocated(f func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	f()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}

// Damage gives read every prefix and every single-byte change of a small file.
// Each must succeed, or fail as [Positioned] demands, without a large allocation.
// Unless [oracle.Required], it tries a fifth of the values of each byte.
func Damage(t T, file []byte, read func(data []byte) error) {
	t.Helper()
	check := func(data []byte) {
		var err error
		if size := Allocated(func() { err = read(data) }); size > 8<<20 {
			t.Fatalf("reading %q allocated %d bytes", data, size)
		}
		if err != nil {
			_ = Positioned(t, err)
		}
	}
	changed := slices.Clone(file)
	for i := range file {
		check(file[:i])
		for change := 1; change < 256; change++ {
			if !oracle.Required() && !isQuickChange(change) {
				continue
			}
			changed[i] = file[i] + byte(change)
			check(changed)
		}
		changed[i] = file[i]
	}
}

// isQuickChange picks a fifth of the changes, among them +1 and -1, which move a
// length or an index just past its bound, and +128, which joins or splits two numbers.
func isQuickChange(change int) bool { return change%5 == 1 || change == 128 || change == 255 }

// AsSaved returns a text as editors and shells save it, by the name of each change.
func AsSaved(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + crlf)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	return map[string]string{
		"CRLF":            crlf,
		"byte-order mark": "\uFEFF" + text,
		"UTF-16LE":        string(little),
		"UTF-16BE":        string(big),
		"no last newline": strings.TrimRight(text, "\n"),
		"blank lines":     "\n\n" + strings.ReplaceAll(text, "\n", "\n\n  \n"),
		"trailing spaces": strings.ReplaceAll(text, "\n", " \t \n"),
	}
}

// Rewrite is the body of a fuzz target for sample formats. Whatever reads must
// either be refused by each writer, or come back the same unless a loss was reported.
func Rewrite(t T, data []byte, formats ...serialize.Format) {
	t.Helper()
	s, err := serialize.ReadSample(bytes.NewReader(data), &serialize.ReadOptions{MaxSize: 1 << 20})
	if err != nil {
		_ = Positioned(t, err)
		return
	}
	for _, format := range formats {
		if file, exact := writeOrRefuse(t, s, format); len(file) > 0 {
			if back := Sample(t, file); exact {
				Equal(t, back, s)
			}
		}
	}
}

// Twins returns two names with one GUID.
func Twins() (a, b string) { return "twineecjhdoallbojjeo", "twinmhpeploijhdbgncg" }
