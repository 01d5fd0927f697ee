// Package oracle lets tests run the real tools that pgokit is compared with, and
// find the corpus. A test that lacks either is skipped, or fails if the
// environment sets PGOKIT_REQUIRE_ORACLES. With -short it is always skipped.
package oracle

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// Required reports whether this run must leave nothing out, however slow.
func Required() bool { return os.Getenv("PGOKIT_REQUIRE_ORACLES") != "" }

// RaceDetector reports whether the test runs under the race detector.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Lack skips the test for want of something, or fails it if the run must leave nothing out.
func Lack(t testing.TB, what string) {
	t.Helper()
	if Required() {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

func skipIfShort(t testing.TB, what string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short: not using %s", what)
	}
}

// Tool returns the path of a program on PATH, such as "llvm-profdata-22".
func Tool(t testing.TB, name string) string {
	t.Helper()
	skipIfShort(t, name)
	path, err := exec.LookPath(name)
	if err != nil {
		Lack(t, name)
	}
	return path
}

// Try runs a program and returns its output and its error, if it failed.
func Try(t testing.TB, name string, args ...string) (stdout, stderr []byte, err error) {
	t.Helper()
	var out, diagnostics bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Tool(t, name), args...)
	cmd.Stdout, cmd.Stderr = &out, &diagnostics
	err = cmd.Run()
	return out.Bytes(), diagnostics.Bytes(), err
}

// Run runs a program that must succeed and returns its standard output.
func Run(t testing.TB, name string, args ...string) []byte {
	t.Helper()
	stdout, stderr, err := Try(t, name, args...)
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, stderr)
	}
	return stdout
}

// Root returns the directory that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatal("no go.mod above the working directory")
		}
		dir = filepath.Dir(dir)
	}
}

// Shared returns the files that match a pattern under the "shared" directory
// beside the checkout, such as "corpus/sample/*", in sorted order.
func Shared(t testing.TB, pattern string) []string {
	t.Helper()
	skipIfShort(t, pattern)
	paths, err := filepath.Glob(filepath.Join(Root(t), "..", "shared", filepath.FromSlash(pattern)))
	if err != nil {
		t.Fatal(err)
	}
	if len(paths) == 0 {
		Lack(t, "../shared/"+pattern)
	}
	return paths
}

// TempFile writes data to a new temporary directory and returns the file's path.
func TempFile[T string | []byte](t testing.TB, name string, data T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(data), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// ReadFile returns the content of a file that must exist.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
