package instrraw

import (
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// List returns the content of a file as it stands: in the file's order, and with
// nothing added up. The uniform counters of GPU code are left out.
func List(src *source.Source, executables ...*Correlation) (*instr.Profile, error) {
	data, err := src.ReadAll(instrwire.Buffer(src, nil))
	if err != nil {
		return nil, err
	}
	// The fleet only decodes: with nothing committed to it, it needs no merger.
	fleet := NewFleet(nil, 1, Tuning{})
	file := newFile(data, src, executables)
	listing := new(instr.Profile)
	var p profile
	for file.more() {
		if err := file.next(&p, fleet); err != nil {
			return nil, err
		}
		listing.BinaryIDs = append(listing.BinaryIDs, p.ids...)
		listing.VTables = append(listing.VTables, p.layout.vtables...)
		listing.Records = append(listing.Records, p.listRecords()...)
	}
	h := file.header()
	listing.Flags = h.Flags
	listing.RawVersion = h.RawVersion
	listing.Traces = h.Traces
	listing.TraceStream = h.TraceStream
	return listing, nil
}

func (p *profile) listRecords() []instr.Record {
	// A sum of one profile has its counters and bitmaps, but would not keep the order of its values.
	alone := newSum(p.layout)
	alone.addCounts(p, 1)
	sites := p.listSites()

	records := make([]instr.Record, len(p.layout.functions))
	rest := alone.view()
	for i := range records {
		f := &p.layout.functions[i]
		own := rest.cutFunction(f)
		records[i] = instr.Record{Function: f.name, Hash: f.hash, Counters: own.counters}
		if f.bitmap == 0 && f.sites.total() == 0 {
			continue
		}
		extra := &instr.Extra{Bitmap: append([]byte(nil), own.bitmap...)} // nil if empty
		for kind, count := range f.sites {
			extra.Sites[kind] = cut(&sites, int(count))
		}
		records[i].Extra = extra
	}
	return records
}

// listSites returns every site of the layout, with its targets resolved.
func (p *profile) listSites() []instr.Site {
	sites := make([]instr.Site, len(p.layout.siteKinds))
	var targets resolver
	targets.reset(p)
	next := 0
	for _, group := range p.groups {
		kind := p.layout.siteKinds[next]
		data := group.Values(p.values)
		for _, length := range group.Lengths(p.values) {
			sites[next], data = p.AppendValues(nil, data, int(length))
			for i, v := range sites[next] {
				sites[next][i].Value = targets.resolve(kind, v.Value)
			}
			next++
		}
	}
	return sites
}
