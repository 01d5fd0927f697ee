// Gojq profiles queries of JSON: grouping, or else work on strings.
package main

import (
	"fmt"
	"log"

	"github.com/itchyny/gojq"

	"example.com/programs/load"
)

func main() {
	var records []any
	for i := range 1000 {
		records = append(records, map[string]any{"id": i, "name": fmt.Sprint("user-", i*7919%1000), "tags": []any{i % 3, i % 7}})
	}
	job := func(text string) func() {
		query, err := gojq.Parse(text)
		load.Check(err)
		code, err := gojq.Compile(query)
		load.Check(err)
		return func() {
			results := code.Run(records)
			for value, ok := results.Next(); ok; value, ok = results.Next() {
				if err, failed := value.(error); failed {
					log.Fatal(err)
				}
			}
		}
	}
	load.Run(
		job(`map(select(.id % 3 != 0) | {name, sum: (.tags | add)}) | group_by(.sum) | map(length)`),
		job(`map(tojson | fromjson | .name | ascii_upcase | split("-") | join("_")) | unique | length`),
	)
}
