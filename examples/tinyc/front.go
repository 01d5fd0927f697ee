package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	goconstant "go/constant"
	"go/parser"
	"go/token"
	"go/types"
)

// compile turns source code into IR. Since the language is a part of Go, the standard
// library parses it and checks its types, and what is left is to refuse the rest.
func compile(path string, source []byte) ([]*function, error) {
	l := &lowerer{files: token.NewFileSet()}
	file, err := parser.ParseFile(l.files, path, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	l.info = types.Info{
		Types: map[ast.Expr]types.TypeAndValue{},
		Defs:  map[*ast.Ident]types.Object{},
		Uses:  map[*ast.Ident]types.Object{},
	}
	config := types.Config{Sizes: types.SizesFor("gc", "amd64")} // an int has 64 bits
	pkg, err := config.Check("main", l.files, []*ast.File{file}, &l.info)
	if err != nil {
		return nil, err
	}
	if _, ok := pkg.Scope().Lookup("main").(*types.Func); !ok || pkg.Name() != "main" {
		return nil, errors.New(path + ": there is no function main in package main")
	}
	var program []*function
	for _, decl := range file.Decls {
		f, ok := decl.(*ast.FuncDecl)
		if !ok || f.Body == nil || f.Name.Name == "init" || f.Name.Name == "_" {
			l.refuse(decl)
			continue
		}
		program = append(program, l.function(f))
	}
	return program, l.err
}

// A lowerer adds code to the block that it is at. It keeps its first error.
type lowerer struct {
	files *token.FileSet
	info  types.Info
	err   error

	f         *function
	at        *block
	variables map[types.Object]variable
}

func (l *lowerer) refuse(node ast.Node) operand {
	l.err = cmp.Or(l.err, fmt.Errorf("%v: this is Go, but not the part that tinyc knows", l.files.Position(node.Pos())))
	return constant(0)
}

func (l *lowerer) function(decl *ast.FuncDecl) *function {
	signature := l.info.Defs[decl.Name].(*types.Func).Signature()
	results := signature.Results()
	if signature.Variadic() || signature.TypeParams() != nil || results.Len() > 1 ||
		results.Len() == 1 && results.At(0).Name() != "" {
		l.refuse(decl.Type)
	}
	l.f = &function{name: "main." + decl.Name.Name, params: signature.Params().Len()}
	l.variables = map[types.Object]variable{}
	for param := range signature.Params().Variables() {
		l.variables[param] = l.f.newVariable()
	}
	l.enter(l.newBlock())
	l.statement(decl.Body)
	return l.f
}

func (l *lowerer) newBlock() int { return l.f.addBlock(block{value: constant(0)}) }

func (l *lowerer) enter(b int) { l.at = l.f.blocks[b] }

// leave ends the current block. Code that follows it cannot be reached.
func (l *lowerer) leave(value operand, successors ...int) {
	l.at.value = value
	l.at.successors = successors
	l.at = new(block)
}

func (l *lowerer) jump(to int) { l.leave(nil, to) }

func (l *lowerer) add(in instruction) variable {
	in.result = l.f.newVariable()
	l.at.code = append(l.at.code, &in)
	return in.result
}

func (l *lowerer) statement(s ast.Stmt) {
	switch s := s.(type) {
	case nil:
	case *ast.BlockStmt:
		for _, inner := range s.List {
			l.statement(inner)
		}
	case *ast.ExprStmt:
		l.expression(s.X)
	case *ast.AssignStmt:
		if len(s.Lhs) != 1 || s.Tok != token.DEFINE && s.Tok != token.ASSIGN {
			l.refuse(s)
		}
		l.assign(s.Lhs[0], l.expression(s.Rhs[0]))
	case *ast.ReturnStmt:
		var value operand = constant(0)
		if len(s.Results) > 0 {
			value = l.expression(s.Results[0])
		}
		l.leave(value)
	case *ast.IfStmt:
		l.statement(s.Init)
		done := l.newBlock()
		otherwise := done
		if s.Else != nil {
			otherwise = l.newBlock()
		}
		l.require(s.Cond, otherwise)
		l.statement(s.Body)
		l.jump(done)
		l.enter(otherwise)
		if s.Else != nil {
			l.statement(s.Else)
			l.jump(done)
			l.enter(done)
		}
	case *ast.ForStmt:
		l.statement(s.Init)
		test := l.newBlock()
		done := l.newBlock()
		l.jump(test)
		l.enter(test)
		if s.Cond != nil {
			l.require(s.Cond, done)
		}
		l.statement(s.Body)
		l.statement(s.Post)
		l.jump(test)
		l.enter(done)
	default:
		l.refuse(s)
	}
}

// require goes on in a new block if a condition holds, and otherwise jumps away.
func (l *lowerer) require(condition ast.Expr, otherwise int) {
	next := l.newBlock()
	l.leave(l.expression(condition), next, otherwise)
	l.enter(next)
}

func (l *lowerer) assign(target ast.Expr, value operand) {
	name, ok := target.(*ast.Ident)
	if !ok {
		l.refuse(target)
		return
	}
	object := l.info.ObjectOf(name)
	if _, declared := l.variables[object]; !declared {
		l.variables[object] = l.f.newVariable()
	}
	l.at.code = append(l.at.code, &instruction{op: opCopy, result: l.variables[object], args: []operand{value}})
}

func (l *lowerer) expression(e ast.Expr) operand {
	switch t := types.Default(l.info.TypeOf(e)); t.(type) {
	case *types.Signature, *types.Tuple: // the second is the type of a call without a result
	default:
		if t != types.Typ[types.Int] && t != types.Typ[types.Bool] {
			return l.refuse(e)
		}
	}
	if value := l.info.Types[e].Value; value != nil {
		if value.Kind() == goconstant.Bool && goconstant.BoolVal(value) {
			return constant(1)
		}
		n, _ := goconstant.Int64Val(goconstant.ToInt(value))
		return constant(n)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		switch object := l.info.Uses[e].(type) {
		case *types.Var:
			return l.variables[object]
		case *types.Func:
			return symbol("main." + e.Name)
		}
	case *ast.BinaryExpr:
		if operation(e.Op) != "" {
			return l.add(instruction{op: opBinary, operator: e.Op, args: l.expressions(e.X, e.Y)})
		}
	case *ast.CallExpr:
		if l.isPrintOfInt(e) {
			return l.add(instruction{op: opPrint, args: l.expressions(e.Args...)})
		}
		return l.add(instruction{op: opCall, callee: l.expression(e.Fun), args: l.expressions(e.Args...)})
	}
	return l.refuse(e)
}

func (l *lowerer) isPrintOfInt(call *ast.CallExpr) bool {
	name, _ := call.Fun.(*ast.Ident)
	return l.info.Uses[name] == types.Universe.Lookup("println") &&
		len(call.Args) == 1 && l.info.TypeOf(call.Args[0]) == types.Typ[types.Int]
}

func (l *lowerer) expressions(list ...ast.Expr) []operand {
	var operands []operand
	for _, e := range list {
		operands = append(operands, l.expression(e))
	}
	return operands
}
