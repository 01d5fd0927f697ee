//go:build !unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

func isDescriptor(string) bool { return false }

func openDescriptor(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func copyOwner(*os.File, fs.FileInfo) {}

func isDenied(string) bool { return false }
