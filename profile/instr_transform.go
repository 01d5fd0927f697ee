package profile

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
)

// Filter returns p with only the records that keep accepts, and reports each of
// the others. Sites and traces still name a removed function.
func (p *Instr) Filter(keep func(InstrRecord) bool, opts *TransformOptions) *Instr {
	var kept []instr.Record
	onLoss := opts.onLoss()
	for r := range p.Records() {
		if keep(r) {
			kept = append(kept, *r.record)
		} else {
			onLoss.Report(loss.Removed, r.Function(), 1, "the record of hash %#x, with a total count of %d",
				r.Hash(), r.record.Total())
		}
	}
	return (*Instr)(p.data().With(kept))
}

// Sparse returns p without the functions that never ran: those whose records
// all have no mark, and only zeros in their counters and bitmaps. It makes one
// report for them all.
//
// That suits coverage. It does not suit optimization, where a function that
// never ran is cold, but one without a record is unknown.
func (p *Instr) Sparse(opts *TransformOptions) *Instr {
	var kept []instr.Record
	for records := range p.data().Functions {
		if slices.ContainsFunc(records, func(r instr.Record) bool { return !r.IsZero() }) {
			kept = append(kept, records...)
		}
	}
	removed := p.Len() - len(kept)
	opts.onLoss().Report(loss.Removed, funcref.Ref{}, removed, "%d records of functions that never ran", removed)
	return (*Instr)(p.data().With(kept))
}

// Rename returns p with each function and vtable replaced by what rename returns
// for it, in records, sites and traces. Records and values that then coincide are
// added up, by the rules of [Merge]. A function that has a record, and a vtable
// among [Instr.VTables], needs a name: it stays as it is if it gets a bare GUID.
func (p *Instr) Rename(rename func(funcref.Ref) funcref.Ref, opts *TransformOptions) *Instr {
	return (*Instr)(instrmerge.Rename(p.data(), rename, opts.onLoss()))
}
