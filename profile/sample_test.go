package profile_test

import (
	"context"
	"errors"
	"maps"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

func stackOf(names ...string) (stack []profile.Frame) {
	for _, name := range names {
		stack = append(stack, profile.Frame{Function: funcref.Name(name), Location: profile.Location{Offset: 1}})
	}
	return stack
}

func TestSampleLookup(t *testing.T) {
	nested := codectest.Sample(t, codectest.Lines("f:9:1/ 1: 3 only:1/ 1: g:5/  1: h:4/ 1: i:2/ 2: h:1/g:7:0"))
	contexts := codectest.Sample(t, codectest.Lines("[f]:9:1/ 1: 3 only:1/[f:1 @ g]:5:0/[f:1 @ g:1 @ h]:4:0/[f:1 @ i]:2:0/[f:2 @ h]:1:0/[g]:7:0"))
	for _, s := range []*profile.Sample{nested, contexts} {
		for want, stack := range map[uint64][]profile.Frame{9: stackOf("f"), 5: stackOf("f", "g"), 4: stackOf("f", "g", "h"), 2: stackOf("f", "i"), 7: stackOf("g")} {
			for range 2 {
				if r, err := s.LookupStack(stack); err != nil || r.Total() != want || !r.Function().Same(stack[len(stack)-1].Function) {
					t.Errorf("%v: got total %d, %v", stack, r.Total(), err)
				}
				for i := range stack {
					stack[i].Function = funcref.FromGUID(stack[i].Function.GUID())
				}
			}
		}
		for _, stack := range [][]profile.Frame{nil, stackOf("x"), stackOf("only"), stackOf("f", "h"), stackOf("f", "x"), stackOf("g", "h"), stackOf("f.llvm.1"), {{}}} {
			if _, err := s.LookupStack(stack); !errors.Is(err, funcref.ErrNotFound) {
				t.Errorf("%v: got %v", stack, err)
			}
		}
	}
	if all, err := contexts.LookupAll(funcref.Name("h")); err != nil || len(all) != 2 || len(all[0].Context()) != 3 {
		t.Errorf("contexts of h: %d, %v", len(all), err)
	}
	f, _ := nested.Lookup(funcref.Name("f"))
	if count, ok := f.Count(profile.Location{Offset: 1}); !ok || count != 3 || len(slices.Collect(f.InlineesAt(profile.Location{Offset: 1}))) != 2 {
		t.Errorf("line 1 has the count %d, %v", count, ok)
	}
	if _, ok := f.Count(profile.Location{Offset: 2}); ok {
		t.Error("a location with only an inlinee has a count")
	}
}

func TestZeroSampleValues(t *testing.T) {
	built, err := new(profile.SampleBuilder).Build(nil)
	if err != nil || !built.Equal(new(profile.Sample)) || built.Equal(nil) || built.Flags().String() != "none" || built.Summary().HotThreshold() != 0 {
		t.Errorf("an empty builder gives %v", err)
	}
	r, err := built.Lookup(funcref.Name("f"))
	if err == nil || r.Total()+r.Head()+r.Checksum() != 0 || !r.Function().IsZero() || r.Context() != nil || len(maps.Collect(r.Lines())) != 0 {
		t.Error("the zero record is not empty")
	}
}

func TestSampleBuilderMisuse(t *testing.T) {
	for name, misuse := range map[string]func(*profile.SampleBuilder){
		"empty context": func(b *profile.SampleBuilder) { b.AddContext(nil, 1, 1) },
		"unknown flag":  func(b *profile.SampleBuilder) { b.AddFlags(1 << 20) },
		"both kinds": func(b *profile.SampleBuilder) {
			b.AddContext(stackOf("f"), 1, 1)
			b.AddFunction(funcref.Name("g"), 1, 1)
		},
	} {
		var b profile.SampleBuilder
		misuse(&b)
		if _, err := b.Build(nil); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestMergeMisuse(t *testing.T) {
	type input = profile.Input[profile.Profile]
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := profile.Merge(cancelled, []input{{Profile: new(profile.Sample)}}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	_, err := profile.Merge(t.Context(), []input{{Profile: new(profile.Sample)}, {Name: "go", Profile: new(profile.CallGraph)}}, nil)
	if mix, ok := errors.AsType[*profile.MixError](err); !ok || mix.Inputs != [2]string{"go", "input 0"} {
		t.Errorf("two models: %v", err)
	}
	for _, inputs := range [][]input{nil, {{}}, {{Profile: (*profile.Sample)(nil)}}} {
		if _, err := profile.Merge(t.Context(), inputs, nil); err == nil {
			t.Errorf("%v: no error", inputs)
		}
	}
}

func TestSummaryAgainstItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := profiletest.Samples(&profiletest.Options{Basic: true}).Draw(t, "profile")
		var counts []uint64
		for records := slices.Collect(s.Records()); len(records) > 0; records = records[1:] {
			counts = slices.AppendSeq(counts, maps.Values(maps.Collect(records[0].Lines())))
			for _, inlinee := range records[0].Inlinees() {
				records = append(records, inlinee)
			}
		}
		sumFrom := func(least uint64) (sum *big.Int, n uint64) {
			sum = new(big.Int)
			for _, count := range counts {
				if count >= least {
					sum, n = sum.Add(sum, new(big.Int).SetUint64(count)), n+1
				}
			}
			return sum, n
		}
		summary := s.Summary()
		total, n := sumFrom(0)
		if summary.NumCounts != n || summary.NumFunctions != uint64(s.Len()) || total.IsUint64() && summary.TotalCount != total.Uint64() {
			t.Fatalf("%+v for the counts %v", summary, counts)
		}
		for _, got := range summary.Cutoffs {
			goal := new(big.Int).Mul(total, big.NewInt(int64(got.Millionths)))
			goal.Div(goal, big.NewInt(1e6))
			want := profile.Cutoff{Millionths: got.Millionths}
			for _, count := range counts {
				if sum, n := sumFrom(count); goal.Sign() > 0 && sum.Cmp(goal) >= 0 && count > want.MinCount {
					want.MinCount, want.NumCounts = count, n
				}
			}
			if got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestSummaryCountsNoSampleTwice(t *testing.T) {
	for _, text := range []string{"f:1:6/ 1: 10/ 2: g:1/  1: 500/  2: h:1/   1: 9/  !Attributes: 4", "[a:1 @ f]:1:2/ 1: 4/[f]:1:4/ 1: 6"} {
		s := codectest.Sample(t, codectest.Lines(text)).Summary()
		if s.TotalCount != 10 || s.NumCounts != 1 || s.NumFunctions != 1 || s.MaxFunctionCount != 6 || s.ColdThreshold() != 10 {
			t.Errorf("%s: %+v", text, s)
		}
	}
}
