package branchweight

import (
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/internal/irtoken"
)

// String returns the node as LLVM spells it, on one line. It may follow "!prof"
// or "!7 =" in a module. The zero Node gives "".
func (n Node) String() string { return string(n.appendText(nil)) }

// AppendText appends the text of [Node.String]. It never fails.
func (n Node) AppendText(b []byte) ([]byte, error) { return n.appendText(b), nil }

// MarshalText returns the text of [Node.String]. It never fails.
func (n Node) MarshalText() ([]byte, error) { return n.appendText(nil), nil }

// UnmarshalText is [ParseNode], except that empty text gives the zero Node.
func (n *Node) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*n = Node{}
		return nil
	}
	parsed, err := ParseNode(string(text))
	if err == nil {
		*n = parsed
	}
	return err
}

func (n Node) appendText(b []byte) []byte {
	if n.IsZero() {
		return b
	}
	b = append(b, "!{"...)
	for i, operand := range n.operands {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = operand.appendText(b)
	}
	return append(b, '}')
}

// A SyntaxError says where and why a text is not a metadata tuple.
type SyntaxError struct {
	Offset int // bytes from the start of the text
	Reason string
}

// Error returns the offset and the reason.
func (e *SyntaxError) Error() string {
	return fmt.Sprintf("metadata node: offset %d: %s", e.Offset, e.Reason)
}

// maxNesting bounds recursion. Deeper tuples and expressions are kept as text.
const maxNesting = 32

// ParseNode reads one metadata tuple in LLVM's syntax, with any spacing and
// comments, and ignoring a leading "distinct". It takes tuples that make no sense
// as !prof too. Its errors are of type [*SyntaxError].
//
// Integers may be spelt in any of LLVM's ways. Expressions over integers that use
// only add, sub, mul, and, or, xor, trunc, zext, bitcast and a ptrtoint of null
// are folded. Other constants are checked for no more than matching brackets.
func ParseNode(text string) (Node, error) {
	p := nodeParser{Scanner: irtoken.At(text, 0)}
	p.Accept("distinct")
	if !p.Accept("!") {
		p.Unexpected("'!{'")
	}
	n := p.tuple(0)
	if p.Kind != irtoken.EOF {
		p.Unexpected("the end of the text")
	}
	if p.Err != nil {
		return Node{}, &SyntaxError{Offset: p.Err.Offset, Reason: p.Err.Reason}
	}
	return n, nil
}

type nodeParser struct{ irtoken.Scanner }

// tuple reads from an opening brace on.
func (p *nodeParser) tuple(depth int) Node {
	p.Expect("{")
	operands := make([]Operand, 0, 8) // on the stack
	for more := !p.Is("}"); more; more = p.Accept(",") {
		operands = append(operands, p.operand(depth))
	}
	if !p.Accept("}") {
		p.Unexpected("',' or '}'")
	}
	return NewNode(operands...)
}

func (p *nodeParser) operand(depth int) Operand {
	start := p.Start
	switch {
	case p.Accept("null"):
		return Operand{}
	case p.Kind == irtoken.MetaName: // as in !DIExpression()
		p.Next()
		if !p.Is("(") {
			p.Unexpected("'('")
		}
		return p.bracketedMetadata(start)
	case p.Accept("!"):
		return p.metadata(start, depth)
	}
	return p.constant()
}

// metadata reads what follows the "!" at start: a string, a tuple or a number.
func (p *nodeParser) metadata(start, depth int) Operand {
	text := p.Text()
	switch {
	case p.Kind == irtoken.String:
		p.Next()
		return StringOperand(irtoken.Unquote(text))
	case p.Is("{") && depth < maxNesting:
		return NodeOperand(p.tuple(depth + 1))
	case p.Is("{"):
		return p.bracketedMetadata(start)
	}
	if _, ok := irtoken.Number(text); !ok || p.Kind != irtoken.Word {
		p.Unexpected("a string, a number or '{' after '!'")
	}
	p.Next()
	return Operand{kind: OperandMetadata, text: "!" + text}
}

// bracketedMetadata skips a group in brackets, and keeps as text all from start on.
func (p *nodeParser) bracketedMetadata(start int) Operand {
	p.Skip()
	return Operand{kind: OperandMetadata, text: p.spelling(start)}
}

// constant reads a type and a value.
func (p *nodeParser) constant() Operand {
	start := p.Scanner
	if integer, ok := p.integer(0); ok || p.Err != nil {
		return integer
	}
	p.Scanner = start // read it again, as text
	if !p.atType() {
		p.Unexpected("an operand, such as i32 1")
	}
	p.Skip()
	if p.atOperandEnd() {
		p.Unexpected("a value after the type")
	}
	for !p.atOperandEnd() {
		p.Skip()
	}
	return Operand{kind: OperandConstant, text: p.spelling(start.Start)}
}

// atType reports whether the token can begin a type: %name, a bracket or a keyword.
func (p *nodeParser) atType() bool {
	if p.Kind == irtoken.Word {
		first := p.Text()[0]
		return 'a' <= first && first <= 'z'
	}
	return p.Kind == irtoken.Local || p.Kind == irtoken.Open
}

func (p *nodeParser) atOperandEnd() bool {
	return p.Kind == irtoken.Comma || p.Kind == irtoken.Close || p.Kind == irtoken.EOF
}

// spelling returns the tokens read since start, with each gap made one space.
func (p *nodeParser) spelling(start int) string {
	var text strings.Builder
	for s := irtoken.At(p.Source[:p.PrevEnd], start); s.Kind != irtoken.EOF; s.Next() {
		if s.Start > s.PrevEnd {
			text.WriteByte(' ')
		}
		text.WriteString(s.Source[s.Start:s.End])
	}
	return text.String()
}
