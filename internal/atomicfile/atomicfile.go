// Package atomicfile replaces a file whole or not at all.
package atomicfile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// Write calls fill with a temporary file, and renames it to path if all goes
// well. The temporary file is removed as soon as ctx ends, even if fill is busy.
//
// Symbolic links are written through, dangling or not. A file that is replaced
// keeps its permissions and, where the process may give it away, its owner. Its
// other hard links keep the old bytes. A device, a pipe or a path that stands
// for a descriptor cannot be replaced, and is written in place. A file that is
// write-protected is refused.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Stat comes first so that the system decides whether the links may be followed.
	existing, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target := followLinks(path)
	var f *os.File
	switch {
	case isDescriptor(target):
		f, err = openDescriptor(target)
	case existing != nil && !existing.Mode().IsRegular():
		f, err = os.OpenFile(path, os.O_WRONLY, 0)
	case existing != nil && (existing.Mode()&0o222 == 0 || isDenied(path)):
		// A rename asks only the directory. A file that no one may write is protected even from root.
		return &fs.PathError{Op: "replace", Path: path, Err: fs.ErrPermission}
	default:
		dir, _ := filepath.Split(target)
		// The system seeds this generator. Package crypto/rand would add to the size of every program.
		temp := dir + ".pgokit-" + strconv.FormatUint(rand.Uint64(), 36) + ".tmp"
		return naming(path, temp, replace(ctx, target, temp, existing, fill))
	}
	if err == nil {
		err = writeInPlace(ctx, f, fill)
	}
	return naming(path, target, err)
}

// followLinks returns the path that the last of a chain of links names, whether or
// not a file is there. It stops at a descriptor, whose link is only a description.
// Nothing is cleaned, because "link/.." is not ".".
func followLinks(path string) string {
	const maxLinks = 255 // more than any system follows; reached only if they change meanwhile
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target
		}
		path = target
	}
	return path
}

func writeInPlace(ctx context.Context, f *os.File, fill func(io.Writer) error) error {
	// Closing ends a write that is blocked on a pipe.
	stop := context.AfterFunc(ctx, func() { _ = f.Close() })
	defer stop()
	err := cmp.Or(fill(f), f.Close())
	return cmp.Or(ctx.Err(), err)
}

// replace gives path new content, by way of temp. existing describes the file there, or is nil.
func replace(ctx context.Context, path, temp string, existing fs.FileInfo, fill func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if existing != nil {
		mode = 0o600 // until it has the old file's owner and permissions
	}
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// After the rename, both steps fail and do no harm.
	discard := sync.OnceFunc(func() {
		_ = f.Close()
		_ = os.Remove(temp)
	})
	defer discard()
	stop := context.AfterFunc(ctx, discard)
	defer stop()

	err = complete(f, existing, fill)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// complete fills the temporary file and closes it.
func complete(f *os.File, existing fs.FileInfo, fill func(io.Writer) error) error {
	if existing != nil {
		copyOwner(f, existing)
		if err := f.Chmod(existing.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(f); err != nil {
		return err
	}
	// Without this, a crash soon after the rename can leave neither the old bytes nor the new.
	err := f.Sync()
	cannotSync := errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
	if err != nil && !cannotSync {
		return err
	}
	return f.Close()
}

// naming makes an error about the file that was opened name the caller's path.
// A temporary name would mean nothing to the reader of the message.
func naming(path, opened string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == opened {
		return &fs.PathError{Op: failed.Op, Path: path, Err: failed.Err}
	}
	if failed, ok := errors.AsType[*os.LinkError](err); ok && failed.Old == opened {
		return &fs.PathError{Op: failed.Op, Path: path, Err: failed.Err}
	}
	return err
}
