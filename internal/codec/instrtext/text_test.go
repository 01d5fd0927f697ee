package instrtext_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func read(data []byte) error {
	_, err := serialize.ReadInstr(bytes.NewReader(data), nil)
	return err
}

func TestGoldenTextOfLLVM(t *testing.T) {
	for _, name := range []string{"fe14", "mcdc19", "vtable22"} {
		text := string(oracle.ReadFile(t, "../instrraw/testdata/"+name+".proftext"))
		if got := codectest.InstrText(t, codectest.Instr(t, text)); got != text {
			t.Errorf("%s comes back as\n%s", name, got)
		}
	}
}

func TestSpellings(t *testing.T) {
	for lines, want := range map[string]string{
		codectest.RichInstr:                   codectest.RichInstr,
		":FE/f/0x10/1/010":                    "f/16/1/10",
		"f/010/1/1/$ 2/0b11/0o7":              "f/8/1/1/$2/0x3/0x7",
		":CSIR/:entry_first/:not_entry_first": ":csir",
		":ir/:instrument_loop_entries":        ":ir/:instrument_loop_entries",
		"g/1/1/1/  # note/f/1/1/2/g/1/1/3":    "f/1/1/2/g/1/1/4",
		":ir/f/1/1/1/2/1/0/0/1/2/a::b:1/f:9":  ":ir/f/1/1/1/1/0/1/2/f:9/a::b:1",
		"größe/1/1/1":                         ":fe/größe/1/1/1",
	} {
		codectest.InstrLines(t, codectest.Instr(t, codectest.Lines(lines)), want)
	}
}

func TestAsSaved(t *testing.T) {
	want := codectest.Instr(t, codectest.Lines(codectest.RichInstr))
	for change, text := range codectest.AsSaved(codectest.InstrText(t, want)) {
		t.Run(change, func(t *testing.T) {
			if change == "trailing spaces" {
				codectest.Rejected(t, read([]byte(text)), serialize.ErrMalformed, "could be part of the function's name")
			} else {
				codectest.Equal(t, codectest.Instr(t, text), want)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	for lines, want := range map[string]struct {
		cause error
		line  int
	}{
		":ir/:new":                        {serialize.ErrMalformed, 2},
		":ir/f/x":                         {serialize.ErrMalformed, 3},
		":ir/f/1_0":                       {serialize.ErrMalformed, 3},
		":ir/f/1/0":                       {serialize.ErrMalformed, 4},
		":ir/f/1/1/-1":                    {serialize.ErrMalformed, 5},
		":ir/f/1/4000000000/1":            {serialize.ErrTruncated, 5},
		":ir/f/1/99999999999999/1":        {serialize.ErrMalformed, 4},
		":ir/f/1/1/1/$1/256":              {serialize.ErrMalformed, 7},
		":ir/f/1/1/1/4":                   {serialize.ErrMalformed, 6},
		":ir/f/1/1/1/1/3":                 {serialize.ErrMalformed, 7},
		":ir/f/1/1/1/2/0/1/0/0":           {serialize.ErrMalformed, 10},
		":ir/f/1/1/1/1/0/1/1/g":           {serialize.ErrMalformed, 10},
		":ir/f/1/1/1/1/1/1/1/g:1":         {serialize.ErrMalformed, 10},
		":ir/:temporal_prof_traces/2/2/1": {serialize.ErrTruncated, 5},
	} {
		if err := read([]byte(codectest.Lines(lines))); !errors.Is(err, want.cause) || codectest.Positioned(t, err).Line != want.line {
			t.Errorf("%s: got %v, want %v", lines, err, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		basic := rapid.Bool().Draw(t, "basic")
		p := profiletest.Instrs(&profiletest.Options{Basic: basic, FrontEnd: rapid.Bool().Draw(t, "front end")}).Draw(t, "profile")
		var losses codectest.Losses
		text := codectest.Write(t, p, &serialize.WriteOptions{Format: serialize.InstrText, OnLoss: losses.Add})
		if len(text) > 0 && (basic || len(losses) == 0) {
			codectest.Equal(t, codectest.Instr(t, text), p)
		}
	})
}

func TestAnyNameSurvivesOrIsRefused(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"f", "1", " ", "\t", "#", ":", "$", ",", "\n", "\r", "\x00", "\xff", "\uFEFF", "** External Symbol **", "GO PREPROFILE V1", ":1:1"})
	names := rapid.Map(rapid.SliceOfN(pieces, 0, 3), func(parts []string) funcref.Ref { return funcref.Name(strings.Join(parts, "")) })
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			var b profile.InstrBuilder
			name := names.Draw(t, "name")
			switch b.AddRecord(funcref.Name(rapid.SampledFrom([]string{"!", "z"}).Draw(t, "other")), 1, 1); rapid.IntRange(0, 2).Draw(t, "role") {
			case 0:
				b.AddRecord(name, 1, 1)
			case 1:
				b.AddRecord(funcref.Name("g"), 1, 1).AddSite(profile.ValueCallTarget, profile.InstrValue{Target: name, Count: 1})
			default:
				b.AddTrace(profile.InstrTrace{Weight: 1, Functions: []funcref.Ref{name}})
			}
			p, err := b.Build(nil)
			if err != nil {
				t.Fatal(err)
			}
			var text bytes.Buffer
			if err := serialize.Write(&text, p, &serialize.WriteOptions{Format: serialize.InstrText}); err == nil {
				codectest.Equal(t, codectest.Instr(t, text.Bytes()), p)
			} else if !errors.Is(err, serialize.ErrUnrepresentable) || text.Len() > 0 {
				t.Fatalf("%v, after %d bytes", err, text.Len())
			}
		}
	})
}

func TestDamage(t *testing.T) {
	codectest.Damage(t, []byte(codectest.Lines(":temporal_prof_traces/1/1/1/f/f/1/1/1/$1/1/1/0/1/1/f:1")), read)
}

func FuzzText(f *testing.F) {
	f.Add([]byte(codectest.Lines(codectest.RichInstr)))
	f.Add([]byte(codectest.Lines("f/0x1/1/18446744073709551615/$g/2/1/1/f/1/2/1/1")))
	f.Fuzz(func(t *testing.T, data []byte) { codectest.RewriteInstr(t, data) })
}
