package instr

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
)

// Clone returns a record that shares no memory with r.
func (r *Record) Clone() Record {
	clone := *r
	clone.Counters = slices.Clone(r.Counters)
	if r.Extra == nil {
		return clone
	}
	clone.Extra = &Extra{
		Bitmap:     append([]byte(nil), r.Extra.Bitmap...), // nil if empty
		Uniformity: append([]byte(nil), r.Extra.Uniformity...),
	}
	for kind, sites := range &r.Extra.Sites {
		for _, site := range sites {
			clone.Extra.Sites[kind] = append(clone.Extra.Sites[kind], slices.Clone(site))
		}
	}
	return clone
}

// IndexSymbols makes [Profile.Symbol] work on a listing: a Profile that holds a
// file's content in the file's order, and has not been through a merger. As after
// a merge, a GUID that two names share stays bare.
func (p *Profile) IndexSymbols() {
	used := map[funcref.GUID]bool{}
	for i := range p.Records {
		for kind, sites := range p.Records[i].Parts().Sites {
			if !Kind(kind).IsSymbol() {
				continue
			}
			for _, site := range sites {
				for _, v := range site {
					used[funcref.GUID(v.Value)] = true
				}
			}
		}
	}
	for _, trace := range p.Traces {
		for _, guid := range trace.Functions {
			used[guid] = true
		}
	}

	names := map[funcref.GUID]funcref.Ref{}
	offer := func(name funcref.Ref) {
		guid := name.GUID()
		if !used[guid] {
			return
		}
		if earlier, taken := names[guid]; taken && !earlier.Equal(name) {
			name = funcref.FromGUID(guid)
		}
		names[guid] = name
	}
	for i := range p.Records {
		offer(p.Records[i].Function)
	}
	for _, name := range slices.Concat(p.Symbols, p.VTables) {
		offer(name)
	}

	p.Symbols = nil
	for _, name := range names {
		p.Symbols = append(p.Symbols, name)
	}
	slices.SortFunc(p.Symbols, func(a, b funcref.Ref) int { return cmp.Compare(a.GUID(), b.GUID()) })
}
