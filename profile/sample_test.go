package profile_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codectest"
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

// A sampleFact is one count, with the way to it.
type sampleFact struct {
	stack []profile.Frame
	kind  string // "total", "line", "target" or "vtable"
	at    profile.Location
	ref   funcref.Ref
	count uint64
}

// path spells where the count belongs, by GUID so that a name and its GUID agree.
func (f sampleFact) path() string {
	var path string
	for i, frame := range f.stack {
		if path += frame.Function.GUID().String(); i < len(f.stack)-1 {
			path += ":" + frame.Location.String()
		}
	}
	return fmt.Sprint(path, f.kind, f.at, f.ref.GUID())
}

func sampleFacts(s *profile.Sample) (facts []sampleFact) {
	var walk func([]profile.Frame, profile.SampleRecord)
	walk = func(callers []profile.Frame, r profile.SampleRecord) {
		stack := append(slices.Clone(callers), profile.Frame{Function: r.Function()})
		facts = append(facts, sampleFact{stack: stack, kind: "total", count: r.Total()})
		for at, count := range r.Lines() {
			facts = append(facts, sampleFact{stack: stack, kind: "line", at: at, count: count})
			for ref, count := range r.CallTargets(at) {
				facts = append(facts, sampleFact{stack, "target", at, ref, count})
			}
		}
		for at := range r.VTableSites() {
			for ref, count := range r.VTables(at) {
				facts = append(facts, sampleFact{stack, "vtable", at, ref, count})
			}
		}
		for at, inlinee := range r.Inlinees() {
			walk(append(slices.Clone(callers), profile.Frame{Function: r.Function(), Location: at}), inlinee)
		}
	}
	for r := range s.Records() {
		walk(nil, r)
	}
	return facts
}

func (f sampleFact) addTo(b *profile.SampleBuilder) {
	total := func(depth int) uint64 {
		if f.kind == "total" && depth == len(f.stack)-1 {
			return f.count
		}
		return 0
	}
	r := b.AddFunction(f.stack[0].Function, total(0), 0)
	for i := 1; i < len(f.stack); i++ {
		r = r.AddInlinee(f.stack[i-1].Location, f.stack[i].Function, total(i))
	}
	switch f.kind {
	case "line":
		r.AddCount(f.at, f.count)
	case "target":
		r.AddCallTarget(f.at, f.ref, f.count)
	case "vtable":
		r.AddVTable(f.at, f.ref, f.count)
	}
}

func TestSampleInsertionOrderDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := sampleFacts(profiletest.Samples(nil).Filter(func(s *profile.Sample) bool { return s.Len() > 1 }).Draw(t, "profile"))
		err := profiletest.CheckOrder(len(facts), func(order []int) ([]byte, error) {
			var b profile.SampleBuilder
			for _, i := range order {
				facts[i].addTo(&b)
			}
			s, err := b.Build(nil)
			if got := sampleFacts(s); fmt.Sprint(got) != fmt.Sprint(facts) {
				t.Fatalf("got %v, want %v", got, facts)
			}
			return codectest.Write(t, s, nil), err
		}, &profiletest.OrderOptions{Orders: 4})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func sampleInputs(t *rapid.T, opts *profiletest.Options) (inputs []profile.Input[*profile.Sample]) {
	for _, s := range rapid.SliceOfN(profiletest.Samples(opts), 2, 8).Draw(t, "profiles") {
		inputs = append(inputs, profile.Input[*profile.Sample]{Profile: s, Weight: rapid.SampledFrom([]uint64{1, 1, 3, 1 << 40}).Draw(t, "weight")})
	}
	return inputs
}

func TestSampleMergeAgainstBigSums(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inputs := sampleInputs(t, nil)
		sums, overflow := map[string]*big.Int{}, false
		for _, in := range inputs {
			for _, fact := range sampleFacts(in.Profile) {
				sum := new(big.Int).Mul(new(big.Int).SetUint64(fact.count), new(big.Int).SetUint64(in.Weight))
				if old := sums[fact.path()]; old != nil {
					sum.Add(sum, old)
				}
				sums[fact.path()], overflow = sum, overflow || !sum.IsUint64()
			}
		}
		var losses codectest.Losses
		merged, err := profile.Merge(t.Context(), inputs, &profile.MergeOptions{OnLoss: losses.Add})
		facts := sampleFacts(merged)
		if err != nil || len(facts) != len(sums) || overflow && len(losses) == 0 {
			t.Fatalf("%d counts, want %d; error %v; overflow %v with losses %v", len(facts), len(sums), err, overflow, losses)
		}
		for _, fact := range facts {
			if sum := sums[fact.path()]; sum.IsUint64() && fact.count != sum.Uint64() || !sum.IsUint64() && fact.count != math.MaxUint64 {
				t.Fatalf("%v, want %v", fact, sum)
			}
		}
	})
}

func TestSampleMergeInShards(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inputs := sampleInputs(t, &profiletest.Options{Contexts: rapid.Bool().Draw(t, "contexts")})
		merge := func(inputs ...profile.Input[*profile.Sample]) profile.Input[*profile.Sample] {
			merged, err := profile.Merge(t.Context(), inputs, nil)
			if err != nil {
				t.Fatal(err)
			}
			return profile.Input[*profile.Sample]{Profile: merged}
		}
		cut := rapid.IntRange(0, len(inputs)).Draw(t, "cut")
		codectest.Equal(t, merge(merge(inputs[cut:]...), merge(inputs[:cut]...)).Profile, merge(inputs...).Profile)
	})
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
		for _, fact := range sampleFacts(s) {
			if fact.kind == "line" {
				counts = append(counts, fact.count)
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
