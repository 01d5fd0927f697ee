package serialize_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleListInstr() {
	const text = "main\n7\n1\n5\n\nhelper\n8\n1\n1\n\nmain\n7\n1\n20\n"
	listing, err := serialize.ListInstr(strings.NewReader(text), nil)
	if err != nil {
		panic(err)
	}
	for r := range listing.Records() {
		fmt.Println(r.Function(), r.Counters())
	}
	// Output:
	// main [5]
	// helper [1]
	// main [20]
}

// settle adds up a listing.
func settle(t *testing.T, listing *serialize.InstrListing) *profile.Instr {
	t.Helper()
	var b profile.InstrBuilder
	b.AddFlags(listing.Flags())
	for id := range listing.BinaryIDs() {
		b.AddBinaryID(id)
	}
	for trace := range listing.Traces() {
		b.AddTrace(trace)
	}
	b.SetTracesSeen(listing.TracesSeen())
	for r := range listing.Records() {
		added := b.AddRecord(r.Function(), r.Hash(), r.Counters()...)
		added.SetMark(r.Mark())
		added.SetBitmap(r.Bitmap())
		for kind := range profile.ValueVTable + 1 {
			for _, values := range r.Sites(kind) {
				added.AddSite(kind, values...)
			}
		}
	}
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestListingAddsUpToTheProfile(t *testing.T) {
	text := []byte(codectest.Lines(codectest.RichInstr))
	rich, err := serialize.ReadInstr(bytes.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{"text": text, "indexed": codectest.Write(t, rich, nil)}
	raws, _ := filepath.Glob("../internal/codec/instrraw/testdata/*.profraw")
	if len(raws) == 0 {
		t.Fatal("no raw profiles")
	}
	for _, path := range raws {
		files[path] = oracle.ReadFile(t, path)
	}

	asText := &serialize.WriteOptions{Format: serialize.InstrText}
	for name, data := range files {
		want, readErr := serialize.ReadInstr(bytes.NewReader(data), nil)
		listing, err := serialize.ListInstr(bytes.NewReader(data), nil)
		if (err == nil) != (readErr == nil) {
			t.Errorf("%s: listing gives %v, but reading %v", name, err, readErr)
		}
		if err != nil || readErr != nil {
			continue
		}
		got := settle(t, listing)
		if !bytes.Equal(codectest.Write(t, got, asText), codectest.Write(t, want, asText)) {
			t.Errorf("%s: the listing adds up to another profile", name)
		}
		if !slices.EqualFunc(slices.Collect(got.BinaryIDs()), slices.Collect(want.BinaryIDs()), bytes.Equal) {
			t.Errorf("%s: the binary IDs differ", name)
		}
		if listing.Format() == serialize.InstrRaw && listing.Version() != want.RawVersion() {
			t.Errorf("%s: version %d, want %d", name, listing.Version(), want.RawVersion())
		}
		cut := data[:len(data)/2]
		_, err = serialize.ListInstr(bytes.NewReader(cut), &serialize.ReadOptions{Name: "cut"})
		failed, ok := errors.AsType[*serialize.ReadError](err)
		if name != "text" && (!ok || failed.Input != "cut") {
			t.Errorf("%s: half of it gives %v", name, err)
		}
	}
}

func TestListingKeepsTheOrderOfValues(t *testing.T) {
	text := codectest.Lines(":ir/f/1/1/9/1/0/1/3/z:1/** External Symbol **:2/f:3")
	listing, err := serialize.ListInstr(strings.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(slices.Collect(listing.Records())[0].Site(profile.ValueCallTarget, 0))
	if want := "[{z 0 1} {0x0000000000000000 0 2} {f 0 3}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	_, err = serialize.ListInstr(strings.NewReader("f:1:1\n 1: 1\n"), nil)
	if !errors.Is(err, serialize.ErrWrongKind) {
		t.Errorf("a sample profile gives %v", err)
	}
}

func FuzzListInstr(f *testing.F) {
	raw := oracle.ReadFile(f, "../internal/codec/instrraw/testdata/vtable22.profraw")
	f.Add(raw)
	f.Add(codectest.Write(f, codectest.Instr(f, raw), nil))
	f.Add([]byte(codectest.Lines(codectest.RichInstr)))
	f.Fuzz(func(t *testing.T, data []byte) {
		listing, err := serialize.ListInstr(bytes.NewReader(data), &serialize.ReadOptions{MaxSize: 1 << 20})
		if err != nil {
			_ = codectest.Positioned(t, err)
			return
		}
		for r := range listing.Records() {
			if len(r.Counters()) == 0 {
				t.Errorf("%s has no counters", codectest.DescribeInstr(r))
			}
		}
	})
}
