package profile_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func readSample(text string) *profile.Sample {
	s, err := serialize.ReadSample(strings.NewReader(text), nil)
	if err != nil {
		log.Fatal(err)
	}
	return s
}

func printSample(s *profile.Sample) {
	if err := serialize.Write(os.Stdout, s, &serialize.WriteOptions{Format: serialize.SampleText}); err != nil {
		log.Fatal(err)
	}
}

func ExampleSample_Flatten() {
	printSample(readSample("main:100:1\n 1: 10\n 2: parse:90\n  1: 30\n  2: 60\n").Flatten(nil))
	// Output:
	// parse:90:30
	//  1: 30
	//  2: 60
	// main:40:1
	//  1: 10
	//  2: 30 parse:30
}

func ExampleSample_Nest() {
	contexts := readSample("[main]:40:1\n 2: 30 parse:30\n[main:2 @ parse]:90:30\n 1: 90\n[main:3 @ audit]:1:1\n 1: 1\n")
	printSample(contexts.TrimColdContexts(10, nil).Nest(nil))
	// Output:
	// main:100:1
	//  2: parse:90
	//   1: 90
}

func ExampleSample_Overlap() {
	before := readSample("serve:900:1\n 1: 900\nparse:100:1\n 1: 100\n")
	after := readSample("serve:600:1\n 1: 600\nparse:100:1\n 1: 100\nzip:300:1\n 1: 300\n")
	overlap, err := before.Overlap(after, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f%% alike; %.0f%% of the functions are in both\n", 100*overlap.Similarity, 100*overlap.Functions.Ratio())
	for _, f := range overlap.Moved {
		fmt.Printf("%v drifted by %.3f\n", f.Function, f.Drift)
	}
	// Output:
	// 62.5% alike; 67% of the functions are in both
	// serve drifted by 0.225
	// zip drifted by 0.150
}

func ExampleInstr_Sparse() {
	var b profile.InstrBuilder
	b.AddRecord(funcref.Name("main"), 1, 1, 0)
	b.AddRecord(funcref.Name("unused"), 1, 0, 0)
	p, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Sparse(&profile.TransformOptions{OnLoss: func(l profile.Loss) { fmt.Println(l) }}).Len())
	// Output:
	// removed: 1 records of functions that never ran
	// 1
}
