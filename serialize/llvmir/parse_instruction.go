package llvmir

import (
	"math"

	"github.com/pgokit/pgokit/internal/irtoken"
)

// An opcodeClass is what the parser needs to know of a keyword.
type opcodeClass uint8

const (
	begins     opcodeClass = 1 << iota // it can begin a statement
	hasResult                          // it takes a number if it is given no name
	expression                         // it can begin a constant expression too
	calls                              // it has a callee
	terminates                         // it ends a block
)

func classify(word string) opcodeClass {
	switch word {
	case "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
		"fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "icmp", "fcmp", "select", "getelementptr",
		"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
		"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast",
		"extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue":
		return begins | hasResult | expression
	case "alloca", "load", "phi", "freeze", "cmpxchg", "atomicrmw", "va_arg", "landingpad", "catchpad", "cleanuppad":
		return begins | hasResult
	case "store", "fence", "tail", "musttail", "notail":
		return begins
	case "call":
		return begins | calls
	case "invoke", "callbr":
		return begins | calls | terminates
	case "ret", "br", "switch", "indirectbr", "resume", "unreachable", "catchret", "cleanupret":
		return begins | terminates
	case "catchswitch":
		return begins | hasResult | terminates
	}
	return 0
}

// successorRange returns how many labels a terminator can have.
func successorRange(opcode string) (least, most int) {
	switch opcode {
	case "br":
		return 1, 2
	case "invoke":
		return 2, 2
	case "catchret":
		return 1, 1
	case "cleanupret":
		return 0, 1
	case "switch", "callbr", "catchswitch":
		return 1, math.MaxInt
	case "indirectbr":
		return 0, math.MaxInt
	}
	return 0, 0
}

// atStatement reports whether the token cannot belong to the instruction before
// it. Nothing else marks an instruction's end: line breaks mean nothing.
func (p *parser) atStatement() bool {
	switch p.Kind {
	case irtoken.EOF, irtoken.Label, irtoken.Close:
		return true
	case irtoken.Local:
		return p.atAssignment()
	case irtoken.Hash:
		return p.atDebugRecord()
	case irtoken.Word:
		if class := classify(p.Text()); class != 0 {
			return class&expression == 0 || !p.atExpression()
		}
		return p.Is("uselistorder") || p.Is("define") || p.Is("declare")
	}
	return false
}

// atExpression tells a constant expression from an instruction with the same
// keyword: after its flags comes a parenthesis, not a type.
func (p *parser) atExpression() bool {
	next := p.Peek()
	if p.Is("icmp") || p.Is("fcmp") {
		next.Next()
	}
	for {
		switch next.Text() {
		case "nuw", "nsw", "nusw", "exact", "inbounds", "inrange":
			next.Next()
		default:
			return next.Is("(")
		}
	}
}

// instruction reads one, and reports whether it ends its block.
func (p *parser) instruction() bool {
	result := ""
	if p.Kind == irtoken.Local {
		result = p.Text()[1:]
		p.Next()
		p.Expect("=")
	}
	if p.Is("tail") || p.Is("musttail") || p.Is("notail") {
		p.Next()
	}
	opcode := p.Text()
	class := classify(opcode)
	// An unknown keyword with a named result may be from a later LLVM.
	if p.Kind != irtoken.Word || class == 0 && result == "" {
		p.Unexpected("an instruction, since the block has no terminator yet")
		return true
	}
	in := instruction{site: site{start: p.Start}}
	p.NextNotable()
	if opcode == "atomicrmw" {
		p.Accept("volatile")
		p.Accept("elementwise")
		p.Next() // the operation, which may be spelt like an opcode
	}
	firstTarget := len(p.body.targets)
	void := p.operands(&in, class)
	if result != "" || class&hasResult != 0 || class&calls != 0 && !void {
		p.body.define(result)
	}
	p.body.instructions = append(p.body.instructions, in)

	if class&terminates == 0 {
		return false
	}
	if opcode == "unreachable" {
		p.body.hasUnreachable = true
	}
	p.settleTargets(opcode, in.start, p.body.targets[firstTarget:])
	return true
}

// settleTargets checks how many labels a terminator has, and puts them in the
// order of its branch weights.
func (p *parser) settleTargets(opcode string, offset int, targets []target) {
	least, most := successorRange(opcode)
	switch {
	case len(targets) < least && p.Kind == irtoken.EOF:
		p.Unexpected("a label")
	case len(targets) < least || len(targets) > most:
		p.Fail(offset, "%s cannot have %d labels", opcode, len(targets))
	case opcode == "catchswitch" && p.body.unlisted:
		// The unwind label is written last, but is the first successor.
		unwind := targets[len(targets)-1]
		copy(targets[1:], targets)
		targets[0] = unwind
	}
}

// operands reads the rest of an instruction: its callee, labels and attachments.
// For a call, it reports whether the result is void.
func (p *parser) operands(in *instruction, class opcodeClass) (void bool) {
	if class&calls != 0 {
		in.callee = indirectCallee
	}
	lists := 0 // open square brackets of a terminator, in which labels count too
	for {
		if lists > 0 && p.Accept("]") {
			lists--
			continue
		}
		if p.atStatement() {
			break
		}
		switch {
		case p.Kind == irtoken.Comma:
			comma := p.Start
			p.Next()
			if p.Kind == irtoken.MetaName {
				p.attachment(&in.site, comma)
			}
		case p.Kind == irtoken.MetaName:
			p.Unexpected("',' before the attachment")
		case class&terminates != 0 && p.Accept("["):
			lists++
		case class&terminates != 0 && p.Accept("label"):
			if p.Kind != irtoken.Local {
				p.Unexpected("a label, such as %entry")
				return false
			}
			p.body.targets = append(p.body.targets, target{label: p.Text()[1:], offset: p.Start})
			p.body.unlisted = lists == 0
			p.Next()
		case class&calls != 0:
			void = p.callToken(in, void)
			p.Skip()
		case p.Kind == irtoken.Open:
			p.Skip()
		default:
			p.NextNotable()
		}
	}
	if lists > 0 {
		p.Unexpected("']'")
	}
	in.end = p.PrevEnd
	return void
}

// callToken notes what a token outside any parenthesis says of a call's callee,
// and returns whether the result is void as far as is known.
func (p *parser) callToken(in *instruction, void bool) bool {
	if p.Kind == irtoken.Global {
		in.callee = p.Start
		return void
	}
	switch word := p.Text(); word {
	case "void":
		return true
	case "*": // the result is a typed pointer to a void function
		return false
	case "asm", "null", "undef", "poison", "zeroinitializer", "blockaddress", "ptrauth":
		in.callee = noCallee
	default:
		if classify(word)&expression != 0 {
			in.callee = noCallee
		}
	}
	return void
}
