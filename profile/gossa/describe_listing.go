package gossa

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// Describe returns the build, for package rematch to repair a profile by. Every name
// in it is the compiler's. The profile, a [profile.Sample] or a [profile.CallGraph],
// only chooses among several commands: the one that has the most of its package main.
//
// The Program covers the named packages and the modules that they import, in any major
// version and less their tests, and every instance of a generic function. If only
// programs were built, it leaves out what the linker dropped. Inlined copies of
// closures, for which the compiler does not read a profile, are [rematch.Program.Implicit].
//
// It reads source files too, to see where functions return, and which closure a local variable holds.
func (l *Listing) Describe(p profile.Profile) *rematch.Program {
	symbols := symbolsIn(p)
	b := l.buildFor(symbols)
	covers := func(name string) bool { return b.covers(b.inMain(name)) }
	program := &rematch.Program{
		Covers:   byName(covers),
		Implicit: byName(func(name string) bool { return b.isImplicit(b.inMain(name)) }),
		Alias: func(ref funcref.Ref) funcref.Ref {
			if name, _ := ref.Name(); b.inMain(name) != name && covers(name) {
				return funcref.Name(b.inMain(name))
			}
			return ref
		},
	}
	sources := newSources(b, symbols)
	for name, f := range b.byName {
		if !f.IsWrapper && b.isJudged(name) && b.isLinked(name) {
			sites := sources.sitesOf(f)
			program.Functions = append(program.Functions, rematch.Function{Name: funcref.Name(name), Sites: sites})
		}
	}
	sortFunctions(program.Functions)
	return program
}

func byName(is func(name string) bool) func(funcref.Ref) bool {
	return func(ref funcref.Ref) bool {
		name, _ := ref.Name()
		return is(name)
	}
}

// inMain respells a name from a test binary of the command.
func (b *build) inMain(name string) string {
	if b.command == "" {
		return name
	}
	return gosym.InMain(name, b.command)
}

func (b *build) isLinked(name string) bool { return b.linked == nil || b.linked[name] }

// isJudged reports whether a function's package is one whose calls are checked. The
// instances of the standard library's generics are, since their names hold the user's types.
func (b *build) isJudged(name string) bool {
	path := gosym.PackageOf(name)
	if path == "main" {
		return b.command != ""
	}
	judged, built := b.packages[packageKey(path)]
	if !built {
		return path != "" && b.isRemoved(path)
	}
	return judged || (gosym.IsShape(name) || gosym.IsElided(name)) && !gosym.MayBeInserted(name)
}

// covers is [rematch.Program.Covers].
func (b *build) covers(name string) bool {
	symbol, ok := gosym.Parse(gosym.WithoutTypeArgs(name))
	if !ok || symbol.IsTest() && b.byName[name] == nil || !b.isJudged(name) || b.isCopy(name) || gosym.IsWrapper(name) {
		return false
	}
	if f := b.byName[name]; f != nil {
		// A method that only a wrapper stands for has changed its receiver.
		return f.IsWrapper || b.isLinked(name)
	}
	// What is linked but not listed is in assembly, or in another command.
	return !b.linked[name] || symbol.Package == "main"
}

// isImplicit is [rematch.Program.Implicit].
func (b *build) isImplicit(name string) bool {
	return gosym.MayBeInserted(name) || gosym.IsWrapper(name) || b.isCopy(name)
}

// sitesOf returns the lines that a function has code on, and its calls as a profile shows them.
func (s *sources) sitesOf(f *gobuild.Function) []rematch.Site {
	at := func(line int) profile.Location { return profile.Location{Offset: uint16(line - f.Start)} }
	sites := make([]rematch.Site, 0, len(f.Lines)+len(f.Calls))
	for _, line := range f.Lines {
		sites = append(sites, rematch.Site{Location: at(line)})
	}
	if slices.ContainsFunc(f.Calls, func(c gobuild.Call) bool { return c.Callee == gosym.DeferReturn }) {
		for _, line := range s.returnsOf(f) {
			sites = append(sites, rematch.Site{Location: at(line), Indirect: true})
		}
	}
	indirect := map[int]int{} // how many such calls each line has
	for _, c := range f.Calls {
		callee := s.byName[c.Callee]
		switch {
		case c.Line == 0:
		case c.Callee == "":
			indirect[c.Line]++
		case c.Callee == gosym.DeferReturn || callee != nil && callee.IsWrapper:
			// A profile leaves these out, and shows whatever they call.
			sites = append(sites, rematch.Site{Location: at(c.Line), Indirect: true})
		case !gosym.MayBeInserted(c.Callee):
			sites = append(sites, rematch.Site{Location: at(c.Line), Callee: funcref.Name(c.Callee)})
		}
	}
	for _, c := range f.Calls {
		calls := indirect[c.Line]
		if calls == 0 {
			continue
		}
		delete(indirect, c.Line)
		closures := s.closuresCalled(f, c.Line)
		for _, closure := range closures {
			sites = append(sites, rematch.Site{Location: at(c.Line), Callee: funcref.Name(closure)})
		}
		if calls > len(closures) {
			sites = append(sites, rematch.Site{Location: at(c.Line), Indirect: true})
		}
	}
	return sites
}
