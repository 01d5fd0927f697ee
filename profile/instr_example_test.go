package profile_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/verify"
)

// A front end gave this function two counters, for its entry and for the "then"
// side of its one branch, and a value site for its one indirect call.
func ExampleInstr_Lookup() {
	var b profile.InstrBuilder
	b.AddRecord(funcref.Name("draw"), 0x1234, 20e9, 15e9).AddSite(profile.ValueCallTarget,
		profile.InstrValue{Target: funcref.Name("circle"), Count: 900},
		profile.InstrValue{Target: funcref.Name("square"), Count: 90},
		profile.InstrValue{Count: 10}) // a callee in another module
	p, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	record, err := p.Lookup(funcref.Name("draw"), 0x1234)
	if err != nil {
		log.Fatal(err)
	}
	counters := record.Counters()
	branch := branchweight.WeightsNode(branchweight.Fit([]uint64{counters[1], counters[0] - counters[1]}))
	fmt.Println(branch, verify.Node(branch, verify.Site{Kind: verify.Br, Successors: 2}, nil))

	targets := branchweight.ValueProfile{Kind: branchweight.ValueCallTarget}
	for _, v := range record.Site(profile.ValueCallTarget, 0) {
		if targets.Total += v.Count; !v.Target.IsZero() {
			targets.Values = append(targets.Values, branchweight.ValueCount{Value: uint64(v.Target.GUID()), Count: v.Count})
		}
	}
	call := branchweight.ValueProfileNode(targets)
	fmt.Println(call, verify.Node(call, verify.Site{Kind: verify.Call}, nil))

	_, err = p.Lookup(funcref.Name("draw"), 0x9999)
	fmt.Println(err)
	// Output:
	// !{!"branch_weights", i32 -1073741827, i32 1073741823} []
	// !{!"VP", i32 0, i64 1000, i64 8639367929250344347, i64 900, i64 -5544797119323389905, i64 90} []
	// function hash mismatch: draw has no record with hash 0x9999
}

func ExampleInstr_Supplement() {
	// The training run never reached decode, which production spends its time in.
	var training profile.InstrBuilder
	training.AddFlags(profile.InstrIR)
	training.AddRecord(funcref.Name("main"), 1, 5000)
	training.AddRecord(funcref.Name("decode"), 2, make([]uint64, 12)...)
	counts, err := training.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	var production profile.SampleBuilder
	production.AddFunction(funcref.Name("decode"), 900, 10).AddCount(profile.Location{Offset: 1}, 900)
	samples, err := production.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	for record := range counts.Supplement(samples, nil).Records() {
		fmt.Println(record.Function(), record.Mark())
	}
	// Output:
	// decode hot
	// main none
}
