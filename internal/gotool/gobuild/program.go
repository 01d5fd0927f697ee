package gobuild

import (
	"slices"
	"unique"

	"github.com/pgokit/pgokit/internal/source"
)

// The compiler's flags for ReadProgram. A profile is looked up before anything is
// inlined, so the functions and calls that it can name are those of a build without inlining.
const (
	// NameFlags list each function with its calls.
	NameFlags = "-l -d=pctab=pctoinline"
	// LineFlags also leave code on every line that can have any.
	LineFlags = "-N " + NameFlags
)

// A Program is what a build without inlining compiled.
type Program struct {
	// Functions has an instance of a generic function once for each package that uses it.
	Functions []*Function
	// Linked has the symbols that the linker kept, if it ran with LinkerFlags.
	Linked map[string]bool
}

// A Function is a function as it was compiled.
type Function struct {
	Name    string
	Package string // the import path of what it was compiled with
	File    string
	Start   int
	// IsWrapper says that the compiler made it up, and that profiles leave it out.
	IsWrapper bool
	Lines     []int // that have code; sorted
	Calls     []Call
}

// A Call is a call that one function makes.
type Call struct {
	Callee string // empty for an indirect call
	Line   int    // 0 if the listing does not tell
}

// ReadProgram consumes the standard error of a build with NameFlags or LineFlags.
// Output that is unfamiliar is ErrUnsupported.
func ReadProgram(src *source.Source) (*Program, error) {
	p := &Program{}
	s := &scanner{lines: src.Lines(), onRemark: func([]byte) bool { return true }}
	s.onFunction = func(l *listing) {
		slices.Sort(l.lines)
		f := &Function{
			Name:      l.name,
			Package:   s.pkg,
			File:      unique.Make(l.path).Value(),
			Start:     l.start.line,
			IsWrapper: l.isWrapper,
			Lines:     slices.Clone(slices.Compact(l.lines)),
		}
		for _, c := range l.calls {
			f.Calls = append(f.Calls, c.Call)
		}
		p.Functions = append(p.Functions, f)
	}
	if err := s.scan(); err != nil {
		return nil, err
	}
	p.Linked = s.linked
	return p, nil
}
