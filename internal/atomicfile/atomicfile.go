// Package atomicfile replaces a file whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write calls fill with a temporary file, and renames it to path if all goes
// well. An existing file keeps its permissions, and a symbolic link its target.
// A device or pipe, which cannot be replaced, is written in place.
func Write(path string, fill func(io.Writer) error) error {
	existing, statErr := os.Stat(path)
	if statErr == nil && !existing.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(f), f.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}

	temp := filepath.Join(filepath.Dir(path), ".pgokit-"+rand.Text()+".tmp")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		if statErr == nil {
			err = f.Chmod(existing.Mode().Perm())
		}
		if err == nil {
			err = fill(f)
		}
		if closeErr := f.Close(); err == nil {
			err = closeErr
		}
		if err == nil {
			err = os.Rename(temp, path)
		}
		if err != nil {
			_ = os.Remove(temp) // the first error is the one to report
		}
	}
	// The temporary name would mean nothing to the reader of the message.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temp {
		return &fs.PathError{Op: failed.Op, Path: path, Err: failed.Err}
	}
	return err
}
