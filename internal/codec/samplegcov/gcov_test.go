package samplegcov_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplegcov"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// Each total is the sum of its lines, as the format implies.
const small = "main:400:3/ 1: 300 g:200 f:20/ 4: f:100/  1: 100/g:5:5/ 1: 5"

var formats = []serialize.Format{serialize.SampleGCOV, serialize.SampleGCOV1, serialize.SampleGCOV2, serialize.SampleGCOV3}

func write(t codectest.T, s *profile.Sample, format serialize.Format) ([]byte, codectest.Losses) {
	var losses codectest.Losses
	file := codectest.Write(t, s, &serialize.WriteOptions{Format: format, OnLoss: losses.Add})
	return file, losses
}

func read(data []byte) error {
	_, err := serialize.ReadSample(bytes.NewReader(data), nil)
	return err
}

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, value)
	}
	return data
}

// fileOf returns a file of version 1 whose names are "" and "f".
func fileOf(functions ...[]byte) []byte {
	return append(words(0x67636461, 1, 0, 0xaa000000, 0, 2, 1, 0, 1, 'f', 0xac000000, 0, uint32(len(functions))), slices.Concat(functions...)...)
}

// function returns a record of f with one line.
func function(head, count uint32) []byte { return words(head, 0, 1, 1, 0, 2<<16|3, 0, count, 0) }

func TestGoldenLayout(t *testing.T) {
	file, _ := write(t, codectest.SampleOf(t, "f:9:4/ 2.3: 9"), serialize.SampleGCOV)
	want := append(fileOf(function(4, 9)), words(0xae000000, 0, 0, 0xaf000000, 384)...)
	copy(want[4:], "*704")
	if !bytes.HasPrefix(file, want) || !bytes.HasSuffix(file, words(1, 9, 0)) || len(file) != len(want)+384*4 {
		t.Errorf("got  %x\nwant %x", file, want)
	}
}

func TestAliasesCountOnce(t *testing.T) {
	for second, lost := range map[uint32][]string{9: nil, 8: {"dropped a second record (total 8)"}} {
		var losses codectest.Losses
		s, err := serialize.ReadSample(bytes.NewReader(fileOf(function(4, 9), function(1, second))), &serialize.ReadOptions{OnLoss: losses.Add})
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, s, codectest.SampleOf(t, "f:9:5/ 2.3: 9"))
		losses.Mention(t, lost...)
	}
}

func TestRoundTrip(t *testing.T) {
	samples := profiletest.Samples(&profiletest.Options{Refs: profiletest.Names(), Basic: true, Counts: rapid.Uint64Range(0, 1<<38)})
	rapid.Check(t, func(t *rapid.T) {
		s, format := samples.Draw(t, "profile").WithFlowSensitive(true), rapid.SampledFrom(formats).Draw(t, "format")
		file, _ := write(t, s, format)
		// The first trip makes the totals and discriminators what the format can hold.
		once := codectest.DecodeSample(t, samplegcov.Read, file)
		again, losses := write(t, once, format)
		// A warning about what GCC will make of the file is no change to it.
		losses = slices.DeleteFunc(losses, func(l profile.Loss) bool { return l.Kind == profile.LossVersion })
		losses.Mention(t)
		mayJoinNames := format != serialize.SampleGCOV
		if !bytes.Equal(again, file) || once.Len() != s.Len() && !mayJoinNames {
			t.Fatalf("a second trip changes\n%s", codectest.SampleText(t, once))
		}
	})
	for _, format := range formats {
		file, losses := write(t, codectest.SampleOf(t, small), format)
		codectest.Equal(t, codectest.Sample(t, file), codectest.SampleOf(t, small))
		losses.Mention(t)
	}
}

func TestWriterRefusesOrReports(t *testing.T) {
	renamed := func(to funcref.Ref) *profile.Sample {
		return codectest.SampleOf(t, small).Rename(func(funcref.Ref) funcref.Ref { return to }, nil)
	}
	wide := codectest.SampleOf(t, "f:9:1/ 1.65537: 3")
	for _, s := range []*profile.Sample{codectest.SampleOf(t, "[f]:1:1"), wide, renamed(funcref.FromGUID(1)), renamed(funcref.Name("a\x00b"))} {
		if err := serialize.Write(io.Discard, s, &serialize.WriteOptions{Format: serialize.SampleGCOV2}); !errors.Is(err, serialize.ErrUnrepresentable) {
			t.Errorf("got %v", err)
		}
	}
	file, losses := write(t, wide.WithFlowSensitive(true), serialize.SampleGCOV2)
	codectest.Equal(t, codectest.Sample(t, file), codectest.SampleOf(t, "f:3:1/ 1.1: 3"))
	losses.Mention(t, "flow-sensitive", "low 16 bits", "GCC 12 ignores", "no place for totals")
}

func TestBadFiles(t *testing.T) {
	codectest.Rejected(t, read(words(0x67636461, 4, 0)), serialize.ErrUnsupported, "version 0x4")
	codectest.Rejected(t, read(words(0x67636461, 0x4232322a, 0)), serialize.ErrUnsupported, ".gcda")
	file, _ := write(t, codectest.SampleOf(t, small+"/ 2: f:0/  1: g:0"), serialize.SampleGCOV2)
	for _, opts := range []serialize.ReadOptions{{MaxInlineDepth: 1}, {MaxNameLength: 3}, {MaxSize: 50}} {
		if _, err := serialize.ReadSample(bytes.NewReader(file), &opts); !errors.Is(err, serialize.ErrLimit) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
	codectest.Damage(t, file[:len(file)-384*4], read)
}

func TestLLVMReadsOurFiles(t *testing.T) {
	for _, path := range append(oracle.Shared(t, "corpus/android-sample/libui-2024-03-*"), oracle.TempFile(t, "small", codectest.Lines(small))) {
		file, _ := write(t, codectest.Sample(t, oracle.ReadFile(t, path)), serialize.SampleGCOV)
		theirs := oracle.Run(t, "llvm-profdata-22", "merge", "--sample", "--text", oracle.TempFile(t, "afdo", file))
		if codectest.SampleText(t, codectest.Sample(t, file)) != string(theirs) {
			t.Errorf("LLVM reads %s differently", path)
		}
	}
}

func FuzzGCOV(f *testing.F) {
	for _, format := range formats {
		file, _ := write(f, codectest.SampleOf(f, small), format)
		f.Add(file[:len(file)-384*4])
	}
	f.Add(version3File(0x3430372a))
	f.Add(fileOf(function(4, 9), function(1, 8)))
	f.Fuzz(func(t *testing.T, data []byte) { codectest.Rewrite(t, data, formats...) })
}
