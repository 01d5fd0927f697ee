package rematch_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/profile/rematch"
)

var fullSize = flag.Bool("full", false, "test 20,000 lines and 100,000 renamed functions, not 3,000 of each")

// A version says how one version of a generated program is spelled.
type version struct {
	name func(function int) string
	// editEvery is how many lines there are between insertions, on average; 0 for none.
	editEvery int
}

func namedBy(format string) func(int) string {
	return func(function int) string { return fmt.Sprintf(format, function) }
}

// generate returns a version of a program, and a profile of it. Each function calls
// the next, so that nothing but main may keep its name.
func generate(seed uint64, functions, lines int, v version) (*rematch.Program, *profile.Sample) {
	code := rand.New(rand.NewPCG(seed, 1))
	edits := rand.New(rand.NewPCG(seed, 2))
	ref := func(i int) funcref.Ref {
		if i == 0 {
			return funcref.Name("main")
		}
		return funcref.Name(v.name(i))
	}
	program := &rematch.Program{}
	var b profile.SampleBuilder
	for i := range functions {
		f := rematch.Function{Name: ref(i)}
		record := b.AddFunction(f.Name, 0, 1)
		var at profile.Location
		for l := range lines {
			at.Offset += uint16(1 + code.IntN(4)/3)
			if v.editEvery > 0 && edits.IntN(v.editEvery) == 0 {
				at.Offset += uint16(1 + edits.IntN(3))
			}
			for d := range 1 + code.IntN(6)/4 {
				at.Discriminator = uint32(d)
				site := rematch.Site{Location: at}
				if l == lines/2 && i+1 < functions {
					site.Callee = ref(i + 1)
				} else if code.IntN(3) == 0 {
					site.Callee = funcref.Name(fmt.Sprint("library", code.IntN(20)))
				}
				f.Sites = append(f.Sites, site)
				record.AddCount(at, 1+code.Uint64N(1000))
				if !site.Callee.IsZero() {
					record.AddCallTarget(at, site.Callee, 1)
				}
			}
		}
		program.Functions = append(program.Functions, f)
	}
	p, _ := b.Build(nil)
	return program, p
}

// shareInPlace returns the share of want's lines that got has, with the same count.
func shareInPlace(got, want *profile.Sample) float64 {
	var same, all float64
	for w := range want.Records() {
		g, _ := got.Lookup(w.Function())
		for at, count := range w.Lines() {
			all++
			if c, _ := g.Count(at); c == count {
				same++
			}
		}
	}
	return same / all
}

var (
	plain = version{name: namedBy("f%d")}
	sizes = []struct {
		name             string
		functions, lines int
		old, today       version
	}{
		{"long function", 1, 20_000, plain, version{name: plain.name, editEvery: 25}},
		{"ABI tags", 100_000, 6, version{name: namedBy("_ZNSt3__13getB2v1ILi%dEEEvv")},
			version{name: namedBy("_ZNSt3__13getB2v2ILi%dEEEvv")}},
		{"signatures", 100_000, 6, version{name: namedBy("_Z3getILi%dEEvi")}, version{name: namedBy("_Z3getILi%dEEvl")}},
		{"true renames", 100_000, 6, plain, version{name: namedBy("g%d")}},
	}
)

func TestLarge(t *testing.T) {
	for _, size := range sizes {
		t.Run(size.name, func(t *testing.T) {
			if !*fullSize {
				size.functions = min(size.functions, 3000)
				size.lines = min(size.lines, 3000)
			}
			_, old := generate(1, size.functions, size.lines, size.old)
			program, fresh := generate(1, size.functions, size.lines, size.today)
			repaired, _ := repair(t, old, program)
			found := shareInPlace(repaired, fresh)
			right := shareInPlace(fresh, repaired)
			t.Logf("%.2f%% of the lines were found, and %.2f%% of those kept are right", 100*found, 100*right)
			if found < 0.95 || right < 0.995 {
				t.Error("that is too few")
			}
		})
	}
}

// BenchmarkGrowth repairs each large input, and one a tenth of its size.
func BenchmarkGrowth(b *testing.B) {
	for _, size := range sizes {
		for _, tenths := range []int{1, 10} {
			functions, lines := size.functions*tenths/10, size.lines
			if size.functions == 1 {
				functions, lines = 1, size.lines*tenths/10
			}
			b.Run(fmt.Sprintf("%s/%dx%d", size.name, functions, lines), func(b *testing.B) {
				_, old := generate(1, functions, lines, size.old)
				program, _ := generate(1, functions, lines, size.today)
				for b.Loop() {
					repair(b, old, program)
				}
			})
		}
	}
}

// shuffled returns the same program in another order, with its functions in pieces.
func shuffled(program *rematch.Program, seed uint64) *rematch.Program {
	random := rand.New(rand.NewPCG(seed, 3))
	var pieces []rematch.Function
	for _, f := range program.Functions {
		sites := slices.Clone(f.Sites)
		random.Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
		cut := random.IntN(len(sites) + 1)
		pieces = append(pieces,
			rematch.Function{Name: f.Name, Partial: f.Partial, Sites: sites[:cut]},
			rematch.Function{Name: f.Name, Partial: f.Partial, Sites: sites[cut:]})
	}
	random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	return &rematch.Program{Functions: pieces}
}

func TestEditedPrograms(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		seed := rapid.Uint64().Draw(r, "seed")
		functions := rapid.IntRange(1, 4).Draw(r, "functions")
		lines := rapid.IntRange(1, 45).Draw(r, "lines")
		today := version{
			name:      namedBy(rapid.SampledFrom([]string{"f%d", "g%d", "p.F.func%d"}).Draw(r, "names")),
			editEvery: rapid.IntRange(0, 10).Draw(r, "editEvery"),
		}
		_, old := generate(seed, functions, lines, plain)
		program, fresh := generate(seed, functions, lines, today)
		if same, report := repair(t, fresh, program); same != fresh || report.Before != report.Total {
			r.Fatalf("a fresh profile changed: %+v", report)
		}
		repaired, report := repair(t, old, program)
		if sumOfLines(repaired) > sumOfLines(old) || report.Before > report.After || report.After > report.Total {
			r.Fatalf("counts were invented: %+v", report)
		}
		again, reportAgain := repair(t, old, shuffled(program, seed))
		if diff := cmp.Diff(report, reportAgain); diff != "" || !again.Equal(repaired) {
			r.Fatalf("the order matters: %s", diff)
		}
	})
}

// anyProgram draws code that has nothing in common with a profile but some names.
func anyProgram(r *rapid.T, names []funcref.Ref) *rematch.Program {
	name := rapid.SampledFrom(append(names, funcref.Name("new"), funcref.Name("p.F.func1")))
	site := rapid.Custom(func(r *rapid.T) rematch.Site {
		s := rematch.Site{Indirect: rapid.Bool().Draw(r, "indirect")}
		s.Location.Offset = rapid.OneOf(rapid.Uint16Max(6), rapid.Uint16()).Draw(r, "offset")
		if rapid.Bool().Draw(r, "calls") {
			s.Callee = name.Draw(r, "callee")
		}
		return s
	})
	function := rapid.Custom(func(r *rapid.T) rematch.Function {
		return rematch.Function{
			Name:    name.Draw(r, "name"),
			Sites:   rapid.SliceOf(site).Draw(r, "sites"),
			Partial: rapid.Bool().Draw(r, "partial"),
		}
	})
	return &rematch.Program{Functions: rapid.SliceOf(function).Draw(r, "functions")}
}

func TestAnySample(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		old := profiletest.Samples(nil).Draw(r, "profile")
		program := anyProgram(r, slices.Collect(old.Refs()))
		repaired, report := repair(t, old, program)
		again, reportAgain := repair(t, old, shuffled(program, 1))
		if diff := cmp.Diff(report, reportAgain); diff != "" || !again.Equal(repaired) {
			r.Fatalf("the order matters: %s", diff)
		}
		if same, _ := repair(t, old, nil); same != old {
			r.Fatal("an empty program changed the profile")
		}
	})
}

func TestAnyCallGraphKeepsItsWeight(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		old := profiletest.CallGraphs(nil).Draw(r, "profile")
		var names []funcref.Ref
		for e := range old.Edges() {
			names = append(names, funcref.Name(e.Caller), funcref.Name(e.Callee))
		}
		saturated := false
		opts := &rematch.Options{OnLoss: func(profile.Loss) { saturated = true }}
		repaired, _, err := rematch.CallGraph(t.Context(), old, anyProgram(r, names), opts)
		if err != nil || repaired.Total() != old.Total() && !saturated {
			r.Fatalf("the total went from %d to %d; %v", old.Total(), repaired.Total(), err)
		}
	})
}

// FuzzNames feeds the demangler and the rules for versions.
func FuzzNames(f *testing.F) {
	f.Add("_ZNSt3__16vectorIiNS_9allocatorIiEEE9push_backB7v160006EOi", "_ZZ4mainENK3$_0clEv.__uniq.1")
	f.Add("_RNvCs15kBYyAo9fc_7mycrate7example", "_ZN4core3fmt5write17h0123456789abcdefE")
	f.Add("a.b/m.(*L[go.shape.int]).M.func1.2", "a.b/m/v2.F-range1")
	f.Fuzz(func(t *testing.T, oldName, newName string) {
		at := profile.Location{Offset: 1}
		var b profile.SampleBuilder
		b.AddFunction(funcref.Name(oldName), 1, 1).AddCount(at, 1)
		old, _ := b.Build(nil)
		today := rematch.Function{Name: funcref.Name(newName), Sites: []rematch.Site{{Location: at}}}
		repaired, _ := repair(t, old, &rematch.Program{Functions: []rematch.Function{today}})
		if sumOfLines(repaired) != 1 {
			t.Error("the count was lost")
		}
	})
}
