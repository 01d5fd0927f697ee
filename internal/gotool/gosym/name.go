package gosym

import (
	"go/token"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/lazy"
)

// WithoutTypeArgs removes every bracketed part of a symbol, which leaves what all
// the instances of a generic function share. A copy of a closure can have several.
func WithoutTypeArgs(name string) string {
	if !strings.Contains(name, "[") {
		return name
	}
	var out strings.Builder
	depth := 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case c == '[':
			depth++
		case depth == 0:
			out.WriteByte(c)
		case c == ']':
			depth--
		case c == '"':
			tag, err := strconv.QuotedPrefix(name[i:])
			if err != nil {
				return name
			}
			i += len(tag) - 1
		}
	}
	return out.String()
}

// TypeArgs returns the part of a symbol from its first bracket to its last.
func TypeArgs(name string) string {
	first := strings.IndexByte(name, '[')
	last := strings.LastIndexByte(name, ']')
	if first < 0 || last < first {
		return ""
	}
	return name[first : last+1]
}

// IsShape reports whether a function is the code of a generic one, rather than a wrapper for some types.
func IsShape(name string) bool { return strings.Contains(name, "[go.shape.") }

// IsElided reports whether a name has "[...]" for its type arguments, as in a traceback.
func IsElided(name string) bool { return strings.Contains(name, "[...]") }

// DeferReturn runs a function's deferred calls. Profiles leave it out, as they do wrappers.
const DeferReturn = "runtime.deferreturn"

// IsWrapper reports whether a name can only be that of a wrapper. That of a method's cannot tell.
func IsWrapper(name string) bool {
	_, step, _ := CutStep(name)
	isForTypes := strings.Contains(name, "[") && !IsShape(name) && !IsElided(name) && PackageOf(name) != ""
	return step.Kind == Wrapper || strings.HasSuffix(name, "-fm") || isForTypes || name == DeferReturn
}

// LastName returns a function's own name, without package, receiver and type arguments.
func LastName(name string) string {
	name = WithoutTypeArgs(name)
	return name[strings.LastIndexByte(name, '.')+1:]
}

// WithoutPackage returns what follows the package in a name that has no type arguments.
func WithoutPackage(name string) string {
	_, local, _ := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ".")
	return local
}

// majorVersion matches that of a module: example.com/m/v2, gopkg.in/yaml%2ev3.
var majorVersion = lazy.Regexp{Text: `(/|%2e)v\d+([./])`}

// Unversioned returns a symbol without the major versions of its modules.
func Unversioned(name string) string {
	if !strings.Contains(name, "/v") && !strings.Contains(name, "%2ev") {
		return name
	}
	return majorVersion.Get().ReplaceAllString(name, "$2")
}

// InMain returns a symbol of a test binary as the program itself has it. There the
// command at this import path is "main", in type arguments too.
func InMain(name, path string) string {
	prefix := Prefix(path)
	var out strings.Builder
	for {
		before, after, found := strings.Cut(name, prefix)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		// The path must not be the end of a longer one.
		if before == "" || strings.ContainsAny(before[len(before)-1:], "[]*(, ") {
			out.WriteString("main.")
		} else {
			out.WriteString(prefix)
		}
		name = after
	}
}

// InRuntime reports whether a package is a part of the runtime.
func InRuntime(path string) bool {
	return path == "runtime" || strings.HasPrefix(path, "internal/runtime/")
}

// IsRuntimeCall reports whether a function is one that no program calls by name:
// the runtime's part of allocation, maps, preemption and the like.
func IsRuntimeCall(name string) bool {
	if strings.HasPrefix(name, "type:") || name == "gcWriteBarrier" {
		return true
	}
	s, _ := Parse(name)
	return InRuntime(s.Package) && (s.Package != "runtime" || !token.IsExported(s.Name))
}

// MayBeInserted reports whether the compiler, the linker or a signal may call a
// function from a line that shows no such call: runtime.growslice, type:.eq.p.T, memeqbody.
func MayBeInserted(name string) bool {
	path := PackageOf(name)
	return path == "" || path == "runtime" || strings.HasPrefix(path, "internal/")
}

var testFunction = lazy.Regexp{Text: `^(Test|Benchmark|Fuzz|Example)($|[^a-z])`}

// IsTest reports whether a function is one that "go test" runs, or a closure in one.
func (s Symbol) IsTest() bool { return s.Receiver == "" && testFunction.Get().MatchString(s.Name) }
