package samplebin_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplebin"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

const (
	plainText   = "main:900:3/ 1: 300 f:20 g:200/ 4.1: f:100/  1: 100/g:5:5"
	probeText   = plainText + "/ 1: vtables V:1/ 2: f:1/  !CFGChecksum: 6/ !CFGChecksum: 7/ !Attributes: 1"
	contextText = "[main:3.1 @ f]:9:1/ 1: 9/ !Attributes: 2/[main]:1:1"
)

// smallFiles returns a file of each form.
func smallFiles(t testing.TB) [][]byte {
	write := func(text string, opts serialize.WriteOptions) []byte {
		return codectest.Write(t, codectest.Sample(t, codectest.Lines(text)), &opts)
	}
	return [][]byte{
		write(plainText, serialize.WriteOptions{Format: serialize.SampleBinary}),
		write(probeText, serialize.WriteOptions{SplitLayout: true}),
		write(contextText, serialize.WriteOptions{MD5: true}),
		write(plainText, serialize.WriteOptions{Compress: true}),
	}
}

func TestGoldenBinary(t *testing.T) {
	got := codectest.Write(t, codectest.Sample(t, codectest.Lines("f:3:1/ 1: 3 g:3")), &serialize.WriteOptions{Format: serialize.SampleBinary})
	// The name table, and then the record.
	if want := "0266006700" + "0100030101000301010300"; !strings.HasSuffix(hex.EncodeToString(got), want) {
		t.Errorf("got %x, want it to end in %s", got, want)
	}
}

func TestBinaryRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		basic := rapid.Bool().Draw(t, "basic")
		s := profiletest.Samples(&profiletest.Options{Refs: profiletest.Names(), Basic: basic}).Draw(t, "profile")
		var losses codectest.Losses
		file := codectest.Write(t, s, &serialize.WriteOptions{Format: serialize.SampleBinary, OnLoss: losses.Add})
		back := codectest.DecodeSample(t, samplebin.ReadBinary, file)
		if basic || len(losses) == 0 {
			codectest.Equal(t, back, s)
		} else if back.Equal(s) {
			t.Fatalf("nothing was lost, yet: %v", losses)
		}
	})
}

func TestExtRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gen := &profiletest.Options{Refs: profiletest.Names(), Contexts: rapid.Bool().Draw(t, "contexts"), Probes: rapid.Bool().Draw(t, "probes")}
		s := profiletest.Samples(gen).Draw(t, "profile")
		opts := &serialize.WriteOptions{
			Compress:    rapid.Bool().Draw(t, "compress"),
			SplitLayout: !gen.Contexts && rapid.Bool().Draw(t, "split"),
			OnLoss:      func(l profile.Loss) { t.Fatalf("lost: %v", l) },
		}
		file := codectest.Write(t, s, opts)
		codectest.Equal(t, codectest.DecodeSample(t, samplebin.ReadExt, file), s)

		var inPieces bytes.Buffer
		small := samplebin.ExtOptions{SplitLayout: opts.SplitLayout, EntriesPerPiece: rapid.IntRange(1, 9).Draw(t, "piece")}
		if err := samplebin.WriteExt(&inPieces, codectest.SampleData(s), small, nil); err != nil {
			t.Fatal(err)
		}
		if !opts.Compress && !bytes.Equal(inPieces.Bytes(), file) {
			t.Fatal("writing in pieces gives other bytes")
		}

		// With MD5 only the names go, and from then on nothing.
		opts.MD5 = true
		hashed := codectest.DecodeSample(t, samplebin.ReadExt, codectest.Write(t, s, opts))
		opts.MD5 = false
		codectest.Equal(t, codectest.Sample(t, codectest.Write(t, hashed, opts)), hashed)
		sum, _ := profile.Merge(t.Context(), []profile.Input[*profile.Sample]{{Profile: hashed}, {Profile: s}}, nil)
		twice, _ := profile.Merge(t.Context(), []profile.Input[*profile.Sample]{{Profile: s, Weight: 2}}, nil)
		codectest.Equal(t, sum, twice)
	})
}

func TestWriterRefusesOrReports(t *testing.T) {
	build := func(add func(*profile.SampleBuilder)) *profile.Sample {
		var b profile.SampleBuilder
		add(&b)
		s, _ := b.Build(nil)
		return s
	}
	text := func(lines string) *profile.Sample { return codectest.Sample(t, codectest.Lines(lines)) }
	nul := build(func(b *profile.SampleBuilder) { b.AddFunction(funcref.Name("a\x00b"), 1, 1) })
	mixed := build(func(b *profile.SampleBuilder) {
		b.AddFunction(funcref.Name("f"), 1, 1).AddInlinee(profile.Location{}, funcref.FromGUID(1), 1)
	})
	plain := serialize.WriteOptions{Format: serialize.SampleBinary}
	for _, c := range []struct {
		s       *profile.Sample
		opts    serialize.WriteOptions
		refused bool
		want    string
	}{
		{text(contextText), plain, true, "context-sensitive"},
		{text(probeText), plain, true, "probe-based"},
		{mixed, plain, true, "only the GUID"},
		{nul, plain, true, "NUL"},
		{nul, serialize.WriteOptions{}, true, "NUL"},
		{build(func(b *profile.SampleBuilder) { b.AddToSymbolList("\x00") }), serialize.WriteOptions{MD5: true}, true, "NUL"},
		{text("twineecjhdoallbojjeo:1:1/twinmhpeploijhdbgncg:1:1"), serialize.WriteOptions{MD5: true}, true, funcref.ErrAmbiguous.Error()},
		{mixed, serialize.WriteOptions{}, false, "1 names were written as GUIDs"},
		{text("[f]:1:1/ 1: g:1/  !Attributes: 1"), serialize.WriteOptions{}, false, "inlinees in a context"},
	} {
		var out bytes.Buffer
		var losses codectest.Losses
		c.opts.OnLoss = losses.Add
		err := serialize.Write(&out, c.s, &c.opts)
		if c.refused && (!errors.Is(err, serialize.ErrUnrepresentable) || !strings.Contains(err.Error(), c.want) || out.Len() > 0) ||
			!c.refused && (err != nil || !strings.Contains(losses.String(), c.want)) {
			t.Errorf("want %q; got error %v and losses %q", c.want, err, losses)
		}
	}
}

// The fields of an entry of the section table.
const (
	typeField = iota
	flagsField
	offsetField
	sizeField
)

// patched returns an ext-binary file with one field of its section table changed.
func patched(file []byte, section, field int, value uint64) []byte {
	file = slices.Clone(file)
	binary.LittleEndian.PutUint64(file[18+32*section+8*field:], value)
	return file
}

func TestSectionTableErrors(t *testing.T) {
	file := codectest.Write(t, codectest.Sample(t, codectest.Lines(plainText)), nil)
	const summary, names, contexts, records = 0, 1, 2, 4
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"newer version":                        {slices.Concat(file[:9], []byte{105}, file[10:]), serialize.ErrUnsupported},
		"unknown flag":                         {patched(file, names, flagsField, 1<<35), serialize.ErrUnsupported},
		"unknown kind of records":              {patched(file, records, typeField, 33), serialize.ErrUnsupported},
		"records that are unknown beside none": {patched(patched(file, records, sizeField, 0), contexts, typeField, 33), serialize.ErrUnsupported},
		"no records":                           {patched(file, records, typeField, 9), serialize.ErrMalformed},
		"second name table":                    {patched(file, contexts, typeField, 2), serialize.ErrUnsupported},
		"past the end":                         {patched(file, summary, offsetField, 1<<63), serialize.ErrTruncated},
		"overlap":                              {patched(patched(file, summary, offsetField, 0), summary, sizeField, uint64(len(file))), serialize.ErrMalformed},
		"bytes left over":                      {patched(file, contexts, sizeField, 2), serialize.ErrMalformed},
	} {
		if _, err := serialize.ReadSample(bytes.NewReader(c.data), nil); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestUnknownSectionIsSkippedAndReported(t *testing.T) {
	want := codectest.SampleOf(t, plainText)
	const contexts = 2 // a section that this profile does not need
	for _, kind := range []uint64{9, 33, 63} {
		file := patched(codectest.Write(t, want, nil), contexts, typeField, kind)
		var losses codectest.Losses
		opts := &serialize.ReadOptions{OnLoss: losses.Add}
		got, err := serialize.ReadSample(bytes.NewReader(file), opts)
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, got, want)
		if _, err := serialize.OpenSample(bytes.NewReader(file), int64(len(file)), opts); err != nil {
			t.Fatal(err)
		}
		skipped := fmt.Sprint("unknown type ", kind)
		losses.Mention(t, skipped, skipped)
	}
}

func TestVersion104(t *testing.T) {
	const versionAt = 9
	for _, file := range smallFiles(t) {
		newer := slices.Clone(file)
		newer[versionAt] = 104
		codectest.Equal(t, codectest.Sample(t, newer), codectest.Sample(t, file))
	}
}

func TestBinaryLimits(t *testing.T) {
	deep := codectest.Sample(t, codectest.Lines("main:1:1/ 1: g:1/  1: h:1"))
	for _, opts := range []serialize.ReadOptions{{MaxInlineDepth: 1}, {MaxNameLength: 3}, {MaxSize: 50}} {
		for _, format := range []serialize.Format{serialize.SampleBinary, serialize.SampleExtBinary} {
			file := codectest.Write(t, deep, &serialize.WriteOptions{Format: format})
			if _, err := serialize.ReadSample(bytes.NewReader(file), &opts); !errors.Is(err, serialize.ErrLimit) {
				t.Errorf("%v with %+v: got %v", format, opts, err)
			}
		}
	}
}

func TestBinaryDamage(t *testing.T) {
	for _, file := range smallFiles(t) {
		codectest.Damage(t, file, func(data []byte) error {
			_, err := serialize.ReadSample(bytes.NewReader(data), nil)
			return err
		})
	}
}

func fuzzFrom(f *testing.F, files [][]byte) {
	for _, file := range files {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		codectest.Rewrite(t, data, serialize.SampleExtBinary, serialize.SampleBinary, serialize.SampleText)
	})
}

func FuzzBinary(f *testing.F) { fuzzFrom(f, smallFiles(f)[:1]) }

func FuzzExtBinary(f *testing.F) { fuzzFrom(f, smallFiles(f)[1:]) }

// The number of a record's lines, or of its inlinees, then takes more than one byte.
func TestWideRecords(t *testing.T) {
	var text strings.Builder
	text.WriteString("f:1:1\n 1: g:1\n")
	for i := range 200 {
		fmt.Fprintf(&text, "  %d: 1\n  %d: h:1\n   1: 1\n   !Attributes: 1\n", i, i)
	}
	s := codectest.Sample(t, text.String())
	codectest.Equal(t, codectest.Sample(t, codectest.Write(t, s, nil)), s)
}
