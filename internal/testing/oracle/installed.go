package oracle

import (
	"os"
	"testing"
)

// Installed returns the path of a file that a package installs, such as a library's
// source. Like [Tool], it skips or fails the test if the file is missing.
func Installed(t testing.TB, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Lack(t, path)
	}
	return path
}
