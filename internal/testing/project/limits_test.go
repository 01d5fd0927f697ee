package project

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

const million = 1_000_000

// An endless reader repeats its bytes.
type endless struct {
	pattern []byte
	at      int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.pattern[e.at:])
	e.at = (e.at + n) % len(e.pattern)
	return n, nil
}

func forever(start, pattern string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{pattern: bytes.Repeat([]byte(pattern), 1+4096/len(pattern))})
}

// deflated returns a megabyte of zeros, compressed.
func deflated[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W) string {
	var stream strings.Builder
	z := newWriter(&stream)
	if _, err := z.Write(make([]byte, 1<<20)); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	return stream.String()
}

// extBinaryWith returns a file whose only section holds compressed records.
func extBinaryWith(claimed uint64, stream string) string {
	section := append(binary.AppendUvarint(binary.AppendUvarint(nil, claimed), uint64(len(stream))), stream...)
	file := []byte("\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67")
	for _, word := range []uint64{1, 32, 1, 50, uint64(len(section))} {
		file = binary.LittleEndian.AppendUint64(file, word)
	}
	return string(append(file, section...))
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	// The summary is empty, and the only name is "f".
	const binaryStart = "\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53\x67\x00\x00\x00\x00\x00\x00" + "\x01f\x00"
	const gcovStart = "adcg\x02\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\xaa\x00\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00f\x00" +
		"\x00\x00\x00\xac\x00\x00\x00\x00\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
	const absurd = "\xff\xff\xff\xff\xff\xff\xff\x7f"
	var deepText strings.Builder
	for depth := range 2000 {
		fmt.Fprintf(&deepText, "%*s1: f:1\n", depth+1, "")
	}
	most := uint64(200 << 20)
	if oracle.RaceDetector() {
		most = 320 << 20 // under it, growing a slice allocates twice
	}
	text := strings.NewReader
	for name, test := range map[string]struct {
		input io.Reader
		cause error
	}{
		"gzip without end":             {forever("", deflated(t, gzip.NewWriter)), serialize.ErrLimit},
		"a section past the limit":     {text(extBinaryWith(1<<40, deflated(t, zlib.NewWriter))), serialize.ErrLimit},
		"a section past its claim":     {text(extBinaryWith(100, deflated(t, zlib.NewWriter))), serialize.ErrMalformed},
		"an endless first line":        {forever("", "f"), serialize.ErrLimit},
		"an endless sample line":       {forever("f:1:1\n 1: 1", " g:1"), serialize.ErrLimit},
		"an endless counter":           {forever(":ir\nf\n1\n1\n", "1"), serialize.ErrLimit},
		"an endless preprofile line":   {forever("GO PREPROFILE V1\n", "f"), serialize.ErrLimit},
		"deep text":                    {text("f:1:1\n" + deepText.String()), serialize.ErrLimit},
		"a million frames":             {text("[" + strings.Repeat("f:1 @ ", million) + "f]:1:1\n"), serialize.ErrLimit},
		"a million deep, binary":       {text(binaryStart + "\x00\x00" + strings.Repeat("\x01\x00\x01\x01\x00\x00", million)), serialize.ErrLimit},
		"a million deep, gcov":         {text(gcovStart + strings.Repeat("\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x01\x00", million)), serialize.ErrLimit},
		"an absurd number of names":    {text(binaryStart[:16] + absurd), serialize.ErrTruncated},
		"an absurd number of lines":    {text(binaryStart + "\x00\x00\x01" + absurd), serialize.ErrTruncated},
		"an absurd number of counters": {text(":ir\nf\n1\n4000000000\n1\n"), serialize.ErrTruncated},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			size := codectest.Allocated(func() { _, err = serialize.Read(test.input, &serialize.ReadOptions{MaxSize: 512 << 20}) })
			if size > most {
				t.Errorf("it took %d MB", size>>20)
			}
			codectest.Rejected(t, err, test.cause, "")
		})
	}
}

func TestEndlessIR(t *testing.T) {
	for _, input := range []io.Reader{forever("; ", "x"), forever("!0 = ", "!{")} {
		if _, err := llvmir.Read(input, &llvmir.ReadOptions{MaxSize: 1 << 20}); !errors.Is(err, llvmir.ErrLimit) {
			t.Errorf("got %v", err)
		}
	}
}

func TestLargeGzipBelowTheLimit(t *testing.T) {
	graph, err := serialize.ReadCallGraph(strings.NewReader(codectest.Lines(callGraph)), nil)
	if err != nil {
		t.Fatal(err)
	}
	// Members of a gzip file are joined. The first has a field that pprof does not know, of 40 MB.
	var file bytes.Buffer
	z := gzip.NewWriter(&file)
	if _, err := z.Write(binary.AppendUvarint([]byte{0xfa, 0x07}, 40<<20)); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	file.WriteString(strings.Repeat(deflated(t, gzip.NewWriter), 40))
	file.Write(codectest.Write(t, graph, &serialize.WriteOptions{Compress: true}))
	got, err := serialize.ReadCallGraph(&file, nil)
	if err != nil {
		t.Fatal(err)
	}
	codectest.Equal(t, got, graph)
}

// descending returns a start, and a format filled in with each number from n down to 1.
func descending(start, format string, n int) []byte {
	text := []byte(start)
	for i := n; i > 0; i-- {
		text = fmt.Appendf(text, format, i)
	}
	return text
}

// awkwardShapes returns profiles of n items that would make insertion into a sorted slice quadratic.
func awkwardShapes(n int) map[string][]byte {
	return map[string][]byte{
		"targets":   descending("f:1:1\n 1: 1", " g%07d:1", n),
		"lines":     descending("f:1:1\n", " 1.%d: 1\n", n),
		"inlinees":  descending("f:1:1\n", " 1: g%07d:1\n", n),
		"functions": descending("", "f%07d:1:1\n", n),
		"contexts":  descending("", "[f:1.%d @ g]:1:1\n", n),
		"checksums": descending("", "f:1:1\n !CFGChecksum: %d\n", n),
		"values":    descending(fmt.Sprintf(":ir\nf\n1\n1\n1\n1\n0\n1\n%d\n", n), "g%07d:1\n", n),
		"hashes":    descending(":ir\n", "f\n%d\n1\n1\n", n),
		"edges":     descending("GO PREPROFILE V1\n", "f\ng%07d\n1 1\n", n),
	}
}

// BenchmarkGrowth takes these to a million items.
func TestAwkwardShapes(t *testing.T) {
	const n = 50_000
	for name, text := range awkwardShapes(n) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, err := serialize.Read(bytes.NewReader(text), nil)
			if err != nil {
				t.Fatal(err)
			}
			m := serialize.NewMerger[profile.Profile](nil)
			// Result repeats any error.
			_ = m.AddProfile(t.Context(), "read", 1, p)
			_ = m.Add(t.Context(), "written", 1, bytes.NewReader(codectest.Write(t, p, nil)))
			merged, _, err := m.Result(t.Context())
			if want := cmp.Or(map[string]int{"checksums": 1}[name], n); err != nil || items(merged) != want {
				t.Errorf("%d items are left, not %d: %v", items(merged), want, err)
			}
		})
	}
}

// items returns the size of the largest list in a profile that has one record or many small ones.
func items(p profile.Profile) (n int) {
	switch p := p.(type) {
	case *profile.Sample:
		for r := range p.Records() {
			for at := range r.Lines() {
				for range r.CallTargets(at) {
					n++
				}
			}
			return max(n, p.Len(), int(p.Summary().NumCounts), len(slices.Collect(r.InlineesAt(profile.Location{Offset: 1}))))
		}
	case *profile.Instr:
		for r := range p.Records() {
			return max(p.Len(), len(r.Site(profile.ValueCallTarget, 0)))
		}
	case *profile.CallGraph:
		return p.Len()
	}
	return 0
}
