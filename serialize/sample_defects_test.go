package serialize_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// These tests are the cases in which llvm-profdata 22 crashes, loses data or
// depends on the order of its inputs.

func extOf(t testing.TB, lines string, opts *serialize.WriteOptions) []byte {
	t.Helper()
	return codectest.Write(t, codectest.SampleOf(t, lines), opts)
}

// mergeBothWays merges two files in both orders, which must give one outcome.
func mergeBothWays(t *testing.T, a, b []byte) (*profile.Sample, codectest.Losses, error) {
	t.Helper()
	var results [2]*profile.Sample
	var losses [2]codectest.Losses
	var errs [2]error
	for i, order := range [][]string{{"a", "b"}, {"b", "a"}} {
		m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{OnLoss: losses[i].Add})
		for _, name := range order {
			if err := m.Add(t.Context(), name, 1, bytes.NewReader(map[string][]byte{"a": a, "b": b}[name])); err != nil {
				t.Fatal(err)
			}
		}
		results[i], _, errs[i] = m.Result(t.Context())
	}
	codectest.Equal(t, results[1], results[0])
	if losses[0].String() != losses[1].String() || errs[0] != nil && errs[0].Error() != errs[1].Error() {
		t.Fatalf("the order changes the losses %q or the errors %q", losses, errs)
	}
	return results[0], losses[0], errs[0]
}

func TestSampleTextThatLLVMMisreadsIsAnError(t *testing.T) {
	for _, text := range []string{"[]:1:2", "[a]:1:2/g:1:1", "f:1:2/ 65536.1: 3", "[a:-1 @ c]:1:1", "f:1:2/ 1:35"} {
		_, err := serialize.ReadSample(strings.NewReader(codectest.Lines(text)), nil)
		if read := codectest.Positioned(t, err); !errors.Is(err, serialize.ErrMalformed) || read.Line != strings.Count(text, "/")+1 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestSampleDataThatLLVMLosesIsKept(t *testing.T) {
	for name, c := range map[string][2]string{
		"attributes before a checksum":  {"f:1:2/ !Attributes: 2/ !CFGChecksum: 5", "f:1:2/ !CFGChecksum: 5/ !Attributes: 2"},
		"attributes of a plain profile": {"f:1:1/ !Attributes: 1"},
		"checksum of an inlinee only":   {"f:1:2/ 1: g:1/  !CFGChecksum: 7", "f:1:2/ 1: g:1/  !CFGChecksum: 7/ !CFGChecksum: 0"},
		"vtables":                       {"f:1:2/ 1: 5/ 1: vtables A:1 "},
		"vtables alone":                 {"f:1:2/ 1: vtables A:1 "},
		"vtables at a line and inlinee": {"f:1:2/ 1: 5/ 1: g:3/ 1: vtables A:1", "f:1:2/ 1: 5/ 1: vtables A:1 / 1: g:3"},
		"inlinee in a context":          {"[a]:1:2/ 1: g:1"},
		"repeated target":               {"f:1:2/ 1: 3 g:1 g:7", "f:1:2/ 1: 3 g:8"},
	} {
		want := c[1]
		if want == "" {
			want = c[0]
		}
		if got := codectest.SampleText(t, codectest.Sample(t, extOf(t, c[0], nil))); got != codectest.Lines(want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestContextNamesKeepTheirColons(t *testing.T) {
	s := codectest.Sample(t, extOf(t, "[ns::f:3 @ ns::g]:5:0", nil))
	r, err := s.LookupStack([]profile.Frame{{Function: funcref.Name("ns::f"), Location: profile.Location{Offset: 3}}, {Function: funcref.Name("ns::g")}})
	if err != nil || r.Total() != 5 {
		t.Errorf("got total %d, %v", r.Total(), err)
	}
}

func TestExtBinaryGoesToAPipe(t *testing.T) {
	s := codectest.SampleOf(t, "f:3:1/ 1: 3 g:3")
	r, w := io.Pipe()
	go func() { w.CloseWithError(serialize.Write(w, s, nil)) }()
	back, err := serialize.ReadSample(r, nil)
	if err != nil {
		t.Fatal(err)
	}
	codectest.Equal(t, back, s)
}

func TestSampleOutputThatLLVMCannotReadBackIsRefused(t *testing.T) {
	hashed := codectest.Sample(t, extOf(t, "f:3:1/ 2: h:4", &serialize.WriteOptions{MD5: true}))
	for s, opts := range map[*profile.Sample]serialize.WriteOptions{
		codectest.SampleOf(t, "[f]:1:1"): {SplitLayout: true},
		hashed:                           {Format: serialize.SampleText},
		codectest.SampleOf(t, "[ns::f:3 @ ns::g]:5:0"): {Format: serialize.SampleText},
	} {
		if err := serialize.Write(io.Discard, s, &opts); !errors.Is(err, serialize.ErrUnrepresentable) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

func TestGUIDsStayGUIDs(t *testing.T) {
	hashed := codectest.Sample(t, extOf(t, "f.__uniq.1:1:1", &serialize.WriteOptions{MD5: true}))
	for _, md5 := range []bool{false, true} {
		back := codectest.Sample(t, codectest.Write(t, hashed, &serialize.WriteOptions{MD5: md5}))
		if _, err := back.Lookup(funcref.Name("f.__uniq.1")); err != nil || back.Flags() != profile.SampleUniqueNames {
			t.Errorf("MD5 %v: lookup gave %v, and the flags are %v", md5, err, back.Flags())
		}
	}
}

func TestMergeWithOwnMD5Copy(t *testing.T) {
	const text = "f:3:1/ 1: 3 g:3/ 2: h:4/  1: 4 f:1"
	got, _, _ := mergeBothWays(t, []byte(codectest.Lines(text)), extOf(t, text, &serialize.WriteOptions{MD5: true}))
	codectest.Equal(t, got, codectest.SampleOf(t, "f:6:2/ 1: 6 g:6/ 2: h:8/  1: 8 f:2"))
}

func TestCollidingNamesStayApart(t *testing.T) {
	const a, b = "twineecjhdoallbojjeo", "twinmhpeploijhdbgncg"
	got, losses, _ := mergeBothWays(t, []byte(codectest.Lines(a+":1:0/"+b+":2:0")), extOf(t, a+":4:0", &serialize.WriteOptions{MD5: true}))
	var totals []uint64
	for r := range got.Records() {
		totals = append(totals, r.Total())
	}
	if !slices.Equal(totals, []uint64{4, 1, 2}) || len(losses) != 1 || losses[0].Kind != profile.LossAmbiguous {
		t.Errorf("totals %v, losses %v", totals, losses)
	}
	if _, err := got.Lookup(funcref.FromGUID(funcref.Name(a).GUID())); !errors.Is(err, funcref.ErrAmbiguous) {
		t.Errorf("lookup by GUID gave %v", err)
	}
}

func TestFirstInputDoesNotWin(t *testing.T) {
	for _, c := range []struct {
		a, b, want string
		conflicts  int
	}{
		{"f:1:1/ !CFGChecksum: 1", "f:2:2/ !CFGChecksum: 2", "f:2:2/ !CFGChecksum: 2", 1},
		{"f:2:1/ 1: 1 only:1/ !CFGChecksum: 1", "f:2:2/ !CFGChecksum: 2", "f:2:2/ !CFGChecksum: 2", 1},
		{"f:1:0/ 1: g:9/  !CFGChecksum: 1/ !CFGChecksum: 5", "f:1:0/ 1: g:3/  !CFGChecksum: 2", "f:2:0/ 1: g:9/  !CFGChecksum: 1/ !CFGChecksum: 5", 1},
		{"[f]:1:1/ !Attributes: 1", "[f]:1:1/ !Attributes: 2", "[f]:2:2/ !Attributes: 3", 0},
	} {
		got, losses, _ := mergeBothWays(t, []byte(codectest.Lines(c.a)), []byte(codectest.Lines(c.b)))
		codectest.Equal(t, got, codectest.SampleOf(t, c.want))
		if len(losses) != c.conflicts || c.conflicts > 0 && losses[0].Kind != profile.LossConflict {
			t.Errorf("%s: losses %v", c.want, losses)
		}
	}
}

func TestSampleKindsThatCannotMix(t *testing.T) {
	for _, special := range []string{"[f]:1:1", "f:1:1/ !CFGChecksum: 1"} {
		_, _, err := mergeBothWays(t, extOf(t, special, nil), extOf(t, "f:1:1", nil))
		if mix, ok := errors.AsType[*profile.MixError](err); !ok || !errors.Is(err, profile.ErrIncompatible) || mix.Inputs[0] == mix.Inputs[1] {
			t.Errorf("%s: got %v", special, err)
		}
	}
}

func TestSampleFlagsSurviveAMerge(t *testing.T) {
	const flags = profile.SampleFlowSensitive | profile.SamplePreInlined | profile.SamplePartial
	var b profile.SampleBuilder
	b.AddFlags(flags)
	b.AddFunction(funcref.Name("f"), 1, 1)
	flagged, _ := b.Build(nil)
	merged, _, _ := mergeBothWays(t, codectest.Write(t, flagged, nil), []byte("g:1:1"))
	if got := codectest.Sample(t, codectest.Write(t, merged, nil)).Flags(); got != flags {
		t.Errorf("flags are %v", got)
	}
}

func TestSampleSummaryDoesNotWrap(t *testing.T) {
	s := codectest.SampleOf(t, "f:1:1/ 1: 18446744073709551615/ 2: 2").Summary()
	if s.TotalCount != math.MaxUint64 || s.HotThreshold() != math.MaxUint64 {
		t.Errorf("total %d, hot threshold %d", s.TotalCount, s.HotThreshold())
	}
}

func TestUnknownRecordsSectionIsNotAnEmptyProfile(t *testing.T) {
	for _, kind := range []uint64{7, 40} {
		file := extOf(t, "f:1:1", nil)
		binary.LittleEndian.PutUint64(file[18+4*32:], kind)
		_, err := serialize.ReadSample(bytes.NewReader(file), nil)
		_ = codectest.Positioned(t, err)
	}
}
