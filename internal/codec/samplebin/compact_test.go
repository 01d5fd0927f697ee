package samplebin_test

import (
	"bytes"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// compactFile is what "llvm-profdata-16 merge --sample --compbinary" makes of plainText.
const compactFile = "testdata/llvm16.compbinary"

func hashed(t *testing.T, s *profile.Sample) *profile.Sample {
	return codectest.Sample(t, codectest.Write(t, s, &serialize.WriteOptions{MD5: true}))
}

func TestGoldenCompact(t *testing.T) {
	file := oracle.ReadFile(t, compactFile)
	codectest.Equal(t, codectest.Sample(t, file), hashed(t, codectest.Sample(t, codectest.Lines(plainText))))
	codectest.Damage(t, file, func(data []byte) error {
		_, err := serialize.ReadSample(bytes.NewReader(data), nil)
		if err == nil && len(data) < len(file) {
			t.Errorf("%d of %d bytes pass for a whole file", len(data), len(file))
		}
		return err
	})
}

func TestCompactOfLLVM(t *testing.T) {
	text := codectest.SampleText(t, codectest.Sample(t, oracle.ReadFile(t, oracle.Shared(t, "corpus/android-sample/libui-2024-03-*")[0])))
	compact := oracle.TempFile(t, "compact", "")
	oracle.Run(t, "llvm-profdata-16", "merge", "--sample", "--compbinary", oracle.TempFile(t, "text", text), "-o", compact)
	got := codectest.Sample(t, oracle.ReadFile(t, compact))
	want := hashed(t, codectest.Sample(t, text))
	// The header is left out: only ext-binary can flag hashed names as having had unique suffixes.
	if got.Len() == 0 || !bytes.Equal(codectest.Write(t, got, nil)[242:], codectest.Write(t, want, nil)[242:]) {
		t.Error("the profiles differ")
	}
}

func FuzzCompact(f *testing.F) { fuzzFrom(f, [][]byte{oracle.ReadFile(f, compactFile)}) }
