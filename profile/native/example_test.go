package native_test

import (
	"context"
	"fmt"
	"os"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile/native"
)

func ExampleConverter() {
	ctx := context.Background()
	executable, err := native.Open("testdata/work-amd64", nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer executable.Close() //nolint:errcheck // it is only read
	converter, err := native.NewConverter(executable, nil)
	if err != nil {
		fmt.Println(err)
		return
	}

	recording, err := os.Open("testdata/work.callgrind") // or a perf.data
	if err != nil {
		fmt.Println(err)
		return
	}
	defer recording.Close() //nolint:errcheck // it is only read
	if err := converter.Add(ctx, recording.Name(), recording); err != nil {
		fmt.Println(err)
		return
	}

	sample, report, err := converter.Profile(ctx)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%v in %d functions\n", report.Evidence, report.Functions)
	rare, err := sample.Lookup(funcref.Name("rare"))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("rare was called", rare.Head(), "times")
	// Output:
	// exact counts in 10 functions
	// rare was called 56 times
}
