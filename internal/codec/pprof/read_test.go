package pprof

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

func readError(data []byte) *fault.ReadError {
	_, err := read(data)
	at, _ := errors.AsType[*fault.ReadError](err)
	return at
}

func finish(describe func(*Encoder), compress bool) []byte {
	var out bytes.Buffer
	if err := Encode(&out, Header{Compress: compress}, describe); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// tiny has function 1, locations 1 and 2, and six strings.
func tiny(e *Encoder) {
	f := e.Function("p.f", 10)
	e.Sample(5, e.Location(Line{f, 11}, Line{f, 12}), e.Location(Line{f, 13}))
}

func TestBadFields(t *testing.T) {
	good := finish(tiny, false)
	for name, test := range map[string]struct {
		extra  string
		cause  error
		offset int // in extra
	}{
		"cut in a tag":          {"\x80", fault.ErrTruncated, 0},
		"cut in a body":         {"\x12\x05\x08", fault.ErrTruncated, 0},
		"absurd length":         {"\x32\xff\xff\xff\xff\xff\xff\xff\xff\x7f", fault.ErrTruncated, 0},
		"overrun of a message":  {"\x12\x02\x0a\x05\x48\x01", fault.ErrMalformed, 2},
		"overlong number":       {"\x48" + strings.Repeat("\xff", 11), fault.ErrMalformed, 1},
		"group":                 {"\x7b", fault.ErrMalformed, 0},
		"number for a message":  {"\x10\x01", fault.ErrMalformed, 0},
		"message for a number":  {"\x62\x00", fault.ErrMalformed, 0},
		"bad name":              {"\x2a\x04\x08\x02\x10\x06", fault.ErrMalformed, 4},
		"bad comment":           {"\x6a\x02\x01\x06", fault.ErrMalformed, 0},
		"bad drop frames":       {"\x38\x06", fault.ErrMalformed, 0},
		"bad label":             {"\x12\x06\x10\x01\x1a\x02\x08\x06", fault.ErrMalformed, 6},
		"function without ID":   {"\x2a\x00", fault.ErrMalformed, 0},
		"second location 1":     {"\x22\x02\x08\x01", fault.ErrMalformed, 0},
		"second mapping 1":      {"\x1a\x02\x08\x01", fault.ErrMalformed, 0},
		"unknown function":      {"\x22\x06\x08\x03\x22\x02\x08\x09", fault.ErrMalformed, 4},
		"unknown location":      {"\x12\x04\x08\x09\x10\x01", fault.ErrMalformed, 0},
		"two values, one type":  {"\x12\x04\x10\x01\x10\x01", fault.ErrMalformed, 0},
		"deep inlining":         {string(appendBytes(nil, profileLocation, strings.Repeat("\x22\x00", 1<<20))), fault.ErrLimit, 5 + 2*1025},
		"unknown fields, valid": {"\x81\x01" + "12345678" + "\x85\x01" + "1234" + "\x82\x01\x01x", nil, 0},
	} {
		err := readError(slices.Concat(good, []byte(test.extra)))
		if (err == nil) != (test.cause == nil) || err != nil && (!errors.Is(err, test.cause) || err.Offset != int64(len(good)+test.offset)) {
			t.Errorf("%s: got %v, want %v at offset %d", name, err, test.cause, len(good)+test.offset)
		}
	}
	if err := readError([]byte("\x32\x01x")); err == nil || !errors.Is(err, fault.ErrMalformed) {
		t.Errorf("first string not empty: %v", err)
	}
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, err := z.Write(data)
	if err = errors.Join(err, z.Close()); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func TestGzipAndLimits(t *testing.T) {
	if p := mustRead(t, gzipped(nil)); p.NumSamples != 0 {
		t.Errorf("gzip of nothing: %+v", p)
	}
	if err := readError(gzipped([]byte("\x32\x00\x7b"))); err == nil || !strings.Contains(err.Error(), "byte 2 after inflating") {
		t.Errorf("no position inside gzip: %v", err)
	}
	for name, test := range map[string]struct {
		input  io.Reader
		limits source.Limits
		cause  error
	}{
		"inflates":       {bytes.NewReader(gzipped(bytes.Repeat([]byte("\x32\x00"), 1<<20))), source.Limits{MaxSize: 1 << 16}, fault.ErrLimit},
		"long name":      {bytes.NewReader(finish(tiny, true)), source.Limits{MaxNameLength: 8}, fault.ErrLimit},
		"failing reader": {iotest.ErrReader(io.ErrClosedPipe), source.Limits{}, io.ErrClosedPipe},
	} {
		if _, err := Read(source.New(test.input, test.limits), Options{}); !errors.Is(err, test.cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFailingWriter(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close() // always nil
	for _, compress := range []bool{false, true} {
		if err := Encode(w, Header{Compress: compress}, tiny); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("compress %v: got %v", compress, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(finish(tiny, false))
	f.Add(finish(tiny, true))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Read(source.New(bytes.NewReader(data), source.Limits{MaxSize: 1 << 20}), Options{})
		if err != nil {
			if at, ok := errors.AsType[*fault.ReadError](err); !ok || at.Offset < 0 {
				t.Fatalf("error without a type or position: %v", err)
			}
			return
		}
		var out bytes.Buffer
		if g := analyze(p).Graph; WriteGraph(&out, g, false) == nil && !analyze(mustRead(t, out.Bytes())).Graph.Equal(g) {
			t.Fatalf("%v does not read back", g)
		}
		if err := WriteSamples(io.Discard, convert(p, true, nil), false, nil); err != nil && !errors.Is(err, fault.ErrUnrepresentable) {
			t.Fatal(err)
		}
	})
}

func analyze(p *Profile) *Analysis {
	a, err := Analyze(p, nil)
	if err != nil {
		panic(err)
	}
	return a
}

func convert(p *Profile, heads bool, onLoss loss.Func) *samples.Profile {
	draft := samples.NewDraft()
	if err := p.AddSamples(draft, heads, onLoss); err != nil {
		panic(err)
	}
	return draft.Finish(1, nil).Profile()
}
