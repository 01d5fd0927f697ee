package serialize_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// parseCounters is an instrumentation profile as text: a function, its hash, and two counters.
const parseCounters = ":ir\nparse\n1234\n2\n90\n10\n"

func ExampleWrite() {
	// The input is out of order, and has parse twice.
	s, err := serialize.ReadSample(strings.NewReader("parse:10:1\n 2: 10\nmain:5:1\n 1: 5\nparse:90:9\n 1: 90\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := serialize.Write(os.Stdout, s, &serialize.WriteOptions{Format: serialize.SampleText}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// parse:100:10
	//  1: 90
	//  2: 10
	// main:5:1
	//  1: 5
}

func ExampleWriteFile() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	counters, err := serialize.ReadInstr(strings.NewReader(parseCounters), nil)
	if err != nil {
		log.Fatal(err)
	}

	// The format is the model's default, here indexed, in a version that LLVM 16 reads.
	path := filepath.Join(dir, "app.profdata")
	opts := &serialize.WriteOptions{LLVM: 16, OnLoss: func(l profile.Loss) { log.Print(l) }}
	if err := serialize.WriteFile(ctx, path, counters, opts); err != nil {
		log.Fatal(err)
	}

	written, err := serialize.ReadFile[*profile.Instr](ctx, path, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("version", written.Version())
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	// Output: version 9
}

func ExampleReadFile() {
	// With profile.Profile as the type, the file decides the model.
	p, err := serialize.ReadFile[profile.Profile](context.Background(), "testdata/monday.prof", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Kind())

	_, err = serialize.ReadFile[*profile.Instr](context.Background(), "testdata/monday.prof", nil)
	fmt.Println(errors.Is(err, serialize.ErrWrongKind))
	// Output:
	// sample
	// true
}

func ExampleReadInstr() {
	// Raw and indexed files are read by the same call.
	counters, err := serialize.ReadInstr(strings.NewReader(parseCounters), nil)
	if err != nil {
		log.Fatal(err)
	}
	for record := range counters.Records() {
		fmt.Println(record.Function(), record.Hash(), record.Counters())
	}
	// Output: parse 1234 [90 10]
}

func ExampleOpenInstr() {
	counters, err := serialize.ReadInstr(strings.NewReader(parseCounters), nil)
	if err != nil {
		log.Fatal(err)
	}
	var indexed bytes.Buffer
	if err := serialize.Write(&indexed, counters, nil); err != nil {
		log.Fatal(err)
	}
	data := indexed.Bytes() // an *os.File would do as well

	file, err := serialize.OpenInstr(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		log.Fatal(err)
	}
	record, err := file.Lookup(funcref.Name("parse"), 1234)
	fmt.Println(record.Counters(), err)

	// Another hash means that the function has changed since it was profiled.
	_, err = file.Lookup(funcref.Name("parse"), 5678)
	fmt.Println(errors.Is(err, profile.ErrHashMismatch))
	// Output:
	// [90 10] <nil>
	// true
}
