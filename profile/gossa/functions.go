package gossa

import (
	"cmp"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Functions yields, by position, the functions of a built package that have a
// body: methods and closures too, and a generic one once, uninstantiated.
func Functions(pkg *ssa.Package) iter.Seq[*ssa.Function] {
	var all []*ssa.Function
	for _, member := range pkg.Members {
		switch member := member.(type) {
		case *ssa.Function:
			all = append(all, member)
		case *ssa.Type:
			if named, ok := member.Type().(*types.Named); ok {
				for method := range named.Methods() {
					all = append(all, pkg.Prog.FuncValue(method))
				}
			}
		}
	}
	all = slices.DeleteFunc(all, func(fn *ssa.Function) bool { return fn == nil || len(fn.Blocks) == 0 })
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].AnonFuncs...)
	}
	// A token.Pos depends on the order in which the files were parsed.
	slices.SortStableFunc(all, func(a, b *ssa.Function) int {
		p, q := pkg.Prog.Fset.PositionFor(a.Pos(), false), pkg.Prog.Fset.PositionFor(b.Pos(), false)
		return cmp.Or(cmp.Compare(p.Filename, q.Filename), cmp.Compare(p.Offset, q.Offset))
	})
	return slices.Values(all)
}
