package llvmir

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
)

// A splice replaces part of the text with a prefix and, unless the node is zero,
// that node's number.
type splice struct {
	start, end int
	prefix     string
	node       branchweight.Node
}

// WriteTo writes the module's text with the changes that were asked for. Every
// other byte stays as it was read, the definitions of replaced nodes included. New
// nodes are defined at the end, each once, and numbered in the order of the text,
// so the order of the changes does not matter.
func (m *Module) WriteTo(w io.Writer) (int64, error) {
	counted := countingWriter{w: w}
	out := bufio.NewWriterSize(&counted, 64<<10)
	nodes := definitions{
		metadata: &m.metadata,
		next:     m.metadata.highest,
		numbers:  map[string]string{},
		newline:  m.newline(),
	}

	splices, unlisted := m.flagSplices()
	splices = append(splices, m.profSplices()...)
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	m.writeSpliced(out, splices, &nodes)

	if len(unlisted) > 0 {
		var numbers []string
		for _, flag := range unlisted {
			numbers = append(numbers, nodes.number(flag))
		}
		nodes.text.WriteString("!llvm.module.flags = !{" + strings.Join(numbers, ", ") + "}" + nodes.newline)
	}
	if nodes.text.Len() > 0 && !strings.HasSuffix(m.text, "\n") {
		out.WriteString(nodes.newline)
	}
	out.WriteString(nodes.text.String())
	err := out.Flush()
	return counted.n, err
}

// newline returns the line ending of the text's first line.
func (m *Module) newline() string {
	line, _, _ := strings.Cut(m.text, "\n")
	if strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

// writeSpliced writes the text with the splices, which are in its order.
func (m *Module) writeSpliced(out *bufio.Writer, splices []splice, nodes *definitions) {
	const separators = " \t\r\n,;{}"
	copied := 0
	for _, s := range splices {
		out.WriteString(m.text[copied:s.start])
		out.WriteString(s.prefix)
		if !s.node.IsZero() {
			out.WriteString(nodes.number(s.node))
		}
		copied = s.end
		// What was cut may have been all that kept two tokens apart.
		if copied < len(m.text) && strings.IndexByte(separators, m.text[copied]) < 0 {
			out.WriteByte(' ')
		}
	}
	out.WriteString(m.text[copied:])
}

func (m *Module) profSplices() []splice {
	splices := make([]splice, 0, len(m.profs))
	for _, p := range m.profs {
		if p.edit == nil {
			continue
		}
		if len(p.written) == 0 {
			splices = append(splices, *p.edit)
		}
		// The last attachment gets the new number, and the others are cut.
		for i, a := range p.written {
			if i == len(p.written)-1 && !p.edit.node.IsZero() {
				splices = append(splices, splice{start: a.value, end: a.end, node: p.edit.node})
			} else {
				splices = append(splices, splice{start: a.from, end: a.end})
			}
		}
	}
	return splices
}

// flagSplices also returns the new flags for which the text has no list.
func (m *Module) flagSplices() (splices []splice, unlisted []branchweight.Node) {
	separator := ""
	if m.flags.listed {
		separator = ", "
	}
	// By falling key, so that ProfileSummary comes before CSProfileSummary, whichever was set first.
	flags := slices.Clone(m.flags.all)
	slices.SortStableFunc(flags, func(a, b flag) int { return cmp.Compare(b.key, a.key) })
	for _, f := range flags {
		if !f.replaced {
			continue
		}
		switch {
		case f.start > 0:
			splices = append(splices, splice{start: f.start, end: f.end, node: f.node})
		case m.flags.insertAt > 0:
			at := m.flags.insertAt
			splices = append(splices, splice{start: at, end: at, prefix: separator, node: f.node})
			separator = ", "
		default:
			unlisted = append(unlisted, f.node)
		}
	}
	return splices, unlisted
}

// definitions collects the lines that define new nodes.
type definitions struct {
	metadata *metadata
	next     uint32
	numbers  map[string]string // by the node's text
	newline  string
	text     strings.Builder
}

// number returns "!7" for a node, and defines it and those nested in it if they are new.
func (d *definitions) number(node branchweight.Node) string {
	operands := make([]string, node.Len())
	for i := range operands {
		if operand := node.Operand(i); operand.Kind() == branchweight.OperandNode {
			operands[i] = d.number(operand.Node())
		} else {
			operands[i] = operand.String()
		}
	}
	list := strings.Join(operands, ", ")
	if number, defined := d.numbers[list]; defined {
		return number
	}

	for d.metadata.find(d.next) != 0 {
		d.next++ // after the highest number there is, this wraps to 0
	}
	number := "!" + strconv.FormatUint(uint64(d.next), 10)
	d.next++
	d.numbers[list] = number
	for _, part := range [...]string{number, " = !{", list, "}", d.newline} {
		d.text.WriteString(part)
	}
	return number
}

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}
