package profile_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func ExampleOrderFunctions() {
	trace := func(names ...string) (t profile.InstrTrace) {
		for _, name := range names {
			t.Functions = append(t.Functions, funcref.Name(name))
		}
		return t
	}
	// With a profile, these are slices.Collect(p.Traces()).
	traces := []profile.InstrTrace{
		trace("main", "parse", "report", "exit"),
		trace("main", "parse", "compile", "link", "exit"),
	}
	order := profile.OrderFunctions(traces)
	fmt.Println(order, profile.PageFaultArea(order, traces))
	// Output: [main parse compile report exit link] 9
}

// featureRefs returns the functions of one part of a program.
func featureRefs(feature, size int) []funcref.Ref {
	refs := make([]funcref.Ref, size)
	for i := range refs {
		refs[i] = funcref.Name(fmt.Sprint("f", feature, "_", i))
	}
	return refs
}

// featureTraces returns runs that each use three features, and skip some of their functions.
func featureTraces(seed uint64, runs, features int) []profile.InstrTrace {
	random := rand.New(rand.NewPCG(seed, 0))
	traces := make([]profile.InstrTrace, runs)
	for t := range traces {
		for range 3 {
			feature := int(random.Uint64() % uint64(features))
			for _, function := range featureRefs(feature, 5+feature*7%50) {
				if random.Uint64()%10 > 0 {
					traces[t].Functions = append(traces[t].Functions, function)
				}
			}
		}
	}
	return traces
}

func TestOrderFunctionsIgnoresInputOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		traces := featureTraces(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 8).Draw(t, "runs"), 10)
		order := profile.OrderFunctions(traces)
		shuffled := rapid.Permutation(traces).Draw(t, "shuffled")
		if other := profile.OrderFunctions(shuffled); !slices.EqualFunc(order, other, funcref.Ref.Equal) {
			t.Fatalf("got %v, and then %v", order, other)
		}

		var want []funcref.Ref
		for _, trace := range traces {
			want = append(want, trace.Functions...)
		}
		slices.SortFunc(want, funcref.Ref.Compare)
		slices.SortFunc(order, funcref.Ref.Compare)
		if !slices.EqualFunc(order, slices.CompactFunc(want, funcref.Ref.Equal), funcref.Ref.Equal) {
			t.Fatalf("%v are not the traces' functions, each once", order)
		}
	})
}

func TestOrderFunctionsFindsTheBest(t *testing.T) {
	one := featureRefs(0, 200)
	if got := profile.OrderFunctions([]profile.InstrTrace{{Functions: one}}); !slices.EqualFunc(got, one, funcref.Ref.Equal) {
		t.Errorf("one trace gives %v", got)
	}

	// Each run should get two pages of its own, and touch the second after 32 steps.
	var traces []profile.InstrTrace
	for feature := range 16 {
		traces = append(traces, profile.InstrTrace{Functions: featureRefs(feature, 64)})
	}
	if got := profile.PageFaultArea(profile.OrderFunctions(traces), traces); got != 16*(32+2*32) {
		t.Errorf("separate runs have the area %d", got)
	}
}

func TestOrderFunctionsPrefersNames(t *testing.T) {
	named := funcref.Name("f")
	bare := funcref.FromGUID(named.GUID())
	for _, functions := range [][]funcref.Ref{{named, bare}, {bare, named}} {
		if got := profile.OrderFunctions([]profile.InstrTrace{{Functions: functions}}); len(got) != 1 || !got[0].Equal(named) {
			t.Errorf("%v gives %v", functions, got)
		}
	}
}

func TestPageFaultArea(t *testing.T) {
	order := featureRefs(0, 65)
	absent := funcref.Name("absent")
	traces := []profile.InstrTrace{
		{Functions: []funcref.Ref{order[0], order[31], absent, order[32], order[64], order[1]}, Weight: 5},
		{Functions: []funcref.Ref{order[64]}},
	}
	if got := profile.PageFaultArea(append(order, order[0]), traces); got != 1+1+2+3+3+1 {
		t.Errorf("got %d", got)
	}
}

func TestGoldenOrderFunctions(t *testing.T) {
	order := profile.OrderFunctions(featureTraces(1, 40, 30))
	hash := fnv.New64a()
	fmt.Fprint(hash, order)
	if got := hash.Sum64(); got != 0x966e8a4a147f7a94 {
		t.Errorf("the order hashes to %#x", got)
	}
}
