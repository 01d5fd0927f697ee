package loss

import (
	"slices"
	"testing"

	"github.com/pgokit/pgokit/funcref"
)

func TestReport(t *testing.T) {
	var got []Loss
	for _, f := range []Func{nil, func(l Loss) { got = append(got, l) }} {
		f.Report(Cut, funcref.Name("g"), 1, "second")
		f.Report(Cut, funcref.Name("g"), 0, "nothing")
		f.Report(Cut, funcref.Name("f"), 2, "%s", "first")
	}
	slices.SortFunc(got, Compare)
	if len(got) != 2 || got[0].Detail != "first" || got[0].Count != 2 {
		t.Errorf("got %v", got)
	}
}
