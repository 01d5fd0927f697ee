//go:build ignore

// Report turns the output of "go test -json" back into that of "go test", and
// appends to the file that is its argument the reasons for which tests were skipped.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

type event struct{ Action, Package, Test, Output string }

type test struct{ pkg, name string }

func main() {
	printed := map[test][]string{}   // by the tests that are still running
	skipped := map[string][]string{} // tests, by the reason
	for events := json.NewDecoder(os.Stdin); ; {
		var e event
		err := events.Decode(&e)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			log.Fatal(err)
		}
		t := test{pkg: e.Package, name: e.Test}
		switch {
		case e.Test == "":
			if e.Output != "PASS\n" {
				fmt.Print(e.Output)
			}
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
			printed[t] = append(printed[t], e.Output)
		case e.Action == "fail":
			fmt.Print(strings.Join(printed[t], ""))
			delete(printed, t)
		case e.Action == "skip":
			why := reason(printed[t])
			skipped[why] = append(skipped[why], e.Test)
			delete(printed, t)
		case e.Action == "pass":
			delete(printed, t)
		}
	}
	// What is left never ended: a panic or a timeout took the process.
	for _, lines := range printed {
		fmt.Print(strings.Join(lines, ""))
	}
	if err := appendSkipped(os.Args[1], skipped); err != nil {
		log.Fatal(err)
	}
}

// reason finds the message of t.Skip, which is the last before "--- SKIP".
func reason(lines []string) string {
	for _, line := range slices.Backward(lines) {
		if _, message, ok := strings.Cut(line, ".go:"); ok {
			_, message, _ = strings.Cut(message, ": ")
			return strings.TrimSpace(message)
		}
	}
	return "no reason given"
}

func appendSkipped(path string, skipped map[string][]string) error {
	const mostNamed = 3
	var list strings.Builder
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		tests := slices.Sorted(slices.Values(skipped[why]))
		fmt.Fprintf(&list, "%s: %s", why, strings.Join(tests[:min(len(tests), mostNamed)], ", "))
		if len(tests) > mostNamed {
			fmt.Fprintf(&list, " and %d more", len(tests)-mostNamed)
		}
		list.WriteString("\n")
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(list.String())
	return errors.Join(err, f.Close())
}
