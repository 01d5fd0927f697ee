package native_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleExecutable_Instr() {
	executable, err := native.Open("testdata/instr/plain.so", nil)
	if err != nil {
		log.Fatal(err)
	}
	today, err := executable.Instr(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for record := range today.Records() {
		fmt.Println(record.Function(), record.Counters())
	}
	_ = executable.Close()
	// Output:
	// a.c;odd [0 0]
	// other [0]
	// shared [0 0 0]
	// work [0]
}

func ExampleExecutable_Describe() {
	ctx := context.Background()
	// The function "work" was then called "run".
	old, err := serialize.ReadSample(strings.NewReader("run:300:100\n 2: 100 other:100\n 3: 100\n 1: odd:100\n  1: 100\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	executable, err := native.Open("testdata/instr/lines.so", nil)
	if err != nil {
		log.Fatal(err)
	}
	today, err := executable.Describe(ctx, old)
	if err != nil {
		log.Fatal(err)
	}
	_, report, err := rematch.Sample(ctx, old, today, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f%% of the samples apply as they are\n", 100*report.ShareBefore())
	_ = executable.Close()
	// Output: 33% of the samples apply as they are
}

func ExampleExecutable_Correlation() {
	ctx := context.Background()
	executable, err := native.Open("app", nil)
	if err != nil {
		log.Fatal(err)
	}
	correlation, err := executable.Correlation(ctx)
	if err != nil {
		log.Fatal(err)
	}
	_ = executable.Close()

	opts := &serialize.MergeOptions{Read: serialize.ReadOptions{Correlations: []*serialize.Correlation{correlation}}}
	files := []serialize.File{{Path: "1.profraw"}, {Path: "2.profraw"}}
	merged, _, err := serialize.MergeFiles[*profile.Instr](ctx, files, opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(merged.Len(), "functions")
}
