// Package preprofile reads and writes "GO PREPROFILE V1", the text that the Go
// toolchain makes of a pprof profile for its compiler. After the header, each
// edge is three lines: the caller, the callee, and the offset and weight.
package preprofile

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

const (
	magic  = "GO PREPROFILE "
	header = magic + "V1"
)

// Holds reports whether the compiler reads a name back as it was written. There
// is no escaping, and it splits lines with a default bufio.Scanner.
func Holds(name string) bool {
	return len(name) < bufio.MaxScanTokenSize && !strings.Contains(name, "\n") && !strings.HasSuffix(name, "\r")
}

// Write writes the graph as "go tool preprofile" would.
func Write(w io.Writer, g *callgraph.Graph) error {
	names := g.Names()
	for _, name := range names {
		if !Holds(name) {
			return fault.Refuse("the name %s has a line break, or is too long for the Go compiler", fault.Quote(name))
		}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	out.WriteString(header + "\n")
	for _, e := range g.Edges() {
		b := out.AvailableBuffer()
		b = append(b, names[e.Caller]...)
		b = append(b, '\n')
		b = append(b, names[e.Callee]...)
		b = append(b, '\n')
		b = strconv.AppendInt(b, e.Offset, 10)
		b = append(b, ' ')
		b = strconv.AppendInt(b, e.Weight, 10)
		b = append(b, '\n')
		if _, err := out.Write(b); err != nil {
			return err
		}
	}
	return out.Flush()
}
