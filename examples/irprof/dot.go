package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func dotCommand(flags *flag.FlagSet) func(console, []string) error {
	name := flags.String("function", "", "the `name` of the function to draw, without its @")

	return func(c console, files []string) error {
		if *name == "" {
			return errors.New("dot needs --function")
		}
		module, err := c.readOnlyModule(files)
		if err != nil {
			return err
		}
		f, err := module.Lookup(funcref.Name(*name))
		if err == nil {
			err = draw(c.stdout, f)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", cli.Printable(*name), err)
		}
		return nil
	}
}

func draw(w io.Writer, f *llvmir.Function) error {
	graph, weights := f.Graph(), f.Weights()
	visits, err := graph.Frequencies(weights)
	if err != nil {
		return err
	}
	// Heat runs from 0 to 1 over the three decades below the hottest block.
	hottest := slices.Max(visits)
	heat := func(visits float64) float64 { return max(0, 1+math.Log10(visits/hottest)/3) }

	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `digraph {
  graph [label="%s: visits per call", labelloc=t, fontname=Helvetica, ranksep=0.3]
  node [shape=box, style="filled,rounded", color=gray40, fontname=Helvetica, fontsize=11]
  edge [color=gray30, arrowsize=0.7, fontname=Helvetica, fontsize=10]
`, escape(f.Name()))
	for b, block := range f.Blocks() {
		h := heat(visits[b])
		hue := 0.16 * (1 - h) // from yellow to red
		saturation := 0.7 * h * h
		fmt.Fprintf(out, "  b%d [label=\"%s\\n%.4g\", fillcolor=\"%.3f %.3f 1\"]\n",
			b, escape(block.Name()), visits[b], hue, saturation)
		style := "solid"
		if weights[b] == nil {
			weights[b] = make([]uint32, graph.NumSlots(b))
			if len(weights[b]) > 1 {
				style = "dashed" // the even split is not from data
			}
		}
		for slot, p := range branchweight.Probabilities(weights[b]) {
			label := ""
			if len(weights[b]) > 1 {
				label = fmt.Sprintf(" %.4g%%", 100*p.Float64())
			}
			fmt.Fprintf(out, "  b%d -> b%d [label=\"%s\", style=%s, penwidth=%.2f]\n",
				b, graph.Successor(b, slot), label, style, 0.5+2*heat(visits[b]*p.Float64()))
		}
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// escape makes a name safe within a quoted label, where Graphviz also reads entities.
// It shortens a long one: Graphviz refuses a string of 16 KiB, and a box that is too wide.
func escape(name string) string {
	const longestName = 200 // characters
	text := quoteField(name)
	if runes := []rune(text); len(runes) > longestName {
		text = string(runes[:longestName/2]) + "..." + string(runes[len(runes)-longestName/2:])
	}
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`).Replace(text)
}
