package cli

import (
	"context"
	"os"
	"sync"
)

// tempDirs are the folders that [Main] removes before it dies of a signal.
type tempDirs struct {
	mu    sync.Mutex
	paths []string
}

type tempDirsKey struct{}

// TempDir is [os.MkdirTemp] for a folder that is removed even if a signal ends
// the process before the command can do that. Give it to a child process too,
// which would leave its own temporary files behind.
func TempDir(ctx context.Context, pattern string) (string, error) {
	dirs, underMain := ctx.Value(tempDirsKey{}).(*tempDirs)
	if !underMain {
		return os.MkdirTemp("", pattern)
	}
	dirs.mu.Lock()
	defer dirs.mu.Unlock()
	path, err := os.MkdirTemp("", pattern)
	if err == nil {
		dirs.paths = append(dirs.paths, path)
	}
	return path, err
}

// removeForGood keeps the lock, so that no folder is made in the moment that is left.
func (d *tempDirs) removeForGood() {
	d.mu.Lock()
	for _, path := range d.paths {
		_ = os.RemoveAll(path) // nothing can be done about a failure
	}
}
