package gossa

import (
	"cmp"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

// keyOf returns what the index files a symbol's samples under, which all instances of
// a generic function share. So do a closure and the copies that Go 1.27 makes of it.
func keyOf(symbol string) string { return gosym.WithPlainSteps(gosym.WithoutTypeArgs(symbol)) }

// keysOf returns the keys that have a function's samples.
func (x *Index) keysOf(fn *ssa.Function) []string {
	declared := fn
	for declared.Parent() != nil {
		declared = declared.Parent()
	}
	pkg := cmp.Or(declared.Origin(), declared).Package()
	if len(x.functions) == 0 || pkg == nil || isWrapper(declared) {
		return nil
	}
	f := family{Index: x, declared: declared, pkg: pkg.Pkg, local: declaredName(declared)}
	f.prefixes = []string{gosym.Prefix(pkg.Pkg.Path())}
	// A command's path is its name only in a test binary.
	if path := pkg.Pkg.Path(); pkg.Pkg.Name() == "main" && path != "main" && (x.build == nil || x.build.command == path) {
		f.prefixes = append(f.prefixes, "main.")
	}
	if fn == declared {
		return f.keys("")
	}
	// All the closures of a function are settled at once, which keeps the work linear.
	keys, ok := x.closureKeys.Load(declared)
	if !ok {
		keys, _ = x.closureKeys.LoadOrStore(declared, f.assignKeys())
	}
	return keys.(map[*ssa.Function][]string)[fn]
}

// isWrapper reports whether SSA made up the body of a declared function. An
// instance of a generic function is real only if it has code of its own.
func isWrapper(fn *ssa.Function) bool {
	if fn.Synthetic == "" || fn.Synthetic == "package initializer" {
		return false
	}
	return !strings.HasPrefix(fn.Synthetic, "instance of")
}

// A family is a declared function and its closures.
type family struct {
	*Index
	declared *ssa.Function
	pkg      *types.Package
	prefixes []string // the last is the one that a Listing has
	local    string   // the declared function's symbol, without package and type arguments
}

func (f family) keys(steps string) []string {
	var keys []string
	for _, prefix := range f.prefixes {
		keys = append(keys, keyOf(prefix+f.local+steps))
	}
	return keys
}

// assignKeys gives each key to the closure that it stands for. Where that could be
// several, only the sampled lines can tell. If they do not, the key is left out.
func (f family) assignKeys() map[*ssa.Function][]string {
	assigned := map[*ssa.Function][]string{}
	assign := func(key string, candidates []*ssa.Function) {
		if len(candidates) > 1 {
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(c *ssa.Function) bool {
				return !spans(c, f.functions[key])
			})
		}
		if len(candidates) == 1 {
			assigned[candidates[0]] = append(assigned[candidates[0]], key)
		}
	}
	all := numberings(f.declared)
	for steps, candidates := range f.candidates(all) {
		for _, key := range f.keys(steps) {
			assign(key, candidates)
		}
	}

	// Go 1.26 numbers a copy among the closures of its new home, so only its nesting is known.
	longest := map[string][]*ssa.Function{} // the two longest, by nesting
	for closure, steps := range all[0] {
		both := append([]*ssa.Function{closure}, longest[nesting(steps)]...)
		slices.SortFunc(both, func(a, b *ssa.Function) int { return cmp.Compare(lengthOf(b), lengthOf(a)) })
		longest[nesting(steps)] = both[:min(len(both), 2)]
	}
	for _, key := range f.closures[gosym.LastName(f.local)] {
		host, ok := strings.CutSuffix(gosym.TrimSteps(key), "."+f.local)
		if candidates := longest[nesting(key)]; ok && candidates != nil && f.canHost(host) {
			if spans(candidates[0], f.functions[key]) {
				assign(key, candidates)
			}
		}
	}
	return assigned
}

// candidates returns the closures that each run of steps may lead to.
func (f family) candidates(all []numbering) map[string][]*ssa.Function {
	live := all[len(all)-1] // no samples are those of a dead closure
	numbered := map[string][]*ssa.Function{}
	for _, n := range all {
		for closure, steps := range n {
			steps = gosym.WithPlainSteps(steps)
			if live[closure] != "" && !slices.Contains(numbered[steps], closure) {
				numbered[steps] = append(numbered[steps], closure)
			}
		}
	}
	if f.build == nil {
		return numbered
	}

	// The compiler says where each closure starts. Numbers only decide among those on one line.
	type start struct {
		file    string
		line    int
		isRange bool
	}
	startOf := func(closure *ssa.Function) start {
		at := closure.Prog.Fset.Position(closure.Syntax().Pos())
		return start{file: filepath.Base(at.Filename), line: at.Line, isRange: isRangeBody(closure)}
	}
	byStart := map[start][]*ssa.Function{}
	for closure := range all[0] {
		byStart[startOf(closure)] = append(byStart[startOf(closure)], closure)
	}
	listed := map[string][]*ssa.Function{}
	for _, c := range f.build.closures[f.prefixes[len(f.prefixes)-1]+f.local] {
		steps := gosym.WithPlainSteps(c.Name[len(gosym.TrimSteps(c.Name)):])
		_, step, _ := gosym.CutStep(steps)
		at := start{file: filepath.Base(c.File), line: c.Start, isRange: step.Kind == gosym.RangeBody}
		listed[steps] = byStart[at]
		if len(byStart[at]) > 1 {
			listed[steps] = slices.DeleteFunc(numbered[steps], func(c *ssa.Function) bool { return startOf(c) != at })
		}
	}
	return listed
}

// nesting returns the kinds of the steps at the end of a symbol.
func nesting(symbol string) string {
	var kinds []byte
	for {
		parent, step, ok := gosym.CutStep(symbol)
		if !ok {
			return string(kinds)
		}
		kinds = append(kinds, byte(step.Kind))
		symbol = parent
	}
}

// canHost reports whether the declared function may be what was inlined into host.
// The name of a copy does not tell the package that it came from.
func (f family) canHost(host string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(f.local, "(*"), ".")
	first = strings.TrimSuffix(first, ")")
	// "T.M.func1" is the closure of a method, not a copy of M's inside T.
	symbol, ok := gosym.Parse(host)
	if !ok || strings.HasSuffix(host, ")") || hasMethod(f.pkg, gosym.LastName(host), first) {
		return false
	}
	pkg := f.pkg
	if !slices.Contains(f.prefixes, gosym.Prefix(symbol.Package)) {
		known := f.declared.Prog.ImportedPackage(symbol.Package)
		if known == nil {
			return true
		}
		pkg = known.Pkg
	}
	// A name that the host's package declares itself is taken to mean its own.
	return pkg == f.pkg || pkg.Scope().Lookup(first) == nil
}

func hasMethod(pkg *types.Package, typeName, method string) bool {
	t, ok := pkg.Scope().Lookup(typeName).(*types.TypeName)
	if !ok {
		return false
	}
	_, ok = types.LookupSelection(t.Type(), true, pkg, method)
	return ok
}

func lengthOf(fn *ssa.Function) int {
	return fn.Prog.Fset.Position(fn.Syntax().End()).Line - startLine(fn)
}

// spans reports whether all the sampled lines are inside a closure.
func spans(fn *ssa.Function, sampled lineSamples) bool {
	length := lengthOf(fn)
	for offset := range sampled {
		if int(offset) > length {
			return false
		}
	}
	return true
}
