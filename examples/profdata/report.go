package main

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

// A lossLog prints the first losses of each kind, and counts the rest.
type lossLog struct {
	w    io.Writer
	seen map[profile.LossKind]int
}

func newLossLog(w io.Writer) *lossLog { return &lossLog{w, map[profile.LossKind]int{}} }

func (l *lossLog) add(loss profile.Loss) {
	if l.seen[loss.Kind]++; l.seen[loss.Kind] <= linesPerKind {
		fmt.Fprintln(l.w, "warning:", loss)
	}
}

func (l *lossLog) close() {
	for _, kind := range slices.Sorted(maps.Keys(l.seen)) {
		if more := l.seen[kind] - linesPerKind; more > 0 {
			fmt.Fprintf(l.w, "warning: %v: and %d more\n", kind, more)
		}
	}
}

func listEmpty(w io.Writer, names []string) {
	for _, name := range names[:min(len(names), linesPerKind)] {
		fmt.Fprintf(w, "note: %s is empty\n", name)
	}
	if more := len(names) - linesPerKind; more > 0 {
		fmt.Fprintf(w, "note: and %d more are empty\n", more)
	}
}

// progressLine returns a callback that keeps one line of w up to date, and a
// function that erases the line. Both do nothing unless w is a terminal.
func progressLine(w io.Writer) (update func(serialize.Progress), erase func()) {
	if !isTerminal(w) {
		return nil, func() {}
	}
	const eraseLine = "\r\x1b[K"
	var shown time.Time
	return func(p serialize.Progress) {
			if time.Since(shown) > 100*time.Millisecond || p.Done == p.Total {
				fmt.Fprintf(w, "%smerging: %d of %d files, %.1f MB", eraseLine, p.Done, p.Total, float64(p.Bytes)/1e6)
				shown = time.Now()
			}
		}, func() {
			fmt.Fprint(w, eraseLine)
		}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
