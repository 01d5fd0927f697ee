package profile_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

const hotMark = "18446744073709551615"

func TestInstrSummaries(t *testing.T) {
	p := codectest.InstrOf(t, ":csir/f/1/3/100/50/50/g/1/2/0/1/marked/1/2/"+hotMark+"/999/late/0x1000000000000001/2/7/9")
	s, cs := p.Summary(), p.ContextSummary()
	got := fmt.Sprint(s.NumFunctions, s.NumCounts, s.TotalCount, s.MaxFunctionCount, s.MaxInternalCount, s.Cutoffs[5], s.Cutoffs[6], cs.NumFunctions, cs.MaxCount)
	if want := "2 5 201 100 50 {500000 100 1} {600000 50 3} 1 9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInstrBuilderMisuse(t *testing.T) {
	f, bare := funcref.Name("f"), funcref.FromGUID(1)
	for want, misuse := range map[string]func(*profile.InstrBuilder){
		"has no name":        func(b *profile.InstrBuilder) { b.AddRecord(bare, 1, 1) },
		"has no counters":    func(b *profile.InstrBuilder) { b.AddRecord(f, 1) },
		"unknown instrument": func(b *profile.InstrBuilder) { b.AddFlags(1) },
		"no indexed version": func(b *profile.InstrBuilder) { b.SetVersion(15) },
		"binary ID is empty": func(b *profile.InstrBuilder) { b.AddBinaryID(nil) },
		"vtable 0x":          func(b *profile.InstrBuilder) { b.AddVTable(bare) },
		"both a mark":        func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 1).SetMark(profile.MarkHot) },
		"of uniformity":      func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 1).SetUniformity([]byte{1, 1}) },
		"ValueKind(3)":       func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 1).AddSite(3) },
		"of another kind":    func(b *profile.InstrBuilder) { b.AddRecord(f, 1, 1).AddSite(0, profile.InstrValue{Size: 1}) },
	} {
		var b profile.InstrBuilder
		misuse(&b)
		if _, err := b.Build(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGoldenInstrOverlap(t *testing.T) {
	base := codectest.InstrOf(t, ":ir/both/1/2/30/10/1/1/1/2/8:3/4:1/changed/1/1/40/gone/1/1/20")
	test := codectest.InstrOf(t, ":ir/both/1/2/20/100/1/1/1/2/8:1/2:1/changed/2/1/50/fresh/1/1/30")
	o, err := base.Overlap(test, nil)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%+v %+v %v %v", o.OverlapScore, o.Functions, o.Values[profile.ValueMemOpSize].Similarity, o.Moved[0].Function)
	if want := "{Similarity:0.2 BaseTotal:100 TestTotal:200 BaseOnly:20 TestOnly:30 Mismatched:50} {Both:1 BaseOnly:1 TestOnly:1 Mismatched:1} 0.5 changed"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if same, _ := base.Overlap(base, nil); math.Abs(same.Similarity-1) > 1e-15 {
		t.Errorf("a profile is %v like itself", same.Similarity)
	}
	if _, err := base.Overlap(codectest.InstrOf(t, "f/1/1/1"), nil); !errors.As(err, new(*profile.MixError)) {
		t.Errorf("got %v", err)
	}
}

func TestInstrIsRebuiltFromWhatItYields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := profiletest.Instrs(nil).Draw(t, "profile")
		var b profile.InstrBuilder
		b.AddFlags(p.Flags())
		b.SetVersion(p.Version())
		b.SetTracesSeen(p.TracesSeen())
		for id := range p.BinaryIDs() {
			b.AddBinaryID(id)
		}
		for vtable := range p.VTables() {
			b.AddVTable(vtable)
		}
		for trace := range p.Traces() {
			b.AddTrace(trace)
		}
		for r := range p.Records() {
			added := b.AddRecord(r.Function(), r.Hash(), r.Counters()...)
			added.SetMark(r.Mark())
			added.SetBitmap(r.Bitmap())
			added.SetUniformity(r.Uniformity())
			for kind := range profile.ValueVTable + 1 {
				for _, values := range r.Sites(kind) {
					added.AddSite(kind, values...)
				}
			}
		}
		rebuilt, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, rebuilt, p)
	})
}

func TestInstrStrings(t *testing.T) {
	got := fmt.Sprint(profile.InstrIR|profile.InstrTemporal, profile.InstrFlags(0), profile.MarkHot, profile.Mark(7), profile.ValueVTable, profile.ValueKind(7))
	if got != "ir, temporal none hot Mark(7) vtable ValueKind(7)" {
		t.Error(got)
	}
}
