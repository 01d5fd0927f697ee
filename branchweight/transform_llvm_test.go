package branchweight_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	bw "github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A passCase is some functions for a pass of opt, and what they should come to.
type passCase struct {
	ir    string    // in which each name that ends in $ is made unique
	nodes []bw.Node // every !prof, in the order printed
	trips []uint64  // every estimated trip count, likewise
	slack uint64    // by how much each number may differ, where LLVM rounds otherwise
}

const declarations = `
declare void @a()
declare void @b()
declare void @c()
declare void @d()
define void @x() { ret void }
define void @y() { ret void }
define void @z() { ret void }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"SampleProfile"}, !{!"TotalCount", i64 1},
  !{!"MaxCount", i64 1}, !{!"MaxInternalCount", i64 1}, !{!"MaxFunctionCount", i64 1}, !{!"NumCounts", i64 1},
  !{!"NumFunctions", i64 1}, !{!"DetailedSummary", !{!{i32 999999, i64 1, i32 1}}}}}
`

var (
	selectLine = regexp.MustCompile(`(?m)^.* = select .*$`) // it repeats the weights of a folded branch
	profUse    = regexp.MustCompile(`!prof (!\d+)`)
	loopUse    = regexp.MustCompile(`!llvm.loop (!\d+)`)
	definition = regexp.MustCompile(`(?m)^(!\d+) = (?:distinct )?(.*)$`)
	reference  = regexp.MustCompile(`!\d+`)
	tripCount  = regexp.MustCompile(`estimated_trip_count", i32 (\d+)`)
)

// checkPass runs opt once, on a hundred cases.
func checkPass(t *testing.T, flags string, newCase func(weight func() uint32) passCase) {
	random := rand.New(rand.NewPCG(1, 2))
	weight := func() uint32 { return 1 + random.Uint32N(2<<random.IntN(14)) }
	module := declarations
	cases := make([]passCase, 100)
	for i := range cases {
		cases[i] = newCase(weight)
		module += fmt.Sprintf("define void @case%d() { ret void }\n", i)
		module += strings.ReplaceAll(cases[i].ir, "$", strconv.Itoa(i)) + "\n"
	}
	args := append(strings.Fields(flags), "-S", oracle.TempFile(t, "in.ll", module))
	output := string(oracle.Run(t, "opt-22", args...))
	metadata := map[string]string{}
	for _, m := range definition.FindAllStringSubmatch(output, -1) {
		metadata[m[1]] = m[2]
	}
	resolve := func(ref string) string { return metadata[ref] }
	for i, text := range strings.Split(output, "define void @case")[1:] {
		var nodes []bw.Node
		for _, m := range profUse.FindAllStringSubmatch(selectLine.ReplaceAllString(text, ""), -1) {
			nodes = append(nodes, parseNode(t, metadata[m[1]]))
		}
		var trips []uint64
		for _, m := range loopUse.FindAllStringSubmatch(text, -1) {
			properties := reference.ReplaceAllStringFunc(metadata[m[1]], resolve)
			if count := tripCount.FindStringSubmatch(properties); count != nil {
				n, _ := strconv.ParseUint(count[1], 10, 64)
				trips = append(trips, n)
			}
		}
		if c := cases[i]; !sameNodes(nodes, c.nodes, c.slack) || fmt.Sprint(trips) != fmt.Sprint(c.trips) {
			t.Fatalf("%s\nLLVM has %v %v\n we have %v %v", c.ir, nodes, trips, c.nodes, c.trips)
		}
	}
}

func sameNodes(a, b []bw.Node, slack uint64) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i].Tag() != b[i].Tag() || a[i].Len() != b[i].Len() {
			return false
		}
		for j := range a[i].Len() {
			x, _ := a[i].Operand(j).Uint64()
			y, _ := b[i].Operand(j).Uint64()
			if max(x, y)-min(x, y) > slack {
				return false
			}
		}
	}
	return true
}

func weightNodes(lists ...[]uint32) []bw.Node {
	var nodes []bw.Node
	for _, weights := range lists {
		nodes = append(nodes, bw.WeightsNode(weights))
	}
	return nodes
}

// leaves returns a block for each name, which calls the function of that name.
func leaves(names ...string) string {
	var text string
	for _, name := range names {
		text += fmt.Sprintf("%s: call void @%[1]s() ret void\n", name)
	}
	return text + "}"
}

func TestBranchesAgainstOpt(t *testing.T) {
	const simplify = "-passes=simplifycfg -predictable-branch-threshold=100"
	const twoTests = `define void @f$(i32 %%x, i32 %%y) {
		%%p = icmp sgt i32 %%x, 0
		br i1 %%p, %s, !prof %v
		second: %%q = icmp sgt i32 %%y, 0
		br i1 %%q, label %%a, label %%b, !prof %v
	`
	checkPass(t, simplify, func(w func() uint32) passCase {
		x := []uint32{w(), w()}
		y := []uint32{w(), w()}
		ir := fmt.Sprintf(twoTests, "label %second, label %b", bw.WeightsNode(x), bw.WeightsNode(y))
		return passCase{ir: ir + leaves("a", "b"), nodes: weightNodes(bw.FoldAnd(x, y))}
	})
	checkPass(t, simplify, func(w func() uint32) passCase {
		x := []uint32{w(), w()}
		y := []uint32{w(), w()}
		ir := fmt.Sprintf(twoTests, "label %a, label %second", bw.WeightsNode(x), bw.WeightsNode(y))
		return passCase{ir: ir + leaves("a", "b"), nodes: weightNodes(bw.FoldOr(x, y))}
	})
	checkPass(t, simplify, func(w func() uint32) passCase {
		outer := []uint32{w(), w(), w()}
		inner := []uint32{w(), w()}
		ir := fmt.Sprintf(`define void @f$(i32 %%x) {
			switch i32 %%x, label %%inner [i32 1, label %%a i32 5, label %%b], !prof %v
			inner: switch i32 %%x, label %%c [i32 9, label %%d], !prof %v
		`, bw.WeightsNode(outer), bw.WeightsNode(inner))
		return passCase{ir: ir + leaves("a", "b", "c", "d"), nodes: weightNodes(bw.FoldSwitch(outer, inner))}
	})
	// The first case is impossible, and the second has the default's target.
	checkPass(t, simplify, func(w func() uint32) passCase {
		weights := []uint32{w(), w(), w(), w(), w()}
		ir := fmt.Sprintf(`define void @f$(i32 %%x) {
			%%y = and i32 %%x, 255
			switch i32 %%y, label %%a [i32 999, label %%b i32 3, label %%a i32 5, label %%c i32 9, label %%d], !prof %v
		`, bw.WeightsNode(weights))
		remapped := bw.Remap(weights, []int{0, -1, 0, 1, 2})
		return passCase{ir: ir + leaves("a", "b", "c", "d"), nodes: weightNodes(remapped)}
	})
	checkPass(t, "-passes=instcombine", func(w func() uint32) passCase {
		weights := []uint32{w(), w()}
		ir := fmt.Sprintf(`define void @f$(i1 %%p) {
			%%q = xor i1 %%p, true
			br i1 %%q, label %%a, label %%b, !prof %v
		`, bw.WeightsNode(weights))
		return passCase{ir: ir + leaves("a", "b"), nodes: weightNodes(bw.Swap(weights, 0, 1))}
	})
	checkPass(t, "-passes=jump-threading", func(w func() uint32) passCase {
		threaded := w()
		weights := []uint32{threaded + w(), threaded + w()}
		count := weights[0] + weights[1]
		first := []uint32{threaded, count - threaded}
		left, _ := bw.Thread(weights, uint64(count), 0, uint64(threaded))
		entry := bw.EntryCountNode(uint64(count))
		ir := fmt.Sprintf(`define void @f$(i1 %%p, i1 %%q) !prof %v {
			br i1 %%p, label %%known, label %%other, !prof %v
			known: call void @c() br label %%join
			other: call void @d() br label %%join
			join: %%r = phi i1 [true, %%known], [%%q, %%other]
			br i1 %%r, label %%a, label %%b, !prof %v
		`, entry, bw.WeightsNode(first), bw.WeightsNode(weights))
		// LLVM subtracts frequencies that come from rounded probabilities.
		nodes := append([]bw.Node{entry}, weightNodes(first, left)...)
		return passCase{ir: ir + leaves("a", "b"), nodes: nodes, slack: 2}
	})
}

func TestLoopsAgainstOpt(t *testing.T) {
	loopIR := func(l bw.Loop) string {
		return fmt.Sprintf(`define void @f$(i32 %%n) {
			entry: br label %%body
			body: %%i = phi i32 [0, %%entry], [%%next, %%body]
			call void @a()
			%%next = add i32 %%i, 1
			%%p = icmp ne i32 %%next, %%n
			br i1 %%p, label %%body, label %%b, !prof %v
		`, bw.WeightsNode(l.Weights())) + leaves("b")
	}
	checkPass(t, "-passes=loop-unroll -unroll-force-peel-count=2", func(w func() uint32) passCase {
		loop := bw.LoopFromWeights(w(), w())
		l := loop.Peel(2)
		nodes := weightNodes(l.Weights(), l.Weights(), l.Weights())
		return passCase{ir: loopIR(loop), nodes: nodes, trips: []uint64{l.Trips}}
	})
	checkPass(t, "-passes=loop-unroll -unroll-count=3 -unroll-runtime=false", func(w func() uint32) passCase {
		loop := bw.LoopFromWeights(w(), w())
		l := loop.Unroll(3)
		nodes := weightNodes(l.Weights(), l.Weights(), l.Weights())
		return passCase{ir: loopIR(loop), nodes: nodes, trips: []uint64{l.Trips}}
	})
	const withEpilogue = "-passes=loop-unroll -unroll-count=4 -unroll-runtime -unroll-runtime-epilog"
	checkPass(t, withEpilogue, func(w func() uint32) passCase {
		loop := bw.LoopFromWeights(w(), w())
		u := loop.UnrollWithEpilogue(4)
		// LLVM rounds each power to 31 bits, and then divides by 1 - p^4.
		slack := 4 * (loop.Trips + 1)
		nodes := weightNodes(bw.Swap(u.EnterMain, 0, 1), u.Main.Weights(), u.EnterEpilogue, u.Epilogue.Weights())
		return passCase{ir: loopIR(loop), nodes: nodes, trips: []uint64{u.Main.Trips, u.Epilogue.Trips}, slack: slack}
	})

	const whileLoop = `define void @f$(i32 %%n) {
		entry: br label %%test
		test: %%i = phi i32 [0, %%entry], [%%next, %%body]
		%%p = icmp slt i32 %%i, %s
		br i1 %%p, label %%body, label %%b, !prof %v
		body: call void @a()
		%%next = add i32 %%i, 1
		br label %%test
	`
	checkPass(t, "-passes=loop-rotate", func(w func() uint32) passCase {
		loop := bw.LoopFromWeights(w(), w())
		guard, rotated := loop.Rotate()
		ir := fmt.Sprintf(whileLoop, "%n", bw.WeightsNode([]uint32{loop.Stay, loop.Leave})) + leaves("b")
		return passCase{ir: ir, nodes: weightNodes(guard, rotated.Weights())}
	})
	checkPass(t, "-passes=loop-rotate", func(w func() uint32) passCase {
		loop := bw.LoopFromWeights(w(), w())
		ir := fmt.Sprintf(whileLoop, "100", bw.WeightsNode(loop.Weights())) + leaves("b")
		return passCase{ir: ir, nodes: weightNodes(loop.RotateWithoutGuard().Weights())}
	})
}

func TestCallsAgainstOpt(t *testing.T) {
	guid := func(name string) uint64 { return uint64(funcref.Name(name).GUID()) }
	checkPass(t, "-passes=always-inline", func(w func() uint32) passCase {
		part := uint64(w())
		whole := part + uint64(w())
		count := func() uint64 { return whole + uint64(w()) }
		common := count()
		entry := bw.EntryCountNode(whole)
		direct := bw.CallCountNode(count())
		indirect := targets(common+count(), 1, common)
		_, entryKept := entry.Split(part, whole)
		directMoved, directKept := direct.Split(part, whole)
		indirectMoved, indirectKept := indirect.Split(part, whole)
		ir := fmt.Sprintf(`define void @callee$(ptr %%p) alwaysinline !prof %v {
			call void @a(), !prof %v
			call void %%p(), !prof %v
			ret void
		}
		define void @caller$(ptr %%p) { call void @callee$(ptr %%p), !prof %v ret void }
		`, entry, direct, indirect, bw.CallCountNode(part))
		// LLVM rounds both halves down, and so leaks one.
		nodes := []bw.Node{entryKept, directKept, indirectKept, directMoved, indirectMoved}
		return passCase{ir: ir, nodes: nodes, slack: 1}
	})
	checkPass(t, "-passes=simplifycfg<hoist-common-insts>", func(w func() uint32) passCase {
		a := bw.CallCountNode(uint64(w()))
		b := bw.CallCountNode(uint64(w()))
		ir := fmt.Sprintf(`define void @f$(i1 %%p) {
			br i1 %%p, label %%one, label %%two
			one: call void @c(), !prof %v call void @a() ret void
			two: call void @c(), !prof %v call void @b() ret void
		}`, a, b)
		return passCase{ir: ir, nodes: []bw.Node{bw.MergeCalls(a, b)}}
	})
	checkPass(t, "-passes=pgo-icall-prom", func(w func() uint32) passCase {
		x := uint64(w())
		y := uint64(w())
		z := uint64(w())
		node := targets(x+y+z+uint64(w()), guid("x"), x, guid("y"), y, guid("z"), z)
		promotions, left := bw.Promote(node, nil)
		c := passCase{ir: fmt.Sprintf("define void @f$(ptr %%p) { call void %%p(), !prof %v ret void }", node)}
		for _, p := range promotions {
			c.nodes = append(c.nodes, bw.WeightsNode(p.Guard))
		}
		if p, ok := left.ValueProfile(); ok {
			if len(promotions) > 0 { // LLVM drops all but as many targets as it promoted
				p.Values = p.Values[:min(len(p.Values), len(promotions))]
			}
			c.nodes = append(c.nodes, bw.ValueProfileNode(p))
		}
		return c
	})
}
