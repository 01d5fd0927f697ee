package instr

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// With returns a profile that has only some of p's records, in their order.
func (p *Profile) With(records []Record) *Handle {
	h := new(Handle)
	q := h.Profile()
	q.Header, q.Records = p.Header, records
	q.NameSymbols(p.Symbols, nil)
	// The hashes that told the version may be among those removed.
	if q.meaning(q.traits()).likelyCut && !p.meaning(p.traits()).likelyCut {
		q.Version, q.Guessed = VersionCutHashes-1, false
	}
	return h
}

// IsZero reports whether nothing says that the function ran, value sites aside.
func (r *Record) IsZero() bool {
	return r.Mark == Unmarked && slices.Max(r.Counters) == 0 &&
		!slices.ContainsFunc(r.Parts().Bitmap, func(bits byte) bool { return bits != 0 })
}

// Rename returns p with each function and vtable called what rename returns,
// which is asked once about each. What needs a name keeps its own if it gets none.
func (p *Profile) Rename(rename func(funcref.Ref) funcref.Ref, onLoss loss.Func) *Handle {
	r := renamer{p: p, rename: rename, renamed: map[refKey]funcref.Ref{}}
	draft := Profile{Header: p.Header, Records: slices.Clone(p.Records)}
	draft.VTables, draft.Traces = slices.Clone(p.VTables), slices.Clone(p.Traces)
	for i := range draft.Records {
		draft.Records[i].Function = r.ref(draft.Records[i].Function, true)
	}
	for i, vtable := range draft.VTables {
		draft.VTables[i] = r.ref(vtable, true)
	}
	for i := range draft.Records {
		if record := &draft.Records[i]; record.Extra != nil {
			record.Extra = new(*record.Extra)
			for _, kind := range [...]Kind{CallTarget, VTable} {
				record.Extra.Sites[kind] = r.sites(kind, record.Extra.Sites[kind])
			}
		}
	}
	for i := range draft.Traces {
		functions := slices.Clone(draft.Traces[i].Functions)
		for j, guid := range functions {
			functions[j] = r.target(CallTarget, guid)
		}
		draft.Traces[i].Functions = functions
	}
	draft.Symbols, draft.VTables = r.symbols[CallTarget], append(draft.VTables, r.symbols[VTable]...)

	var sum Merger
	sum.AddProfile("", 1, &draft)
	return sum.settle(0, onLoss)
}

type renamer struct {
	p       *Profile
	rename  func(funcref.Ref) funcref.Ref
	renamed map[refKey]funcref.Ref
	symbols [NumKinds][]funcref.Ref // the new names of targets
}

type refKey struct {
	name string
	guid funcref.GUID
}

func (r *renamer) ref(old funcref.Ref, needsName bool) funcref.Ref {
	name, _ := old.Name()
	key := refKey{name, old.GUID()}
	ref, ok := r.renamed[key]
	if !ok {
		ref = r.rename(old)
		if _, named := ref.Name(); needsName && !named {
			ref = old
		}
		r.renamed[key] = ref
	}
	return ref
}

func (r *renamer) target(kind Kind, guid funcref.GUID) funcref.GUID {
	if guid == 0 {
		return 0
	}
	ref := r.ref(r.p.Symbol(guid), false)
	if _, named := ref.Name(); named {
		r.symbols[kind] = append(r.symbols[kind], ref)
	}
	return ref.GUID()
}

func (r *renamer) sites(kind Kind, old []Site) []Site {
	sites := make([]Site, len(old))
	for i, site := range old {
		sites[i] = slices.Clone(site)
		for j, v := range site {
			sites[i][j].Value = uint64(r.target(kind, funcref.GUID(v.Value)))
		}
	}
	return sites
}

// CheckMix returns the *fault.MixError that merging two profiles would give, if any.
func CheckMix(names [2]string, profiles [2]*Profile) error {
	var sum Merger
	for i, p := range profiles {
		sum.AddHeader(names[i], 1, &Header{Flags: p.Flags}, p.traits())
	}
	return sum.mixError()
}
