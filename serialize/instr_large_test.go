package serialize_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// repeatedInstr returns a file of about that size in each format, which repeats
// one small profile, and that profile.
func repeatedInstr(t *testing.T, size int) map[serialize.Format]repetition {
	const text = "f\n1\n1\n1\n"
	raw := rawFile(t, "ir16")

	// An indexed file of version 2 has no summary, and one name can have many records.
	const header, name = 40, "sixsix" // the name makes the bucket a whole number of words
	records := bytes.Repeat(instrwire.AppendWords(nil, 1, 1, 1), size/24)
	bucket := instrwire.AppendWords([]byte{1, 0}, uint64(funcref.Name(name).GUID()), 6, uint64(len(records)))
	bucket = slices.Concat(bucket, []byte(name), records)
	magic := binary.LittleEndian.Uint64([]byte("\xfflprofi\x81"))
	indexed := slices.Concat(instrwire.AppendWords(nil, magic, 2, 0, 0, header+uint64(len(bucket))),
		bucket, instrwire.AppendWords(nil, 1, 1, header))

	total := codectest.Instr(t, raw).Summary().TotalCount
	return map[serialize.Format]repetition{
		serialize.InstrText:    {file: bytes.Repeat([]byte(text), size/len(text)), total: uint64(size / len(text))},
		serialize.InstrRaw:     {file: bytes.Repeat(raw, size/len(raw)), total: uint64(size/len(raw)) * total},
		serialize.InstrIndexed: {file: indexed, total: uint64(size / 24)},
	}
}

type repetition struct {
	file  []byte
	total uint64 // of all its counters
}

func TestInstrRepeatsAreFoldedWhileReading(t *testing.T) {
	const size = 16 << 20
	profdata := oracle.Build(t, "profdata")
	for format, r := range repeatedInstr(t, size) {
		path := oracle.TempFile(t, "repeated", r.file)
		// Without GOGC the program would not collect so small a heap.
		cost := oracle.Measure(t, "env", "GOGC=50", profdata, "merge", path, "-o", os.DevNull)
		t.Logf("%v: %.0f MB", format, cost.PeakMB)
		// A binary file is held whole, and the program itself takes about 10 MB.
		if cost.PeakMB > 15+1.5*(size>>20) {
			t.Errorf("%v: 16 MB of repeats take %.0f MB", format, cost.PeakMB)
		}
	}
}

func TestInstrRepeatsAddUp(t *testing.T) {
	for format, r := range repeatedInstr(t, 1<<19) {
		if got := codectest.Instr(t, r.file).Summary().TotalCount; got != r.total {
			t.Errorf("%v: the total is %d, want %d", format, got, r.total)
		}
	}
}

// A cancelingReader ends a context with its last byte, so that only decoding is left to stop.
type cancelingReader struct {
	*bytes.Reader
	cancel func()
}

func (r cancelingReader) Read(p []byte) (int, error) {
	n, _ := r.Reader.Read(p)
	if r.Len() > 0 {
		return n, nil
	}
	r.cancel()
	return n, io.EOF
}

func TestAContextStopsTheDecodingOfInstrData(t *testing.T) {
	for format, r := range repeatedInstr(t, 1<<19) {
		file := r.file
		if format == serialize.InstrText {
			// Text is decoded as it is read, so it is the reading that must stop.
			file = file[:len(file)/2]
		}
		ctx, cancel := context.WithCancel(t.Context())
		var input io.Reader = cancelingReader{Reader: bytes.NewReader(file), cancel: cancel}
		if format == serialize.InstrText {
			input = io.MultiReader(input, bytes.NewReader(file))
		}
		m := serialize.NewMerger[*profile.Instr](&serialize.MergeOptions{SkipBadInputs: true})
		if err := m.Add(ctx, "large", 1, input); !errors.Is(err, context.Canceled) {
			t.Errorf("%v: got %v", format, err)
		}
		if merged, _, err := m.Result(t.Context()); err != nil || merged.Len() > 0 {
			t.Errorf("%v: the input left %d records, and %v", format, merged.Len(), err)
		}
	}
}

// With its layout known a raw file has nothing to inflate, which would also look at the context.
func TestAContextStopsARawFileOfAKnownBinary(t *testing.T) {
	raw := rawFile(t, "ir16")
	m := serialize.NewMerger[*profile.Instr](nil)
	if err := m.Add(t.Context(), "first", 1, bytes.NewReader(raw)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	input := cancelingReader{Reader: bytes.NewReader(bytes.Repeat(raw, 100)), cancel: cancel}
	if err := m.Add(ctx, "next", 1, input); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestInstrWrittenAgainIsTheSameBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		opts := &profiletest.Options{FrontEnd: rapid.Bool().Draw(t, "front end"), Counts: rapid.Uint64Range(0, 2)}
		p := profiletest.Instrs(opts).Draw(t, "profile")
		if rapid.Bool().Draw(t, "nameless targets") {
			// An indexed file keeps only the GUID of a function that has lost its record.
			p = codectest.Instr(t, codectest.Write(t, p.Filter(func(r profile.InstrRecord) bool { return r.Hash()%2 == 1 }, nil), nil))
		}
		for _, write := range []serialize.WriteOptions{
			{},
			{IndexedVersion: rapid.IntRange(7, 14).Draw(t, "version")},
			{LLVM: rapid.IntRange(14, 23).Draw(t, "release")},
			{Format: serialize.InstrText},
			{Format: serialize.InstrText, LLVM: rapid.IntRange(14, 23).Draw(t, "release of text")},
		} {
			checkWrittenAgain(t, p, write)
		}
	})
}

func checkWrittenAgain(t codectest.T, p *profile.Instr, opts serialize.WriteOptions) {
	t.Helper()
	first := codectest.Write(t, p, &opts)
	if len(first) == 0 {
		return // the text of an empty front-end profile
	}
	if again := codectest.Write(t, codectest.Instr(t, first), &opts); !bytes.Equal(again, first) {
		t.Fatalf("%+v gives\n%q\nand then\n%q", opts, first, again)
	}
}

func TestNamelessTargetsAndTracesAreWrittenAsTheyReadBack(t *testing.T) {
	var b profile.InstrBuilder
	nameless := funcref.FromGUID(1) // which sorts before any name
	f := funcref.Name("f")
	b.AddRecord(f, 1, 1).AddSite(profile.ValueCallTarget,
		profile.InstrValue{Target: nameless, Count: 1}, profile.InstrValue{Target: f, Count: 1})
	for _, functions := range [][]funcref.Ref{{nameless}, {nameless, f, f}, {f}} {
		b.AddTrace(profile.InstrTrace{Weight: 1, Functions: functions})
	}
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	checkWrittenAgain(t, p, serialize.WriteOptions{Format: serialize.InstrText})
}

// The first release listed an unknown target first among its equals.
func TestFingerprintOfATieWithAnUnknownTarget(t *testing.T) {
	p := codectest.InstrOf(t, ":ir/f/1/1/1/1/0/1/2/f:4/** External Symbol **:4")
	if got := fmt.Sprintf("%016x", serialize.Fingerprint(p)); got != "3dde0ec50c07b578" {
		t.Errorf("got %s", got)
	}
	if text := codectest.InstrText(t, p); !strings.Contains(text, "f:4\n** External Symbol **:4") {
		t.Errorf("got\n%s", text)
	}
}
