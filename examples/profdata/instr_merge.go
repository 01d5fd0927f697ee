package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func (t *transforms) applyToInstr(p *profile.Instr, opts *profile.TransformOptions) *profile.Instr {
	if t.renames() {
		p = p.Rename(t.rename, opts)
	}
	if t.filters() {
		p = p.Filter(func(r profile.InstrRecord) bool {
			name, _ := r.Function().Name()
			return t.keeps(r.Function(), name)
		}, opts)
	}
	if t.sparse {
		p = p.Sparse(nil) // it removes no counts, so a warning would be noise
	}
	return p
}

// deferCollection puts off the first garbage collection until the heap has 40 MB,
// if path is an instrumentation profile. Merging those leaves little garbage, and
// most merges are done by then.
func deferCollection(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || os.Getenv("GOGC") != "" {
		return
	}
	f, err := os.Open(path)
	if err != nil {
		return
	}
	defer f.Close() //nolint:errcheck // only read
	if format, _, _ := serialize.Detect(f, nil); format.Kind() == profile.KindInstr {
		usual := debug.SetGCPercent(1000) // of the runtime's floor of 4 MB
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
