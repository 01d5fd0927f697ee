package project

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A package-level regular expression, or a table that holds every codec, is linked
// into each program that imports its package. This test notices.
func TestACompilerPaysOnlyForWhatItCalls(t *testing.T) {
	const most = 1_500_000 // bytes
	sizeOf := func(program string) int64 {
		path := filepath.Join(t.TempDir(), program)
		oracle.Run(t, "go", "build", "-o", path, "./testdata/size/"+program)
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	added := sizeOf("compiler") - sizeOf("bare")
	t.Logf("pgokit adds %d bytes", added)
	if added > most {
		t.Errorf("that is more than %d", most)
	}
}
