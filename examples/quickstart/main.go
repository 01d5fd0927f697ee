// Quickstart does pgokit's main job: two profiles in, verified branch weights out.
package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/verify"
)

//go:generate go run ../profdata merge --use-md5 tuesday.prof -o tuesday.afdo
//go:embed monday.prof tuesday.afdo
var files embed.FS // one is text with names, the other binary with MD5 GUIDs

func main() {
	merged, written := merge("monday.prof", "tuesday.afdo")
	serve := must(merged.Lookup(funcref.FromGUID(funcref.Name("serve").GUID())))
	fmt.Println("found by GUID:", serve.Function(), "with", serve.Head(), "calls")

	// Block 0, on line 1 of serve, branches to blocks on lines 2 and 4.
	line := func(n uint16) []annotate.Site { return []annotate.Site{{Location: profile.Location{Offset: n}}} }
	result := must(annotate.Function(merged, annotate.Body{
		Function: serve.Function(),
		Graph:    must(cfg.NewGraph([][]int{{1, 2}, {}, {}})),
		Sites:    [][]annotate.Site{line(1), line(2), line(4)},
	}))
	node := branchweight.WeightsNode(result.Weights[0])
	fmt.Println("counts", result.Flow.Edges[0], "become weights", result.Weights[0])
	fmt.Println("metadata:", node) // LLVM spells an i32 as signed
	fmt.Println("findings:", len(verify.Node(node, verify.Site{Kind: verify.Br, Successors: 2}, nil)))

	_, reversed := merge("tuesday.afdo", "monday.prof")
	fmt.Println("same bytes in either order:", bytes.Equal(written, reversed))
}

func merge(names ...string) (*profile.Sample, []byte) {
	ctx, merger := context.Background(), serialize.NewMerger[*profile.Sample](nil)
	for _, name := range names {
		check(merger.Add(ctx, name, 1, bytes.NewReader(must(files.ReadFile(name)))))
	}
	merged, _, err := merger.Result(ctx)
	check(err)
	var out bytes.Buffer
	check(serialize.Write(&out, merged, nil))
	return merged, out.Bytes()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
