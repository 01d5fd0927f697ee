package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxListSize limits a list of inputs or names, and the response files of one
// command line together. It holds a few million paths.
const maxListSize = 256 << 20

// A pendingList is a file that a flag has named, and that is yet to be read.
type pendingList struct {
	path  string
	visit func(line string) error
}

// Lines returns the handler, for flag.Func, of a flag that names a text file or
// "-". [Opener.ReadLists] gives visit the file's lines, trimmed, leaving out
// blank lines and # comments.
func (o *Opener) Lines(visit func(line string) error) func(path string) error {
	return func(path string) error {
		o.lists = append(o.lists, pendingList{path: path, visit: visit})
		return nil
	}
}

// ReadLists reads the files of [Opener.Lines]. It comes after [Opener.Parse], so
// that --max-size holds for them wherever it stands.
func (o *Opener) ReadLists() error {
	for _, list := range o.lists {
		if err := o.readList(list); err != nil {
			return err
		}
	}
	o.lists = nil
	return nil
}

// ReadText reads a small text file, or "-", as UTF-8 without a byte-order mark.
func (o *Opener) ReadText(path string) (string, error) {
	f, err := o.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := readText(f, min(cmp.Or(o.MaxSize, maxListSize), maxListSize))
	if err != nil {
		return "", fmt.Errorf("%s: %w", Printable(path), err)
	}
	return text, nil
}

func (o *Opener) readList(list pendingList) error {
	text, err := o.ReadText(list.path)
	if err != nil {
		return err
	}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		number++
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if err := list.visit(line); err != nil {
			return fmt.Errorf("%s:%d: %w", Printable(list.path), number, err)
		}
	}
	return nil
}

// readText reads at most limit bytes of text. It collects pieces, since a buffer
// that grows would take several times the limit to refuse an endless pipe.
func readText(r io.Reader, limit int64) (string, error) {
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	var pieces []string
	var size int64
	buf := make([]byte, 64<<10)
	for {
		n, err := r.Read(buf)
		size += int64(n)
		pieces = append(pieces, string(buf[:n]))
		switch {
		case bytes.IndexByte(buf[:n], 0) >= 0:
			return "", errors.New("expected text, but found a NUL byte (UTF-16 needs a byte-order mark)")
		case size > limit:
			return "", fmt.Errorf("the text is larger than %d bytes", limit)
		case errors.Is(err, io.EOF):
			return strings.Join(pieces, ""), nil
		case err != nil:
			return "", err
		}
	}
}
