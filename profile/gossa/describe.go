package gossa

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// Describe returns the source of built packages, for package rematch to repair a
// profile by. The profile is a [profile.Sample] or a [profile.CallGraph]. It supplies
// the names that only the compiler knows: those of the instances of generic
// functions, and of the closures that inlining has copied.
//
// The Program covers the packages in any major version, less their tests. Of several
// commands, it takes the one that has the most of the profile's package main.
func Describe(pkgs []*ssa.Package, p profile.Profile) *rematch.Program {
	pkgs = slices.DeleteFunc(slices.Clone(pkgs), func(pkg *ssa.Package) bool { return pkg == nil })
	slices.SortFunc(pkgs, func(a, b *ssa.Package) int { return cmp.Compare(a.Pkg.Path(), b.Pkg.Path()) })
	names := newProfileNames(p, pkgs)
	program := &rematch.Program{Covers: names.covers, Implicit: isInsertedCall}
	for _, pkg := range pkgs {
		for declared := range Functions(pkg) {
			if declared.Parent() != nil {
				continue
			}
			all := nameAll(declared)
			names.declare(pkg.Pkg, all[0])
			for _, n := range all {
				sites := names.sitesOf(n.fn)
				for _, symbol := range names.instancesOf(names.prefix(pkg.Pkg) + n.local) {
					program.Functions = append(program.Functions, rematch.Function{Name: symbol, Sites: sites})
				}
				// A copy may be of any of several closures, and then has the sites of all.
				for _, symbol := range names.copiesOf(pkg, n, all) {
					program.Functions = append(program.Functions, rematch.Function{Name: symbol, Sites: sites})
				}
			}
		}
	}
	return program
}

// isInsertedCall reports whether a function is one that the compiler, the linker or
// a signal calls, such as runtime.growslice, type:.eq.p.T and memeqbody.
func isInsertedCall(ref funcref.Ref) bool {
	name, _ := ref.Name()
	symbol, err := funcref.ParseGoSymbol(withoutTypeArgs(name))
	return err != nil || symbol.Package == "runtime" || strings.HasPrefix(symbol.Package, "internal/")
}

// sitesOf returns the lines that a function has code on, and its calls.
func (x *profileNames) sitesOf(fn *ssa.Function) []rematch.Site {
	start := startLine(fn)
	at := func(pos token.Pos) profile.Location {
		return profile.Location{Offset: uint16(fn.Prog.Fset.Position(pos).Line - start)}
	}
	if fn.Syntax() == nil {
		return nil // a package's initializer, whose lines are all over its files
	}
	var sites []rematch.Site
	code, exits := codePositions(fn.Syntax())
	for _, pos := range code {
		sites = append(sites, rematch.Site{Location: at(pos)})
	}
	sites = slices.CompactFunc(sites, func(a, b rematch.Site) bool { return a.Location == b.Location })

	for _, b := range fn.Blocks {
		for _, instr := range b.Instrs {
			switch instr := instr.(type) {
			case *ssa.Call:
				if pos := callPosition(instr); pos.IsValid() {
					sites = x.appendCall(sites, at(pos), instr.Common())
				}
			case *ssa.Defer:
				for _, pos := range exits {
					sites = x.appendCall(sites, at(pos), instr.Common())
				}
			}
		}
	}
	return sites
}

// callPosition also finds that of the call which a range over a function makes.
func callPosition(call *ssa.Call) token.Pos {
	if args := call.Call.Args; !call.Pos().IsValid() && len(args) == 1 {
		if body, ok := args[0].(*ssa.MakeClosure); ok {
			return body.Fn.Pos()
		}
	}
	return call.Pos()
}

// codePositions returns where a function's own syntax may have machine code, and
// where it returns.
func codePositions(function ast.Node) (code, exits []token.Pos) {
	exits = []token.Pos{function.End() - 1}
	code = []token.Pos{function.Pos(), exits[0]}
	ast.Inspect(function, func(node ast.Node) bool {
		switch node := node.(type) {
		case nil, *ast.CommentGroup, *ast.FieldList:
			return false
		case *ast.ReturnStmt:
			exits = append(exits, node.Pos())
		case *ast.SelectorExpr:
			code = append(code, node.Sel.Pos())
		}
		code = append(code, node.Pos())
		_, isLiteral := node.(*ast.FuncLit)
		return node == function || !isLiteral
	})
	return code, exits
}

func (x *profileNames) appendCall(sites []rematch.Site, at profile.Location, call *ssa.CallCommon) []rematch.Site {
	if _, ok := call.Value.(*ssa.Builtin); ok {
		return sites
	}
	callee := call.StaticCallee()
	if callee == nil || callee.Parent() != nil {
		// What the compiler calls a closure depends on where it was inlined.
		return append(sites, rematch.Site{Location: at, Indirect: true})
	}
	callee = cmp.Or(callee.Origin(), callee)
	object, ok := callee.Object().(*types.Func)
	isWrapper := strings.Contains(callee.Name(), "$") // of a method value or expression
	if !ok || object.Pkg() == nil || isWrapper {
		return append(sites, rematch.Site{Location: at, Indirect: true})
	}
	for _, symbol := range x.instancesOf(x.prefix(object.Pkg()) + declaredName(callee)) {
		sites = append(sites, rematch.Site{Location: at, Callee: symbol})
	}
	return sites
}
