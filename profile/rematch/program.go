package rematch

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A Program describes today's code, or a part of it. A nil *Program is empty.
type Program struct {
	// Functions may come in any order. A function may be listed many times, as
	// when several modules hold it, and then has the sites of all.
	Functions []Function

	// Covers reports whether Functions would list a function of the profile if it
	// still existed. Such a function, once it is gone, counts against the match.
	// If Covers is nil, a function is gone only if all its callers have ceased to call
	// it, since it may be alive in code that the Program lacks.
	Covers func(funcref.Ref) bool

	// Implicit reports whether the compiler calls a function from lines that show
	// no such call, as it does memcpy or Go's runtime.growslice. These calls move
	// with their lines, and are no evidence. If Implicit is nil, there are none.
	Implicit func(funcref.Ref) bool

	// Alias returns today's name for a function that the profile calls by another, as
	// that of a Go test binary does those of package main, and any other name as it
	// is. Only [CallGraph] uses it. It may be nil.
	Alias func(funcref.Ref) funcref.Ref
}

// A Function is a source function. Code that was inlined belongs to the function
// that it was written in, and leaves a call behind in its host.
type Function struct {
	// Name is the function as a fresh profile would call it.
	Name funcref.Ref
	// Sites may come in any order, and share locations.
	Sites []Site
	// Partial says that some of the function's code may be missing from Sites, as
	// it is from an inlined copy that has been optimized.
	Partial bool
}

// A Site is the source position of an instruction.
type Site struct {
	// Location has the base discriminator, even for a flow-sensitive profile.
	Location profile.Location
	// Callee is the function that a direct call calls, and otherwise zero.
	Callee funcref.Ref
	// Indirect marks a call of a function that is chosen at run time.
	Indirect bool
	// Faint marks a phi or the like, which often becomes no machine code.
	// It makes no difference to a repair.
	Faint bool
}

// Options adjust a repair. A nil *Options means the defaults.
type Options struct {
	// OnLoss is told of the saturated counts and dropped conflicts that adding up can
	// cause. What could not be matched is in the [Report].
	OnLoss func(profile.Loss)
}

func (o *Options) merging() *profile.MergeOptions {
	if o == nil {
		return nil
	}
	return &profile.MergeOptions{OnLoss: o.OnLoss}
}
