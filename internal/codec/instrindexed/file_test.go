package instrindexed_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func TestALookupAllocatesOnlyItsResult(t *testing.T) {
	if oracle.RaceDetector() {
		t.Skip("the race detector makes pools forget")
	}
	const targets = "/a/1/1/1/b/1/1/1/c/1/1/1"
	file, err := open(write(t, ":ir"+targets+"/f/1/2/9/9/2/0/2/2/a:5/b:4/2/b:2/c:1/1/1/2/8:3/16:1", 0))
	if err != nil {
		t.Fatal(err)
	}
	for name, most := range map[string]float64{"a": 3, "f": 8} {
		function := funcref.Name(name)
		got := testing.AllocsPerRun(100, func() {
			if _, err := file.Lookup(function, 1); err != nil {
				t.Fatal(err)
			}
		})
		if got > most {
			t.Errorf("%s takes %v allocations, want at most %v", name, got, most)
		}
	}
}

func TestALookupAddsUpWhatTheFileRepeats(t *testing.T) {
	data := write(t, ":ir/f/4369/1/5/1/1/1/2/4371:3/4372:2/f/4370/1/7/1/1/1/1/4371:1", 0)
	word := func(low byte) []byte { return []byte{low, 0x11, 0, 0, 0, 0, 0, 0} }
	sameValue := bytes.Replace(data, word(0x14), word(0x13), 1)
	sameHash := bytes.Replace(data, word(0x12), word(0x11), 1)
	for _, repeating := range [][]byte{sameValue, sameHash} {
		if bytes.Equal(repeating, data) {
			t.Fatal("the file has not changed")
		}
		checkLookups(t, repeating)
	}
}

// BenchmarkLookup looks up each function of a production profile in turn.
func BenchmarkLookup(b *testing.B) {
	data := oracle.ReadFile(b, oracle.Shared(b, "corpus/android-instr/*")[0])
	records := slices.Collect(codectest.Instr(b, data).Records())
	file, err := open(data)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		r := records[i%len(records)]
		if _, err := file.Lookup(r.Function(), r.Hash()); err != nil {
			b.Fatal(err)
		}
	}
}
