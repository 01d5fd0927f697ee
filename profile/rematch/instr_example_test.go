package rematch_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

func ExampleInstr() {
	// Each record is a name, a hash, the number of counters, and the counters.
	old, err := serialize.ReadInstr(strings.NewReader(":ir\n/ci/1/lex.c;peek\n7\n1\n900\nmain\n8\n1\n100\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	today, err := serialize.ReadInstr(strings.NewReader(":ir\n/ci/2/lex.c;peek\n7\n1\n0\nmain\n8\n1\n0\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	repaired, report, err := rematch.Instr(context.Background(), old, today, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f%% applied, and %.0f%% does now\n", 100*report.ShareBefore(), 100*report.ShareAfter())
	for record := range repaired.Records() {
		fmt.Println(record.Function(), record.Counters())
	}
	// Output:
	// 10% applied, and 100% does now
	// /ci/2/lex.c;peek [900]
	// main [100]
}
