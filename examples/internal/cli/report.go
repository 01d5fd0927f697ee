package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// linesPerKind keeps a fleet's worth of warnings to a few lines.
const linesPerKind = 5

// A LossLog prints the first losses of each kind, and counts the rest.
type LossLog struct {
	w      io.Writer
	prefix string
	seen   map[profile.LossKind]int
}

// NewLossLog returns a log whose lines start with a prefix, such as "warning:".
func NewLossLog(w io.Writer, prefix string) *LossLog {
	return &LossLog{w: w, prefix: prefix, seen: map[profile.LossKind]int{}}
}

// Add logs a loss. It fits the OnLoss field of any options.
func (l *LossLog) Add(loss profile.Loss) {
	l.seen[loss.Kind]++
	if l.seen[loss.Kind] <= linesPerKind {
		fmt.Fprintln(l.w, l.prefix, escapeControls(loss.String(), ""))
	}
}

// Close says how many losses were not printed.
func (l *LossLog) Close() {
	for _, kind := range slices.Sorted(maps.Keys(l.seen)) {
		if more := l.seen[kind] - linesPerKind; more > 0 {
			fmt.Fprintf(l.w, "%s %v: and %d more\n", l.prefix, kind, more)
		}
	}
}

// ListEmpty names the first few of the inputs that were empty, after a prefix such as "note:".
func ListEmpty(w io.Writer, prefix string, names []string) {
	for _, name := range names[:min(len(names), linesPerKind)] {
		fmt.Fprintf(w, "%s %s is empty\n", prefix, Printable(name))
	}
	if more := len(names) - linesPerKind; more > 0 {
		fmt.Fprintf(w, "%s and %d more are empty\n", prefix, more)
	}
}

// ProgressLine returns a callback that keeps one line of w up to date, and a
// function that erases the line. Both do nothing unless w is a terminal.
func ProgressLine(w io.Writer) (update func(serialize.Progress), erase func()) {
	if !IsTerminal(w) {
		return nil, func() {}
	}
	const eraseLine = "\r\x1b[K"
	var shown time.Time
	update = func(p serialize.Progress) {
		if time.Since(shown) > 100*time.Millisecond || p.Done == p.Total {
			fmt.Fprintf(w, "%smerging: %d of %d files, %.1f MB", eraseLine, p.Done, p.Total, float64(p.Bytes)/1e6)
			shown = time.Now()
		}
	}
	return update, func() { fmt.Fprint(w, eraseLine) }
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
