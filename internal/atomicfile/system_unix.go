//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// descriptorFolder returns the folder, such as /proc/7/fd, in which a path stands
// for a descriptor, or "" if it does not.
func descriptorFolder(name string) string {
	dir, number := filepath.Split(name)
	if _, err := strconv.ParseUint(number, 10, 31); err != nil {
		return ""
	}
	if wd, err := os.Getwd(); err == nil && !filepath.IsAbs(dir) {
		dir = wd + "/" + dir
	}
	dir, _ = filepath.EvalSymlinks(dir)
	for _, pattern := range []string{"/dev/fd", "/proc/*/fd", "/proc/*/task/*/fd"} {
		if matched, _ := path.Match(pattern, dir); matched {
			return dir
		}
	}
	return ""
}

func isDescriptor(name string) bool { return descriptorFolder(name) != "" }

// openDescriptor opens a path that stands for a descriptor. One of this process
// is duplicated: opening its file afresh would write at a position of its own,
// over what the caller has written or will write.
func openDescriptor(name string) (*os.File, error) {
	folder := descriptorFolder(name)
	self, _ := os.Readlink("/proc/self")
	isOurs := folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/"+self+"/")
	if !isOurs {
		return os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	}
	number, err := strconv.Atoi(filepath.Base(name))
	if err != nil {
		return nil, err
	}
	// The lock keeps a child process from inheriting the duplicate.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	duplicate, err := syscall.Dup(number)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	syscall.CloseOnExec(duplicate)
	return os.NewFile(uintptr(duplicate), name), nil
}

// copyOwner does what it may: only root can give a file away, but anyone can
// give it to one of their own groups.
func copyOwner(f *os.File, from fs.FileInfo) {
	stat, ok := from.Sys().(*syscall.Stat_t)
	if ok && f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid))
	}
}

// isDenied reports whether the process lacks the permission to write a file.
func isDenied(name string) bool {
	const writeOK = 2
	return errors.Is(syscall.Access(name, writeOK), fs.ErrPermission)
}
