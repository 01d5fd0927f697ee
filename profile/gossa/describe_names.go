package gossa

import (
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// profileNames spells the functions of some packages as one profile would today.
type profileNames struct {
	command *types.Package // the one that is called main, if any
	// symbols has the profile's symbols under today's package paths, by their
	// spelling without type arguments.
	symbols map[string][]string
	// closures lists the keys of symbols that are closures, by the last declared name in each.
	closures map[string][]string

	// These hold prefixes and symbols without their major versions.
	packages, declared map[string]bool
}

var (
	majorVersion = regexp.MustCompile(`(/|%2e)v\d+([./])`)
	testFunction = regexp.MustCompile(`^(Test|Benchmark|Fuzz|Example)($|[^a-z])`)
)

func unversioned(symbol string) string { return majorVersion.ReplaceAllString(symbol, "$2") }

func pathPrefix(path string) string { return funcref.GoSymbol{Package: path}.String() }

func symbolsIn(p profile.Profile) []string {
	set := map[string]bool{}
	switch p := p.(type) {
	case *profile.Sample:
		if p != nil {
			for ref := range p.Refs() {
				name, _ := ref.Name()
				set[name] = true
			}
		}
	case *profile.CallGraph:
		if p != nil {
			for e := range p.Edges() {
				set[e.Caller] = true
				set[strings.TrimSuffix(e.Callee, "!")] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(set))
}

func newProfileNames(p profile.Profile, pkgs []*ssa.Package) *profileNames {
	x := &profileNames{
		symbols:  map[string][]string{},
		closures: map[string][]string{},
		packages: map[string]bool{},
		declared: map[string]bool{},
	}
	symbols := symbolsIn(p)
	prefixes := map[string]bool{}
	for _, name := range symbols {
		if symbol, err := funcref.ParseGoSymbol(withoutTypeArgs(name)); err == nil {
			prefixes[pathPrefix(symbol.Package)] = true
		}
	}
	x.command = profiledCommand(pkgs, symbols, prefixes)
	for _, pkg := range pkgs {
		x.packages[unversioned(x.prefix(pkg.Pkg))] = true
	}

	upgrade := majorUpgrades(pkgs, prefixes)
	for _, name := range symbols {
		name = upgrade.Replace(name)
		key := withoutTypeArgs(name)
		if declared := trimClosures(key); declared != key && x.symbols[key] == nil {
			x.closures[lastName(declared)] = append(x.closures[lastName(declared)], key)
		}
		x.symbols[key] = append(x.symbols[key], name)
	}
	return x
}

// profiledCommand returns the package main that declares the most of the symbols, or nil.
func profiledCommand(pkgs []*ssa.Package, symbols []string, prefixes map[string]bool) *types.Package {
	var best *types.Package
	most := -1
	for _, pkg := range pkgs {
		// In a test binary, a command goes by its path.
		if pkg.Pkg.Name() != "main" || pkg.Pkg.Path() != "main" && prefixes[pathPrefix(pkg.Pkg.Path())] {
			continue
		}
		declared := 0
		for fn := range Functions(pkg) {
			if _, ok := slices.BinarySearch(symbols, "main."+declaredName(fn)); ok {
				declared++
			}
		}
		if declared > most {
			best, most = pkg.Pkg, declared
		}
	}
	return best
}

// majorUpgrades replaces each prefix of the profile by that of a loaded package
// which differs only in its major version, and which the profile does not have.
func majorUpgrades(pkgs []*ssa.Package, prefixes map[string]bool) *strings.Replacer {
	newcomers := map[string]string{}
	for _, pkg := range pkgs {
		if prefix := pathPrefix(pkg.Pkg.Path()); !prefixes[prefix] {
			newcomers[unversioned(prefix)] = prefix
		}
	}
	var pairs []string
	for _, old := range slices.Sorted(maps.Keys(prefixes)) {
		if today, ok := newcomers[unversioned(old)]; ok {
			pairs = append(pairs, old, today)
		}
	}
	return strings.NewReplacer(pairs...)
}

// prefix returns what the symbols of a package start with.
func (x *profileNames) prefix(pkg *types.Package) string {
	if pkg == x.command {
		return "main."
	}
	return pathPrefix(pkg.Path())
}

func (x *profileNames) declare(pkg *types.Package, n *naming) {
	x.declared[unversioned(x.prefix(pkg)+n.local)] = true
}

// instancesOf returns the profile's instances of a generic function, or else the symbol itself.
func (x *profileNames) instancesOf(symbol string) []funcref.Ref {
	if len(x.symbols[symbol]) == 0 {
		return []funcref.Ref{funcref.Name(symbol)}
	}
	var refs []funcref.Ref
	for _, instance := range x.symbols[symbol] {
		refs = append(refs, funcref.Name(instance))
	}
	return refs
}

// copiesOf returns the profile's symbols that may be copies of n, which is one of
// all the namings of a declared function.
func (x *profileNames) copiesOf(pkg *ssa.Package, n *naming, all []*naming) []funcref.Ref {
	if n.parent == nil {
		return nil
	}
	m := matcher{prog: pkg.Prog, pkg: pkg.Pkg, prefixes: []string{x.prefix(pkg.Pkg)}}
	var refs []funcref.Ref
	for _, key := range x.closures[lastName(trimClosures(all[0].local))] {
		if trimClosures(key) != m.prefixes[0]+all[0].local && m.matches(key, n) {
			refs = append(refs, x.instancesOf(key)...)
		}
	}
	return refs
}

// covers is [rematch.Program.Covers].
func (x *profileNames) covers(ref funcref.Ref) bool {
	name, _ := ref.Name()
	name = unversioned(withoutTypeArgs(name))
	symbol, err := funcref.ParseGoSymbol(name)
	if err != nil || !x.packages[pathPrefix(symbol.Package)] {
		return false
	}
	if symbol.Suffix != "" {
		// Any other closure may be a copy from a package that is not loaded.
		return symbol.IsClosure() && x.declared[trimClosures(name)]
	}
	return symbol.Receiver != "" || symbol.Name != "init" && !testFunction.MatchString(symbol.Name)
}
