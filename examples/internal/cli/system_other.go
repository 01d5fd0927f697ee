//go:build !unix

package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func endingSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

func die(os.Signal) { os.Exit(1) }

// An identity is the same for all the paths of one file or directory, hard links aside.
type identity string

func identify(path string, _ fs.FileInfo) identity {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return identity(path)
}

func isLinkLoop(error) bool { return false }
