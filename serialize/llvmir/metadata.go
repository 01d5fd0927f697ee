package llvmir

import (
	"errors"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/irtoken"
)

// A nodeRef is an index into metadata.nodes. Zero is none.
type nodeRef int32

type nodeKind uint8

const (
	undefinedNode nodeKind = iota // mentioned, but not defined so far
	tupleNode
	locationNode
	lexicalBlockNode // DILexicalBlock or DILexicalBlockFile
	subprogramNode
	otherNode
)

// A node is what is kept of one metadata node. A tuple's operands stay in the
// text until they are wanted.
type node struct {
	start         int // of its definition's value or, until there is one, of its first mention
	line          uint32
	discriminator uint32  // a subprogram has none, and keeps its scopeLine here
	scope         nodeRef // a lexical block's becomes its subprogram when that is known
	inlinedAt     nodeRef
	frames        int32 // in a location's chain, or 0 if that is broken
	kind          nodeKind
	resolved      bool
}

type subprogramNames struct {
	source  string
	linkage string // often empty
}

type metadata struct {
	nodes []node
	// LLVM's numbers are dense, so a slice finds most. Its length is held to a
	// share of the text's, and a map takes the rest.
	dense      []nodeRef
	maxDense   uint32
	sparse     map[uint32]nodeRef
	highest    uint32
	names      map[nodeRef]subprogramNames
	tuples     []branchweight.Node // those that have been parsed
	tupleIndex []int32             // by nodeRef: one more than the index in tuples, or 0
}

func newMetadata(text string) metadata {
	// A definition takes about this much text at the least, as in "!1234 = !{i1 0}".
	const bytesPerNode = 16
	most := uint32(min(len(text)/bytesPerNode, 1<<30))
	return metadata{
		nodes:    make([]node, 1, 2+min(lastNumber(text), most)), // with the one that nodeRef 0 stands for
		maxDense: most,
		sparse:   map[uint32]nodeRef{},
		names:    map[nodeRef]subprogramNames{},
	}
}

// lastNumber returns the number of the text's last node, or 0. LLVM prints the
// highest last, so that tells how much room to make.
func lastNumber(text string) uint32 {
	const tailSize = 4096
	tail := text[max(len(text)-tailSize, 0):]
	line := tail[strings.LastIndex(tail, "\n!")+1:]
	digits, _, _ := strings.Cut(strings.TrimPrefix(line, "!"), " ")
	number, _ := irtoken.Number(digits)
	return number
}

// find returns the node with a number, or 0 if that has not been mentioned.
func (md *metadata) find(number uint32) nodeRef {
	switch {
	case number >= md.maxDense:
		return md.sparse[number]
	case int(number) < len(md.dense):
		return md.dense[number]
	}
	return 0
}

func (md *metadata) add(start int) nodeRef {
	md.nodes = append(md.nodes, node{start: start})
	return nodeRef(len(md.nodes) - 1)
}

// mention returns the node with a number, which may be defined later.
func (md *metadata) mention(number uint32, offset int) nodeRef {
	if ref := md.find(number); ref != 0 {
		return ref
	}
	ref := md.add(offset)
	md.highest = max(md.highest, number)
	if number >= md.maxDense {
		md.sparse[number] = ref
		return ref
	}
	if missing := int(number) + 1 - len(md.dense); missing > 0 {
		md.dense = append(md.dense, make([]nodeRef, missing)...)
	}
	md.dense[number] = ref
	return ref
}

// numberedNode reads "!7 = ...".
func (p *parser) numberedNode() {
	md := &p.module.metadata
	start := p.Start
	p.Next()
	number, ok := irtoken.Number(p.Text())
	if !ok || p.Kind != irtoken.Word {
		p.Unexpected("a metadata number")
		return
	}
	ref := md.mention(number, start)
	if md.nodes[ref].kind != undefinedNode {
		p.Fail(start, "!%d is defined twice", number)
	}
	p.Next()
	p.Expect("=")
	p.Accept("distinct")
	p.nodeValue(ref, 0)
}

// maxNesting bounds recursion through debug nodes that are written inside others.
const maxNesting = 10_000

// node reads "!7", or a node written in place.
func (p *parser) node(depth int) nodeRef {
	md := &p.module.metadata
	start := p.Start
	if p.Kind == irtoken.Bang && !p.atTuple() {
		p.Next()
		number, ok := irtoken.Number(p.Text())
		if !ok || p.Kind != irtoken.Word {
			p.Unexpected("a metadata number or '{'")
			return 0
		}
		p.Next()
		return md.mention(number, start)
	}
	if depth > maxNesting {
		p.failWith(ErrLimit, start, "metadata is nested more than %d deep", maxNesting)
		return 0
	}
	ref := md.add(start)
	p.nodeValue(ref, depth)
	return ref
}

// atTuple reports whether the token is a "!" that a brace follows.
func (p *parser) atTuple() bool {
	if p.Kind != irtoken.Bang {
		return false
	}
	if p.End < len(p.Source) && '0' <= p.Source[p.End] && p.Source[p.End] <= '9' {
		return false // the usual case, "!7", which needs no other token
	}
	next := p.Peek()
	return next.Is("{")
}

func (p *parser) nodeValue(ref nodeRef, depth int) {
	n := node{start: p.Start, kind: tupleNode}
	switch {
	case p.atTuple():
		p.Next()
		p.Skip()
	case p.Kind == irtoken.MetaName:
		p.specializedNode(ref, &n, depth)
	default:
		p.Unexpected("a metadata node")
	}
	p.module.metadata.nodes[ref] = n
}

// checkDefined covers the nodes that the parser follows, not all that are mentioned.
func (p *parser) checkDefined() {
	for _, n := range p.module.metadata.nodes[1:] {
		if n.kind == undefinedNode {
			number := irtoken.At(p.Source, n.start+len("!"))
			p.Fail(n.start, "!%s is not defined", number.Text())
			return
		}
	}
}

// tuple returns a node's operands. A node of another kind, such as a DILocation,
// has none that could make a !prof, and is returned as the one operand of a tuple.
func (p *parser) tuple(ref nodeRef) branchweight.Node {
	md := &p.module.metadata
	if md.tupleIndex[ref] != 0 {
		return md.parsed(ref)
	}
	start := md.nodes[ref].start
	s := irtoken.At(p.Source, start)
	s.Next()
	s.Skip()
	text := p.Source[start:s.PrevEnd]
	if md.nodes[ref].kind != tupleNode {
		text = "!{" + text + "}"
	}
	tuple, err := branchweight.ParseNode(text)
	if syntax, ok := errors.AsType[*branchweight.SyntaxError](err); ok {
		p.Fail(min(start+syntax.Offset, s.PrevEnd), "%s", syntax.Reason)
	}
	md.tuples = append(md.tuples, tuple)
	md.tupleIndex[ref] = int32(len(md.tuples))
	return tuple
}

// parsed returns what parser.tuple did.
func (md *metadata) parsed(ref nodeRef) branchweight.Node { return md.tuples[md.tupleIndex[ref]-1] }
