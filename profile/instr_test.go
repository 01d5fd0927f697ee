package profile_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

const (
	hotMark, warmMark, maxCount = "18446744073709551615", "18446744073709551614", "18446744073709551613"
	unknown                     = "** External Symbol **"
)

func instrOf(t codectest.T, lines string) *profile.Instr {
	t.Helper()
	return codectest.Instr(t, codectest.Lines(lines))
}

func TestInstrMergeRules(t *testing.T) {
	for name, test := range map[string]struct {
		inputs, want string
		losses       []string
	}{
		"counters add":           {"f/1/2/1/2 + f/1/2/10/20 + f/2/1/5", "f/1/2/11/22/f/2/1/5", nil},
		"sums stop below marks":  {"f/1/1/" + maxCount + " + f/1/1/1", "f/1/1/" + maxCount, []string{"stopped at their largest"}},
		"the heavier shape wins": {"f/1/1/5 + f/1/2/2/2 + f/1/2/1/1", "f/1/2/3/3", []string{"dropped 1 counters (total count 5)"}},
		"a tie goes to fewer":    {"f/1/1/4 + f/1/2/2/2", "f/1/1/4", []string{"dropped 2 counters"}},
		"hot beats warm":         {"f/1/1/" + warmMark + " + f/1/1/" + hotMark, "f/1/1/" + hotMark, nil},
		"counts beat a mark":     {"f/1/1/" + hotMark + " + f/1/1/3", "f/1/1/3", []string{"hot or warm mark"}},
		"bitmaps are united":     {"f/1/1/1/$1/1 + f/1/1/1/$1/4", "f/1/1/2/$1/0x5", nil},
		"bitmaps of two lengths": {"f/1/1/1/$1/1 + f/1/1/2/$2/4/4", "f/1/1/3/$2/0x4/0x4", []string{"dropped 1 bitmap bytes"}},
		"sites of two numbers":   {"f/1/1/1/1/1/1/1/8:1 + f/1/1/2/1/1/2/0/1/4:2", "f/1/1/3/1/1/2/0/1/4:2", []string{"dropped 1 memop-size sites"}},
		"sites on one side":      {"f/1/1/1/1/1/1/1/8:1 + f/1/1/2", "f/1/1/3/1/1/1/1/8:1", nil},
		"unknown targets pair by rank": {
			"f/1/1/1/1/0/1/2/" + unknown + ":1/" + unknown + ":20 + f/1/1/1/1/0/1/2/" + unknown + ":300/f:1",
			"f/1/1/2/1/0/1/3/" + unknown + ":320/" + unknown + ":1/f:1", nil,
		},
		"flags are united": {":ir/:entry_first + :csir", ":csir/:entry_first", nil},
		"traces are kept":  {":temporal_prof_traces/1/5/2/f + :temporal_prof_traces/1/1/1/f", ":temporal_prof_traces/2/6/1/f,/2/f,", nil},
	} {
		t.Run(name, func(t *testing.T) {
			merged, losses, err := codectest.MergeInstr(t, strings.Split(codectest.Lines(strings.ReplaceAll(test.inputs, " + ", "/+")), "+")...)
			if err != nil {
				t.Fatal(err)
			}
			codectest.InstrLines(t, merged, test.want)
			losses.Mention(t, test.losses...)
		})
	}
}

func TestInstrMergeInShardsAndByWeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lossless := true
		merge := func(inputs ...profile.Input[*profile.Instr]) profile.Input[*profile.Instr] {
			merged, err := profile.Merge(t.Context(), inputs, &profile.MergeOptions{OnLoss: func(profile.Loss) { lossless = false }})
			if err != nil {
				t.Fatal(err)
			}
			return profile.Input[*profile.Instr]{Profile: merged}
		}
		var in [3]profile.Input[*profile.Instr]
		for i := range in {
			in[i].Profile = profiletest.Instrs(&profiletest.Options{Basic: true}).Draw(t, "profile")
		}
		if whole, sharded := merge(in[:]...), merge(merge(in[2], in[0]), in[1]); lossless {
			codectest.Equal(t, sharded.Profile, whole.Profile)
		}
		codectest.Equal(t, merge(profile.Input[*profile.Instr]{Profile: in[0].Profile, Weight: 3}).Profile, merge(in[0], in[0], in[0]).Profile)
	})
}

func TestInstrLookup(t *testing.T) {
	a, b := codectest.Twins()
	p := instrOf(t, codectest.RichInstr+"/"+a+"/1/1/1/"+b+"/1/1/2")
	f := funcref.Name("f")
	for _, test := range []struct {
		ref  funcref.Ref
		hash uint64
		want error
	}{
		{f, 9, nil}, {funcref.FromGUID(f.GUID()), 1, nil}, {funcref.Name(b), 1, nil},
		{f, 2, profile.ErrHashMismatch}, {funcref.Name("g"), 2, funcref.ErrNotFound}, {funcref.FromGUID(1), 2, funcref.ErrNotFound},
		{funcref.FromGUID(funcref.Name(a).GUID()), 1, funcref.ErrAmbiguous},
	} {
		r, err := p.Lookup(test.ref, test.hash)
		if !errors.Is(err, test.want) || err == nil && (!r.Function().Same(test.ref) || r.Hash() != test.hash) {
			t.Errorf("%v: got %s, %v", test, codectest.DescribeInstr(r), err)
		}
	}
	if all, err := p.LookupAll(f); len(all) != 2 || err != nil || all[0].Site(profile.ValueCallTarget, 0) != nil || all[0].NumSites(9) != 0 {
		t.Errorf("got %v, %v", all, err)
	}
	if got := fmt.Sprint(p.Flags(), profile.InstrFlags(0), p.TracesSeen(), slices.Collect(p.VTables()), profile.MarkHot, profile.Mark(7), profile.ValueKind(7)); got !=
		"ir, entry-first, temporal none 1 [_ZTV1A _ZTV1B] hot Mark(7) ValueKind(7)" {
		t.Error(got)
	}
}

func TestInstrSummaries(t *testing.T) {
	p := instrOf(t, ":csir/f/1/3/100/50/50/g/1/2/0/1/marked/1/2/"+hotMark+"/999/late/0x1000000000000001/2/7/9")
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

func TestInstrTransforms(t *testing.T) {
	var losses codectest.Losses
	opts := &profile.TransformOptions{OnLoss: losses.Add}
	p := instrOf(t, "bits/1/1/0/$1/1/idle/1/2/0/0/mixed/1/1/0/mixed/2/1/1/warm/1/1/"+warmMark)
	codectest.InstrLines(t, p.Sparse(opts), "bits/1/1/0/$1/0x1/mixed/1/1/0/mixed/2/1/1/warm/1/1/"+warmMark)
	codectest.InstrLines(t, p.Filter(func(r profile.InstrRecord) bool { return r.Hash() == 1 }, opts), "bits/1/1/0/$1/0x1/idle/1/2/0/0/mixed/1/1/0/warm/1/1/"+warmMark)
	losses.Mention(t, "1 records of functions that never ran", "mixed: the record of hash 0x2")

	p = instrOf(t, ":ir/:temporal_prof_traces/1/1/1/g,f/f/1/1/1/2/0/1/3/f:1/g:2/"+unknown+":1/2/1/1/V:3/g/1/1/10/h/1/1/5")
	renames := map[string]funcref.Ref{"g": funcref.Name("f"), "V": funcref.Name("W"), "h": funcref.FromGUID(1)}
	codectest.InstrLines(t, p.Rename(func(old funcref.Ref) funcref.Ref {
		if renamed, ok := renames[old.String()]; ok {
			return renamed
		}
		return old
	}, nil), ":ir/:temporal_prof_traces/1/1/1/f,f,/f/1/1/11/2/0/1/2/f:3/"+unknown+":1/2/1/1/W:3/h/1/1/5")
}

func TestGoldenInstrOverlap(t *testing.T) {
	base := instrOf(t, ":ir/both/1/2/30/10/1/1/1/2/8:3/4:1/changed/1/1/40/gone/1/1/20")
	test := instrOf(t, ":ir/both/1/2/20/100/1/1/1/2/8:1/2:1/changed/2/1/50/fresh/1/1/30")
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
	if _, err := base.Overlap(instrOf(t, "f/1/1/1"), nil); !errors.As(err, new(*profile.MixError)) {
		t.Errorf("got %v", err)
	}
}
