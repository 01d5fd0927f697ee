package profile_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func ExampleCallGraph_Rename() {
	var b profile.CallGraphBuilder
	b.AddEdge(profile.CallEdge{Caller: "main.serve", Callee: "main.parse", Offset: 4, Weight: 900})
	b.AddEdge(profile.CallEdge{Caller: "main.serve", Callee: "main.reply", Offset: 9, Weight: 95})
	b.AddEdge(profile.CallEdge{Caller: "main.serve", Callee: "main.audit", Offset: 12, Weight: 5})
	g, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	// Keep main.parse from being inlined. Removing its edge would make main.audit hot.
	g = g.Rename(func(function funcref.Ref) funcref.Ref {
		if function.Same(funcref.Name("main.parse")) {
			return funcref.Name("main.parse!")
		}
		return function
	}, nil)
	for e := range g.HotEdges(profile.DefaultHotPercent) {
		fmt.Println(e.Callee, e.Weight)
	}
	// Output:
	// main.parse! 900
	// main.reply 95
}
