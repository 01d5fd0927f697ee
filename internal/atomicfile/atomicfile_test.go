//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func writing(text string, then error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, then)
	}
}

func TestReplaceThroughLink(t *testing.T) {
	target := oracle.TempFile(t, "target", "old")
	link := filepath.Join(filepath.Dir(target), "link")
	if err := errors.Join(os.Chmod(target, 0o600), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		err  error
		want string
	}{{syscall.ENOSPC, "old"}, {nil, "new"}} {
		err := Write(link, writing("new", step.err))
		entries, _ := os.ReadDir(filepath.Dir(target))
		info, _ := os.Stat(target)
		if got := string(oracle.ReadFile(t, target)); !errors.Is(err, step.err) || got != step.want || len(entries) != 2 || info.Mode().Perm() != 0o600 {
			t.Errorf("error %v, content %q, mode %v, directory %v", err, got, info.Mode(), entries)
		}
	}
}

func TestDevicesAndErrors(t *testing.T) {
	if err := Write(os.DevNull, writing("x", nil)); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat("/dev/full"); err == nil && !errors.Is(Write("/dev/full", writing("x", nil)), syscall.ENOSPC) {
		t.Error("a full device gave no error")
	}
	if err := Write(t.TempDir(), writing("x", nil)); err == nil {
		t.Error("a directory was replaced")
	}
	path := filepath.Join(t.TempDir(), "missing", "out")
	if err := Write(path, writing("x", nil)); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}
