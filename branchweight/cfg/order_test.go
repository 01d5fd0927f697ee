package cfg

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func mustResolve(t rapid.TB, tree *DomTree, items []Item) *Resolution {
	t.Helper()
	r, err := tree.Resolve(items)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func anyItems(t *rapid.T, g *Graph) []Item {
	return rapid.SliceOfDistinct(rapid.Custom(func(t *rapid.T) Item {
		item := Item{Role: Role(rapid.IntRange(0, 3).Draw(t, "role")), Block: rapid.IntRange(0, g.NumBlocks()-1).Draw(t, "block"),
			Index: rapid.IntRange(0, 3).Draw(t, "index"), Seq: rapid.IntRange(-1, 1).Draw(t, "seq")}
		if item.Role.onEdge() && item.Index >= g.NumSlots(item.Block) {
			item.Role--
		}
		return item
	}), rapid.ID).Draw(t, "items")
}

// holds decides from the graph alone whether a definition covers a later item.
func holds(g *Graph, tree *DomTree, def, item Item) bool {
	home := func(it Item) (block int, entered bool) {
		if it.Role != EdgeDef {
			return it.Block, false
		}
		to := g.Successor(it.Block, it.Index)
		if to == 0 || len(g.incoming().Of(to)) > 1 {
			return it.Block, false
		}
		return to, true
	}
	from, entered := home(def)
	at, itemEntered := home(item)
	if def.Role == EdgeDef && !entered {
		return tree.Reachable(at) && item.Role.onEdge() && !itemEntered && item.Block == def.Block && item.Index == def.Index
	}
	return tree.Dominates(from, at)
}

func TestResolveAgainstSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 6)
		tree, items := g.Dominators(), anyItems(t, g)
		r, needed := mustResolve(t, tree, items), make([]bool, len(items))
		for k, i := range r.Order {
			want := none
			for _, j := range r.Order[:k] {
				if tree.Compare(items[j], items[i]) >= 0 || tree.Compare(items[i], items[j]) <= 0 {
					t.Fatalf("%v is not before %v", items[j], items[i])
				}
				if items[j].Role.defines() && holds(g, tree, items[j], items[i]) {
					want, needed[j] = j, needed[j] || !items[i].Role.defines()
				}
			}
			if r.Innermost[i] != want {
				t.Fatalf("item %d resolves to %d, want %d", i, r.Innermost[i], want)
			}
		}
		if !slices.Equal(r.NeedsCopy, needed) {
			t.Fatalf("copies are %v, want %v", r.NeedsCopy, needed)
		}
	})
}

// describe spells out a resolution without the items' indexes.
func describe(items []Item, r *Resolution) (lines []string) {
	for _, i := range r.Order {
		line := fmt.Sprint(items[i], r.NeedsCopy[i])
		if d := r.Innermost[i]; d != none {
			line += fmt.Sprint(items[d])
		}
		lines = append(lines, line)
	}
	return lines
}

func TestResolveIgnoresInputOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 6)
		tree, items := g.Dominators(), anyItems(t, g)
		shuffled := rapid.Permutation(items).Draw(t, "shuffled")
		if got, want := describe(shuffled, mustResolve(t, tree, shuffled)), describe(items, mustResolve(t, tree, items)); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestResolveBadItems(t *testing.T) {
	tree := mustGraph(t, [][]int{{1}, {}}).Dominators()
	for message, items := range map[string][]Item{
		"cfg: there is no block 2":                                     {{Block: 2}},
		"cfg: block 1: there is no slot 0":                             {{Role: PhiUse, Block: 1}},
		"cfg: block 0: an item has the unknown role Role(4)":           {{Role: 4}},
		"cfg: block 0: items 0 and 2 are equal; give each its own Seq": {{}, {Seq: 1}, {}},
	} {
		_, err := tree.Resolve(items)
		wantGraphError(t, err, message)
	}
}

// A predicated is a random function of one value, %x, as IR and as items.
type predicated struct {
	text  string
	graph *Graph
	items []Item
	// labels holds a pattern for each item. For a use it captures the operand that
	// opt prints, and for a definition it matches the comment on the copy.
	labels []string
}

func newPredicated(t *testing.T, random *rand.Rand, name string) predicated {
	var p predicated
	successors := make([][]int, 2+random.IntN(10))
	for b := range successors {
		for range []int{0, 1, 2, 2, 2, 4}[max(random.IntN(6), 1-b)] {
			successors[b] = append(successors[b], 1+random.IntN(len(successors)-1))
		}
	}
	p.graph = mustGraph(t, successors)
	emit := func(format string, args ...any) { p.text += fmt.Sprintf(format, args...) + "\n" }
	add := func(role Role, block, index int, format string, args ...any) {
		p.items, p.labels = append(p.items, Item{role, block, index, len(p.items)}), append(p.labels, fmt.Sprintf(format, args...))
	}
	emit("define void @%s(i32 %%x) {", name)
	for b, targets := range successors {
		emit("b%d:", b)
		var operands []string
		for _, e := range p.graph.incoming().Of(b) {
			from := p.graph.source[e]
			operands = append(operands, fmt.Sprintf("[ %%x, %%b%d ]", from))
			add(PhiUse, from, e-p.graph.start[from], `%%p%d = phi.*\[ (\S+), %%b%d \]`, b, from)
		}
		if operands != nil {
			emit("%%p%d = phi i32 %s", b, strings.Join(operands, ", "))
		}
		const end = 4
		for i := range end + 1 {
			emit("%%c%d.%d = icmp slt i32 %%x, %d", b, i, len(p.items))
			add(Use, b, 2*i, `%%c%d\.%d = icmp slt i32 (\S+),`, b, i)
			if i < end && random.IntN(6) == 0 {
				emit("call void @llvm.assume(i1 %%c%d.%d)", b, i)
				add(Def, b, 2*i+2, `assume predicate info \{ Comparison: +%%c%d\.%d `, b, i)
			}
		}
		switch len(targets) {
		case 0:
			emit("ret void")
		case 1:
			emit("br label %%b%d", targets[0])
		case 2:
			emit("br i1 %%c%d.%d, label %%b%d, label %%b%d", b, end, targets[0], targets[1])
		default:
			emit("switch i32 %%x, label %%b%d [ i32 %d, label %%b%d i32 -1, label %%b%d i32 -2, label %%b%d ]", targets[0], b, targets[1], targets[2], targets[3])
			add(Use, b, 2*end+1, `switch i32 (\S+), label \S+ \[\s+i32 %d,`, b)
		}
		for slot, to := range targets {
			once := slices.Index(targets, to) == slot && !slices.Contains(targets[slot+1:], to)
			// LLVM makes no predicate for a default, or for a branch to its own block.
			if once && (len(targets) == 2 && to != b || len(targets) > 2 && slot > 0) {
				add(EdgeDef, b, slot, `Edge: \[label %%b%d,label %%b%d\]`, b, to)
			}
		}
	}
	emit("}")
	return p
}

func TestResolveAgainstOpt(t *testing.T) {
	random, module := rand.New(rand.NewPCG(7, 8)), "declare void @llvm.assume(i1)\n"
	functions := make([]predicated, 500)
	for i := range functions {
		functions[i] = newPredicated(t, random, fmt.Sprint("f", i))
		module += functions[i].text
	}
	_, output, err := oracle.Try(t, "opt-22", "-passes=print-predicateinfo", "-disable-output", oracle.TempFile(t, "f.ll", module))
	printed := strings.Split(string(output), "PredicateInfo for function: ")[1:]
	if err != nil || len(printed) != len(functions) {
		t.Fatalf("opt printed %d functions: %v\n%.500s", len(printed), err, output)
	}
	for f, p := range functions {
		r := mustResolve(t, p.graph.Dominators(), p.items)
		names, suffix := map[int]string{none: "%x"}, 0
		for _, i := range r.Order {
			pattern := p.labels[i]
			if p.items[i].Role.defines() {
				pattern += `.*\n\s*(\S+) = bitcast i32 (\S+) to`
			}
			match := regexp.MustCompile(pattern).FindStringSubmatch(printed[f])
			if (match != nil) != (r.NeedsCopy[i] || !p.items[i].Role.defines()) || match != nil && match[len(match)-1] != names[r.Innermost[i]] {
				t.Fatalf("%v matches %q, but we resolve it to %s\n%s", p.items[i], match, names[r.Innermost[i]], printed[f])
			}
			if !r.NeedsCopy[i] {
				continue
			}
			// Copies on edges are numbered in LLVM's sorted order.
			if names[i] = match[1]; p.items[i].Role == EdgeDef {
				if !strings.HasSuffix(names[i], fmt.Sprint(".", suffix)) {
					t.Fatalf("%v is %s, but in our order it is number %d\n%s", p.items[i], names[i], suffix, printed[f])
				}
				suffix++
			}
		}
	}
}
