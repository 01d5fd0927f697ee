package gossa

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

// sources reads from the source of profiled functions two things that their listing
// does not show. A file that is not Go, as after a //line directive, has neither.
type sources struct {
	*build
	profiled map[string]bool // the keys of the declared functions, without major versions
	files    map[string]*sourceFile
	literals map[string]map[int]string // for each declared key, the steps to the only closure on a line
}

type sourceFile struct {
	calls   map[int][]int // for each line, the first lines of the literals that it calls
	returns []int         // the lines with a return statement, sorted
}

func newSources(b *build, symbols map[string]bool) *sources {
	s := &sources{
		build:    b,
		profiled: map[string]bool{},
		files:    map[string]*sourceFile{},
		literals: map[string]map[int]string{},
	}
	for name := range symbols {
		s.profiled[gosym.Unversioned(declaredKey(b.inMain(name)))] = true
	}
	return s
}

func declaredKey(symbol string) string { return gosym.TrimSteps(gosym.WithoutTypeArgs(symbol)) }

// fileOf returns an empty file for a function that is not profiled.
func (s *sources) fileOf(f *gobuild.Function) *sourceFile {
	if !s.profiled[gosym.Unversioned(declaredKey(f.Name))] {
		return &sourceFile{}
	}
	if s.files[f.File] == nil {
		s.files[f.File] = readSourceFile(f.File)
	}
	return s.files[f.File]
}

// returnsOf returns the lines that a function may return from. An optimized build
// makes its deferred calls there, and the listed one at its end.
func (s *sources) returnsOf(f *gobuild.Function) []int {
	returns := s.fileOf(f).returns
	first, _ := slices.BinarySearch(returns, f.Start)
	end, _ := slices.BinarySearch(returns, f.Lines[len(f.Lines)-1]+1)
	return returns[first:end]
}

// closuresCalled returns the closure of each call on a line such as f(), after
// "f := func() {}". The inliner takes that call for a direct one, but the listing does
// not. It is often all that tells which of a function's closures its hot edges mean.
func (s *sources) closuresCalled(f *gobuild.Function, line int) []string {
	declared := declaredKey(f.Name)
	if len(s.closures[declared]) == 0 {
		return nil
	}
	if s.literals[declared] == nil {
		s.literals[declared] = literalsByLine(s.closures[declared])
	}
	instance := gosym.TrimSteps(f.Name)
	var symbols []string
	for _, start := range s.fileOf(f).calls[line] {
		if steps := s.literals[declared][start]; steps != "" && s.byName[instance+steps] != nil {
			symbols = append(symbols, instance+steps)
		}
	}
	return symbols
}

func literalsByLine(closures []*gobuild.Function) map[int]string {
	steps := map[int]string{}
	for _, c := range closures {
		if _, shared := steps[c.Start]; shared {
			steps[c.Start] = ""
		} else {
			steps[c.Start] = c.Name[len(gosym.TrimSteps(c.Name)):]
		}
	}
	return steps
}

func readSourceFile(path string) *sourceFile {
	source := &sourceFile{calls: map[int][]int{}}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return source
	}
	for _, declaration := range file.Decls {
		for call, literal := range callsOfLiterals(declaration) {
			line := fset.Position(call.Lparen).Line
			source.calls[line] = append(source.calls[line], fset.Position(literal.Pos()).Line)
		}
	}
	for node := range ast.Preorder(file) {
		if _, ok := node.(*ast.ReturnStmt); ok {
			source.returns = append(source.returns, fset.Position(node.Pos()).Line)
		}
	}
	slices.Sort(source.returns)
	return source
}

// callsOfLiterals returns the calls of each name that a declaration gives a literal,
// and otherwise only calls. Any other use might assign to the name, or shadow it.
func callsOfLiterals(declaration ast.Decl) map[*ast.CallExpr]*ast.FuncLit {
	literals := map[string]*ast.AssignStmt{}
	calls := map[string][]*ast.CallExpr{}
	uses := map[string]int{}
	for node := range ast.Preorder(declaration) {
		switch node := node.(type) {
		case *ast.Ident:
			uses[node.Name]++
		case *ast.SelectorExpr:
			uses[node.Sel.Name]--
		case *ast.CallExpr:
			if name, ok := node.Fun.(*ast.Ident); ok {
				calls[name.Name] = append(calls[name.Name], node)
			}
		case *ast.AssignStmt:
			name, isName := node.Lhs[0].(*ast.Ident)
			if _, isLiteral := node.Rhs[0].(*ast.FuncLit); isName && isLiteral && node.Tok == token.DEFINE {
				literals[name.Name] = node
			}
		}
	}
	found := map[*ast.CallExpr]*ast.FuncLit{}
	for name, definition := range literals {
		for _, call := range calls[name] {
			if uses[name] == 1+len(calls[name]) && call.Pos() > definition.End() {
				found[call] = definition.Rhs[0].(*ast.FuncLit)
			}
		}
	}
	return found
}
