package serialize_test

import (
	"bytes"
	"fmt"
	"log"
	"runtime/pprof"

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
