package samples

import (
	"testing"

	"pgregory.net/rapid"
)

func TestNextNameIsTheNumberInTheTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := NewDraft()
		names := rapid.SampledFrom([]string{"", "a", "b", "ab"})
		for _, name := range rapid.SliceOf(names).Draw(t, "names") {
			if rapid.Bool().Draw(t, "another input adds a GUID") {
				d.Table.Add(Symbol{GUID: 1})
			}
			if got, want := d.NextName([]byte(name)), d.Table.Name([]byte(name)); got != want {
				t.Fatalf("%q is number %d, want %d", name, got, want)
			}
		}
	})
}
