package profile_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func ExampleInstrBuilder() {
	const hash = 1234 // of the function's control flow

	var b profile.InstrBuilder
	b.AddFlags(profile.InstrIR)
	// Two runs of one function, which has two counters and one indirect call.
	b.AddRecord(funcref.Name("draw"), hash, 90, 10).
		AddSite(profile.ValueCallTarget, profile.InstrValue{Target: funcref.Name("circle"), Count: 90})
	b.AddRecord(funcref.Name("draw"), hash, 5, 1).
		AddSite(profile.ValueCallTarget, profile.InstrValue{Target: funcref.Name("square"), Count: 5})
	p, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	draw, err := p.Lookup(funcref.Name("draw"), hash)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(draw.Counters())
	for _, value := range draw.Site(profile.ValueCallTarget, 0) {
		fmt.Println(value.Target, value.Count)
	}
	// Output:
	// [95 11]
	// circle 90
	// square 5
}
