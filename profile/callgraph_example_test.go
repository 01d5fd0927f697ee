package profile_test

import (
	"fmt"
	"log"
	"time"

	"github.com/pgokit/pgokit/profile"
)

// serving returns a graph of so many samples in each of three calls.
func serving(period time.Duration, parse, reply, audit int64) *profile.CallGraph {
	var b profile.CallGraphBuilder
	b.SetSampling(profile.Sampling{Period: period})
	b.AddEdge(profile.CallEdge{Caller: "main.serve", Callee: "main.parse", Offset: 4, Weight: parse})
	b.AddEdge(profile.CallEdge{Caller: "main.serve", Callee: "main.reply", Offset: 9, Weight: reply})
	b.AddEdge(profile.CallEdge{Caller: "main.serve", Callee: "main.audit", Offset: 12, Weight: audit})
	g, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	return g
}

func ExampleCallGraph_NoInline() {
	g := serving(10*time.Millisecond, 900, 95, 5)

	// Keep main.parse from being inlined. Removing its edge would make main.audit hot.
	g = g.NoInline(func(callee string) bool { return callee == "main.parse" }, nil)
	for e := range g.HotEdges(profile.DefaultHotPercent) {
		fmt.Println(e.Callee, e.Weight)
	}
	// Output:
	// main.parse! 900
	// main.reply 95
}

func ExampleCallGraph_Diff() {
	stored := serving(10*time.Millisecond, 900, 95, 5)
	for _, fresh := range []*profile.CallGraph{
		serving(10*time.Millisecond, 880, 108, 12),
		serving(10*time.Millisecond, 800, 100, 100),
	} {
		d, err := stored.Diff(fresh, nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("changed:", d.Changed)
		for _, e := range d.Edges {
			fmt.Printf("%s went from %.1f%% to %.1f%%\n", e.Callee, 100*e.Base, 100*e.Test)
		}
	}
	// Output:
	// changed: false
	// changed: true
	// main.audit went from 0.5% to 10.0%
}

func ExampleCallGraphBlend() {
	server := serving(10*time.Millisecond, 9000, 900, 0) // 99 seconds
	nightlyJob := serving(time.Millisecond, 0, 0, 1000)  // 1 second

	var b profile.CallGraphBlend
	b.Add(server, 3)
	b.Add(nightlyJob, 1)
	g, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	for e := range g.Edges() {
		fmt.Println(e.Callee, time.Duration(e.Weight).Round(time.Second))
	}
	// Output:
	// main.parse 1m8s
	// main.audit 25s
	// main.reply 7s
}
