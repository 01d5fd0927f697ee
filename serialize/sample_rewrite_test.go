package serialize_test

import (
	"bytes"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func drawSampleOptions(t *rapid.T) serialize.WriteOptions {
	opts := rapid.SampledFrom([]serialize.WriteOptions{
		{}, {MD5: true}, {MD5: true, Compress: true}, {LLVM: 19},
		{Format: serialize.SampleText}, {Format: serialize.SampleText, LLVM: 19},
		{Format: serialize.SampleBinary}, {Format: serialize.SampleGCOV}, {Format: serialize.SampleGCOV2},
		{GCC: 11}, {GCC: 12}, {GCC: 15}, {GCC: 16},
	}).Draw(t, "options")
	opts.SplitLayout = rapid.Bool().Draw(t, "split")
	return opts
}

func TestWritingASampleThatWasReadGivesTheSameBytes(t *testing.T) {
	written := 0
	rapid.Check(t, func(t *rapid.T) {
		gen := &profiletest.Options{Contexts: rapid.Bool().Draw(t, "contexts"), Probes: rapid.Bool().Draw(t, "probes")}
		if rapid.IntRange(0, 3).Draw(t, "with names") > 0 {
			gen.Refs = profiletest.Names()
		}
		s := profiletest.Samples(gen).Draw(t, "profile")
		for range 8 {
			opts := drawSampleOptions(t)
			var first bytes.Buffer
			err := serialize.Write(&first, s, &opts)
			if errors.Is(err, serialize.ErrUnrepresentable) || err == nil && first.Len() == 0 {
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			written++
			if again := codectest.Write(t, codectest.Sample(t, first.Bytes()), &opts); !bytes.Equal(again, first.Bytes()) {
				t.Fatalf("%+v: first %q\nthen %q", opts, &first, again)
			}
		}
	})
	if written == 0 {
		t.Error("every profile was refused")
	}
}

// Each of these loses something that its other bytes must then not depend on.
func TestWhatIsLostLeavesNoTrace(t *testing.T) {
	var probes profile.SampleBuilder
	probes.AddFlags(profile.SampleProbeBased)
	probes.AddFunction(funcref.Name("f"), 1, 1)
	withoutChecksums, _ := probes.Build(nil)
	const duplicated = ":9:1/ 1: 2/ 2: g:7/  1: 7/  !Attributes: 4"
	for s, format := range map[*profile.Sample]serialize.Format{
		withoutChecksums:                        serialize.SampleText,
		codectest.SampleOf(t, "f"+duplicated):   serialize.SampleBinary,
		codectest.SampleOf(t, "[f]"+duplicated): serialize.SampleExtBinary,
	} {
		opts := &serialize.WriteOptions{Format: format}
		first := codectest.Write(t, s, opts)
		if again := codectest.Write(t, codectest.Sample(t, first), opts); !bytes.Equal(again, first) {
			t.Errorf("%v: first %q, then %q", format, first, again)
		}
	}
}

func TestMD5ShardsEqualADirectMerge(t *testing.T) {
	md5 := &serialize.WriteOptions{MD5: true}
	var texts, shards []string
	for _, lines := range []string{"main:9:1/ 1: 9 a:4 b:4 c:4/ 2: d:1/ 2: e:1", "a:9:1/b:9:1/main:1:1/ 1: 1 z:4"} {
		texts = append(texts, oracle.TempFile(t, "text", codectest.Lines(lines)))
		shards = append(shards, oracle.TempFile(t, "shard", extOf(t, lines, md5)))
	}
	direct := codectest.Write(t, mergeSampleFiles(t, texts...), md5)
	if !bytes.Equal(codectest.Write(t, mergeSampleFiles(t, shards...), md5), direct) {
		t.Error("the bytes differ")
	}
}
