package main

import (
	"flag"

	"github.com/pgokit/pgokit/profile"
)

func (t *transforms) declareInstrFlags(flags *flag.FlagSet) {
	flags.BoolVar(&t.sparse, "sparse", false, "leave out the functions of an instrumentation profile that never ran")
}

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
