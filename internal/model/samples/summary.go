package samples

import "github.com/pgokit/pgokit/internal/model/summary"

// Summary computes the distribution of the line counts at every depth. Contexts
// of one function are added up first, and an inlinee that is duplicated in the
// base profile is left out, so that no sample counts twice.
func (p *Profile) Summary() summary.Summary {
	if p.Flags&ContextSensitive != 0 {
		d := p.Draft()
		for i := range d.Functions {
			d.Functions[i].Context = nil
		}
		p = d.Finish(0, nil).Profile()
	}
	var counts summary.Histogram
	var maxHead uint64
	for _, f := range p.Functions {
		maxHead = max(maxHead, Field(f.Entries, 0, Head))
		for i := 0; i < len(f.Entries); i++ {
			e := &f.Entries[i]
			switch {
			case e.Key.Kind() == Line:
				counts.Add(e.Count)
			case e.Key == Attributes && e.Depth > 1 && e.Count&DuplicatedInBase != 0:
				// Attributes come first in their record, so this skips all of the inlinee.
				for i+1 < len(f.Entries) && f.Entries[i+1].Depth >= e.Depth {
					i++
				}
			}
		}
	}
	s := counts.Summary()
	s.MaxFunctionCount = maxHead
	s.NumFunctions = uint64(len(p.Functions))
	return s
}
