package serialize_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func Example() {
	ctx := context.Background()
	files := []serialize.File{{Path: "testdata/monday.prof"}, {Path: "testdata/tuesday.prof", Weight: 2}}
	merged, _, err := serialize.MergeFiles[*profile.Sample](ctx, files, nil)
	if err != nil {
		log.Fatal(err)
	}
	parse, err := merged.Lookup(funcref.Name("parse")) // in profiles by name or by MD5
	if err != nil {
		log.Fatal("parse: ", err)
	}
	taken, _ := parse.Count(profile.Location{Offset: 1})
	skipped, _ := parse.Count(profile.Location{Offset: 2})
	fmt.Println(branchweight.WeightsNode(branchweight.Fit([]uint64{taken, skipped})))
	// Output: !{!"branch_weights", i32 2500, i32 300}
}

func ExampleOpenSample() {
	s, err := serialize.ReadFile[*profile.Sample](context.Background(), "testdata/monday.prof", nil)
	if err != nil {
		log.Fatal(err)
	}
	var extBinary bytes.Buffer
	if err := serialize.Write(&extBinary, s, nil); err != nil {
		log.Fatal(err)
	}
	data := extBinary.Bytes() // an *os.File would do as well

	file, err := serialize.OpenSample(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		log.Fatal(err)
	}
	parse, err := file.Lookup(funcref.Name("parse"))
	fmt.Println(parse.Total(), err)
	// Output: 1000 <nil>
}

func ExampleReadSample() {
	s, err := serialize.ReadSample(strings.NewReader("main:900:3\n 1: 900 parse:880\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	record, err := s.Lookup(funcref.Name("main"))
	fmt.Println(record.Total(), err)
	// Output: 900 <nil>
}

func ExampleReadError() {
	_, err := serialize.ReadSample(strings.NewReader("main:900:3\n 1: 9OO\n"), &serialize.ReadOptions{Name: "app.prof"})
	if read, ok := errors.AsType[*serialize.ReadError](err); ok {
		fmt.Println(read.Line, errors.Is(err, serialize.ErrMalformed))
	}
	fmt.Println(err)
	// Output:
	// 2 true
	// app.prof:2: malformed input: count "9OO" is not an unsigned decimal number
}

func ExampleMergeFiles() {
	ctx := context.Background()
	files := []serialize.File{{Path: "testdata/monday.prof"}, {Path: "testdata/tuesday.prof", Weight: 2}}
	merged, report, err := serialize.MergeFiles[*profile.Sample](ctx, files, &serialize.MergeOptions{
		OnLoss: func(l profile.Loss) { log.Print(l) },
	})
	if err != nil {
		log.Fatal(err)
	}
	parse, err := merged.Lookup(funcref.Name("parse"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Merged, parse.Total(), merged.Summary().HotThreshold())
	// Output: 2 2800 100
}

func ExampleMerger() {
	ctx := context.Background()
	merger := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{SkipBadInputs: true})
	for name, body := range map[string]string{"a": "f:10:1\n 1: 10\n", "b": "f:5:1\n 1: 5\n", "c": "f:5:1\n 1:"} {
		if err := merger.Add(ctx, name, 1, strings.NewReader(body)); err != nil {
			log.Fatal(err)
		}
	}
	merged, report, err := merger.Result(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("skipped", report.Skipped[0].Input)
	if err := serialize.Write(os.Stdout, merged, &serialize.WriteOptions{Format: serialize.SampleText}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// skipped c
	// f:15:2
	//  1: 15
}

func ExampleFingerprint() {
	for _, text := range []string{"f:1:0\ng:2:0\n", "g:1:0\r\nf:1:0\r\ng:1:0\r\n"} {
		s, err := serialize.ReadSample(strings.NewReader(text), nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%016x\n", serialize.Fingerprint(s))
	}
	// Output:
	// f632e3babcf78cdb
	// f632e3babcf78cdb
}

func ExampleSortedByID() {
	type Type struct{ Name string }
	sizes := map[*Type]int{{"half"}: 2, {"double"}: 8, {"float"}: 4}

	entries, err := serialize.SortedByID(sizes, func(t *Type) string { return t.Name })
	if err != nil {
		log.Fatal(err) // two types have one name
	}
	for t, size := range entries {
		fmt.Println(t.Name, size)
	}
	// Output:
	// double 8
	// float 4
	// half 2
}

func ExampleWriteStringSets() {
	type Decl struct{ ID uint64 }
	extensions := map[*Decl][]string{{9}: {"fp64", "fp16"}, {4}: {"images"}}

	var file bytes.Buffer
	if err := serialize.WriteStringSets(&file, extensions, func(d *Decl) uint64 { return d.ID }, slices.Values); err != nil {
		log.Fatal(err)
	}
	fmt.Println(serialize.ReadStringSets(&file, nil))
	// Output: map[4:[images] 9:[fp16 fp64]] <nil>
}
