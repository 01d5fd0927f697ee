package annotate

import (
	"errors"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// Each test here is a small case of something that optimizers do to real programs.

// bodyOf returns a function whose blocks have the given lines.
func bodyOf(t *testing.T, name string, successors [][]int, lines ...[]uint16) Body {
	t.Helper()
	g, err := cfg.NewGraph(successors)
	if err != nil {
		t.Fatal(err)
	}
	body := Body{Function: funcref.Name(name), Graph: g, Sites: make([][]Site, len(successors))}
	for block, offsets := range lines {
		for _, offset := range offsets {
			body.Sites[block] = append(body.Sites[block], Site{Location: at(offset)})
		}
	}
	return body
}

func (b *Body) addCall(block int, offset uint16, callee string) {
	b.Sites[block] = append(b.Sites[block], Site{Location: at(offset), Callee: funcref.Name(callee)})
}

func annotateAll(t *testing.T, p *profile.Sample, bodies ...Body) []*Result {
	t.Helper()
	results, err := Functions(p, bodies)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

type lines = []uint16

var (
	ifElse    = [][]int{{1, 2}, {3}, {3}, {}}
	ifThen    = [][]int{{1, 2}, {2}, {}}
	whileLoop = [][]int{{1}, {2, 3}, {1}, {}}
	oneBlock  = [][]int{{}}
)

func TestLinesOfOptimizedCode(t *testing.T) {
	unrolled := bodyOf(t, "f", [][]int{{1}, {1, 2}, {}}, lines{1}, lines{2}, lines{3})
	unrolled.Sites[1][0].Duplication = 4
	for name, c := range map[string]struct {
		body    Body
		profile string
		block   int
		want    []uint32
	}{
		"a block's own line beats a shared one": {
			bodyOf(t, "f", ifElse, lines{1}, lines{1, 2}, lines{1, 3}), " 1: 1000\n 2: 10\n 3: 990\n", 0, []uint32{10, 990}},
		"a shared line that another block accounts for gives way": {
			bodyOf(t, "f", ifElse, lines{1, 2}, lines{1}, lines{3}), " 1: 1000\n 2: 1000\n 3: 900\n", 0, []uint32{110, 890}},
		"the one block that can account for a shared line takes it": {
			bodyOf(t, "f", ifElse, lines{1}, lines{2}, lines{2, 3}), " 2: 900\n 3: 100\n", 0, []uint32{900, 100}},
		"an instruction that was moved is outvoted": {
			bodyOf(t, "f", ifThen, lines{1}, lines{2, 3, 4}), " 1: 1000\n 2: 1000\n 3: 50\n 4: 50\n", 0, []uint32{50, 950}},
		"an unrolled loop has samples for each copy": {
			unrolled, " 1: 10\n 2: 400\n 3: 10\n", 1, []uint32{90, 10}},
		"a rotated loop's test lacks the entries": {
			bodyOf(t, "f", whileLoop, lines{1}, lines{2}, lines{3}), " 1: 1000\n 2: 2000\n 3: 2000\n", 1, []uint32{2000, 1000}},
	} {
		r := annotated(t, read(t, "f:0:0\n"+c.profile), c.body)
		checkRatio(t, name, r.Weights[c.block], c.want)
	}
}

// checkRatio allows each slot's probability to be off by 1%.
func checkRatio(t *testing.T, name string, got, want []uint32) {
	t.Helper()
	shares := func(weights []uint32) []float64 {
		var sum float64
		for _, w := range weights {
			sum += float64(w)
		}
		var all []float64
		for _, w := range weights {
			all = append(all, float64(w)/sum)
		}
		return all
	}
	if !slices.EqualFunc(shares(got), shares(want), func(a, b float64) bool { return max(a-b, b-a) <= 0.01 }) {
		t.Errorf("%s: got %v, want about %v", name, got, want)
	}
}

func TestSharedLinesBoundTheirBlocks(t *testing.T) {
	// Line 9 is in the arms of two branches. It cannot be hot in either, however the
	// other counts pull.
	body := bodyOf(t, "f", [][]int{{1, 2}, {3}, {3}, {4, 5}, {5}, {}}, lines{1}, lines{9}, lines{2}, nil, lines{9})
	r := annotated(t, read(t, "f:0:0\n 1: 1000\n 2: 600\n 9: 0\n"), body)
	check(t, "never ran", []uint64{r.Flow.Blocks[1], r.Flow.Blocks[4]}, []uint64{0, 0})
}

// The first line of the copy was sunk into a path that is hardly ever taken.
const sunkFirstLine = "f:0:0\n 2: 1000\n 3: work:0\n  1: 2\n  2: 1000\n  3: 1000\n 4: 10\n"

func TestCallAgreesWithItsCopy(t *testing.T) {
	f := bodyOf(t, "f", whileLoop, nil, lines{2}, nil, lines{4})
	f.addCall(2, 3, "work")
	results := annotateAll(t, read(t, sunkFirstLine), f, bodyOf(t, "work", oneBlock, lines{1, 2, 3}))
	checkRatio(t, "the loop", results[0].Weights[1], []uint32{1000, 10})
	check(t, "entries", results[1].EntryCount, results[0].Calls[0].Count)

	// Without the callee's body, the first line is doubted.
	checkRatio(t, "the loop alone", annotated(t, read(t, sunkFirstLine), f).Weights[1], []uint32{990, 10})
}

func TestCopyGetsItsEntriesFromItsCaller(t *testing.T) {
	f := bodyOf(t, "f", oneBlock, lines{1})
	f.addCall(0, 2, "loop")
	// Nothing but the loop's body is left of the copy.
	loop := bodyOf(t, "loop", whileLoop, lines{1}, lines{2}, lines{3}, lines{4})
	results := annotateAll(t, read(t, "f:0:0\n 1: 100\n 2: loop:0\n  3: 800\n"), f, loop)
	check(t, "loop", outline{results[1].EntryCount, results[1].Weights[1], 1}, outline{100, []uint32{800, 100}, 1})
}

func TestCopiesAreSolvedApart(t *testing.T) {
	f := bodyOf(t, "f", oneBlock, lines{1})
	for offset := range uint16(3) {
		f.addCall(0, 2+offset, "g")
	}
	// The first copy shows the branch, the second has only what follows it, and in
	// the third it was a select. Adding the lines up would give 100:1400.
	const samples = "f:0:0\n 1: 1000\n 2: g:0\n  1: 1000\n  2: 100\n 3: g:0\n  3: 1000\n 4: g:0\n  1: 1000\n"
	results := annotateAll(t, read(t, samples), f, bodyOf(t, "g", ifThen, lines{1}, lines{2}, lines{3}))
	check(t, "g", outlineOf(results[1]), outline{3000, []uint32{300, 2700}, 1})
}

func TestCopyOfALargeFunctionIsPooled(t *testing.T) {
	f := bodyOf(t, "f", oneBlock)
	f.addCall(0, 1, "g")
	f.addCall(0, 2, "g")
	g := bodyOf(t, "g", ifThen, lines{1}, lines{2}, make(lines, freeSites+2*sitesPerLine))
	p := read(t, "f:0:0\n 1: g:0\n  1: 50\n  2: 5\n 2: g:0\n  1: 50\n  2: 25\n")
	m, err := newMatcher(p.Flags(), []Body{f, g})
	if err != nil {
		t.Fatal(err)
	}
	for record := range p.Records() {
		m.add(record)
	}
	results, err := m.results()
	if err != nil {
		t.Fatal(err)
	}
	check(t, "instances", len(m.functions[1].instances), 1)
	check(t, "g", outlineOf(results[1]), outline{100, []uint32{30, 70}, 1})
	check(t, "f", results[0].EntryCount, 50)
}

func TestBranchWithoutSamplesFollowsItsCondition(t *testing.T) {
	// Both test the same thing, in opposite senses. The accessor left no sample at all.
	destroy := bodyOf(t, "destroy", ifThen, lines{1}, lines{2})
	destroy.Conditions = []Condition{{Key: "is_long", True: cfg.Edge{Slot: 0}}}
	destroy.addCall(2, 3, "size")
	size := bodyOf(t, "size", ifElse, lines{1}, lines{2}, lines{3})
	size.Conditions = []Condition{{Key: "is_long", True: cfg.Edge{Slot: 1}}}
	p := read(t, "destroy:0:0\n 1: 1000\n 2: 50\n")
	check(t, "size", outlineOf(annotateAll(t, p, destroy, size)[1]), outline{1000, []uint32{950, 50}, 1})

	size.Conditions[0].Key = "is_empty"
	check(t, "another condition", outlineOf(annotateAll(t, p, destroy, size)[1]), outline{1000, nil, 1})

	size.Sites[3] = make([]Site, dissolvedSize)
	if r := annotateAll(t, p, destroy, size)[1]; r != nil {
		t.Errorf("a function too large to vanish has %+v", r)
	}
}

func TestImplications(t *testing.T) {
	// The arms of the first branch set a flag, and the second tests it.
	flag := bodyOf(t, "f", [][]int{{1, 2}, {3}, {3}, {4, 5}, {5}, {}}, lines{1}, lines{2})
	flag.Implications = []Implication{
		{If: cfg.Edge{Block: 1}, Then: cfg.Edge{Block: 3, Slot: 1}},
		{If: cfg.Edge{Block: 2}, Then: cfg.Edge{Block: 3, Slot: 0}},
	}
	p := read(t, "f:0:0\n 1: 1000\n 2: 200\n")
	check(t, "a flag", annotated(t, p, flag).Weights[3], []uint32{800, 200})
	flag.Implications = flag.Implications[:1]
	check(t, "a flag that is known on one path", annotated(t, p, flag).Weights[3], nil)

	// Unrolled in full, the body has the count of one turn.
	fixed := bodyOf(t, "f", whileLoop, lines{1}, nil, lines{2})
	fixed.Implications = []Implication{{Then: cfg.Edge{Block: 1}, Times: 8}, {Then: cfg.Edge{Block: 1, Slot: 1}}}
	checkRatio(t, "fixed turns", annotated(t, read(t, "f:0:0\n 1: 100\n 2: 100\n"), fixed).Weights[1], []uint32{8, 1})
}

func TestSymbolListMakesCold(t *testing.T) {
	names := []string{"main", "never", "target", "dissolved", "new"}
	bodies := make([]Body, len(names))
	for i, name := range names {
		bodies[i] = bodyOf(t, name, oneBlock, lines{1})
	}
	bodies[0].addCall(0, 2, "dissolved")
	p := read(t, "main:0:0\n 1: 7 target:7\n").WithSymbolList(slices.Values(names[:4]))
	entries := func(p *profile.Sample) map[string]uint64 {
		all := map[string]uint64{}
		for i, r := range annotateAll(t, p, bodies...) {
			if r != nil {
				all[names[i]] = r.EntryCount
			}
		}
		return all
	}
	check(t, "entries", entries(p), map[string]uint64{"main": 7, "never": 0, "dissolved": 7})
	check(t, "partial", entries(p.WithPartial(true)), map[string]uint64{"main": 7, "dissolved": 7})
}

func TestProbes(t *testing.T) {
	probed := func(checksum uint64, successors [][]int, probes ...lines) Body {
		body := bodyOf(t, "f", successors, probes...)
		body.Checksum = checksum
		return body
	}
	p := read(t, "f:0:0\n 1: 1000\n 2: 300\n 3: 400\n !CFGChecksum: 5\n")
	plain := probed(5, ifThen, lines{1}, lines{2})
	check(t, "plain", outlineOf(annotated(t, p, plain)), outline{1000, []uint32{300, 700}, 1300.0 / 1700})
	check(t, "two copies in a block", annotated(t, p, probed(5, ifThen, lines{1}, lines{2, 2})).Weights[0], []uint32{150, 850})
	check(t, "a copy in each arm", annotated(t, p, probed(5, ifElse, nil, lines{1, 2}, lines{1})).Weights[0], []uint32{300, 700})
	check(t, "stale", outlineOf(annotated(t, p, probed(6, ifThen, lines{1}, lines{2}))), outline{1, nil, 0})
	if _, err := Function(p, probed(0, ifThen)); !errors.Is(err, ErrProbeBased) {
		t.Errorf("a body without probes gives %v", err)
	}
}

func TestHintsMustFitTheGraph(t *testing.T) {
	for name, change := range map[string]func(*Body){
		"a condition of a jump": func(b *Body) { b.Conditions = []Condition{{True: cfg.Edge{Block: 1}}} },
		"no such slot":          func(b *Body) { b.Implications = []Implication{{Then: cfg.Edge{Slot: 2}}} },
		"no such block":         func(b *Body) { b.Implications = []Implication{{If: cfg.Edge{Block: -1}}} },
	} {
		body := bodyOf(t, "f", ifThen)
		change(&body)
		if _, err := Functions(nil, []Body{body}); !errors.As(err, new(*cfg.GraphError)) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestLoopIsEnteredThoughItsTestSaysNothing(t *testing.T) {
	// Whether block 0 goes into the loop or past it, only the jump in block 1 shows.
	body := bodyOf(t, "f", [][]int{{1, 4}, {2}, {3, 4}, {2}, {}}, lines{1}, nil, lines{3}, lines{4})
	body.Sites[1] = []Site{{Location: at(2), Jump: true}}
	r := annotated(t, read(t, "f:0:0\n 1: 100\n 2: 80\n 3: 2000\n 4: 2000\n"), body)
	check(t, "weights", r.Weights[:3], [][]uint32{{80, 20}, nil, {2000, 80}})
}

func TestOneHighCountDoesNotLiftItsNeighbours(t *testing.T) {
	// Blocks 1 to 4 always run together. The line of the last has code in a loop too.
	body := bodyOf(t, "f", [][]int{{1, 5}, {2}, {3}, {4}, {6}, {6}, {}}, nil, lines{1}, lines{2}, lines{3}, lines{4}, lines{5})
	r := annotated(t, read(t, "f:0:0\n 1: 100\n 2: 100\n 3: 100\n 4: 3000\n 5: 400\n"), body)
	if w := r.Weights[0]; w[0] > 200 || w[1] != 400 {
		t.Errorf("got %v, where the mean of the counts would give 825:400", w)
	}
}

func TestLargeFunctionIsSolvedAgainOnlyForHotHints(t *testing.T) {
	// Block 2 tests what block 0 does, without samples. Block 4 may enter a long path.
	successors := [][]int{{1, 2}, {2}, {3, 4}, {4}, {5, largeTree}}
	for block := len(successors); block < largeTree; block++ {
		successors = append(successors, []int{block + 1})
	}
	body := bodyOf(t, "f", append(successors, nil), lines{1}, lines{2}, nil, nil, nil, lines{3})
	body.Conditions = []Condition{{Key: "c", True: cfg.Edge{Block: 0}}, {Key: "c", True: cfg.Edge{Block: 2}}}
	const samples = "f:0:0\n 1: 1000\n 2: 100\n"
	check(t, "the path is cold", annotated(t, read(t, samples+" 3: 0\n"), body).Weights[2], []uint32{100, 900})
	check(t, "the path is hot", annotated(t, read(t, samples+" 3: 1000\n"), body).Weights[2], nil)
}
