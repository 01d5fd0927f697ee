package gossa_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleReadListing() {
	// A real program runs "go build" with gossa.ListingFlags(), and reads its standard
	// error. It loads the same packages with golang.org/x/tools/go/packages.
	output := strings.NewReader("# example.com/ring\n" +
		"funcpctab main.fill [valfunc=pctoinline]\n" +
		" 0 -1 00000 (main.go:27)\tTEXT\tmain.fill(SB), ABIInternal, $32-8\n" +
		" 9    00009 (main.go:29)\tCALL\tmain.Push[go.shape.int64](SB)\n" +
		" e done\n")
	named := []*packages.Package{{PkgPath: "example.com/ring", Name: "main"}}
	listing, err := gossa.ReadListing(context.Background(), output, named)
	if err != nil {
		log.Fatal(err)
	}

	var b profile.CallGraphBuilder
	b.AddEdge(profile.CallEdge{Caller: "main.fill", Offset: 2, Callee: "main.Push[go.shape.int32]", Weight: 9})
	old := must(b.Build(nil))
	repaired, _, err := rematch.CallGraph(context.Background(), old, listing.Describe(old), nil)
	for e := range must(repaired, err).Edges() {
		fmt.Println(e.Caller, e.Offset, e.Callee)
	}
	// Output: main.fill 2 main.Push[go.shape.int64]
}

// listed returns the listing of some functions, each as "NAME START LINE[>CALLEE]...". A
// callee of "*" is indirect, and a name that ends in "~" a wrapper's. Other lines stay as they are.
func listed(lines ...string) string {
	var out strings.Builder
	for _, line := range lines {
		words := strings.Fields(line)
		if words[0] == "#" || words[1] == "->" {
			fmt.Fprintln(&out, line)
			continue
		}
		name, isWrapper := strings.CutSuffix(words[0], "~")
		flags := map[bool]string{true: "WRAPPER|"}[isWrapper]
		fmt.Fprintf(&out, "funcpctab %s [valfunc=pctoinline]\n 0 -1 00000 (p.go:%s)\tTEXT\t%[1]s(SB), %[3]sABIInternal\n", name, words[1], flags)
		for _, word := range words[2:] {
			number, callee, _ := strings.Cut(word, ">")
			code := map[string]string{"": "NOP", "*": "CALL\tCX"}[callee]
			if code == "" {
				code = "CALL\t" + callee + "(SB)"
			}
			fmt.Fprintf(&out, " 1    00001 (p.go:%s)\t%s\n", number, code)
		}
		out.WriteString(" 2 done\n")
	}
	return out.String()
}

func TestWhatAListingCovers(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "unused"), 0o777); err != nil {
		t.Fatal(err)
	}
	module := &packages.Module{Path: "a.b/m/v2", Dir: dir}
	imports := map[string]*packages.Package{
		"a.b/m/v2": {PkgPath: "a.b/m/v2", Module: module},
		"slices":   {PkgPath: "slices"},
	}
	named := []*packages.Package{
		{PkgPath: "a.b/m/v2/one", Name: "main", Module: module, Imports: imports},
		{PkgPath: "a.b/m/v2/two", Name: "main", Module: module},
	}
	output := listed(
		"# slices", "slices.Plain 1 2",
		"# a.b/m/v2", "a.b/m/v2.F 3 4", "a.b/m/v2.F.func1 4 5", "a.b/m/v2.Dropped 7 8", "a.b/m/v2.(*T).M~ 1",
		"a.b/m/v2.Loops 10 11>*", "a.b/m/v2.Loops-range1 11 12>* 14", "a.b/m/v2.Loops-range2 12 13",
		"a.b/m/v2.Near 20 21>a.b/m/v2.B", "a.b/m/v2.B 22 23>a.b/m/v2.C", "a.b/m/v2.C 24 25>a.b/m/v2.Loops", "a.b/m/v2.Far 26 27>a.b/m/v2.Near",
		"# a.b/m/v2/one", "main.first 3 4",
		"# a.b/m/v2/two", "main.second 3 4",
		"_ -> a.b/m/v2.F", "_ -> a.b/m/v2.assembly", "_ -> main.first", "_ -> main.second")
	listing := must(gossa.ReadListing(t.Context(), strings.NewReader(output), named))
	program := listing.Describe(edgeGraph("a.b/m/v2/two.second 1 a.b/m.F"))
	if got := fmt.Sprint(len(program.Functions), program.Alias(funcref.Name("a.b/m/v2/two.second"))); got != "2 main.second" {
		t.Errorf("got %s, of %v", got, program.Functions)
	}
	const covered, implicit, outside = "covered", "implicit", "outside"
	for name, want := range map[string]string{
		"a.b/m.Deleted": covered, "a.b/m/v2.F.func2": covered, "main.first": covered, "a.b/m/v2.(*T).M": covered,
		"a.b/m/moved.F": covered, "c.d/replaced.F": covered, "slices.Sort[go.shape.int]": covered, "a.b/m/v2.Far-range7": covered,
		"a.b/m/v2.F.G.func1": implicit, "a.b/m/v2.F.1": implicit, "a.b/m/v2.Near-range7": implicit,
		"a.b/m/v2.F.deferwrap1": implicit, "runtime.growslice": implicit, "memeqbody": implicit,
		"a.b/m/v2.Dropped": outside, "a.b/m/v2.assembly": outside, "a.b/m/v2/unused.F": outside, "slices.Plain": outside,
		"a.b/m/v2/two.BenchmarkF": outside, "testing.(*B).runN": outside,
	} {
		if ref := funcref.Name(name); program.Covers(ref) != (want == covered) || program.Implicit(ref) != (want == implicit) {
			t.Errorf("%s is not %s", name, want)
		}
	}
	if _, err := gossa.ReadListing(t.Context(), strings.NewReader("# p\n"), named); !errors.Is(err, serialize.ErrUnsupported) {
		t.Errorf("without a listing: %v", err)
	}
}

// Each symbol that the compiler makes of testdata/shapes.go must go to the function that starts on its line.
func TestEachFunctionGetsItsOwnSymbols(t *testing.T) {
	const path = "ex.com/shapes.v2"
	source := string(oracle.ReadFile(t, "testdata/shapes.go"))
	file := oracle.TempFile(t, "p.go", source)
	for _, toolchain := range []string{"local", "go1.27.3"} {
		t.Run(toolchain, func(t *testing.T) {
			t.Setenv("GOTOOLCHAIN", toolchain)
			compile := func(flags ...string) []byte {
				args := []string{"tool", "compile", "-p=" + path, "-d=pctab=pctoinline", "-o", filepath.Join(t.TempDir(), "shapes.o")}
				stdout, stderr, err := oracle.Try(t, "go", append(append(args, flags...), file)...)
				if err != nil && !oracle.Required() {
					t.Skipf("%v: %s%s", err, stdout, stderr)
				}
				return append([]byte("# "+path+"\n"), must(stdout, err)...)
			}
			plain := compile("-N", "-l")
			listing := must(gossa.ReadListing(t.Context(), bytes.NewReader(plain), []*packages.Package{{PkgPath: path}}))

			// Each symbol has a bit of its own, so a sum tells which were gathered.
			var text strings.Builder
			own, copies, bits := map[int]uint64{}, map[int]uint64{}, map[string]uint64{}
			start := regexp.MustCompile(`p.go:(\d+)\)\tTEXT\t(.*)\(SB\), (.*)`)
			for i, output := range [][]byte{plain, compile()} {
				for _, match := range start.FindAllStringSubmatch(string(output), -1) {
					name := regexp.MustCompile(`#.*#`).ReplaceAllString(match[2], "")
					if bits[name] == 0 && !strings.Contains(match[3], "WRAPPER") {
						bits[name] = 1 << len(bits)
						fmt.Fprintf(&text, "%s:0:0\n 0: %d\n", name, bits[name])
						[]map[int]uint64{own, copies}[i][must(strconv.Atoi(match[1]))] |= bits[name]
					}
				}
			}
			samples := must(serialize.ReadSample(strings.NewReader(text.String()), nil))
			withListing, alone := listing.NewIndex(samples), gossa.NewIndex(samples)
			var gotCopies uint64
			for fn := range gossa.Functions(build(path, source, ssa.GlobalDebug)) {
				if fn.Syntax() == nil {
					continue
				}
				line := lineOf(fn, fn.Syntax().Pos())
				got := must(withListing.Estimate(fn)).Samples
				gotCopies |= got & copies[line]
				if got&^copies[line] != own[line] {
					t.Errorf("%v: got %#x, want %#x", fn, got, own[line])
				}
				if got := must(alone.Estimate(fn)).Samples; got&^(own[line]|copies[line]) != 0 || got == 0 && own[line] != 0 && !strings.ContainsAny(fn.Name()[:1], "OD") {
					t.Errorf("%v, without the listing: got %#x, want %#x", fn, got, own[line])
				}
			}
			if len(copies) > 0 && gotCopies == 0 {
				t.Error("no closure has the samples of its copies")
			}
			for fn := range ssautil.AllFunctions(build(path, source, ssa.InstantiateGenerics).Prog) {
				if strings.HasPrefix(fn.Synthetic, "instance of") && must(withListing.Estimate(fn)).Static {
					t.Errorf("%v has no samples", fn)
				}
			}

			var calls []string
			for _, f := range listing.Describe(edgeGraph("x 0 ex.com/shapes%2ev2.Variables.func1")).Functions {
				for _, site := range f.Sites {
					if strings.HasSuffix(f.Name.String(), ".Variables") && (site.Indirect || !site.Callee.IsZero()) {
						name, _ := site.Callee.Name()
						calls = append(calls, filepath.Ext(name))
					}
				}
			}
			if got := fmt.Sprintf("%q", calls); got != `[".func1" ".func2" ""]` {
				t.Errorf("the calls of variables are %s", got)
			}
		})
	}
}

// BenchmarkScalingNames repairs and indexes a stale profile of a program with many
// closures in one inlined function, or many instances of one generic function.
func BenchmarkScalingNames(b *testing.B) {
	repair := func(b *testing.B, output string, old *profile.CallGraph) *gossa.Listing {
		listing := must(gossa.ReadListing(b.Context(), strings.NewReader(output), []*packages.Package{{PkgPath: "p"}}))
		_, report, err := rematch.CallGraph(b.Context(), old, listing.Describe(old), nil)
		if err != nil || report.ShareBefore() > 0.01 || report.ShareAfter() < 0.99 {
			b.Fatalf("%.3f matched, and %.3f does now: %v", report.ShareBefore(), report.ShareAfter(), err)
		}
		return listing
	}
	for _, n := range []int{200, 2000, 20000} {
		b.Run(fmt.Sprintf("closures-%d", n), func(b *testing.B) {
			functions := []string{"# p", "p.run 1 2>*", "p.Host 3 4>p.Make", "p.Make 5 6", "p.Make.func1 6 7"}
			var edges []string
			var source, samples strings.Builder
			for i := 1; i <= n; i++ {
				functions = append(functions, fmt.Sprintf("p.Make.func%d %d %d>p.f%d", i+1, 6+3*i, 7+3*i, i))
				edges = append(edges, fmt.Sprintf("p.Make.func%d 1 p.f%[1]d", i), fmt.Sprintf("p.Host.Make.func%d 1 p.f%[1]d", i))
				source.WriteString("sink = func() {\nsink()\n}\n")
				fmt.Fprintf(&samples, "p.Make.func%d:0:0\n 1: 5\np.Host.Make.func%[1]d:0:0\n 1: 5\n", i)
			}
			output, old := listed(functions...), edgeGraph(edges...)
			pkg := build("p", "package p\nvar sink func()\n\n\nfunc Make() {\n"+source.String()+"}", ssa.GlobalDebug)
			sampled := must(serialize.ReadSample(strings.NewReader(samples.String()), nil))
			b.ReportAllocs()
			for b.Loop() {
				x := repair(b, output, old).NewIndex(sampled)
				gossa.Describe([]*ssa.Package{pkg}, old)
				for fn := range gossa.Functions(pkg) {
					must(x.Estimate(fn))
				}
			}
		})
		for name, typeArgs := range map[string]string{"instances": "go.shape.[%d]int32", "elided": "..."} {
			b.Run(fmt.Sprintf("%s-%d", name, n), func(b *testing.B) {
				caller := []string{"p.F 1"}
				functions := []string{"# p", "p.leaf 1 2"}
				var edges []string
				for i := 1; i <= n; i++ {
					caller = append(caller, fmt.Sprintf("%d>p.G[go.shape.[%d]int64]", i+1, i))
					functions = append(functions, fmt.Sprintf("p.G[go.shape.[%d]int64] 1 2>p.leaf", i))
					instance := "p.G[" + strings.ReplaceAll(typeArgs, "%d", strconv.Itoa(i)) + "]"
					edges = append(edges, fmt.Sprintf("p.F %d %s", i, instance), instance+" 1 p.leaf")
				}
				output, old := listed(append(functions, strings.Join(caller, " "))...), edgeGraph(edges...)
				b.ReportAllocs()
				for b.Loop() {
					repair(b, output, old)
				}
			})
		}
	}
}
