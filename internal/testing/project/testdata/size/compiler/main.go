// Compiler does the least that a compiler with instrumentation needs: it plans a
// function's counters, opens an indexed profile, and annotates.
package main

import (
	"fmt"
	"os"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/serialize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	graph := must(cfg.NewGraph([][]int{{1, 2}, {2}, {}}))
	plan := must(graph.PlaceCounters(nil))
	file := must(os.Open(os.Args[1]))
	index := must(serialize.OpenInstr(file, must(file.Stat()).Size(), nil))
	record := must(index.Lookup(funcref.Name("f"), plan.Hash()))
	fmt.Println(must(annotate.Counters(plan, record, nil)).Weights)
}
