package gossa

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/funcref"
)

// withoutTypeArgs removes every bracketed part of a symbol. A closure that was
// copied by inlining can have several.
func withoutTypeArgs(name string) string {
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

// A step leads from a function's symbol to that of a closure in it.
type step struct {
	isRange bool // the body of a range over a function, not a literal
	number  int
}

// cutStep takes the last step off a symbol: ".func1", ".1" or "-range1".
func cutStep(symbol string) (rest string, s step, ok bool) {
	rest = strings.TrimRight(symbol, "0123456789")
	number, err := strconv.Atoi(symbol[len(rest):])
	if err != nil {
		return symbol, step{}, false
	}
	for _, mark := range []string{".func", ".", "-range"} {
		if parent, ok := strings.CutSuffix(rest, mark); ok {
			return parent, step{isRange: mark == "-range", number: number}, true
		}
	}
	return symbol, step{}, false
}

func trimClosures(symbol string) string {
	for ok := true; ok; {
		symbol, _, ok = cutStep(symbol)
	}
	return symbol
}

// A naming is how the compiler names one function.
type naming struct {
	fn     *ssa.Function
	parent *naming // nil for a declared function
	step   step
	local  string // the symbol without its package
}

// nameAll names a declared function and, after it, all its closures.
func nameAll(declared *ssa.Function) []*naming {
	all := []*naming{{fn: declared, local: declaredName(declared)}}
	for i := 0; i < len(all); i++ {
		// The closures in a range body are numbered with those around it.
		parent := all[i]
		if parent.step.isRange {
			continue
		}
		var literals, ranges int
		for _, fn := range closuresOf(parent.fn) {
			if isRangeBody(fn) {
				ranges++
				all = append(all, parent.child(fn, step{isRange: true, number: ranges}))
			} else {
				literals++
				all = append(all, parent.child(fn, step{number: literals}))
			}
		}
	}
	return all
}

// closuresOf returns the closures that take their numbers from fn, in that order.
func closuresOf(fn *ssa.Function) []*ssa.Function {
	closures := slices.Clone(fn.AnonFuncs)
	for i := 0; i < len(closures); i++ {
		if isRangeBody(closures[i]) {
			closures = append(closures, closures[i].AnonFuncs...)
		}
	}
	// Package variables are compiled in the order of initialization, as in SSA.
	if fn.Syntax() != nil {
		slices.SortStableFunc(closures, func(a, b *ssa.Function) int {
			return cmp.Compare(a.Syntax().Pos(), b.Syntax().Pos())
		})
	}
	return closures
}

func (n *naming) child(fn *ssa.Function, s step) *naming {
	mark := ".func"
	switch {
	case s.isRange:
		mark = "-range"
	case n.parent != nil:
		mark = "."
	}
	return &naming{fn: fn, parent: n, step: s, local: n.local + mark + strconv.Itoa(s.number)}
}

func isRangeBody(fn *ssa.Function) bool {
	_, ok := fn.Syntax().(*ast.RangeStmt)
	return ok
}

func declaredName(fn *ssa.Function) string {
	if number, ok := strings.CutPrefix(fn.Name(), "init#"); ok {
		n, _ := strconv.Atoi(number) // SSA counts from 1, and the compiler from 0
		return "init." + strconv.Itoa(n-1)
	}
	name := withoutTypeArgs(fn.Name())
	if fn.Signature.Recv() == nil {
		return name
	}
	format := "%s.%s"
	receiver := types.Unalias(fn.Signature.Recv().Type())
	if pointer, ok := receiver.(*types.Pointer); ok {
		format = "(*%s).%s"
		receiver = types.Unalias(pointer.Elem())
	}
	if named, ok := receiver.(*types.Named); ok {
		return fmt.Sprintf(format, named.Obj().Name(), name)
	}
	return name
}

// A matcher tells which symbols belong to a declared function and its closures.
type matcher struct {
	prog     *ssa.Program
	pkg      *types.Package
	prefixes []string
}

// symbolsOf returns the keys under which the index may hold a function's samples.
func (x *Index) symbolsOf(fn *ssa.Function) []string {
	declared := fn
	for declared.Parent() != nil {
		declared = declared.Parent()
	}
	pkg := cmp.Or(declared.Origin(), declared).Package()
	if pkg == nil || isWrapper(declared) {
		return nil
	}
	m := matcher{prog: fn.Prog, pkg: pkg.Pkg, prefixes: []string{funcref.GoSymbol{Package: pkg.Pkg.Path()}.String()}}
	if pkg.Pkg.Name() == "main" && pkg.Pkg.Path() != "main" {
		m.prefixes = append(m.prefixes, "main.") // the path is its name only in a test binary
	}
	all := nameAll(declared)
	self := all[slices.IndexFunc(all, func(n *naming) bool { return n.fn == fn })]

	var keys []string
	for _, prefix := range m.prefixes {
		keys = append(keys, prefix+self.local)
	}
	if self.parent == nil {
		return keys
	}
	for _, key := range x.closures[lastName(trimClosures(all[0].local))] {
		// A copy is numbered among the closures of its new home, so only its
		// lines tell it from its siblings. If they do not, it is left out.
		could := func(n *naming) bool { return m.matches(key, n) && covers(n.fn, x.functions[key]) }
		rival := func(n *naming) bool { return m.isOriginal(key, n) || (n != self && could(n)) }
		if could(self) && !slices.ContainsFunc(all, rival) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isWrapper reports whether SSA made up the body of a declared function. An
// instance of a generic function is real only if it has code of its own.
func isWrapper(fn *ssa.Function) bool {
	if fn.Synthetic == "" || fn.Synthetic == "package initializer" {
		return false
	}
	return !strings.HasPrefix(fn.Synthetic, "instance of")
}

func (m matcher) isOriginal(symbol string, n *naming) bool {
	prefix, ok := strings.CutSuffix(symbol, n.local)
	return ok && slices.Contains(m.prefixes, prefix)
}

// matches reports whether a symbol can be that of n or of a copy. Inlining a
// function copies its closures: G.func1 becomes F.G.func3 inside F.
func (m matcher) matches(symbol string, n *naming) bool {
	if m.isOriginal(symbol, n) {
		return true
	}
	rest, s, ok := cutStep(symbol)
	if !ok || n.parent == nil || s.isRange != n.step.isRange {
		return false
	}
	host, inlined := strings.CutSuffix(rest, "."+n.parent.local)
	if inlined && m.canHost(host, n) {
		return true
	}
	// A closure inside a copy keeps its number.
	return s == n.step && !m.isOriginal(rest, n.parent) && m.matches(rest, n.parent)
}

// canHost reports whether n's declared function may be what was inlined into
// host. The name of a copy does not tell the package that it came from.
func (m matcher) canHost(host string, n *naming) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(n.local, "(*"), ".")
	first = strings.TrimSuffix(first, ")")
	// "T.M.func1" is the closure of a method, not a copy of M's inside T.
	symbol, err := funcref.ParseGoSymbol(host)
	if err != nil || strings.HasSuffix(host, ")") || hasMethod(m.pkg, lastName(host), first) {
		return false
	}
	pkg := m.pkg
	if prefix := (funcref.GoSymbol{Package: symbol.Package}).String(); !slices.Contains(m.prefixes, prefix) {
		known := m.prog.ImportedPackage(symbol.Package)
		if known == nil {
			return true
		}
		pkg = known.Pkg
	}
	// A name that the host's package declares itself is taken to mean its own.
	return pkg == m.pkg || pkg.Scope().Lookup(first) == nil
}

func hasMethod(pkg *types.Package, typeName, method string) bool {
	t, ok := pkg.Scope().Lookup(typeName).(*types.TypeName)
	if !ok {
		return false
	}
	_, ok = types.LookupSelection(t.Type(), true, pkg, method)
	return ok
}

// lastName returns what follows a symbol's last dot.
func lastName(symbol string) string { return symbol[strings.LastIndexByte(symbol, '.')+1:] }

// covers reports whether all the sampled lines are inside a closure.
func covers(fn *ssa.Function, sampled lineSamples) bool {
	length := fn.Prog.Fset.Position(fn.Syntax().End()).Line - startLine(fn)
	for offset := range sampled {
		if int(offset) > length {
			return false
		}
	}
	return true
}
