//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func writing(text string, then error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, then)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got := string(oracle.ReadFile(t, path)); got != want {
		t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func wantLink(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Readlink(path); err != nil {
		t.Errorf("the link is gone: %v", err)
	}
}

func TestReplaceThroughLink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("target", []byte("old"), 0o600), os.Chmod("target", 0o640), os.Symlink("target", "link"))
	if err := Write(t.Context(), "link", writing("new", syscall.ENOSPC)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	wantContent(t, "target", "old")
	must(t, Write(t.Context(), "link", writing("new", nil)))
	wantContent(t, "target", "new")
	wantEntries(t, ".", "link", "target")
	if info, _ := os.Stat("target"); info.Mode().Perm() != 0o640 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestDanglingLinksAreWrittenThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("real/deep", 0o777), os.Symlink("real/deep", "short"),
		os.Symlink("../second", "real/deep/first"), os.Symlink("target", "real/second"))
	must(t, Write(t.Context(), "short/first", writing("new", nil)))
	wantContent(t, "real/target", "new")
	wantLink(t, "real/deep/first")
	wantLink(t, "real/second")

	must(t, Write(t.Context(), "short/../other", writing("other", nil)))
	wantEntries(t, "real", "deep", "other", "second", "target")

	must(t, os.Symlink("loop", "loop"))
	if err := Write(t.Context(), "loop", writing("x", nil)); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop gave %v", err)
	}
	wantLink(t, "loop")
}

func TestDescriptorsAreWrittenInPlace(t *testing.T) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("the system has no /proc")
	}
	t.Chdir(t.TempDir())
	must(t, os.Symlink("/proc/self/fd", "descriptors"))
	for name, flags := range map[string]int{"truncated": os.O_TRUNC, "appended": os.O_APPEND} {
		log, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags, 0o666)
		must(t, err)
		link := name + ".link"
		must(t, os.Symlink(fmt.Sprint("/proc/self/fd/", log.Fd()), link),
			writing("before ", nil)(log),
			Write(t.Context(), link, writing("by link ", nil)),
			Write(t.Context(), fmt.Sprint("descriptors/", log.Fd()), writing("by folder ", nil)),
			writing("after", nil)(log),
			log.Close())
		wantContent(t, name, "before by link by folder after")
		wantLink(t, link)
	}
}

func TestOwnerStaysAndHardLinksSplit(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("out", []byte("old"), 0o666), os.Link("out", "backup"))
	const user, group = 12345, 54321
	givenAway := os.Chown("out", user, group) == nil
	must(t, Write(t.Context(), "out", writing("new", nil)))
	wantContent(t, "backup", "old")
	if !givenAway {
		t.Skip("only root can give a file away")
	}
	info, err := os.Stat("out")
	must(t, err)
	if stat := info.Sys().(*syscall.Stat_t); stat.Uid != user || stat.Gid != group {
		t.Errorf("the owner is %d:%d", stat.Uid, stat.Gid)
	}
}

func TestFailedRenameShowsNoTemporaryName(t *testing.T) {
	t.Chdir(t.TempDir())
	err := Write(t.Context(), "out", func(io.Writer) error { return os.Mkdir("out", 0o777) })
	if err == nil || !strings.HasPrefix(err.Error(), "rename out: ") || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got %v", err)
	}
	wantEntries(t, ".", "out")
}

func TestFileIsSyncedBeforeTheRename(t *testing.T) {
	t.Chdir(t.TempDir())
	// Only the first call on a file that was closed behind its back can tell.
	err := Write(t.Context(), "out", func(w io.Writer) error { return w.(*os.File).Close() })
	if failed, ok := errors.AsType[*fs.PathError](err); !ok || failed.Op != "sync" {
		t.Errorf("got %v", err)
	}
	wantEntries(t, ".")
}

func TestEndedContextRemovesTheFileAtOnce(t *testing.T) {
	path := oracle.TempFile(t, "out", "old")
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		err := Write(ctx, path, func(io.Writer) error {
			cancel()
			synctest.Wait()
			wantEntries(t, filepath.Dir(path), "out")
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	wantContent(t, path, "old")
}

func TestPipeIsWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o666))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close() //nolint:errcheck // only read
	must(t, Write(t.Context(), "pipe", writing("new", nil)))
	if got, err := io.ReadAll(reader); string(got) != "new" {
		t.Errorf("the pipe gave %q, %v", got, err)
	}
	if err := Write(t.Context(), "pipe", writing("", syscall.ENOSPC)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

func TestErrors(t *testing.T) {
	if err := Write(t.Context(), t.TempDir(), writing("x", nil)); err == nil {
		t.Error("a directory was replaced")
	}
	aboutInput := &fs.PathError{Op: "read", Path: "input", Err: syscall.EIO}
	if err := Write(t.Context(), filepath.Join(t.TempDir(), "out"), writing("x", aboutInput)); !errors.Is(err, aboutInput) {
		t.Errorf("an error about another file became %v", err)
	}
	path := filepath.Join(t.TempDir(), "missing", "out")
	err := Write(t.Context(), path, writing("x", nil))
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestAWriteProtectedFileIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	must(t, os.WriteFile(path, []byte("old"), 0o444), os.Symlink("out", filepath.Join(dir, "link")))
	for _, name := range []string{"out", "link"} {
		if err := Write(t.Context(), filepath.Join(dir, name), writing("new", nil)); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	wantContent(t, path, "old")
	wantEntries(t, dir, "link", "out")
}
