package annotate

import (
	"fmt"
	"math"
	"testing"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// In each case two kinds of evidence disagree about a branch, and the share of its
// first slot shows how far the weaker one pulls.
func TestHowFarWeakEvidencePulls(t *testing.T) {
	const disagree = "f:0:0\n 1: 10000\n 2: 9000\n 3: 9000\n"
	jump := bodyOf(t, "f", ifElse, lines{1}, lines{2}, lines{3})
	jump.Sites[1][0].Jump = true

	// The second branch of these has one sampled arm.
	twoBranches := [][]int{{1, 2}, {3}, {3}, {4, 5}, {6}, {6}, {}}
	implied := bodyOf(t, "f", twoBranches, lines{1}, lines{2}, nil, nil, nil, lines{3})
	implied.Implications = []Implication{
		{If: cfg.Edge{Block: 1}, Then: cfg.Edge{Block: 3}},
		{If: cfg.Edge{Block: 2}, Then: cfg.Edge{Block: 3, Slot: 1}},
	}
	turns := bodyOf(t, "f", whileLoop, lines{1}, nil, lines{2})
	turns.Implications = []Implication{{Then: cfg.Edge{Block: 1}, Times: 2}, {Then: cfg.Edge{Block: 1, Slot: 1}}}

	for _, c := range []struct {
		name    string
		body    Body
		samples string
		block   int
		want    float64
	}{
		{"a jump's line", jump, disagree, 0, 0.197},
		{"a shared line", bodyOf(t, "f", [][]int{{1, 2}, {3}, {4}, {4}, {}}, lines{1}, lines{2}, lines{3}, lines{2}), disagree, 0, 0.205},
		{"an implication", implied, disagree, 3, 0.35},
		{"the samples of an unrolled loop", turns, "f:0:0\n 1: 1000\n 2: 200\n", 1, 0.66},
	} {
		w := annotated(t, read(t, c.samples), c.body).Weights[c.block]
		if got := float64(w[0]) / float64(w[0]+w[1]); math.Abs(got-c.want) > 0.002 {
			t.Errorf("%s: the first slot has %.3f, want %.3f", c.name, got, c.want)
		}
	}
}

// A prior decides a branch without samples, and hardly moves the samples around it.
func TestPriorGivesWayToSamples(t *testing.T) {
	seen := bodyOf(t, "seen", ifThen, lines{1}, lines{2})
	seen.Conditions = []Condition{{Key: "c", True: cfg.Edge{Slot: 0}}}
	// The inner test's prior is for the count that it had before the outer one's applied,
	// so the two pull against the entry.
	f := bodyOf(t, "f", [][]int{{1, 4}, {2, 3}, {4}, {4}, {}}, lines{1})
	f.Conditions = []Condition{{Key: "c", True: cfg.Edge{Block: 0}}, {Key: "c", True: cfg.Edge{Block: 1}}}
	results := annotateAll(t, read(t, "seen:0:0\n 1: 10000\n 2: 9000\nf:0:0\n 1: 10000\n"), seen, f)
	if got := results[1].EntryCount; got < 9950 {
		t.Errorf("the entry, with 10,000 samples, has %d", got)
	}
}

// A rotated loop's test has the count of its body, give or take the noise of sampling.
func TestNoiseOfSampling(t *testing.T) {
	loop := bodyOf(t, "f", whileLoop, lines{1}, lines{2}, lines{3})
	for test, isDoubted := range map[int]bool{10300: true, 10600: false} {
		r := annotated(t, read(t, fmt.Sprintf("f:0:0\n 1: 5000\n 2: %d\n 3: 10000\n", test)), loop)
		if got := r.Weights[1][0] == 10000 && r.Weights[1][1] == 5000; got != isDoubted {
			t.Errorf("a test with %d samples gives %v", test, r.Weights[1])
		}
	}
}

func TestFirstLineOfACopyIsDoubtedOnlyIfFarColder(t *testing.T) {
	f := bodyOf(t, "f", ifThen, lines{1})
	f.addCall(1, 2, "elsewhere")
	for next, want := range map[int][]uint32{500: {100, 900}, 1000: nil} {
		samples := fmt.Sprintf("f:0:0\n 1: 1000\n 2: elsewhere:0\n  1: 100\n  2: %d\n  3: %[1]d\n", next)
		check(t, fmt.Sprint(next), annotated(t, read(t, samples), f).Weights[0], want)
	}
}

func TestCopyWithoutSamplesDidNotRun(t *testing.T) {
	f := bodyOf(t, "f", ifThen, lines{1})
	f.addCall(1, 2, "g")
	results := annotateAll(t, read(t, "f:0:0\n 1: 1000\n 2: g:0\n  1: 0\n"), f, bodyOf(t, "g", oneBlock, lines{1}))
	check(t, "weights", results[0].Weights[0], []uint32{0, 1000})
}

func TestUnlikelySlotDecidesABranchWithoutSamples(t *testing.T) {
	f := bodyOf(t, "f", ifElse, lines{1})
	f.Unlikely = []cfg.Edge{{Slot: 1}}
	check(t, "weights", annotated(t, read(t, "f:0:0\n 1: 1000\n"), f).Weights[0], []uint32{1000, 0})
}

func TestOnlyASmallFunctionCanVanish(t *testing.T) {
	f := bodyOf(t, "f", oneBlock, lines{1})
	f.addCall(0, 2, "g")
	for sites, vanishes := range map[int]bool{150: true, 250: false} {
		g := bodyOf(t, "g", oneBlock, make(lines, sites))
		check(t, fmt.Sprint(sites), annotateAll(t, read(t, "f:0:0\n 1: 1000\n"), f, g)[1] != nil, vanishes)
	}
}
