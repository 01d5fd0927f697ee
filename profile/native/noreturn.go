package native

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/machine"
)

// neverReturning returns a test of whether a call never returns. Line tables do not
// say. But the compiler knew, and put no code after some call of the same function.
// That can also be a __builtin_unreachable, so a sample right after a call overrules it.
func (e *Executable) neverReturning(functions []*function, hits map[uint64]uint64) func(*machine.Instruction) bool {
	byTarget := map[uint64]bool{}
	for _, f := range functions {
		labels := map[uint64]bool{}
		for _, in := range f.code.Instructions {
			labels[in.Target] = true
		}
		for i, in := range f.code.Instructions {
			_, known := byTarget[in.Target]
			switch {
			case !in.Kind.IsCall() || in.Target == 0:
			case !f.code.HasNext(i) && !known:
				byTarget[in.Target] = true
			case f.code.HasNext(i) && hits[in.End()] > 0 && !labels[in.End()]:
				byTarget[in.Target] = false
			}
		}
	}
	return func(call *machine.Instruction) bool {
		never, known := byTarget[call.Target]
		if !known {
			name, _, _ := e.callee(call) // an error comes up again when the callees are listed
			never = isFatal(name)
			byTarget[call.Target] = never
		}
		return never
	}
}

// isFatal knows the functions of the C, C++ and Rust runtimes that never return.
func isFatal(symbol string) bool {
	names := []string{
		"abort", "exit", "_exit", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__assert_fail",
		"__stack_chk_fail", "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "_ZSt9terminatev",
	}
	parts := []string{"__throw_", "4core9panicking"}
	return slices.Contains(names, symbol) ||
		slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(symbol, part) })
}
