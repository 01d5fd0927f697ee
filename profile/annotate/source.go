package annotate

import (
	"errors"
	"reflect"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A SampleSource finds the records of a sample profile one function at a time. A
// [*profile.Sample] is one, and so is the file that serialize.OpenSample returns.
type SampleSource interface {
	Flags() profile.SampleFlags
	// LookupAll is like [profile.Sample.LookupAll].
	LookupAll(function funcref.Ref) ([]profile.SampleRecord, error)
}

// FunctionsFrom is like [Functions], but reads only the bodies' own records, so its cost
// does not follow the size of the profile. It misses the copies that were inlined into
// other functions than the bodies, and never calls a function cold.
//
// Its error may also wrap one of the source's. A nil interface or pointer is an empty source.
func FunctionsFrom(source SampleSource, bodies []Body) ([]*Result, error) {
	if value := reflect.ValueOf(source); source == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		source = new(profile.Sample)
	}
	m, err := newMatcher(source.Flags(), bodies)
	if err != nil {
		return nil, err
	}
	for function := range recordsNeeded(source.Flags(), bodies).All() {
		records, err := source.LookupAll(function)
		if err != nil && !errors.Is(err, funcref.ErrNotFound) {
			return nil, failed(function, err)
		}
		for _, record := range records {
			m.add(record)
		}
	}
	return m.results()
}

// recordsNeeded returns the functions whose records describe the bodies.
func recordsNeeded(flags profile.SampleFlags, bodies []Body) *funcref.Map[struct{}] {
	var functions funcref.Map[struct{}]
	add := func(function funcref.Ref) {
		_ = functions.Set(function, struct{}{}) // an ambiguous GUID is there already, by its names
	}
	for _, body := range bodies {
		add(body.Function)
		if flags&profile.SampleContextSensitive == 0 {
			continue
		}
		// The samples of inlined code are in contexts of the inlinees.
		for _, sites := range body.Sites {
			for _, site := range sites {
				for _, call := range site.Inlined {
					add(call.Callee)
				}
			}
		}
	}
	return &functions
}
