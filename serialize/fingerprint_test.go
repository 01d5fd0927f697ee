package serialize_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// TestGoldenFingerprints spells out the documented definition, and pins its values.
func TestGoldenFingerprints(t *testing.T) {
	const loc = 3<<32 | 1
	g := uint64(funcref.Name("g").GUID())
	for _, c := range []struct {
		text    string
		content []any
		want    uint64
	}{
		{
			"[g:3.1 @ f]:9:2\n 3.1: 5 g:4\n 3.1: vtables V:1\n 3.1: g:6\n !CFGChecksum: 7\n !Attributes: 1\n",
			[]any{
				"sample", 3, 0, 0, 3, "V", "f", "g", 1, 2, 2, uint64(loc), 1, 0, 8,
				0, 0, 0, 1, 9, 1, 1, 0, 0, 7, 2, 1, 0, 0, 2, 3, 1, 0, 0, 1,
				4, 1, uint64(loc), 0, 5, 5, 1, uint64(loc), 2, 4, 6, 1, uint64(loc), 0, 1, 0, 1, uint64(loc), 2, 6,
			},
			0x4cdf8599aa9a4e9d,
		},
		{
			":ir\n:temporal_prof_traces\n1\n4\n2\ng\ng\n7\n2\n10\n3\n$1\n0x41\n1\n0\n1\n1\ng:5\n",
			[]any{"instr", uint64(profile.InstrIR | profile.InstrTemporal), 1, "g", 7, 0, 2, 10, 3, "A", "", 1, 1, g, 5, 0, 0, 4, 1, 2, 1, g},
			0xd314873f0d48b299,
		},
		{"GO PREPROFILE V1\nmain.f\nmain.g\n-1 991\n", []any{"callgraph", 1, "main.f", "main.g", -1, 991}, 0x816c88f2ab96830a},
	} {
		var spelled []byte
		for _, item := range c.content {
			switch item := item.(type) {
			case int:
				spelled = binary.LittleEndian.AppendUint64(spelled, uint64(item))
			case uint64:
				spelled = binary.LittleEndian.AppendUint64(spelled, item)
			case string:
				spelled = append(binary.LittleEndian.AppendUint64(spelled, uint64(len(item))), item...)
			}
		}
		p, err := serialize.Read(strings.NewReader(c.text), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := serialize.Fingerprint(p); got != c.want || got != xxhash.Sum64(spelled) {
			t.Errorf("%v: got %#x, by the definition %#x, want %#x", p.Kind(), got, xxhash.Sum64(spelled), c.want)
		}
	}
}

func checkFingerprint[P interface {
	profile.Profile
	Equal(P) bool
}](t *testing.T, gen *rapid.Generator[P], formats ...serialize.Format) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := gen.Draw(t, "a"), gen.Draw(t, "b")
		if same := serialize.Fingerprint(a) == serialize.Fingerprint(b); same != a.Equal(b) {
			t.Fatalf("equal fingerprints: %v; Equal: %v", same, a.Equal(b))
		}
		for _, format := range formats {
			file := codectest.Write(t, a, &serialize.WriteOptions{Format: format, Compress: rapid.Bool().Draw(t, "compress")})
			if back, err := serialize.Read(bytes.NewReader(file), nil); len(file) > 0 && (err != nil || serialize.Fingerprint(back) != serialize.Fingerprint(a)) {
				t.Fatalf("%v changes the fingerprint, or %v", format, err)
			}
		}
	})
}

func TestFingerprintFollowsContentOnly(t *testing.T) {
	opts := &profiletest.Options{Refs: profiletest.Names(), Basic: true}
	checkFingerprint(t, profiletest.Samples(opts), serialize.SampleText, serialize.SampleBinary, serialize.SampleExtBinary)
	checkFingerprint(t, profiletest.Samples(&profiletest.Options{Probes: true}))
	checkFingerprint(t, profiletest.Instrs(opts), serialize.InstrText, serialize.InstrIndexed)
	checkFingerprint(t, profiletest.CallGraphs(opts), serialize.Preprofile)
}
