package gossa

import (
	"go/ast"
	"go/parser"
	"go/token"

	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

// closureVariables finds the closure behind a call such as f(), after "f := func() {}".
// The inliner takes that call for a direct one, but a listing shows it as indirect. It
// is often all that tells which of its closures a function's hot edges mean.
type closureVariables struct {
	*build
	wanted map[string]bool           // the keys of the declared functions whose closures the profile has
	files  map[string]map[int][]int  // for each line of a file, the first lines of the literals that it calls
	starts map[string]map[int]string // for each declared key, the steps to the only literal on a line
}

func newClosureVariables(b *build, symbols map[string]bool) *closureVariables {
	v := &closureVariables{
		build:  b,
		wanted: map[string]bool{},
		files:  map[string]map[int][]int{},
		starts: map[string]map[int]string{},
	}
	for name := range symbols {
		if gosym.IsClosure(name) {
			v.wanted[gosym.Unversioned(gosym.TrimSteps(gosym.WithoutTypeArgs(b.inMain(name))))] = true
		}
	}
	return v
}

// calledOn returns a symbol for each call on a line whose closure is known.
func (v *closureVariables) calledOn(f *gobuild.Function, line int) []string {
	instance := gosym.TrimSteps(f.Name)
	declared := gosym.WithoutTypeArgs(instance)
	if !v.wanted[gosym.Unversioned(declared)] {
		return nil
	}
	if v.files[f.File] == nil {
		v.files[f.File] = literalCalls(f.File)
	}
	if v.starts[declared] == nil {
		v.starts[declared] = literalsByLine(v.closures[declared])
	}
	var symbols []string
	for _, start := range v.files[f.File][line] {
		if steps := v.starts[declared][start]; steps != "" && v.byName[instance+steps] != nil {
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

// literalCalls finds nothing in a file that is not Go, as after a //line directive.
func literalCalls(path string) map[int][]int {
	calls := map[int][]int{}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return calls
	}
	for _, declaration := range file.Decls {
		for call, literal := range callsOfLiterals(declaration) {
			line := fset.Position(call.Lparen).Line
			calls[line] = append(calls[line], fset.Position(literal.Pos()).Line)
		}
	}
	return calls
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
