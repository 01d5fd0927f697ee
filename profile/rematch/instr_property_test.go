package rematch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
)

// A trueFunction knows what it is called in either build. Its count is its identity.
type trueFunction struct {
	names  [2]string // empty in a build that lacks it
	hashes [2]int
}

// drawProject draws functions from few names and fewer hashes, so that nearly every
// one has a twin, and then a new build. Each function may be edited, added or deleted.
func drawProject(t *rapid.T, edited bool) []trueFunction {
	roots := rapid.SampledFrom([]string{"", "../", "/home/ci/", "/b/1/", "/b/2/src2/", `C:\w\`})
	root := [2]string{roots.Draw(t, "old root"), roots.Draw(t, "new root")}
	version := [2]int{1, rapid.IntRange(1, 2).Draw(t, "version")}
	units := [2][]int{{0, 1, 2}, rapid.Permutation([]int{0, 1, 2}).Draw(t, "units")}
	if version[1] == 1 {
		units[1] = units[0]
	}
	directories := rapid.SampledFrom([]string{"", "net/", "db/", "db/net/"})

	var functions []trueFunction
	taken := map[string]bool{}
	add := func(name func(build int) string, fate string) {
		f := trueFunction{names: [2]string{name(0), name(1)}}
		if taken[f.names[0]] {
			return
		}
		taken[f.names[0]] = true
		f.hashes[0] = rapid.IntRange(1, 2).Draw(t, "hash")
		f.hashes[1] = f.hashes[0]
		switch fate {
		case "changed":
			f.hashes[1] = 3
		case "deleted":
			f.names[1] = ""
		case "added":
			f.names[0] = ""
		}
		functions = append(functions, f)
	}
	fates := []string{"kept"}
	if edited {
		fates = []string{"kept", "kept", "changed", "deleted", "added"}
	}
	for i := range rapid.IntRange(1, 40).Draw(t, "functions") {
		base := rapid.SampledFrom([]string{"f", "g", "h"}).Draw(t, "name")
		fate := rapid.SampledFrom(fates).Draw(t, "fate")
		unit := rapid.IntRange(0, 2).Draw(t, "unit")
		kind := "ijl"[unit] // of a parameter
		// A file or unit keeps some function. One that is replaced whole, by another
		// with its name and functions, cannot be told from one that moved.
		inUnit := func(symbol func(int) string) func(int) string {
			return func(b int) string { return fmt.Sprintf("demo.%x-cgu.%d;%s", version[b], units[b][unit], symbol(b)) }
		}
		switch rapid.IntRange(0, 4).Draw(t, "kind") {
		case 0:
			add(func(int) string { return base }, fate)
		case 1:
			file := directories.Draw(t, "directory") + rapid.SampledFrom([]string{"util.c", "main.c"}).Draw(t, "file")
			add(func(b int) string { return root[b] + file + ";init" }, "kept")
			add(func(b int) string { return root[b] + file + ";" + base }, fate)
		case 2:
			add(func(b int) string { return fmt.Sprintf("_Z1%sB2v%d%c", base, version[b], kind) }, fate)
		case 3:
			add(inUnit(func(b int) string { return fmt.Sprintf("_RNvCs%d_4demo2m%d", version[b], unit) }), "kept")
			add(inUnit(func(b int) string { return fmt.Sprintf("_RINvCs%d_4demo1%s%cE", version[b], base, kind) }), fate)
		case 4:
			// Nor can an instance that replaces another, if hashes are all that they differ in.
			if fate == "added" {
				fate = "kept"
			}
			add(func(b int) string {
				return fmt.Sprintf("_ZN4demo1%s17h0123456789abc%02x%xE", base, i*(2*version[b]+35)%256, version[b])
			}, fate)
		}
	}
	return functions
}

// wordsOf lists a build for instrOf.
func wordsOf(functions []trueFunction, build int) string {
	var words []string
	for i, f := range functions {
		if f.names[build] != "" {
			words = append(words, fmt.Sprintf("%s#%d=%d", f.names[build], f.hashes[build], i+1))
		}
	}
	return strings.Join(words, " ")
}

func TestNoInstrRecordGoesToAnotherFunction(t *testing.T) {
	var renamed, repaired int
	rapid.Check(t, func(t *rapid.T) {
		functions := drawProject(t, rapid.Bool().Draw(t, "edited"))
		old, today := instrOf(t, wordsOf(functions, 0)), instrOf(t, wordsOf(functions, 1))
		got, report := repairInstr(t, old, today)
		if got.Len() != old.Len() {
			t.Fatalf("%d records became %d", old.Len(), got.Len())
		}
		var used uint64
		for r := range got.Records() {
			f := functions[r.Counters()[0]-1]
			name, _ := r.Function().Name()
			if name != f.names[0] && (name != f.names[1] || f.hashes[0] != f.hashes[1]) {
				t.Fatalf("%+v went to %s\nold:   %s\ntoday: %s", f, name, wordsOf(functions, 0), wordsOf(functions, 1))
			}
			if _, err := today.Lookup(r.Function(), r.Hash()); err == nil {
				used += r.Counters()[0]
			}
			if f.names[1] != "" && f.names[0] != f.names[1] && f.hashes[0] == f.hashes[1] && !strings.HasPrefix(name, "_ZN") {
				renamed++
				if name == f.names[1] {
					repaired++
				}
			}
		}
		if used != report.After {
			t.Fatalf("the compiler would use %d, not %d", used, report.After)
		}
		if again, _ := repairInstr(t, got, today); report.After == report.Total && again != got {
			t.Fatalf("a second repair changed\n%s", codectest.InstrText(t, got))
		}
		if fresh, r := repairInstr(t, today, today); fresh != today || r.Before != r.Total {
			t.Fatalf("a fresh profile changed: %+v", r)
		}
	})
	// Doing nothing would pass all of the above.
	if t.Logf("%d of %d renamed functions were repaired", repaired, renamed); repaired < renamed*95/100 {
		t.Fail()
	}
}

func BenchmarkInstr(b *testing.B) {
	build := func(version int) string {
		words := make([]string, 0, 100_000)
		for i := range cap(words) / 2 {
			words = append(words, fmt.Sprintf("/build%d/dir%d/util.c;f%d", version, i/10, i%10),
				fmt.Sprintf("demo.%d-cgu.%d;_RNvCs%d_4demo7f%06d", version, i%16, version, i))
		}
		slices.Sort(words)
		return strings.Join(words, " ")
	}
	old, today := instrOf(b, build(1)), instrOf(b, build(2))
	for b.Loop() {
		if _, report := repairInstr(b, old, today); report.After != report.Total {
			b.Fatal(report.ShareAfter())
		}
	}
}
