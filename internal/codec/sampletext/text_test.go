package sampletext_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/sampletext"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// whole has every kind of line, in the order of the writer.
const whole = `main:900:3
 1: 30 run:20 größe:5 x::y<p q>:5
 1: vtables A:1 B:2 
 2: vtables C:3 
 65532.7: 0
 4: parse:100
  1: 100
  !CFGChecksum: 5
  !Attributes: 1
 4: scan:2
  !CFGChecksum: 0
 4: vtables D:4 
 !CFGChecksum: 18446744073709551615
z:1:1:0
 !CFGChecksum: 0
`

func TestGoldenText(t *testing.T) {
	if got := codectest.SampleText(t, codectest.Sample(t, whole)); got != whole {
		t.Errorf("got\n%s\nwant\n%s", got, whole)
	}
}

func TestAsSaved(t *testing.T) {
	for name, text := range codectest.AsSaved(whole) {
		t.Run(name, func(t *testing.T) { codectest.Equal(t, codectest.Sample(t, text), codectest.Sample(t, whole)) })
	}
}

func TestNormalForm(t *testing.T) {
	for _, c := range [][2]string{
		{"  # note/\t# note/f:1:2/ # note/ 2: 1/ 1: 01", "f:1:2/ 1: 1/ 2: 1"},
		{"f:1:2/ 1: 3/f:1:2/ 1: 3", "f:2:4/ 1: 6"},
		{"f:1:2/     1: 3/ 2: g:1/      3: 4", "f:1:2/ 1: 3/ 2: g:1/  3: 4"},
		{"f:1:2/ 1: 3   a:1  z:1:2", "f:1:2/ 1: 3 z:1:2 a:1"},
		{"f:1:2/ 00000000000000000000001.0: 18446744073709551615", "f:1:2/ 1: 18446744073709551615"},
		{"f:1:2/ !Flat/ !CFGChecksum:0/ !Attributes:  0", "f:1:2"},
		{"f:1:2/ !CFGChecksum: 4/ !CFGChecksum: 4/ 1: 1", "f:1:2/ 1: 1/ !CFGChecksum: 4"},
		{"[a @ b:1.2 @ c:0]:1:2/[c]:1:0", "[a:0 @ b:1.2 @ c]:1:2/[c]:1:0"},
		{"b:1:0/a:1:0/c:2:0", "c:2:0/a:1:0/b:1:0"},
	} {
		if got := codectest.SampleText(t, codectest.Sample(t, codectest.Lines(c[0]))); got != codectest.Lines(c[1]) {
			t.Errorf("%q gives %q, want %q", c[0], got, c[1])
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		" 1: 3/f:1:2":                    "before the first function",
		"f:1:2/g:1":                      "expected NAME:TOTAL:HEAD",
		"f:1:2/\t1: 3":                   "tab",
		"f:1:2/ 1":                       "expected a location",
		"f:1:2/ x: 3":                    `line offset "x" is not`,
		"f:1:2/ 1.: 3":                   "discriminator is missing",
		"f:1:2/ 1.4294967296: 3":         "larger than 4294967295",
		"f:1:2/ 1: 18446744073709551616": "larger than 18446744073709551615",
		"f:1:2/ 1: 3x":                   `count "3x"`,
		"f:1:2/ 1: 3 g":                  "expected NAME:COUNT",
		"f:1:2/ 1: g":                    "NAME:TOTAL",
		"f:1:2/ !Hot":                    "unknown metadata",
		"f:1:2/ !CFGChecksum: 1/ !CFGChecksum: 2": "two checksums",
		"[f]:1:2/[g:1:2": "closing bracket",
		"f:1:2/[g]:1:2":  "with and without",
		"f:1:2/ 1: 1/\x00/g:1:2/ !CFGChecksum: 1/x": "",
	} {
		_, err := serialize.ReadSample(strings.NewReader(codectest.Lines(text)), nil)
		line := strings.Count(text, "/") + 1
		if want == "" {
			line = 3
		} else if text[0] == ' ' {
			line = 1
		}
		if read := codectest.Positioned(t, err); read.Line != line || !errors.Is(err, serialize.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q at line %d", text, err, want, line)
		}
	}
}

func TestLimits(t *testing.T) {
	opts := &serialize.ReadOptions{MaxInlineDepth: 2, MaxNameLength: 40}
	for text, over := range map[string]bool{
		"f:1:2/ 1: g:1/  1: h:1/   1: 1":            false,
		"f:1:2/ 1: g:1/  1: h:1/   1: i:1":          true,
		"[a:1 @ b:1 @ c]:1:2":                       false,
		"[a:1 @ b:1 @ c:1 @ d]:1:2":                 true,
		"f:1:2/" + strings.Repeat("g", 36) + ":1:2": false,
		"f:1:2/" + strings.Repeat("g", 37) + ":1:2": true,
	} {
		if _, err := serialize.ReadSample(strings.NewReader(codectest.Lines(text)), opts); over && !errors.Is(err, serialize.ErrLimit) || !over && err != nil {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// large is read and written in many pieces, and one function spans several.
func large() string {
	var text strings.Builder
	for f := range 300 {
		fmt.Fprintf(&text, "function%d:%d:1\n", f, 1000-f)
		lines := 200
		if f == 150 {
			lines = 60000
		}
		for line := range lines {
			fmt.Fprintf(&text, " %d: %d a_call_target_with_a_long_name_%d:1\n", line, f, line%70)
		}
	}
	return text.String()
}

func TestLargeInput(t *testing.T) {
	text := large()
	if got := codectest.SampleText(t, codectest.Sample(t, text)); got != text {
		t.Error("the text changed on its way through")
	}
	// The first fault is the one reported, whichever worker meets which.
	for _, marker := range []string{"function7:", " 50000: 150", "function299:"} {
		at := strings.Index(text, marker)
		_, err := serialize.ReadSample(io.MultiReader(strings.NewReader(text[:at]+" bad\n"+text[at:]+"bad\n")), nil)
		if got, want := codectest.Positioned(t, err).Line, strings.Count(text[:at], "\n")+1; got != want {
			t.Errorf("error at line %d, want %d", got, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		opts := &profiletest.Options{Refs: profiletest.Names(), Contexts: rapid.Bool().Draw(t, "contexts"), Probes: rapid.Bool().Draw(t, "probes")}
		s := profiletest.Samples(opts).Filter(func(s *profile.Sample) bool { return s.Len() > 0 }).Draw(t, "profile")
		var losses codectest.Losses
		flat := rapid.Bool().Draw(t, "flat")
		text := codectest.Write(t, s, &serialize.WriteOptions{Format: serialize.SampleText, SplitLayout: flat, OnLoss: losses.Add})
		var inPieces bytes.Buffer
		small := sampletext.Options{
			MarkFlat:        flat,
			EntriesPerPiece: rapid.IntRange(1, 9).Draw(t, "piece"),
			FlushSize:       rapid.IntRange(0, 20).Draw(t, "flush"),
		}
		if err := sampletext.Write(&inPieces, codectest.SampleData(s), small, nil); err != nil || inPieces.String() != string(text) {
			t.Fatalf("writing in pieces gives %q, %v", &inPieces, err)
		}
		back := codectest.DecodeSample(t, sampletext.Read, text)
		if (len(losses) == 0) != back.Equal(s) {
			t.Fatalf("Equal is %v, with the losses %v", back.Equal(s), losses)
		}
		// Only flags and the symbol list may be missing.
		var rest profile.SampleBuilder
		rest.AddFlags(s.Flags())
		for name := range s.SymbolList() {
			rest.AddToSymbolList(name)
		}
		missing, _ := rest.Build(nil)
		restored, err := profile.Merge(t.Context(), []profile.Input[*profile.Sample]{{Profile: back}, {Profile: missing}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, restored, s)
	})
}

// Few names and places, so that nearly everything repeats, at every depth. A
// checksum comes last, after what was folded without knowing it.
func TestRepeatsFoldOnEveryPath(t *testing.T) {
	counts := rapid.SampledFrom([]uint64{0, 1, 5, 1 << 63})
	names := rapid.SampledFrom([]string{"f", "g"})
	var body func(t *rapid.T, text []byte, indent string) []byte
	body = func(t *rapid.T, text []byte, indent string) []byte {
		for range rapid.IntRange(0, 7-2*len(indent)).Draw(t, "lines") {
			text = fmt.Appendf(text, "%s%d: ", indent, rapid.IntRange(1, 2).Draw(t, "offset"))
			pair := fmt.Sprint(names.Draw(t, "name"), ":", counts.Draw(t, "count"), "\n")
			switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
			case kind == 0:
				text = fmt.Append(text, "vtables ", pair)
			case kind == 1 || len(indent) == 3:
				text = fmt.Append(text, "3 ", pair)
			default:
				text = body(t, append(text, pair...), indent+" ")
			}
		}
		return fmt.Appendf(text, "%s!CFGChecksum: %d\n", indent, rapid.IntRange(0, 2).Draw(t, "checksum"))
	}
	rapid.Check(t, func(t *rapid.T) {
		// Apart, the functions are not folded while they are read, but merged.
		merger := serialize.NewMerger[*profile.Sample](nil)
		var text []byte
		for range rapid.IntRange(1, 6).Draw(t, "functions") {
			function := fmt.Appendf(nil, "%s:%d:1\n", names.Draw(t, "name"), counts.Draw(t, "total"))
			function = append(body(t, function, " "), "probed:1:1\n !CFGChecksum: 1\n"...)
			_ = merger.Add(t.Context(), "", 1, bytes.NewReader(function)) // Result repeats the error
			text = append(text, function...)
		}
		want, _, err := merger.Result(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, codectest.DecodeSample(t, sampletext.Read, text), want)
	})
}

// A slowReader gives one line at a time, and lets other goroutines run in between.
type slowReader struct{ lines []string }

func (r *slowReader) Read(p []byte) (int, error) {
	if len(r.lines) == 0 {
		return 0, io.EOF
	}
	time.Sleep(time.Millisecond)
	n := copy(p, r.lines[0])
	r.lines = r.lines[1:]
	return n, nil
}

// Only one function shows that the profile is probe-based, whichever worker gets it.
func TestFlagsOfEveryWorkerAreKept(t *testing.T) {
	const functions = 12
	for probed := range functions {
		lines := slices.Repeat([]string{"f:1:1\n"}, functions)
		lines[probed] += " !CFGChecksum: 1\n"
		in := &samplewire.Input{Source: source.New(&slowReader{lines: lines}, source.Limits{}), Workers: 4, PieceSize: 1}
		draft := samples.NewDraft()
		if err := sampletext.Read(in, draft); err != nil || draft.Flags != samples.ProbeBased {
			t.Errorf("a checksum in function %d gives the flags %b, %v", probed, draft.Flags, err)
		}
	}
}

// TestAnyNameSurvivesOrIsRefused puts awkward names in each place in turn.
func TestAnyNameSurvivesOrIsRefused(t *testing.T) {
	pieces := []string{"a", "7", ":", " ", "@", "#", "[", "]", "!", ".", "\t", "\n", "\r", "\x00", "\x01", "\x1f\x8b", "\xff\xfe", "\uFEFF", "vtables ", "GO PREPROFILE V1", "H", "adcg"}
	f, at := funcref.Name("f"), profile.Location{Offset: 1}
	places := []func(*profile.SampleBuilder, funcref.Ref){
		func(b *profile.SampleBuilder, r funcref.Ref) { b.AddFunction(r, 1, 2).AddCount(at, 3) },
		func(b *profile.SampleBuilder, r funcref.Ref) {
			b.AddContext([]profile.Frame{{Function: r}, {Function: r}}, 1, 2)
		},
		func(b *profile.SampleBuilder, r funcref.Ref) { b.AddFunction(f, 1, 2).AddInlinee(at, r, 3) },
		func(b *profile.SampleBuilder, r funcref.Ref) { b.AddFunction(f, 1, 2).AddCallTarget(at, r, 3) },
		func(b *profile.SampleBuilder, r funcref.Ref) { b.AddFunction(f, 1, 2).AddVTable(at, r, 3) },
	}
	pieces = append(pieces, "")
	refused := 0
	for i := range len(pieces) * len(pieces) * 4 {
		name := pieces[i%len(pieces)] + []string{"", "7", "7 ", "@ "}[i/len(pieces)%4] + pieces[i/len(pieces)/4]
		for _, place := range places {
			var b profile.SampleBuilder
			place(&b, funcref.Name(name))
			s, _ := b.Build(nil)
			var out bytes.Buffer
			if err := serialize.Write(&out, s, &serialize.WriteOptions{Format: serialize.SampleText}); errors.Is(err, serialize.ErrUnrepresentable) && out.Len() == 0 {
				refused++
			} else if back, err := serialize.ReadSample(bytes.NewReader(out.Bytes()), nil); err != nil || !back.Equal(s) {
				t.Fatalf("name %q was written as %q, which reads back otherwise (%v)", name, out.Bytes(), err)
			}
		}
	}
	if refused == 0 {
		t.Error("no name was refused")
	}
}

func TestDamage(t *testing.T) {
	for _, text := range []string{whole, "[main:3.1 @ f]:9:1\n 1: 9\n !Attributes: 2\n"} {
		codectest.Damage(t, []byte(text), func(data []byte) error {
			_, err := serialize.ReadSample(bytes.NewReader(data), nil)
			return err
		})
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte(whole))
	f.Add([]byte("[main:3.1 @ f]:9:1\r\n 1: 9\r\n !Attributes: 2\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		codectest.Rewrite(t, data, serialize.SampleText, serialize.SampleExtBinary)
	})
}
