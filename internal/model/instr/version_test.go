package instr_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"pgregory.net/rapid"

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
	plain := versioned(t, 11, wide)
	inputs := []profile.Input[*profile.Instr]{{Name: "b", Profile: plain}, {Name: "a", Profile: plain}, {Profile: versioned(t, 13, cut)}}
	merged, err := profile.Merge(t.Context(), inputs, &profile.MergeOptions{OnLoss: losses.Add})
	if err != nil || merged.Version() != 13 {
		t.Fatal(merged, err)
	}
	codectest.Write(t, old, &serialize.WriteOptions{IndexedVersion: 12, OnLoss: losses.Add})
	codectest.Write(t, old, &serialize.WriteOptions{Format: serialize.InstrText, OnLoss: losses.Add})
	codectest.Write(t, versioned(t, 7, cut), &serialize.WriteOptions{Format: serialize.InstrText, OnLoss: losses.Add})
	losses.Mention(t, "a: its records belong to indexed versions 7 to 12, but those of other inputs do not (and 1 more", "are labeled 12", "will be taken for 12", "will be taken for 13")
}

func TestTheFirstBitmapsAreNotMergedIntoALaterVersion(t *testing.T) {
	for other, wantErr := range map[*profile.Instr]error{
		versioned(t, 12, wide, 1): profile.ErrIncompatible,
		versioned(t, 13, cut):     profile.ErrIncompatible,
		versioned(t, 12, wide):    nil,
	} {
		inputs := []profile.Input[*profile.Instr]{{Profile: versioned(t, 11, wide, 1)}, {Profile: other}}
		merged, err := profile.Merge(t.Context(), inputs, nil)
		if !errors.Is(err, wantErr) || err == nil && merged.OldestVersion() != 11 {
			t.Errorf("with version %d: got %v, want %v", other.Version(), err, wantErr)
		}
	}
}

// Digests, as old and new releases of clang give them, and the names of Rust functions.
const (
	cut2, cut3        = 0x0fedcba987654321, 0x0a5a5a5a5a5a5a5a
	rust, rustOfOld   = "_RNvCs1_1m4main", "_ZN1m4main17h0123456789abcdefE"
	comparesAndThrows = 0o12_37_22_31_21_12_40_22_21 // if (a == b) throw; if (a != b) {}
)

type hashes map[string]uint64

func (h hashes) text() string {
	var text string
	for name, hash := range h {
		text += fmt.Sprintf("%s\n%d\n1\n1\n", name, hash)
	}
	return text
}

// written returns the version of an indexed file, and the file.
func written(t *testing.T, p *profile.Instr, release int, losses *codectest.Losses) (int, []byte) {
	file := codectest.Write(t, p, &serialize.WriteOptions{LLVM: release, OnLoss: losses.Add})
	return int(file[8]), file
}

func TestGuessedVersions(t *testing.T) {
	for name, test := range map[string]struct {
		hashes
		version, for22 int
		doubtful       bool
	}{
		"the last statement codes": {hashes: hashes{"f": comparesAndThrows}, version: 7, for22: 13},
		"codes from before scopes": {hashes: hashes{"f": 0o12_12_12_04_04_12_12_12}, version: 7, for22: 13},
		"codes that do not nest":   {hashes: hashes{"f": comparesAndThrows<<6 | 0o21}, version: 13, for22: 13, doubtful: true},
		"one cut digest":           {hashes: hashes{"f": cut}, version: 13, for22: 13, doubtful: true},
		"copies of two":            {hashes: hashes{"f": cut, "g": cut, "h": cut2}, version: 13, for22: 13, doubtful: true},
		"three":                    {hashes: hashes{"f": cut, "g": cut2, "h": cut3}, version: 13, for22: 13},
		"and a wide one":           {hashes: hashes{"f": cut, "g": cut2, "h": cut3, "i": wide}, version: 7, for22: 12},

		"Rust alone":            {hashes: hashes{rust: cut, rustOfOld: cut2}, version: 7, for22: 13},
		"Rust with clang 22":    {hashes: hashes{rust: wide, rustOfOld: wide, "f": cut, "g": cut2, "h": cut3}, version: 13, for22: 13},
		"Rust with clang 19":    {hashes: hashes{rust: wide, "a.c:f": wide, "g": cut}, version: 7, for22: 12},
		"Rust with its C++":     {hashes: hashes{rust: wide, "_Z1fv": wide, "g": cut}, version: 7, for22: 12},
		"Rust exports one":      {hashes: hashes{rust: wide, "export": wide, "f": cut}, version: 13, for22: 13, doubtful: true},
		"Rust exports many":     {hashes: hashes{rust: wide, "a": wide, "b": wide, "c": wide, "d": cut}, version: 7, for22: 12},
		"and C has a small one": {hashes: hashes{rust: wide, "a": wide, "b": wide, "c": wide, "d": cut, "e": packed}, version: 7, for22: 13, doubtful: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := codectest.Instr(t, test.text())
			var losses codectest.Losses
			if got, _ := written(t, p, 22, &losses); got != test.for22 {
				t.Errorf("version %d for LLVM 22, want %d", got, test.for22)
			}
			if test.doubtful {
				written(t, p, 19, &losses)
			}
			losses.Mention(t) // naming a release settles any doubt
			if got, _ := written(t, p, 0, &losses); got != test.version {
				t.Errorf("version %d, want %d", got, test.version)
			}
			if test.doubtful {
				losses.Mention(t, "--llvm=N")
			} else {
				losses.Mention(t)
			}
		})
	}
}

func TestAFilterDoesNotWeakenAGuess(t *testing.T) {
	p := codectest.Instr(t, hashes{"f": cut, "g": cut2, "h": cut3}.text())
	var losses codectest.Losses
	version, _ := written(t, p.Filter(func(r profile.InstrRecord) bool { return r.Hash() == cut }, nil), 0, &losses)
	if version != 13 || len(losses) > 0 {
		t.Errorf("version %d, with %v", version, losses)
	}
}

func TestShardsGiveTheVersionOfADirectMergeOrSayWhyNot(t *testing.T) {
	names := rapid.SampledFrom([]string{"f", "g", "h", "i", "j", "a.c:f", rust})
	inputs := rapid.MapOfN(names, rapid.SampledFrom([]uint64{packed, wide, cut, cut2, cut3}), 1, 5)
	rapid.Check(t, func(r *rapid.T) {
		var texts, shards [][]byte
		var losses codectest.Losses
		for _, input := range rapid.SliceOfN(inputs, 2, 3).Draw(r, "inputs") {
			text := []byte(hashes(input).text())
			_, shard := written(t, codectest.Instr(r, text), 0, &losses)
			texts = append(texts, text)
			shards = append(shards, shard)
		}
		direct, _, _ := codectest.MergeInstr(r, texts...)
		sharded, more, _ := codectest.MergeInstr(r, shards...)
		want, _ := written(t, direct, 0, new(codectest.Losses))
		if got, _ := written(t, sharded, 0, &losses); got != want && len(losses)+len(more) == 0 {
			r.Fatalf("shards give version %d in silence, and a direct merge %d", got, want)
		}
	})
}

func TestVersionForEachRelease(t *testing.T) {
	plain := codectest.InstrOf(t, ":ir/f/1/1/1")
	var losses codectest.Losses
	for i, want := range []int{7, 8, 9, 10, 11, 12, 12, 12, 13, 14} {
		if got, _ := written(t, plain, 14+i, &losses); got != want {
			t.Errorf("version %d for LLVM %d, want %d", got, 14+i, want)
		}
	}
	if got, _ := written(t, versioned(t, 11, packed, 1), 22, &losses); got != 11 {
		t.Errorf("the first MC/DC bitmaps get version %d", got)
	}
	written(t, versioned(t, 11, packed, 1), 18, &losses)
	losses.Mention(t)
	written(t, versioned(t, 12, packed, 1), 18, &losses)
	written(t, versioned(t, 13, cut), 19, &losses)
	losses.Mention(t, "LLVM 18 cannot read these MC/DC bitmaps", "are labeled 12")

	for _, opts := range []serialize.WriteOptions{{LLVM: 13}, {LLVM: 24}, {LLVM: 19, IndexedVersion: 13}} {
		if err := serialize.Write(io.Discard, plain, &opts); !errors.Is(err, serialize.ErrUnsupported) {
			t.Errorf("%+v gives %v", opts, err)
		}
	}
}
