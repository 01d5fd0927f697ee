package gossa_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/profile/gossa"
)

func TestConditionsAsWritten(t *testing.T) {
	const source = `package p
func f(ok bool, n int, each func(func() bool)) {
	if !(ok) { panic(n) }
	for range each {
		switch n { case 1: return }
	}
	for n > 9 { n-- }
	for range n { n++ }
}`
	var got []string
	hidden := 0
	for fn := range gossa.Functions(build("p", source, ssa.GlobalDebug)) {
		for _, b := range must(new(gossa.Index).Estimate(fn)).Branches {
			if !b.InSource() {
				hidden++
				continue
			}
			text, holds := b.Condition()
			got = append(got, fmt.Sprintf("%d: %s %.3f", lineOf(fn, b.Pos), text, holds.Float64()))
		}
	}
	slices.Sort(got)
	want := []string{"3: !(ok) 0.001", "5: (case matches) 0.333", "7: n > 9 0.900", "8: (loop goes on) 0.900"}
	if diff := cmp.Diff(want, got); diff != "" || hidden == 0 {
		t.Errorf("%d branches are not in the source\n%s", hidden, diff)
	}
}

func TestAmbiguousBranches(t *testing.T) {
	const (
		before = "package p\nfunc f(a []int, x, y int) {\n\tfor i := 0; i < len(a); i++ {\n\t\ta[2] += a[3]\n"
		after  = "\n\t\t\ta[0] += a[1]\n\t\t}\n\t\ta[4] += a[5]\n\t}\n}"
		// The test starts on line 3 of the function.
		often      = "p.f:0:0\n 1: 250\n 2: 800\n 3: 200\n 4: 640\n 6: 800\n"
		rarely     = "p.f:0:0\n 1: 250\n 2: 800\n 3: 300\n 4: 8\n 6: 800\n"
		onTwoLines = "p.f:0:0\n 1: 250\n 2: 800\n 3: 150\n 4: 140\n 5: 640\n 7: 800\n"
		heavyTest  = "p.f:0:0\n 1: 250\n 2: 800\n 3: 600\n 4: 800\n 6: 800\n"
	)
	for _, test := range []struct {
		name, code, samples string
		want                []string
	}{
		{"either", "if x > 0 || y > 0 {", often, []string{"x > 0", "y > 0"}},
		{"both", "if x > 0 && y > 0 {", rarely, []string{"x > 0", "y > 0"}},
		{"a long one", "if x > 0 && x < 9 || y > 0 && y < 9 || x == y {", often, []string{"x < 9", "x == y", "x > 0", "y < 9", "y > 0"}},
		{"a line for each half", "if x > 0 ||\ny > 0 {", onTwoLines, nil},
		{"a body on the line of its test", "if x > 0 { a[6] += a[7] }; {", heavyTest, []string{"x > 0"}},
		{"a plain test", "if x > 0 {", often, nil},
	} {
		fn := build("p", before+test.code+after, ssa.GlobalDebug).Func("f")
		var got []string
		for _, b := range must(index(test.samples).Estimate(fn)).Branches {
			text, _ := b.Condition()
			if b.Static {
				t.Errorf("%s: %s has no samples", test.name, text)
			}
			if b.Ambiguous && text != "i < len(a)" {
				got = append(got, text)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestASideWithTooLittleCodeIsAGuess(t *testing.T) {
	const samples = "p.f:0:0\n 1: 30\n 2: 50 p.lookup:900\n 3: 8\n"
	// The sides cost 4, 5 and a call.
	for side, want := range map[string]bool{"hits += r": true, "hits += 2 * r": false, "lookup(r)": false} {
		source := "package p\nfunc f(lookup func(int) (int, bool), all []int) {\nfor _, i := range all {\nif r, ok := lookup(i); ok {\n" +
			side + "\n}\n}\n}\nvar hits int"
		for _, b := range must(index(samples).Estimate(build("p", source, ssa.GlobalDebug).Func("f"))).Branches {
			if text, _ := b.Condition(); text == "ok" && (b.Static || b.Ambiguous != want) {
				t.Errorf("%s: got %+v", side, b)
			}
		}
	}
}
