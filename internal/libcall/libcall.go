// Package libcall knows the functions that LLVM calls without being asked to.
package libcall

import (
	"strings"

	"github.com/pgokit/pgokit/funcref"
)

// Is reports whether LLVM makes calls of a function out of other code:
// out of copies and loops, wide arithmetic, unwinding and thread-local variables.
func Is(ref funcref.Ref) bool {
	name, _ := ref.Name()
	switch name {
	case "memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "strlen",
		"_Unwind_Resume", "__tls_get_addr", "__stack_chk_fail":
		return true
	}
	// The helpers of compiler-rt and libgcc, such as __udivti3, end in their number of operands.
	isHelper := strings.HasSuffix(name, "i2") || strings.HasSuffix(name, "i3") || strings.HasSuffix(name, "f3")
	return strings.HasPrefix(name, "__") && isHelper || strings.HasPrefix(name, "__mem")
}
