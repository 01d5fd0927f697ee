package rematch_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleSample() {
	old, err := serialize.ReadSample(strings.NewReader("parse:190:10\n 1: 100\n 2: 80 next:80\n 4: 10\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	// Since then, two lines of comment were added at the top.
	today := &rematch.Program{Functions: []rematch.Function{{
		Name: funcref.Name("parse"),
		Sites: []rematch.Site{
			{Location: profile.Location{Offset: 3}},
			{Location: profile.Location{Offset: 4}, Callee: funcref.Name("next")},
			{Location: profile.Location{Offset: 6}},
		},
	}}}

	repaired, report, err := rematch.Sample(context.Background(), old, today, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f%% matched before, and %.0f%% after\n", 100*report.ShareBefore(), 100*report.ShareAfter())
	for _, s := range report.Shifts {
		fmt.Printf("%v: lines %d to %d moved by %+d\n", s.Function, s.First, s.Last, s.By)
	}
	if err := serialize.Write(os.Stdout, repaired, &serialize.WriteOptions{Format: serialize.SampleText}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0% matched before, and 100% after
	// parse: lines 1 to 4 moved by +2
	// parse:190:10
	//  3: 100
	//  4: 80 next:80
	//  6: 10
}

func ExampleCallGraph() {
	var b profile.CallGraphBuilder
	b.AddEdge(profile.CallEdge{Caller: "example.com/m.Parse", Offset: 2, Callee: "example.com/m.next", Weight: 80})
	old, _ := b.Build(nil)
	// Since then, the module has had a new major version.
	next := funcref.Name("example.com/m/v2.next")
	call := rematch.Site{Location: profile.Location{Offset: 2}, Callee: next}
	today := &rematch.Program{Functions: []rematch.Function{
		{Name: funcref.Name("example.com/m/v2.Parse"), Sites: []rematch.Site{call}},
		{Name: next, Sites: []rematch.Site{{Location: profile.Location{Offset: 1}}}},
	}}

	repaired, _, err := rematch.CallGraph(context.Background(), old, today, nil)
	if err != nil {
		log.Fatal(err)
	}
	for e := range repaired.Edges() {
		fmt.Println(e.Caller, e.Offset, e.Callee, e.Weight)
	}
	// Output: example.com/m/v2.Parse 2 example.com/m/v2.next 80
}
