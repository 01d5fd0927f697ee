package samples_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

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

// merge adds up the inputs down paths that it draws.
func merge(t *rapid.T, inputs []profile.Input[*profile.Sample], losses *codectest.Losses) *profile.Sample {
	m := samples.Merger{Thresholds: codectest.SampleThresholds(t)}
	for _, in := range inputs {
		m.AddProfile("", max(in.Weight, 1), codectest.SampleData(in.Profile))
	}
	merged, err := m.Result(rapid.IntRange(1, 3).Draw(t, "workers"), losses.Func())
	if err != nil {
		t.Fatal(err)
	}
	return (*profile.Sample)(merged)
}

// Small additions to a large function wait, and some are still waiting at the end.
func TestSmallAdditionsToALargeFunction(t *testing.T) {
	large := "f:100:0"
	for line := range 100 {
		large += fmt.Sprintf("/ %d: 1", line)
	}
	for additions := range uint64(8) {
		inputs := []profile.Input[*profile.Sample]{{Profile: codectest.SampleOf(t, large)}}
		for range additions {
			inputs = append(inputs, profile.Input[*profile.Sample]{Profile: codectest.SampleOf(t, "f:5:0/ 7: 5")})
		}
		merged, err := profile.Merge(t.Context(), inputs, nil)
		if want := 100 + 5*additions; err != nil || merged.Summary().TotalCount != want {
			t.Errorf("%d additions give %d samples, want %d (%v)", additions, merged.Summary().TotalCount, want, err)
		}
	}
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
		facts := sampleFacts(merge(t, inputs, &losses))
		if len(facts) != len(sums) || overflow && len(losses) == 0 {
			t.Fatalf("%d counts, want %d; overflow %v with losses %v", len(facts), len(sums), overflow, losses)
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
		var losses codectest.Losses
		cut := rapid.IntRange(0, len(inputs)).Draw(t, "cut")
		shards := []profile.Input[*profile.Sample]{
			{Profile: merge(t, inputs[cut:], &losses)},
			{Profile: merge(t, inputs[:cut], &losses)},
		}
		codectest.Equal(t, merge(t, shards, &losses), merge(t, inputs, &losses))
	})
}

func TestEveryPathSettlesAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inputs := sampleInputs(t, &profiletest.Options{Probes: true, Contexts: rapid.Bool().Draw(t, "contexts")})
		var losses, usualLosses codectest.Losses
		usual, err := profile.Merge(t.Context(), inputs, &profile.MergeOptions{OnLoss: usualLosses.Add})
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, merge(t, inputs, &losses), usual)
		if losses.String() != usualLosses.String() {
			t.Fatalf("the losses are\n%v\nbut on the usual path\n%v", losses, usualLosses)
		}
	})
}

// Checksums often disagree in these, and contexts share frames.
func TestConflictsAreSettledLast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inputs := sampleInputs(t, &profiletest.Options{Probes: true, Contexts: rapid.Bool().Draw(t, "contexts")})
		err := profiletest.CheckOrder(len(inputs), func(order []int) ([]byte, error) {
			var losses codectest.Losses
			m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{OnLoss: losses.Add})
			for _, i := range order {
				file := codectest.Write(t, inputs[i].Profile, nil)
				_ = m.Add(t.Context(), fmt.Sprint(i), inputs[i].Weight, bytes.NewReader(file)) // Result repeats the error
			}
			merged, _, err := m.Result(t.Context())
			if err != nil {
				return nil, err
			}
			for r := range merged.Records() {
				found, err := merged.LookupAll(funcref.FromGUID(r.Function().GUID()))
				if r.Context() != nil && err == nil {
					found[0], err = merged.LookupStack(r.Context())
				}
				if err != nil || found[0] != r {
					t.Fatalf("%v is not found: %v", r.Function(), err)
				}
			}
			return fmt.Append(codectest.Write(t, merged, nil), losses), nil
		}, &profiletest.OrderOptions{Orders: 3})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestWhatAPlainFormatCannotHold(t *testing.T) {
	write := func(lines string) (losses codectest.Losses, err error) {
		err = serialize.Write(io.Discard, codectest.Sample(t, codectest.Lines(lines)), &serialize.WriteOptions{Format: serialize.SampleBinary, OnLoss: losses.Add})
		return losses, err
	}
	for _, lines := range []string{"[f]:1:1", "f:1:1/ !CFGChecksum: 1"} {
		if _, err := write(lines); !errors.Is(err, serialize.ErrUnrepresentable) {
			t.Errorf("%s: got %v", lines, err)
		}
	}
	losses, err := write("f:1:1/ 1: vtables V:1/ !Attributes: 1")
	if err != nil {
		t.Fatal(err)
	}
	losses.Mention(t, "attributes", "vtable")
}
