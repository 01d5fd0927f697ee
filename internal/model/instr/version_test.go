package instr_test

import (
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// versioned returns a front-end profile of one record.
func versioned(t *testing.T, version int, hash uint64, bitmap ...byte) *profile.Instr {
	var b profile.InstrBuilder
	b.SetVersion(version)
	b.AddRecord(funcref.Name("f"), hash, 1).SetBitmap(bitmap)
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Front-end hashes: of a small function, and of a large one before and after clang 22.
const packed, wide, cut = 0x18, 0xf123456789abcdef, 0x0123456789abcdef

func TestOldestVersion(t *testing.T) {
	for name, test := range map[string]struct {
		p    *profile.Instr
		want int
	}{
		"old hashes":           {versioned(t, 4, wide), 4},
		"those of version 6":   {versioned(t, 6, wide), 6},
		"wide hashes":          {versioned(t, 12, wide), 7},
		"cut hashes":           {versioned(t, 14, cut), 13},
		"text, with cut ones":  {codectest.InstrOf(t, "f/0x0123456789abcdef/1/1"), 13},
		"a builder's own":      {versioned(t, 0, cut), 7},
		"text, with small":     {versioned(t, 0, packed), 7},
		"the first MC/DC":      {versioned(t, 11, wide, 1), 11},
		"the second MC/DC":     {versioned(t, 12, wide, 1), 12},
		"IR, with any hash":    {codectest.InstrOf(t, ":ir/f/0x0123456789abcdef/1/1"), 7},
		"traces":               {codectest.InstrOf(t, ":ir/:temporal_prof_traces/1/1/1/f"), 10},
		"vtables":              {codectest.InstrOf(t, ":ir/f/1/1/1/1/2/1/1/V:1"), 12},
		"a wide hash filtered": {codectest.InstrOf(t, "f/0xf123456789abcdef/1/1/g/0x0123456789abcdef/1/1").Filter(func(r profile.InstrRecord) bool { return r.Hash() == cut }, nil), 7},
	} {
		if got := test.p.OldestVersion(); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestMeaningsThatDifferAreReported(t *testing.T) {
	var losses codectest.Losses
	old := versioned(t, 11, wide, 1)
	inputs := []profile.Input[*profile.Instr]{{Name: "b", Profile: old}, {Name: "a", Profile: old}, {Profile: versioned(t, 13, cut)}}
	merged, err := profile.Merge(t.Context(), inputs, &profile.MergeOptions{OnLoss: losses.Add})
	if err != nil || merged.Version() != 13 {
		t.Fatal(merged, err)
	}
	codectest.Write(t, old, &serialize.WriteOptions{IndexedVersion: 12, OnLoss: losses.Add})
	codectest.Write(t, old, &serialize.WriteOptions{Format: serialize.InstrText, OnLoss: losses.Add})
	codectest.Write(t, versioned(t, 7, cut), &serialize.WriteOptions{Format: serialize.InstrText, OnLoss: losses.Add})
	losses.Mention(t, "a: its records belong to indexed version 11, but those of other inputs do not (and 1 more", "are labeled 12", "will be taken for 12", "will be taken for 13")
}
