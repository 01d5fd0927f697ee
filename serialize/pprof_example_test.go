package serialize_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os/exec"
	"runtime/pprof"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleDiagnoseGo() {
	var goroutines bytes.Buffer // not the CPU profile that Go needs
	if err := pprof.Lookup("goroutine").WriteTo(&goroutines, 0); err != nil {
		log.Fatal(err)
	}

	d, err := serialize.DiagnoseGo(&goroutines, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("usable:", d.Usable())
	for _, f := range d.Findings {
		fmt.Println(f.Effect, f.Problem)
	}
	// Output:
	// usable: false
	// rejected not-cpu
}

func ExampleExplainGo() {
	ctx := context.Background()
	g, err := serialize.ReadFile[*profile.CallGraph](ctx, "default.pgo", nil)
	if err != nil {
		log.Fatal(err)
	}
	args := append([]string{"build", "-pgo=default.pgo"}, serialize.GoExplainFlags()...)
	output, err := exec.CommandContext(ctx, "go", append(args, "./...")...).CombinedOutput()
	if err != nil {
		log.Fatal(err)
	}

	decisions, err := serialize.ExplainGo(ctx, bytes.NewReader(output), g, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range decisions {
		if d.Outcome == serialize.GoTooCostly {
			fmt.Println(d.Edge.Callee, "would be inlined if it were smaller:", d.Detail)
		}
	}
}
