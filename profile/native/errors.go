package native

import (
	"errors"

	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// The causes that callers branch on. Each error that has one also names the cure.
// An input that cannot be read gives a serialize.ReadError, with that package's causes.
var (
	// ErrNoDebugInfo means that the executable has no DWARF, or none with the linkage
	// names and start lines that a compiler looks counts up by.
	ErrNoDebugInfo = elffile.ErrNoDebugInfo
	// ErrMismatch means that a recording or a debug file is of another build of the executable.
	ErrMismatch = elffile.ErrMismatch
	// ErrNoSamples means that a recording has no samples in the executable.
	ErrNoSamples = errors.New("no samples of the executable")
)
