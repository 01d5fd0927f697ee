package project

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A repetitive is a sample profile whose size is all in one repeated part.
type repetitive struct {
	file  []byte
	total uint64 // of its lines
}

func uvarints(numbers ...uint64) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, n)
	}
	return data
}

func gcovWords(words ...uint32) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	return data
}

// A rawSection is the type and payload of a section of ext-binary.
type rawSection struct {
	kind, flags uint64
	payload     []byte
}

func extBinaryOf(sections ...rawSection) []byte {
	table := binary.LittleEndian.AppendUint64([]byte("\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67"), uint64(len(sections)))
	start := len(table) + 32*len(sections)
	var payloads []byte
	for _, s := range sections {
		for _, field := range []uint64{s.kind, s.flags, uint64(start + len(payloads)), uint64(len(s.payload))} {
			table = binary.LittleEndian.AppendUint64(table, field)
		}
		payloads = append(payloads, s.payload...)
	}
	return append(table, payloads...)
}

// repetitives returns, for each format, files that repeat a record, or a part of
// one, n times. Each has one function with one line.
func repetitives(n int) map[string]func() repetitive {
	times := uint64(n)
	of := func(total uint64, parts ...[]byte) repetitive {
		return repetitive{file: slices.Concat(parts...), total: total}
	}
	text := func(start, part string) repetitive { return of(times, []byte(start), bytes.Repeat([]byte(part), n)) }

	// The summary is empty, and the only name is "f".
	binaryStart := []byte("\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53\x67\x00\x00\x00\x00\x00\x00" + "\x01f\x00")
	compactStart := []byte("\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67\x00\x00\x00\x00\x00\x00" + "\x01\x07")
	names := rawSection{kind: 2, payload: []byte("\x01f\x00")}
	line := uvarints(1, 0, 1, 0)
	record := slices.Concat(uvarints(0, 0, 1, 1), line, uvarints(0))
	oneRecord := rawSection{kind: 32, payload: record}

	gcovStart := gcovWords(0x67636461, 1, 0, 0xaa000000, 0, 1, 1, 'f', 0xac000000, 0)
	gcovLine := gcovWords(1<<16, 0, 1, 0)
	return map[string]func() repetitive{
		"text records":   func() repetitive { return text("", "f:1:1\n 1: 1\n") },
		"text contexts":  func() repetitive { return text("", "[g:1 @ f]:1:1\n 1: 1\n") },
		"text lines":     func() repetitive { return text("f:1:1\n", " 1: 1 g:1\n") },
		"text inlinees":  func() repetitive { return text("f:1:1\n 1: g:1\n", "  1: h:1\n   1: 1\n") },
		"binary records": func() repetitive { return of(times, binaryStart, bytes.Repeat(record, n)) },
		"binary lines": func() repetitive {
			return of(times, binaryStart, uvarints(0, 0, 1, times), bytes.Repeat(line, n), uvarints(0))
		},
		"binary targets": func() repetitive {
			return of(1, binaryStart, uvarints(0, 0, 1, 1, 1, 0, 1, times), bytes.Repeat(uvarints(0, 1), n), uvarints(0))
		},
		"compact records": func() repetitive {
			end := binary.LittleEndian.AppendUint64(nil, uint64(len(compactStart)+8+n*len(record)))
			return of(times, compactStart, end, bytes.Repeat(record, n), uvarints(0))
		},
		"ext-binary records": func() repetitive {
			return of(times, extBinaryOf(names, rawSection{kind: 32, payload: bytes.Repeat(record, n)}))
		},
		"ext-binary contexts": func() repetitive {
			hasContexts := rawSection{kind: 1, flags: 1 << 33, payload: make([]byte, 6)}
			long := rawSection{kind: 6, payload: slices.Concat(uvarints(1, 1000), bytes.Repeat(uvarints(0, 1, 0), 1000))}
			return of(times, extBinaryOf(hasContexts, names, long, rawSection{kind: 32, payload: bytes.Repeat(record, n)}))
		},
		"ext-binary names": func() repetitive {
			return of(1, extBinaryOf(rawSection{kind: 2, payload: append(uvarints(times), make([]byte, n)...)}, oneRecord))
		},
		"ext-binary symbol list": func() repetitive {
			return of(1, extBinaryOf(names, oneRecord, rawSection{kind: 3, payload: bytes.Repeat([]byte("a\x00b\x00"), n/2)}))
		},
		"gcov aliases": func() repetitive {
			alias := slices.Concat(gcovWords(1, 0, 0, 1, 0), gcovLine)
			return of(1, gcovStart, gcovWords(uint32(n)), bytes.Repeat(alias, n))
		},
		"gcov lines": func() repetitive {
			return of(times, gcovStart, gcovWords(1, 0, 0, 0, uint32(n), 0), bytes.Repeat(gcovLine, n))
		},
	}
}

func TestRepeatsAreFoldedWhileReading(t *testing.T) {
	if testing.Short() {
		t.Skip("-short: the inputs must be far larger than the decoders' buffers")
	}
	// Unfolded, each repeat takes at least 24 bytes, and several times that while its slice grows.
	const n = 1_500_000
	const allowance = 32 << 20
	for name, build := range repetitives(n) {
		t.Run(name, func(t *testing.T) {
			input := build()
			var s *profile.Sample
			size := codectest.Allocated(func() {
				var err error
				if s, err = serialize.ReadSample(bytes.NewReader(input.file), nil); err != nil {
					t.Fatal(err)
				}
			})
			if got := s.Summary(); s.Len() != 1 || got.NumCounts != 1 || got.TotalCount != input.total {
				t.Errorf("%d records with %d lines and %d samples, want %d", s.Len(), got.NumCounts, got.TotalCount, input.total)
			}
			if size > uint64(len(input.file))+allowance {
				t.Errorf("%d MB took %d MB", len(input.file)>>20, size>>20)
			}
		})
	}
}

func TestRepeatsMergeInLittleMemory(t *testing.T) {
	profdata := oracle.Build(t, "profdata")
	check := func(t *testing.T, path string) {
		if peak := oracle.Measure(t, profdata, "merge", path).PeakMB; peak > 250 {
			t.Errorf("the merge took %.0f MB", peak)
		}
	}
	t.Run("96 MB of text", func(t *testing.T) {
		check(t, oracle.TempFile(t, "text", repetitives(8_000_000)["text records"]().file))
	})
	t.Run("a compressed record", func(t *testing.T) {
		check(t, oracle.Shared(t, "corpus/faults/repeated-record.afdo")[0])
	})
}

// A lateContext is a reader, and a context that ends some looks after the reader's
// end. So only a decoder that keeps looking while it works will see it end.
type lateContext struct {
	context.Context
	r         io.Reader
	atEnd     bool
	looksLeft atomic.Int32
}

func (c *lateContext) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.atEnd = err != nil
	return n, err
}

func (c *lateContext) Err() error {
	if c.atEnd && c.looksLeft.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestAContextStopsTheDecodingOfOneInput(t *testing.T) {
	for name, build := range repetitives(20_000) {
		if strings.HasPrefix(name, "text") {
			continue // it is decoded as it is read
		}
		ctx := &lateContext{Context: t.Context(), r: bytes.NewReader(build().file)}
		ctx.looksLeft.Store(8)
		m := serialize.NewMerger[*profile.Sample](nil)
		if err := m.Add(ctx, name, 1, ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestADeadlineStopsEmptyNames(t *testing.T) {
	files := []serialize.File{{Path: oracle.Shared(t, "corpus/faults/empty-names.afdo")[0]}}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	size := codectest.Allocated(func() {
		if _, _, err := serialize.MergeFiles[*profile.Sample](ctx, files, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	// The table of its 60 million names alone is larger.
	if size > 200<<20 {
		t.Errorf("the merge went on for %d MB", size>>20)
	}
}
