package instr

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// Symbol returns the name of a GUID that a site or trace holds, or else the GUID.
func (p *Profile) Symbol(guid funcref.GUID) funcref.Ref {
	i, found := slices.BinarySearchFunc(p.Symbols, guid, func(symbol funcref.Ref, guid funcref.GUID) int {
		return cmp.Compare(symbol.GUID(), guid)
	})
	if !found {
		return funcref.FromGUID(guid)
	}
	return p.Symbols[i]
}

// UsedGUIDs yields the GUIDs in the sites and the traces, as often as they occur.
func (p *Profile) UsedGUIDs(yield func(funcref.GUID) bool) {
	for i := range p.Records {
		for _, guid := range p.Records[i].Targets {
			if !yield(guid) {
				return
			}
		}
	}
	for _, trace := range p.Traces {
		for _, guid := range trace.Functions {
			if !yield(guid) {
				return
			}
		}
	}
}

// NameSymbols sets p.Symbols, from the names of the records and the known ones.
// A GUID that two names share gets neither. The records may be in any order.
func (p *Profile) NameSymbols(known []funcref.Ref, onLoss loss.Func) {
	names := map[funcref.GUID]funcref.Ref{} // zero until a name is found
	for guid := range p.UsedGUIDs {
		names[guid] = funcref.Ref{}
	}
	ambiguous := map[funcref.GUID]bool{}
	offer := func(name funcref.Ref) {
		earlier, used := names[name.GUID()]
		switch {
		case used && earlier.IsZero():
			names[name.GUID()] = name
		case used && !earlier.Equal(name):
			ambiguous[name.GUID()] = true
		}
	}
	for i := range p.Records {
		offer(p.Records[i].Function)
	}
	for _, name := range known {
		offer(name)
	}

	p.Symbols = nil
	for _, guid := range slices.Sorted(maps.Keys(names)) {
		switch {
		case ambiguous[guid]:
			onLoss.Report(loss.Ambiguous, funcref.FromGUID(guid), 1,
				"sites and traces cannot tell apart the names that share this GUID")
		case !names[guid].IsZero():
			p.Symbols = append(p.Symbols, names[guid])
		}
	}
}
