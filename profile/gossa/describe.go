package gossa

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// Describe returns the source of built packages, for package rematch to repair a
// profile by. It has only the functions whose names the source settles. So it leaves
// out generic functions, inlined copies of closures, and closures whose numbers depend
// on the compiler. [Listing.Describe] has them all.
//
// The Program covers the packages in any major version, less their tests. The profile, a
// [profile.Sample] or a [profile.CallGraph], chooses among several commands: the one
// that has the most of its package main.
func Describe(pkgs []*ssa.Package, p profile.Profile) *rematch.Program {
	pkgs = slices.DeleteFunc(slices.Clone(pkgs), func(pkg *ssa.Package) bool { return pkg == nil })
	d := newDescription(pkgs, symbolsIn(p))
	program := &rematch.Program{Covers: byName(d.covers), Implicit: byName(d.isImplicit)}
	for _, pkg := range pkgs {
		for declared := range Functions(pkg) {
			if declared.Parent() == nil {
				program.Functions = d.appendDeclared(program.Functions, declared)
			}
		}
	}
	sortFunctions(program.Functions)
	return program
}

func sortFunctions(functions []rematch.Function) {
	slices.SortStableFunc(functions, func(a, b rematch.Function) int { return a.Name.Compare(b.Name) })
}

// A description is what Describe knows of the packages. Its maps are keyed without major versions.
type description struct {
	command  string          // the import path of the package that is called main, or ""
	packages map[string]bool // by prefix
	// numbered says of each declared function whether all its closures have certain names.
	numbered map[string]bool
}

func newDescription(pkgs []*ssa.Package, symbols map[string]bool) *description {
	profiled := map[string]bool{}
	for name := range symbols {
		profiled[gosym.PackageOf(name)] = true
	}
	commands := map[string][]string{}
	for _, pkg := range pkgs {
		// In a test binary, a command goes by its path.
		if path := pkg.Pkg.Path(); pkg.Pkg.Name() == "main" && (path == "main" || !profiled[path]) {
			for fn := range Functions(pkg) {
				commands[path] = append(commands[path], "main."+declaredName(fn))
			}
		}
	}
	d := &description{command: profiledCommand(commands, symbols), packages: map[string]bool{}, numbered: map[string]bool{}}
	for _, pkg := range pkgs {
		d.packages[gosym.Unversioned(d.prefix(pkg.Pkg))] = true
	}
	return d
}

// prefix returns what the symbols of a package start with.
func (d *description) prefix(pkg *types.Package) string {
	if pkg.Path() == d.command {
		return "main."
	}
	return gosym.Prefix(pkg.Path())
}

// appendDeclared appends a declared function and its closures.
func (d *description) appendDeclared(functions []rematch.Function, declared *ssa.Function) []rematch.Function {
	if declared.TypeParams().Len() > 0 {
		return functions
	}
	name := d.prefix(declared.Pkg.Pkg) + declaredName(declared)
	functions = append(functions, rematch.Function{Name: funcref.Name(name), Sites: d.sitesOf(declared)})
	// If one number is in doubt, rematch could take the closures that are left for renumbered ones.
	steps, certain := certainSteps(declared)
	d.numbered[gosym.Unversioned(name)] = certain
	for closure, steps := range steps {
		functions = append(functions, rematch.Function{Name: funcref.Name(name + steps), Sites: d.sitesOf(closure)})
	}
	return functions
}

// covers is [rematch.Program.Covers].
func (d *description) covers(name string) bool {
	name = gosym.Unversioned(name)
	symbol, ok := gosym.Parse(name)
	if !ok || !d.packages[gosym.Prefix(symbol.Package)] || strings.Contains(name, "[") {
		return false
	}
	if symbol.Suffix != "" {
		// Any other closure may be an inlined copy.
		return gosym.IsClosure(name) && d.numbered[gosym.TrimSteps(name)]
	}
	return (symbol.Receiver != "" || symbol.Name != "init") && !symbol.IsTest()
}

// isImplicit is [rematch.Program.Implicit].
func (d *description) isImplicit(name string) bool {
	_, _, isCopy := gosym.CutHost(gosym.Unversioned(gosym.WithoutTypeArgs(name)), func(host string) bool {
		_, declared := d.numbered[host]
		return declared
	})
	return isCopy || gosym.MayBeInserted(name)
}

// sitesOf returns the lines that a function has code on, and its calls.
func (d *description) sitesOf(fn *ssa.Function) []rematch.Site {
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
					sites = d.appendCall(sites, at(pos), instr.Common())
				}
			case *ssa.Defer:
				for _, pos := range exits {
					sites = d.appendCall(sites, at(pos), instr.Common())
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

func (d *description) appendCall(sites []rematch.Site, at profile.Location, call *ssa.CallCommon) []rematch.Site {
	if _, ok := call.Value.(*ssa.Builtin); ok {
		return sites
	}
	callee := call.StaticCallee()
	// What the compiler calls a closure depends on where it was inlined, and an instance on its types.
	if callee == nil || callee.Parent() != nil || callee.Origin() != nil || callee.TypeParams().Len() > 0 {
		return append(sites, rematch.Site{Location: at, Indirect: true})
	}
	object, ok := callee.Object().(*types.Func)
	isWrapper := strings.Contains(callee.Name(), "$") // of a method value or expression
	if !ok || object.Pkg() == nil || isWrapper {
		return append(sites, rematch.Site{Location: at, Indirect: true})
	}
	return append(sites, rematch.Site{Location: at, Callee: funcref.Name(d.prefix(object.Pkg()) + declaredName(callee))})
}
