package serialize_test

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func filesOf(paths ...string) []serialize.File {
	var files []serialize.File
	for _, path := range paths {
		files = append(files, serialize.File{Path: path})
	}
	return files
}

func mergeSampleFiles(t testing.TB, paths ...string) *profile.Sample {
	t.Helper()
	merged, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), filesOf(paths...), nil)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

// BenchmarkAndroidSample times each stage alone, for profiling.
func BenchmarkAndroidSample(b *testing.B) {
	paths := oracle.Shared(b, "corpus/android-sample/*")
	merged := mergeSampleFiles(b, paths...)
	b.Run("merge", func(b *testing.B) {
		for b.Loop() {
			mergeSampleFiles(b, paths...)
		}
	})
	for _, format := range []serialize.Format{serialize.SampleExtBinary, serialize.SampleText} {
		path, opts := filepath.Join(b.TempDir(), "merged"), &serialize.WriteOptions{Format: format}
		if err := serialize.WriteFile(b.Context(), path, merged, opts); err != nil {
			b.Fatal(err)
		}
		b.Run("read-"+format.String(), func(b *testing.B) {
			for b.Loop() {
				mergeSampleFiles(b, path)
			}
		})
		b.Run("write-"+format.String(), func(b *testing.B) {
			for b.Loop() {
				if err := serialize.Write(io.Discard, merged, opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
