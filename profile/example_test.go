package profile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func ExampleSampleBuilder() {
	var b profile.SampleBuilder
	serve := b.AddFunction(funcref.Name("serve"), 1000, 10)
	serve.AddCount(profile.Location{Offset: 1}, 400)
	serve.AddInlinee(profile.Location{Offset: 2}, funcref.Name("parse"), 600).AddCount(profile.Location{Offset: 5}, 600)
	s, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}

	parse, err := s.LookupStack([]profile.Frame{
		{Function: funcref.Name("serve"), Location: profile.Location{Offset: 2}},
		{Function: funcref.Name("parse")},
	})
	if err != nil {
		log.Fatal(err)
	}
	for at, count := range parse.Lines() {
		fmt.Println(at, count, count >= s.Summary().HotThreshold())
	}
	// Output: 5 600 true
}

func ExampleMerge() {
	// Two builds of one function, whose control flow differs.
	build := func(total, checksum uint64) *profile.Sample {
		var b profile.SampleBuilder
		b.AddFunction(funcref.Name("f"), total, 0).SetChecksum(checksum)
		s, err := b.Build(nil)
		if err != nil {
			log.Fatal(err)
		}
		return s
	}
	merged, err := profile.Merge(context.Background(), []profile.Input[*profile.Sample]{
		{Name: "old", Profile: build(100, 1)},
		{Name: "new", Profile: build(60, 2), Weight: 2},
	}, &profile.MergeOptions{OnLoss: func(l profile.Loss) { fmt.Println(l) }})
	if err != nil {
		log.Fatal(err)
	}
	for r := range merged.Records() {
		fmt.Println(r.Function(), r.Total())
	}
	// Output:
	// conflict: f: dropped the variant with checksum 1 (total 100) for that with checksum 2 (total 120)
	// f 120
}
