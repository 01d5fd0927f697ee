package native_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile/rematch"
)

// sitesOf lists a function's lines: "2>g" calls g, and "3*" is an indirect call.
func sitesOf(f rematch.Function) string {
	var sites []string
	for _, s := range f.Sites {
		site := fmt.Sprint(s.Location.Offset)
		if !s.Callee.IsZero() {
			site += ">" + s.Callee.String()
		} else if s.Indirect {
			site += "*"
		}
		sites = append(sites, site)
	}
	slices.Sort(sites)
	return strings.Join(slices.Compact(sites), " ")
}

func TestDescribe(t *testing.T) {
	program, err := openInstrumented(t, "lines").Describe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range program.Functions {
		got = append(got, fmt.Sprintf("%v %t: %s", f.Name, f.Partial, sitesOf(f)))
	}
	slices.Sort(got)
	if want := []string{"odd true: 1 2 2>imported 3", "shared false: 0", "work false: 0 1>odd 2 2>other 3 3*"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	// The file of "other" has no line tables.
	for name, want := range map[string]bool{"work": true, "deleted": true, "other": false, "imported": false} {
		if program.Covers(funcref.Name(name)) != want {
			t.Errorf("covering %s is not %t", name, want)
		}
	}
}

func TestDescribeRefusesProbes(t *testing.T) {
	probed := codectest.Sample(t, "work:5:1\n 1: 5\n !CFGChecksum: 9\n")
	if _, err := openInstrumented(t, "lines").Describe(t.Context(), probed); !errors.Is(err, errors.ErrUnsupported) {
		t.Error(err)
	}
}
