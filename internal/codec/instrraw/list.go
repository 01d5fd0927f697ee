package instrraw

import (
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// List returns the content of a file as it stands: in the file's order, and with
// nothing added up. The uniform counters of GPU code are left out.
func List(src *source.Source) (*instr.Profile, error) {
	// The fleet only decodes: with nothing committed to it, it needs no merger.
	profiles, err := NewFleet(nil, 1).read(new(scratch), src)
	if err != nil {
		return nil, err
	}
	listing := new(instr.Profile)
	listing.RawVersion = profiles[0].version
	for _, p := range profiles {
		listing.Flags |= p.flags & instr.KnownFlags
		listing.BinaryIDs = append(listing.BinaryIDs, p.ids...)
		listing.VTables = append(listing.VTables, p.layout.vtables...)
		listing.Records = append(listing.Records, p.listRecords()...)
	}
	if functions := trace(profiles); len(functions) > 0 {
		listing.Traces = []instr.Trace{{Weight: 1, Functions: functions}}
		listing.TraceStream = 1
	}
	return listing, nil
}

func (p *profile) listRecords() []instr.Record {
	// A sum of one profile has its counters and bitmaps, and the right number of
	// sites. It does not keep the order of their values, so those are read again.
	alone := newSum(p.layout)
	alone.add(p, 1)
	sites := p.listSites()

	records := make([]instr.Record, 0, len(p.layout.functions))
	for entry := range alone.entries(p.layout, 0, 1) {
		record := entry.Record
		record.Extra = nil
		var extra instr.Extra
		size := len(entry.Extra.Bitmap)
		if size > 0 {
			extra.Bitmap = entry.Extra.Bitmap
		}
		for kind := range instr.NumKinds {
			extra.Sites[kind] = cut(&sites, len(entry.Extra.Sites[kind]))
			size += len(extra.Sites[kind])
		}
		if size > 0 {
			record.Extra = new(extra)
		}
		records = append(records, record)
	}
	return records
}

// listSites returns every site of the layout, with its targets resolved.
func (p *profile) listSites() []instr.Site {
	sites := make([]instr.Site, len(p.layout.siteKinds))
	if len(p.groups) == 0 {
		return sites
	}
	var targets resolver
	targets.reset(p)
	next := 0
	for _, group := range p.groups {
		kind := p.layout.siteKinds[next]
		data := group.Values(p.values)
		for _, length := range group.Lengths(p.values) {
			for range length {
				v := p.Value(data)
				data = data[instrwire.ValueSize:]
				switch kind {
				case instr.CallTarget:
					v.Value = targets.function(v.Value)
				case instr.VTable:
					v.Value = targets.vtable(v.Value)
				}
				sites[next] = append(sites[next], v)
			}
			next++
		}
	}
	return sites
}
