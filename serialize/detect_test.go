package serialize_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func TestDetectWhatWeWrite(t *testing.T) {
	for want, p := range oneOfEachFormat(t) {
		file := codectest.Write(t, p, &serialize.WriteOptions{Format: want})
		got, r, err := serialize.Detect(bytes.NewReader(file), nil)
		again, _ := io.ReadAll(r)
		if err != nil || got != want || got.Kind() != p.Kind() || !bytes.Equal(again, file) {
			t.Errorf("%v: got %v, %v", want, got, err)
		}
	}
}

func TestDetectText(t *testing.T) {
	for text, want := range map[string]serialize.Format{
		"main:1:2":   serialize.SampleText,
		"adcg:1:2\n": serialize.SampleText,
		strings.Repeat("# note\n", 9999) + "f:1:2":  serialize.SampleText,
		strings.Repeat("long", 99999) + ":1:2\n":    serialize.SampleText,
		"# IR level Instrumentation Flag\n:ir\n":    serialize.InstrText,
		"main\n# Func Hash:\n0x1f\n1\n1\n":          serialize.InstrText,
		"a.c:1:2\n7\n1\n1\n":                        serialize.InstrText,
		"GO PREPROFILE V1\nmain.f\nmain.g\n1 991\n": serialize.Preprofile,
	} {
		for change, saved := range codectest.AsSaved(text) {
			if got, _, err := serialize.Detect(strings.NewReader(saved), nil); err != nil || got != want {
				t.Errorf("%.40q, %s: got %v, %v; want %v", text, change, got, err, want)
			}
		}
	}
}

func TestDetectErrors(t *testing.T) {
	for text, want := range map[string]error{
		"":                          serialize.ErrEmpty,
		"\n # note\n":               serialize.ErrEmpty,
		"GO PREPROFILE V1\rf\rg\r":  serialize.ErrMalformed,
		"# note\r:ir\r":             serialize.ErrMalformed,
		"f:1:1\r 1: 1\rg:1:1\r":     serialize.ErrMalformed,
		"\x84\xe4\xd0":              serialize.ErrTruncated,
		"\x7fELF\x02\x01\x01\x00":   serialize.ErrUnknownFormat,
		"f\x00:\x001\x00:\x002\x00": serialize.ErrUnknownFormat,
		"Dear reader,\nhello.\n":    serialize.ErrUnknownFormat,
		strings.Repeat("x", 3<<20):  serialize.ErrLimit,
	} {
		_, _, err := serialize.Detect(strings.NewReader(text), &serialize.ReadOptions{MaxNameLength: 1000})
		if !errors.Is(codectest.Positioned(t, err), want) {
			t.Errorf("%.40q: got %v, want %v", text, err, want)
		}
	}
	if format := serialize.Format(99); format.String() != "Format(99)" || format.Kind() != 0 {
		t.Errorf("got %v of kind %v", format, format.Kind())
	}
}

// FuzzRead takes any format through detection and the merger.
func FuzzRead(f *testing.F) {
	for format, p := range oneOfEachFormat(f) {
		f.Add(codectest.Write(f, p, &serialize.WriteOptions{Format: format}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		opts := serialize.ReadOptions{MaxSize: 1 << 20}
		p, err := serialize.Read(bytes.NewReader(data), &opts)
		if err != nil {
			_ = codectest.Positioned(t, err)
			return
		}
		m := serialize.NewMerger[profile.Profile](&serialize.MergeOptions{Read: opts})
		err = m.Add(t.Context(), "input", 1, bytes.NewReader(data))
		merged, _, mergeErr := m.Result(t.Context())
		if err != nil || mergeErr != nil || serialize.Fingerprint(merged) != serialize.Fingerprint(p) {
			t.Errorf("merging it alone gives another profile, or %v, %v", err, mergeErr)
		}
	})
}

func TestJSONSpellsNames(t *testing.T) {
	type fields struct {
		Format serialize.Format
		Kind   profile.Kind
		Loss   profile.LossKind
		Taken  branchweight.Probability
	}
	want := fields{serialize.InstrRaw, profile.KindInstr, profile.LossCut, branchweight.Ratio(1, 3)}
	var back fields
	text, err := json.Marshal(want)
	if err != nil || string(text) != `{"Format":"instr-raw","Kind":"instrumentation","Loss":"cut","Taken":"0.33333333348855376"}` {
		t.Errorf("got %s, %v", text, err)
	}
	if err := json.Unmarshal(text, &back); err != nil || back != want {
		t.Errorf("got %v, %v", back, err)
	}
	if json.Unmarshal([]byte(`{"Taken":"1.5"}`), &back) == nil {
		t.Error("1.5 is a probability")
	}
}

func TestDamagedGoProfiles(t *testing.T) {
	for _, format := range []serialize.Format{serialize.Pprof, serialize.Preprofile} {
		file := codectest.Write(t, oneOfEachFormat(t)[format], &serialize.WriteOptions{Format: format})
		codectest.Damage(t, file, func(data []byte) error {
			if _, err := serialize.ReadSample(bytes.NewReader(data), nil); err != nil {
				_ = codectest.Positioned(t, err)
			}
			_, err := serialize.Read(bytes.NewReader(data), nil)
			return err
		})
	}
}
