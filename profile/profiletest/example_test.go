package profiletest_test

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

func ExampleCheckOrder() {
	names := []string{"main", "init", "run"}
	err := profiletest.CheckOrder(len(names), func(order []int) ([]byte, error) {
		var table []string
		for _, i := range order {
			table = append(table, names[i])
		}
		// The fault: two names have one length.
		slices.SortFunc(table, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		return []byte(strings.Join(table, ",")), nil
	}, nil)
	fmt.Println(err)
	// Output:
	// output is not deterministic: it first differs at byte 4
	//   order [0 1 2] gives 13 bytes, with "main,init" from there
	//   order [2 1 0] gives 13 bytes, with "init,main" from there
}

func oneLine(count uint64) *profile.Sample {
	var b profile.SampleBuilder
	inlinee := b.AddFunction(funcref.Name("main"), 10, 1).AddInlinee(profile.Location{Offset: 3, Discriminator: 1}, funcref.Name("f"), 10)
	inlinee.AddCount(profile.Location{Offset: 2}, count)
	s, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	return s
}

func ExampleCmpOptions() {
	diff := gocmp.Diff(oneLine(5), oneLine(6), profiletest.CmpOptions())
	for line := range strings.Lines(diff) {
		if line[0] == '-' || line[0] == '+' {
			fmt.Println(strings.Join(strings.Fields(line), " ")) // go-cmp varies its spaces
		}
	}
	// Output:
	// - "main / 3.1: f / line 2": "5",
	// + "main / 3.1: f / line 2": "6",
}

func ExampleSamples() {
	// In a test: rapid.Check(t, func(t *rapid.T) { s := gen.Draw(t, "profile"); ... })
	gen := profiletest.Samples(&profiletest.Options{Contexts: true, Refs: profiletest.Names()})
	s := gen.Filter(func(s *profile.Sample) bool { return s.Len() > 0 }).Example(1)
	fmt.Println(s.Flags()&profile.SampleContextSensitive != 0)
	// Output: true
}
