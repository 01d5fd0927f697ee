package source

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// An endless reader gives its byte for ever, or, if that is 0, makes no progress.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	if e == 0 {
		return 0, nil
	}
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestSizeOfAnInnerSource(t *testing.T) {
	for want, r := range map[int64]io.Reader{5: strings.NewReader("abcdef"), 0: endless('x')} {
		inner := New(r, Limits{})
		if _, err := inner.Peek(4); err != nil {
			t.Fatal(err)
		}
		if _, err := inner.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		if got := New(inner, Limits{}).Size(); got != want {
			t.Errorf("the size is %d, want %d", got, want)
		}
	}
}

func TestPeekAndRead(t *testing.T) {
	s := New(iotest.HalfReader(strings.NewReader("abcdef")), Limits{MaxSize: 6})
	if head, err := s.Peek(4); string(head) != "abcd" || err != nil {
		t.Errorf("got %q, %v", head, err)
	}
	if err := iotest.TestReader(s, []byte("abcdef")); err != nil || s.Offset() != 6 {
		t.Errorf("at %d: %v", s.Offset(), err)
	}
}

func TestReadAllErrors(t *testing.T) {
	f, err := os.Open(oracle.TempFile(t, "large", make([]byte, 2000)))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // only read
	limits := Limits{MaxSize: 1000}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	large := New(f, limits)
	guarded := NewContext(ended, endless('x'), limits)
	for s, want := range map[*Source]error{large: fault.ErrLimit, New(endless('x'), limits): fault.ErrLimit, New(endless(0), limits): io.ErrNoProgress, guarded: context.Canceled} {
		_, err := s.ReadAll(nil)
		if _, peekErr := s.Peek(1); !errors.Is(err, want) || !errors.Is(peekErr, want) {
			t.Errorf("got %v and %v, want %v", err, peekErr, want)
		}
	}
	if large.Size() != 2000 {
		t.Errorf("the file's size is given as %d", large.Size())
	}
}

func TestLines(t *testing.T) {
	for _, c := range []struct {
		r    io.Reader
		want []string
		err  error
	}{
		{strings.NewReader("\xef\xbb\xbfa\r\n\n\xff"), []string{"a", "", "\xff"}, nil},
		{strings.NewReader("\xff\xfea\x00\n\x00\xe9\x00"), []string{"a", "é"}, nil},
		{strings.NewReader("1234\n12345\n"), []string{"1234"}, fault.ErrLimit},
		{endless('x'), nil, fault.ErrLimit},
		{io.MultiReader(strings.NewReader("a\nhal"), iotest.ErrReader(io.ErrClosedPipe)), []string{"a"}, io.ErrClosedPipe},
	} {
		lines := New(c.r, Limits{MaxNameLength: 4}).Lines()
		var got []string
		for line, ok := lines.Next(); ok; line, ok = lines.Next() {
			got = append(got, string(line))
		}
		at, _ := errors.AsType[*fault.ReadError](lines.Fail(fault.ErrMalformed, "here"))
		if !slices.Equal(got, c.want) || !errors.Is(lines.Err(), c.err) || lines.Number() != len(got) || at.Line != len(got) {
			t.Errorf("got %q, %v; want %q, %v", got, lines.Err(), c.want, c.err)
		}
	}
}

func deflate[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W, size int) []byte {
	var out bytes.Buffer
	z := newWriter(&out)
	if _, err := z.Write(make([]byte, size)); errors.Join(err, z.Close()) != nil {
		t.Fatal("cannot compress")
	}
	return out.Bytes()
}

func TestInflate(t *testing.T) {
	stream := deflate(t, zlib.NewWriter, 6000)
	for _, c := range []struct {
		stream []byte
		size   uint64
		want   error
	}{
		{stream, 6000, nil},
		{stream, 5999, fault.ErrMalformed},
		{stream, 6001, fault.ErrMalformed},
		{stream, 1 << 63, fault.ErrLimit},
		{stream[:3], 9000, fault.ErrMalformed},
		{stream[:len(stream)-2], 6000, fault.ErrTruncated},
		{[]byte("junk"), 4, fault.ErrMalformed},
	} {
		s := New(strings.NewReader(""), Limits{MaxSize: 10_000})
		if plain, err := s.Inflate(c.stream, c.size, 7); !errors.Is(err, c.want) || err == nil && len(plain) != 6000 {
			t.Errorf("claim of %d: got %v, want %v", c.size, err, c.want)
		} else if _, again := s.Inflate(c.stream, c.size, 7); err == nil && !errors.Is(again, fault.ErrLimit) {
			t.Errorf("a second block past the limit gave %v", again)
		}
	}
}

func TestGunzip(t *testing.T) {
	file := deflate(t, gzip.NewWriter, 1000)
	for data, want := range map[string]error{
		string(file): nil, string(file[:len(file)-3]): fault.ErrTruncated,
		string(deflate(t, gzip.NewWriter, 1001)): fault.ErrLimit, "this is not gzip": fault.ErrMalformed,
	} {
		if plain, err := New(strings.NewReader(data), Limits{MaxSize: 1000}).Gunzip(); !errors.Is(err, want) || err == nil && len(plain) != 1000 {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAStreamIsMeasuredBeforeMuchIsDecoded(t *testing.T) {
	const limit, line = 1 << 20, "1234567\n"
	for size, want := range map[int]error{limit: nil, limit + len(line): fault.ErrLimit} {
		stream := io.MultiReader(strings.NewReader(strings.Repeat(line, size/len(line))))
		lines := New(stream, Limits{MaxSize: limit}).Lines()
		yielded := 0
		for text, ok := lines.Next(); ok; text, ok = lines.Next() {
			yielded += len(text) + 1
		}
		if err := lines.Err(); !errors.Is(err, want) || want == nil && yielded != size || want != nil && yielded > limit/4 {
			t.Errorf("%d bytes: got %v after %d", size, err, yielded)
		}
	}
}

// The size limit and the ratio choose whether a stream is inflated once or twice.
func TestEveryWayToInflateGivesTheBytes(t *testing.T) {
	noise := make([]byte, 3*firstPiece+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	for _, plain := range [][]byte{noise, bytes.Repeat([]byte("abc"), len(noise))} {
		var zlibbed, gzipped bytes.Buffer
		for _, z := range []io.WriteCloser{zlib.NewWriter(&zlibbed), gzip.NewWriter(&gzipped)} {
			if _, err := z.Write(plain); errors.Join(err, z.Close()) != nil {
				t.Fatal("cannot compress")
			}
		}
		for _, limits := range []Limits{{}, {MaxSize: 2 * int64(len(plain))}} {
			inflated, inflateErr := New(nil, limits).Inflate(zlibbed.Bytes(), uint64(len(plain)), 0)
			gunzipped, gunzipErr := New(bytes.NewReader(gzipped.Bytes()), limits).Gunzip()
			piped, pipeErr := New(iotest.HalfReader(bytes.NewReader(plain)), limits).ReadAll(nil)
			if !bytes.Equal(inflated, plain) || !bytes.Equal(gunzipped, plain) || !bytes.Equal(piped, plain) {
				t.Errorf("%d bytes under %+v: %v, %v, %v", len(plain), limits, inflateErr, gunzipErr, pipeErr)
			}
		}
	}
}

func TestAnEndedContextStopsInflating(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := NewContext(ctx, nil, Limits{})
	if err := s.Interrupted(); err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := s.Inflate(deflate(t, zlib.NewWriter, 6000), 6000, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
