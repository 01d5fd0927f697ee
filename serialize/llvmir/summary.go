package llvmir

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
)

// A SummaryFormat says what kind of profile a module's counts come from.
type SummaryFormat uint8

// The formats of a summary, which are those of [annotate.SummaryFormat].
const (
	SampleProfile        = SummaryFormat(annotate.SampleProfile)
	PartialSampleProfile = SummaryFormat(annotate.PartialSampleProfile)
	InstrProf            = SummaryFormat(annotate.InstrProf)
	CSInstrProf          = SummaryFormat(annotate.CSInstrProf)
)

const (
	summaryKey   = "ProfileSummary"
	csSummaryKey = "CSProfileSummary"
)

// moduleFlags is what the module's !llvm.module.flags lists hold.
type moduleFlags struct {
	all      []flag // after parsing, only the summaries
	insertAt int    // in the last list, or 0 if there is no list
	listed   bool   // that list is not empty
}

type flag struct {
	start, end int // of its mention in a list; 0 if it is new
	ref        nodeRef
	key        string
	node       branchweight.Node // with its tuples nested in place
	replaced   bool
}

// SetSummary sets the module's ProfileSummary flag, in place of any that it has.
// Without one, LLVM takes no code for hot or cold, whatever its counts.
func (m *Module) SetSummary(format SummaryFormat, summary profile.Summary) {
	node := annotate.SummaryNode(annotate.SummaryFormat(format), summary)
	key, _ := node.Operand(1).Text()

	flags := &m.flags
	i := slices.IndexFunc(flags.all, func(f flag) bool { return f.key == key })
	if i < 0 {
		i = len(flags.all)
		flags.all = append(flags.all, flag{key: key})
	}
	f := &flags.all[i]
	if !node.Equal(f.node) {
		f.replaced = true
	}
	f.node = node
}

// namedMetadata reads "!name = !{...}". Lists with one name add up.
func (p *parser) namedMetadata() {
	name := irtoken.Unquote(p.Text()[1:])
	p.Next()
	p.Expect("=")
	if !p.atTuple() {
		p.Unexpected("'!{'")
	}
	if name == "llvm.pseudo_probe_desc" {
		p.module.probeList = p.Start
	}
	p.Next()
	if name != "llvm.module.flags" {
		p.Skip()
		return
	}
	flags := &p.module.flags
	p.Next()
	flags.listed = !p.Is("}")
	for more := flags.listed; more; more = p.Accept(",") {
		f := flag{start: p.Start}
		f.ref = p.node(0)
		f.end = p.PrevEnd
		flags.all = append(flags.all, f)
	}
	flags.insertAt = p.PrevEnd
	p.Expect("}")
}

// summaryDepth is how deep the tuples of a summary flag nest below it: the fields,
// a field, the cutoffs, a cutoff.
const summaryDepth = 4

// resolveFlags parses the summaries among the flags, and forgets the others.
func (p *parser) resolveFlags() {
	flags := &p.module.flags
	n := nester{parser: p, done: map[nesting]branchweight.Node{}}
	summaries := flags.all[:0]
	for _, f := range flags.all {
		f.key, _ = p.tuple(f.ref).Operand(1).Text()
		if f.key == summaryKey || f.key == csSummaryKey {
			f.node = n.numbered(f.ref, summaryDepth)
			summaries = append(summaries, f)
		}
	}
	flags.all = summaries
}

// A nester puts numbered tuples in place of their numbers. It shares its results,
// so that its work is linear however often a tuple is mentioned.
type nester struct {
	*parser
	done map[nesting]branchweight.Node
}

type nesting struct {
	ref   nodeRef
	depth int
}

func (n nester) numbered(ref nodeRef, depth int) branchweight.Node {
	key := nesting{ref: ref, depth: depth}
	tuple, ok := n.done[key]
	if !ok {
		tuple = n.nest(n.tuple(ref), depth, n.module.metadata.nodes[ref].start)
		n.done[key] = tuple
	}
	return tuple
}

func (n nester) nest(tuple branchweight.Node, depth, offset int) branchweight.Node {
	if depth == 0 {
		return tuple
	}
	md := &n.module.metadata
	operands := make([]branchweight.Operand, tuple.Len())
	for i := range operands {
		operands[i] = tuple.Operand(i)
		switch operands[i].Kind() {
		case branchweight.OperandNode:
			operands[i] = branchweight.NodeOperand(n.nest(operands[i].Node(), depth-1, offset))
		case branchweight.OperandMetadata:
			number, numbered := irtoken.Number(strings.TrimPrefix(operands[i].String(), "!"))
			if !numbered {
				continue
			}
			ref := md.find(number)
			if ref == 0 {
				n.Fail(offset, "!%d is not defined", number)
			} else if md.nodes[ref].kind == tupleNode {
				operands[i] = branchweight.NodeOperand(n.numbered(ref, depth-1))
			}
		}
	}
	return branchweight.NewNode(operands...)
}
