//go:build unix

package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func endingSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}

// die ends the process by the signal itself, which tells a shell to stop its loop too.
func die(received os.Signal) {
	number := received.(syscall.Signal)
	signal.Reset(number)
	if syscall.Kill(os.Getpid(), number) == nil {
		time.Sleep(100 * time.Millisecond) // another thread may be the one to take it
	}
	// The signal was ignored at the start, or this is the first process of a container.
	os.Exit(128 + int(number))
}

// An identity is the same for all the paths of one file or directory.
type identity struct{ device, inode uint64 }

func identify(_ string, info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{device: uint64(stat.Dev), inode: uint64(stat.Ino)} //nolint:unconvert // the types vary by system
}

func isLinkLoop(err error) bool { return errors.Is(err, syscall.ELOOP) }
