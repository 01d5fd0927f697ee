package gossa

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/profile"
)

// A build is the part of a Listing that is one program: of its commands, it has only
// the one that was profiled. A key is a symbol without its type arguments.
type build struct {
	*Listing
	command string                       // its import path, or ""
	byName  map[string]*gobuild.Function // wrappers too

	declared map[string]bool // the keys of the functions that are not made of another's body
	// closures has one instance of each closure, by the key of the declared function around it.
	closures map[string][]*gobuild.Function
	// spellings has the key of each closure, by that key with plain steps.
	spellings map[string]string
	// hidesCopies has the keys of the declared functions that may have inlined copies
	// of closures which are named like closures of their own.
	hidesCopies map[string]bool
}

// symbolsIn returns the functions that a sample profile or a call graph names.
func symbolsIn(p profile.Profile) map[string]bool {
	symbols := map[string]bool{}
	switch p := p.(type) {
	case *profile.Sample:
		for ref := range cmp.Or(p, new(profile.Sample)).Refs() {
			name, _ := ref.Name()
			symbols[name] = true
		}
	case *profile.CallGraph:
		for e := range p.Edges() {
			symbols[e.Caller] = true
			symbols[strings.TrimSuffix(e.Callee, "!")] = true
		}
	}
	return symbols
}

// profiledCommand returns the command that has the most of a profile's symbols, as a
// program or as a test binary, or "" if there are no commands. functions has their symbols.
func profiledCommand(functions map[string][]string, symbols map[string]bool) string {
	var best string
	most := -1
	for _, path := range slices.Sorted(maps.Keys(functions)) {
		found := 0
		for _, name := range functions[path] {
			local, ok := strings.CutPrefix(name, "main.")
			if ok && (symbols[name] || symbols[gosym.Prefix(path)+local]) {
				found++
			}
		}
		if found > most {
			best = path
			most = found
		}
	}
	return best
}

func (l *Listing) buildFor(symbols map[string]bool) *build {
	inCommands := map[string][]string{}
	for _, path := range l.commands {
		inCommands[path] = nil
	}
	for _, f := range l.functions {
		if names, ok := inCommands[f.Package]; ok {
			inCommands[f.Package] = append(names, f.Name)
		}
	}
	b := &build{
		Listing:   l,
		command:   profiledCommand(inCommands, symbols),
		byName:    map[string]*gobuild.Function{},
		declared:  map[string]bool{},
		closures:  map[string][]*gobuild.Function{},
		spellings: map[string]string{},
	}
	for _, f := range l.functions {
		if _, inCommand := inCommands[f.Package]; !inCommand || f.Package == b.command {
			b.add(f)
		}
	}
	b.findHiddenCopies()
	return b
}

func (b *build) add(f *gobuild.Function) {
	// A function and the wrapper that assembly calls it through have one name.
	if known := b.byName[f.Name]; known != nil && !known.IsWrapper {
		return
	}
	b.byName[f.Name] = f
	key := gosym.WithoutTypeArgs(f.Name)
	declared := gosym.TrimSteps(key)
	plain := gosym.WithPlainSteps(key)
	switch {
	case key == declared:
		b.declared[key] = true
	case gosym.IsClosure(key) && b.spellings[plain] == "":
		b.spellings[plain] = key
		b.closures[declared] = append(b.closures[declared], f)
	}
}

// isCopy reports whether a name that the build lacks is one that inlining gives to a
// copy of a closure. Such names depend on the profile that a build had. The compiler
// makes them after it has looked up the profile, so no edge of theirs gets a call inlined.
func (b *build) isCopy(name string) bool {
	if b.byName[name] != nil {
		return false
	}
	key := gosym.WithoutTypeArgs(name)
	if _, _, ok := gosym.CutHost(key, func(host string) bool { return b.declared[host] }); ok {
		return true
	}
	if spelling, ok := b.spellings[gosym.WithPlainSteps(key)]; ok {
		return spelling != key
	}
	return gosym.IsClosure(key) && b.hidesCopies[gosym.TrimSteps(key)]
}

// findHiddenCopies sets hidesCopies. Go 1.26 numbers the closures in a range body with
// those of the function around it. When it copies the body, it numbers them on from
// there in whichever function the copy ends up.
func (b *build) findHiddenCopies() {
	b.hidesCopies = map[string]bool{}
	for declared, closures := range b.closures {
		if nestsInRange(closures) {
			b.hidesCopies[declared] = true
		}
	}
	for range deepestInlining {
		var callers []string
		for _, f := range b.byName {
			hides := func(c gobuild.Call) bool { return b.hidesCopies[gosym.WithoutTypeArgs(c.Callee)] }
			if len(b.hidesCopies) > 0 && slices.ContainsFunc(f.Calls, hides) {
				callers = append(callers, declaredKey(f.Name))
			}
		}
		for _, caller := range callers {
			b.hidesCopies[caller] = true
		}
	}
}

// deepestInlining is through how many calls a function with nested loops is taken to
// be inlined. Without a bound, nearly every function would lead to one.
const deepestInlining = 3

// nestsInRange reports whether some closure lies in a range body, and is not named after it.
func nestsInRange(closures []*gobuild.Function) bool {
	byStart := func(a, b *gobuild.Function) int { return cmp.Compare(a.Start, b.Start) }
	var body *gobuild.Function // the outermost so far
	for _, c := range slices.SortedStableFunc(slices.Values(closures), byStart) {
		if body != nil && c.Start > body.Start && c.Start <= slices.Max(body.Lines) {
			if !strings.HasPrefix(gosym.WithoutTypeArgs(c.Name), gosym.WithoutTypeArgs(body.Name)) {
				return true
			}
		} else if _, step, _ := gosym.CutStep(c.Name); step.Kind == gosym.RangeBody {
			body = c
		}
	}
	return false
}
