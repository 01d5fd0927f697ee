package main

import (
	"bytes"
	"fmt"
	"go/token"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
)

const prelude = `@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)
declare void @exit(i32)

define internal void @checkDivisor(i64 %divisor) {
  %zero = icmp eq i64 %divisor, 0
  br i1 %zero, label %stop, label %done
stop:
  call void @exit(i32 2)
  unreachable
done:
  ret void
}

define i32 @main() {
  call i64 @main.main()
  ret i32 0
}
`

// rawVersion tells LLVM's runtime to write an IR-level profile (bit 56) that counts entries
// first (bit 58), of raw version 10, which must be the version that the runtime has.
const rawVersion = `
@__llvm_profile_raw_version = weak hidden constant i64 u0x050000000000000A
`

// operation returns the LLVM instruction for an operator, or "" if the language lacks it.
func operation(operator token.Token) string {
	return map[token.Token]string{
		token.ADD: "add", token.SUB: "sub", token.MUL: "mul", token.QUO: "sdiv", token.REM: "srem",
		token.AND: "and", token.OR: "or", token.XOR: "xor",
		token.EQL: "icmp eq", token.LSS: "icmp slt", token.LEQ: "icmp sle",
		token.NEQ: "icmp ne", token.GTR: "icmp sgt", token.GEQ: "icmp sge",
	}[operator]
}

// emit returns the program as LLVM IR. The summary may be zero.
func emit(program []*function, summary branchweight.Node) []byte {
	var e emitter
	e.out.WriteString(prelude)
	if program[0].counters > 0 {
		e.out.WriteString(rawVersion)
	}
	for _, f := range program {
		e.function(f)
	}
	if !summary.IsZero() {
		e.line("\n!llvm.module.flags = !{!0}\n!0 = %v", summary)
	}
	return e.out.Bytes()
}

// An emitter keeps each variable in memory, and leaves it to LLVM to make SSA of that.
type emitter struct {
	out    bytes.Buffer
	values int
}

func (e *emitter) line(format string, args ...any) { fmt.Fprintf(&e.out, format+"\n", args...) }

// value writes an instruction, and returns the name of its result.
func (e *emitter) value(format string, args ...any) string {
	e.values++
	name := fmt.Sprintf("%%t%d", e.values)
	e.line("  %s = %s", name, fmt.Sprintf(format, args...))
	return name
}

// global needs no escapes, since a name is made of Go identifiers.
func global(name string) string { return `@"` + name + `"` }

func attachment(separator string, node branchweight.Node) string {
	if node.IsZero() {
		return ""
	}
	return separator + "!prof " + node.String()
}

func (e *emitter) function(f *function) {
	if f.counters > 0 {
		e.line("\n%s = private constant [%d x i8] c\"%s\"", global("__profn_"+f.name), len(f.name), f.name)
	}
	var params []string
	for i := range f.params {
		params = append(params, fmt.Sprintf("i64 %%p%d", i))
	}
	entryCount := attachment(" ", f.entryCount)
	e.line("\ndefine internal i64 %s(%s)%s {", global(f.name), strings.Join(params, ", "), entryCount)
	for v := range f.variables {
		e.line("  %%v%d = alloca i64", v)
	}
	for v, param := range params {
		e.line("  store %s, ptr %%v%d", param, v)
	}
	e.line("  br label %%b0")
	for i, b := range f.blocks {
		e.line("b%d:", i)
		for _, in := range b.code {
			e.instruction(f, in)
		}
		switch len(b.successors) {
		case 0:
			e.line("  ret i64 %s", e.operand(b.value))
		case 1:
			e.line("  br label %%b%d", b.successors[0])
		default:
			test := e.value("icmp ne i64 %s, 0", e.operand(b.value))
			prof := attachment(", ", branchweight.WeightsNode(b.weights))
			e.line("  br i1 %s, label %%b%d, label %%b%d%s", test, b.successors[0], b.successors[1], prof)
		}
	}
	e.line("}")
}

func (e *emitter) operand(o operand) string {
	switch o := o.(type) {
	case variable:
		return e.value("load i64, ptr %%v%d", o)
	case symbol:
		return "ptrtoint (ptr " + global(string(o)) + " to i64)"
	}
	return fmt.Sprint(o)
}

func (e *emitter) instruction(f *function, in *instruction) {
	var args []string
	for _, arg := range in.args {
		args = append(args, "i64 "+e.operand(arg))
	}
	record := fmt.Sprintf("ptr %s, i64 %d", global("__profn_"+f.name), f.hash)
	switch in.op {
	case opCopy:
		e.line("  store %s, ptr %%v%d", args[0], in.result)
	case opBinary:
		if in.mayStop() {
			e.line("  call void @checkDivisor(%s)", args[1])
		}
		result := e.value("%s %s, %s", operation(in.operator), args[0], strings.TrimPrefix(args[1], "i64 "))
		if strings.HasPrefix(operation(in.operator), "icmp") {
			result = e.value("zext i1 %s to i64", result)
		}
		e.line("  store i64 %s, ptr %%v%d", result, in.result)
	case opCall:
		result := e.value("call i64 %s(%s)%s", e.callee(in), strings.Join(args, ", "), attachment(", ", in.prof))
		e.line("  store i64 %s, ptr %%v%d", result, in.result)
	case opPrint:
		e.value("call i32 (ptr, ...) @printf(ptr @format, %s)", args[0])
	case opCount:
		e.line("  call void @llvm.instrprof.increment(%s, i32 %d, i32 %d)", record, f.counters, in.index)
	case opNoteCallee:
		e.line("  call void @llvm.instrprof.value.profile(%s, i64 %s, i32 %d, i32 %d)",
			record, e.operand(in.callee), branchweight.ValueCallTarget, in.index)
	}
}

func (e *emitter) callee(call *instruction) string {
	if name, direct := call.callee.(symbol); direct {
		return global(string(name))
	}
	return e.value("inttoptr i64 %s to ptr", e.operand(call.callee))
}
