package llvmir

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// An importFinder lists the functions of other modules that ThinLTO should import
// with one of this module's: those that the profiled binary had inlined into it and
// that were hot there, and their hot call targets. A chain of such calls is not in
// the module's own code, so nothing else tells ThinLTO of it.
type importFinder struct {
	hot uint64 // the count that an import must exceed
	// local has the functions whose code is in the module, even if only inlined.
	local   map[funcref.GUID]bool
	imports map[funcref.GUID]map[uint64]bool // by importing function
}

// findImports must follow the description of the bodies, which shows what is inlined.
func (d *describer) findImports(hot uint64) *importFinder {
	finder := &importFinder{hot: hot, local: map[funcref.GUID]bool{}, imports: map[funcref.GUID]map[uint64]bool{}}
	for _, f := range d.module.functions {
		finder.local[d.function(f).GUID()] = true
	}
	for _, stack := range d.stacks {
		for _, call := range stack {
			finder.local[call.Callee.GUID()] = true
		}
	}
	for record := range d.profile.Records() {
		finder.addTopLevel(record)
	}
	return finder
}

// of returns the GUIDs that a function imports, in rising order.
func (f *importFinder) of(function funcref.Ref) []uint64 {
	return slices.Sorted(maps.Keys(f.imports[function.GUID()]))
}

func (f *importFinder) addTopLevel(record profile.SampleRecord) {
	if function := record.Function().GUID(); f.local[function] {
		f.addInlinees(function, record)
		return
	}
	// A context stands for an inlined copy in the nearest of its callers that is here.
	for _, frame := range slices.Backward(record.Context()) {
		if host := frame.Function.GUID(); f.local[host] {
			f.addExternal(host, record)
			return
		}
	}
}

// addInlinees searches a record of local code. Its call targets need no entry, since
// ThinLTO sees them in the module's calls and value profiles.
func (f *importFinder) addInlinees(host funcref.GUID, record profile.SampleRecord) {
	for _, inlinee := range record.Inlinees() {
		if f.local[inlinee.Function().GUID()] {
			f.addInlinees(host, inlinee)
		} else {
			f.addExternal(host, inlinee)
		}
	}
}

func (f *importFinder) addExternal(host funcref.GUID, record profile.SampleRecord) {
	if record.Total() <= f.hot {
		return
	}
	f.add(host, record.Function())
	for at := range record.Lines() {
		for target, calls := range record.CallTargets(at) {
			if calls > f.hot {
				f.add(host, target)
			}
		}
	}
	for _, inlinee := range record.Inlinees() {
		f.addExternal(host, inlinee)
	}
}

func (f *importFinder) add(host funcref.GUID, function funcref.Ref) {
	if f.local[function.GUID()] {
		return
	}
	if f.imports[host] == nil {
		f.imports[host] = map[uint64]bool{}
	}
	f.imports[host][uint64(function.GUID())] = true
}
