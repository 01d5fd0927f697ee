package native

import (
	"cmp"
	"context"
	"debug/elf"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/libcall"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// Describe returns the source functions of the whole executable, for [rematch.Sample]
// to repair a profile by. They are named as a compiler looks them up in that profile.
//
// The Program covers every function but those that the executable imports, or has no
// line tables of. For a program with shared libraries, append their Functions, and
// cover what all of them cover. The result outlives the Executable.
//
// Without line tables, or without the discriminators that the profile has, the error
// wraps [ErrNoDebugInfo]. Line tables cannot place the pseudo-probes of a probe-based
// profile, for which it is [errors.ErrUnsupported].
func (e *Executable) Describe(ctx context.Context, p *profile.Sample) (*rematch.Program, error) {
	p = cmp.Or(p, &profile.Sample{})
	if p.Flags()&profile.SampleProbeBased != 0 {
		return nil, e.fail(fault.ErrUnsupported, "the profile counts pseudo-probes, which line tables do not show")
	}
	if err := e.loadCode(); err != nil {
		return nil, err
	}
	d := newDescriber(e, p)
	for source, err := range e.debug.Functions() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, e.named(err)
		}
		if err := d.addFunction(source); err != nil {
			return nil, err
		}
	}
	for _, f := range d.lineless {
		if _, described := d.indexes[f.Name.GUID()]; !described {
			d.add(f.Name, f.Sites[0], true)
		}
	}
	if len(d.functions) == 0 {
		return nil, e.fail(ErrNoDebugInfo, "no function has a start line and a linkage name; build with "+
			"-gline-tables-only -fdebug-info-for-profiling, or rustc's -Cdebuginfo=1, and without -gsplit-dwarf")
	}
	if d.lacksDiscriminators() {
		return nil, e.fail(ErrNoDebugInfo, "the profile has discriminators, and this build has none; "+
			"add clang's -fdebug-info-for-profiling, or rustc's -Zdebug-info-for-profiling")
	}
	undescribed, err := d.undescribed()
	if err != nil {
		return nil, err
	}
	covers := func(ref funcref.Ref) bool { return !undescribed[ref.GUID()] }
	return &rematch.Program{Functions: d.functions, Covers: covers, Implicit: libcall.Is}, nil
}

// A describer gathers the sites of each source function, from all its copies.
type describer struct {
	executable *Executable
	profile    *profile.Sample
	elision    funcref.Elision

	refs      map[string]funcref.Ref // by symbol
	indexes   map[funcref.GUID]int   // in functions
	functions []rematch.Function
	seen      map[siteKey]bool
	lineless  []rematch.Function // with their sites on line 0, which is all that is left of some
	// discriminated is set if a line table has a discriminator. rustc gives them to
	// some inlined calls in any build.
	discriminated bool

	stack []debuginfo.Frame
}

type siteKey struct {
	function, callee funcref.GUID
	at               profile.Location
	indirect         bool
}

func newDescriber(e *Executable, p *profile.Sample) *describer {
	d := &describer{
		executable: e,
		profile:    p,
		elision:    funcref.ElideSelectedAndUniq,
		refs:       map[string]funcref.Ref{},
		indexes:    map[funcref.GUID]int{},
		seen:       map[siteKey]bool{},
	}
	if p.Flags()&profile.SampleUniqueNames != 0 {
		d.elision = funcref.ElideSelected
	}
	return d
}

// ref cuts a symbol's suffixes, unless the profile has it as it is.
func (d *describer) ref(symbol string) funcref.Ref {
	ref, known := d.refs[symbol]
	if known {
		return ref
	}
	ref = funcref.Name(symbol)
	if short := d.elision.Canonical(symbol); short != symbol {
		if _, err := d.profile.LookupAll(ref); err != nil {
			ref = funcref.Name(short)
		}
	}
	d.refs[symbol] = ref
	return ref
}

func (d *describer) addFunction(source *debuginfo.Function) error {
	// Its names are those of the source, and would be taken for new names of the profile's functions.
	if d.executable.lacksLinkageName(source) {
		return nil
	}
	f, err := d.executable.decode(source)
	if err != nil {
		return err
	}
	name := d.ref(d.executable.nameOf(source))
	if f.code == nil {
		// Code that cannot be decoded still has lines, and inlined calls.
		for _, r := range source.Ranges {
			for address := r.Start; address < r.End && d.executable.file.IsCode(address); address++ {
				d.addSite(source, name, address, rematch.Site{Indirect: true})
			}
		}
		return nil
	}
	for i := range f.code.Instructions {
		in := &f.code.Instructions[i]
		site, err := d.siteOf(f.code, in)
		if err != nil {
			return err
		}
		d.addSite(source, name, in.Address, site)
	}
	return nil
}

// siteOf returns what an instruction calls.
func (d *describer) siteOf(code *machine.Function, in *machine.Instruction) (rematch.Site, error) {
	if in.Kind == machine.Jump || in.Kind == machine.Branch {
		// Only a jump to the entry, or out of the function, is a tail call.
		if _, inside := code.Index(in.Target); inside && in.Target != code.Entry {
			return rematch.Site{}, nil
		}
	}
	callee, _, err := d.executable.callee(in)
	if callee == "" {
		return rematch.Site{Indirect: in.Kind == machine.IndirectCall || in.Kind == machine.IndirectJump}, err
	}
	return rematch.Site{Callee: d.ref(callee)}, err
}

// addSite gives a site to the function that an address was written in, and a call
// to each function that this was inlined into.
func (d *describer) addSite(source *debuginfo.Function, name funcref.Ref, address uint64, site rematch.Site) {
	d.stack = source.AppendStack(d.stack[:0], address)
	for depth := len(d.stack) - 1; depth >= 0; depth-- {
		frame := d.stack[depth]
		if frame.StartLine == 0 || frame.Symbol() == "" {
			return
		}
		holder := name
		if depth > 0 {
			holder = d.ref(frame.Symbol())
		}
		site.Location = d.location(source.Unit, frame)
		if depth == len(d.stack)-1 && frame.Discriminator != 0 {
			d.discriminated = true
		}
		// Line 0 is no place in the source, but a call from there is still a call.
		if frame.Line != 0 || !site.Callee.IsZero() {
			d.add(holder, site, depth > 0)
		} else if _, described := d.indexes[holder.GUID()]; !described {
			d.lineless = append(d.lineless, rematch.Function{Name: holder, Sites: []rematch.Site{site}})
		}
		site = rematch.Site{Callee: holder}
	}
}

func (d *describer) location(unit *debuginfo.Unit, frame debuginfo.Frame) profile.Location {
	parts := discriminatorParts(unit, frame.Discriminator)
	if d.executable.flowSensitive {
		parts = profile.FlowSensitiveDiscriminators.Decode(frame.Discriminator)
	}
	return profile.Location{Offset: uint16(frame.Line - frame.StartLine), Discriminator: parts.Base}
}

func (d *describer) add(holder funcref.Ref, site rematch.Site, inlined bool) {
	index, found := d.indexes[holder.GUID()]
	if !found {
		index = len(d.functions)
		d.indexes[holder.GUID()] = index
		d.functions = append(d.functions, rematch.Function{Name: holder, Partial: true})
	}
	f := &d.functions[index]
	f.Partial = f.Partial && inlined
	key := siteKey{function: holder.GUID(), callee: site.Callee.GUID(), at: site.Location, indirect: site.Indirect}
	if !d.seen[key] {
		d.seen[key] = true
		f.Sites = append(f.Sites, site)
	}
}

// lacksDiscriminators reports whether the build has none, though the profile has some in its
// functions. A compiler that uses a profile always adds them, so this build would mislead.
func (d *describer) lacksDiscriminators() bool {
	if d.discriminated {
		return false
	}
	for record := range d.profile.Records() {
		if _, described := d.indexes[record.Function().GUID()]; described && hasDiscriminator(record) {
			return true
		}
	}
	return false
}

func hasDiscriminator(record profile.SampleRecord) bool {
	for at := range record.Lines() {
		if at.Discriminator != 0 {
			return true
		}
	}
	for at, inlinee := range record.Inlinees() {
		if at.Discriminator != 0 || hasDiscriminator(inlinee) {
			return true
		}
	}
	return false
}

// undescribed returns the functions that the executable imports, or has only the code of.
func (d *describer) undescribed() (map[funcref.GUID]bool, error) {
	symbols, err := d.executable.file.Symbols()
	if err != nil {
		return nil, d.executable.named(err)
	}
	undescribed := map[funcref.GUID]bool{}
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) != elf.STT_FUNC {
			continue
		}
		// GNU ld writes the version of an import into its name.
		name, _, _ := strings.Cut(s.Name, "@")
		guid := d.ref(name).GUID()
		if _, described := d.indexes[guid]; !described {
			undescribed[guid] = true
		}
	}
	return undescribed, nil
}
