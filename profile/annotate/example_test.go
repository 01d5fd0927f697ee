package annotate_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
)

func ExampleFunction() {
	var builder profile.SampleBuilder
	record := builder.AddFunction(funcref.Name("parse"), 0, 0)
	record.AddCount(profile.Location{Offset: 1}, 1000)
	record.AddCount(profile.Location{Offset: 2}, 900)
	record.AddCount(profile.Location{Offset: 9}, 100) // a line that has since gone
	samples, err := builder.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	graph, err := cfg.NewGraph([][]int{{1, 2}, {}, {}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := annotate.Function(samples, annotate.Body{
		Function: funcref.Name("parse"),
		Graph:    graph,
		Sites: [][]annotate.Site{
			{{Location: profile.Location{Offset: 1}}}, // if ok
			{{Location: profile.Location{Offset: 2}}}, // then
			{{Location: profile.Location{Offset: 4}}}, // else
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(branchweight.EntryCountNode(result.EntryCount))
	fmt.Println(branchweight.WeightsNode(result.Weights[0]))
	fmt.Println(result.MatchedShare())
	// Output:
	// !{!"function_entry_count", i64 1000}
	// !{!"branch_weights", i32 900, i32 100}
	// 0.95
}

// The profiled binary had check inlined into main. The compiler has not inlined it yet.
func ExampleFunctions() {
	var builder profile.SampleBuilder
	inlined := builder.AddFunction(funcref.Name("main"), 0, 0).AddInlinee(profile.Location{Offset: 3}, funcref.Name("check"), 0)
	inlined.AddCount(profile.Location{Offset: 1}, 80)
	inlined.AddCount(profile.Location{Offset: 2}, 60)
	samples, err := builder.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	graph, err := cfg.NewGraph([][]int{{1, 2}, {2}, {}})
	if err != nil {
		log.Fatal(err)
	}
	sites := [][]annotate.Site{{{Location: profile.Location{Offset: 1}}}, {{Location: profile.Location{Offset: 2}}}, nil}
	results, err := annotate.Functions(samples, []annotate.Body{
		{Function: funcref.Name("check"), Graph: graph, Sites: sites},
		{Function: funcref.Name("unused"), Graph: graph, Sites: sites},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Weights[0], results[1])
	// Output: [60 20] <nil>
}
