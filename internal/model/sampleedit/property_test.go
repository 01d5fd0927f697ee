package sampleedit_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

func drawSamples(t *rapid.T) *rapid.Generator[*profile.Sample] {
	return profiletest.Samples(&profiletest.Options{
		Refs: profiletest.Names(), Counts: rapid.Uint64Range(0, 50),
		Contexts: rapid.Bool().Draw(t, "contexts"), Probes: rapid.Bool().Draw(t, "probes"),
	})
}

func namesOf(s *profile.Sample) func(yield func(string) bool) {
	var names []string
	for ref := range s.Refs() {
		name, _ := ref.Name()
		names = append(names, name)
	}
	return slices.Values(names)
}

func reshapings() map[string]transform {
	return map[string]transform{
		"flatten": (*profile.Sample).Flatten, "nest": nest(false), "nest and duplicate": nest(true),
		"merge cold": func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
			return s.MergeColdContexts(25, 1, opts)
		},
		"mask": func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
			return s.MaskDiscriminators(0, opts)
		},
	}
}

// overdrawn reports whether some record's total is below that of its inlinees.
func overdrawn(r profile.SampleRecord) bool {
	var sum uint64
	for _, inlinee := range r.Inlinees() {
		if sum += inlinee.Total(); sum > r.Total() || overdrawn(inlinee) {
			return true
		}
	}
	return false
}

// Hashing the names puts every list in another order, so a transform that
// depended on order would not commute with it.
func TestTransformsIgnoreOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSamples(t).Draw(t, "profile")
		shuffled := s.Rename(hashed, nil)
		codectest.Equal(t, shuffled.RestoreNames(namesOf(s), nil), s)
		for name, apply := range reshapings() {
			// Like LLVM, flattening takes the inlinees off a total in the order of their names, and stops at 0.
			if t.Log(name); name == "flatten" && slices.ContainsFunc(slices.Collect(s.Records()), overdrawn) {
				continue
			}
			got := apply(s, nil)
			codectest.Equal(t, apply(shuffled, nil).RestoreNames(namesOf(s), nil), got)
			// A result that was not canonical would change on being rebuilt.
			codectest.Equal(t, got.Rename(func(ref funcref.Ref) funcref.Ref { return ref }, nil), got)
		}
	})
}

func TestFlattenIsFinal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flat := drawSamples(t).Draw(t, "profile").Flatten(nil)
		for r := range flat.Records() {
			for range r.Inlinees() {
				t.Fatalf("%v has an inlinee", r.Function())
			}
		}
		once := flat.Flatten(nil) // former contexts get heads only now
		codectest.Equal(t, once.Flatten(nil), once)
	})
}

// linesOf returns every line's count by its path.
func linesOf(s *profile.Sample) map[string]uint64 {
	lines := map[string]uint64{}
	var add func(path string, r profile.SampleRecord)
	add = func(path string, r profile.SampleRecord) {
		for at, count := range r.Lines() {
			lines[fmt.Sprint(path, r.Function(), at)] = count
		}
		for at, inlinee := range r.Inlinees() {
			add(fmt.Sprint(path, r.Function(), at, "/"), inlinee)
		}
	}
	for r := range s.Records() {
		add(fmt.Sprint(r.Context()), r)
	}
	return lines
}

func TestPairsAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := drawSamples(t)
		base, test := samples.Draw(t, "base"), samples.Draw(t, "test")
		test, _ = profile.Merge(t.Context(), []profile.Input[*profile.Sample]{{Profile: test}, {Profile: base.TrimColdContexts(9, nil)}}, nil)
		var want profile.OverlapScore
		baseLines, testLines := linesOf(base), linesOf(test)
		var smaller uint64
		for path, count := range baseLines {
			other, shared := testLines[path]
			if want.BaseTotal, smaller = want.BaseTotal+count, smaller+min(count, other); !shared {
				want.BaseOnly += count
			}
		}
		for path, count := range testLines {
			if _, shared := baseLines[path]; !shared {
				want.TestOnly += count
			}
			want.TestTotal += count
		}
		for _, pair := range [][2]*profile.Sample{{base, test}, {base.Rename(hashed, nil), test}, {base, test.Rename(hashed, nil)}} {
			got, err := pair[0].Overlap(pair[1], nil)
			want.Similarity = got.Similarity
			larger := want.BaseTotal + want.TestTotal - smaller
			if err != nil || got.OverlapScore != want || larger > 0 && got.Common != float64(smaller)/float64(larger) {
				t.Fatalf("got %+v, %v; want %+v and %d of %d in common", got, err, want, smaller, larger)
			}
		}
	})
}

func TestPairOfKindsThatCannotMix(t *testing.T) {
	for _, c := range []struct {
		base, test string
		kinds      [2]string
	}{
		{"[f]:1:1", "f:1:1", [2]string{"context-sensitive", "without contexts"}},
		{"f:1:1", "f:1:1/ !CFGChecksum: 1", [2]string{"line-based", "probe-based"}},
	} {
		_, err := parse(t, c.base).Overlap(parse(t, c.test), nil)
		if mix, ok := errors.AsType[*profile.MixError](err); !ok || mix.Kinds != c.kinds {
			t.Errorf("%s with %s: %v", c.base, c.test, err)
		}
	}
}

// BenchmarkScalingTransforms has one caller with very many callees at one line.
func BenchmarkScalingTransforms(b *testing.B) {
	transforms := reshapings()
	transforms["nest and flatten"] = func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
		return s.Nest(nil).Flatten(opts)
	}
	transforms["overlap"] = func(s *profile.Sample, _ *profile.TransformOptions) *profile.Sample {
		if _, err := s.Overlap(s, nil); err != nil {
			b.Fatal(err)
		}
		return s
	}
	for _, scale := range []int{1, 10} {
		var builder profile.SampleBuilder
		builder.AddFlags(profile.SampleFlowSensitive)
		main, at := funcref.Name("main"), profile.Location{Offset: 1, Discriminator: 256}
		caller := builder.AddContext([]profile.Frame{{Function: main}}, 1, 1)
		for i := range scale * 10_000 {
			callee := funcref.Name(fmt.Sprint("f", i))
			caller.AddCallTarget(at, callee, 1)
			builder.AddContext([]profile.Frame{{Function: main, Location: at}, {Function: callee}}, 9, 1).AddCount(at, 9)
		}
		s, err := builder.Build(nil)
		if err != nil {
			b.Fatal(err)
		}
		for _, name := range slices.Sorted(maps.Keys(transforms)) {
			b.Run(fmt.Sprintf("%s/%dx", name, scale), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					transforms[name](s, nil)
				}
			})
		}
	}
}
