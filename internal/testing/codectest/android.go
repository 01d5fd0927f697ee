package codectest

import (
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// AndroidSample returns the sum of the corpus's Android sample profiles.
func AndroidSample(t testing.TB) *profile.Sample {
	t.Helper()
	var files []serialize.File
	for _, path := range oracle.Shared(t, "corpus/android-sample/*") {
		files = append(files, serialize.File{Path: path})
	}
	merged, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), files, nil)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

// AndroidNames returns each use of a name in [AndroidSample], in the order of a file.
func AndroidNames(t testing.TB) [][]byte {
	t.Helper()
	p := SampleData(AndroidSample(t))
	var names [][]byte
	for _, function := range p.ByFallingTotal() {
		for _, e := range p.Functions[function].Entries {
			if e.Key.HasSym() {
				names = append(names, []byte(p.Symbols[e.Sym].Name))
			}
		}
	}
	return names
}
