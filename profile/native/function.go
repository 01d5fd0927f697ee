package native

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
	"github.com/pgokit/pgokit/internal/machine/elffile"
	"github.com/pgokit/pgokit/profile"
)

// A function is one that has debug information, with its machine code.
type function struct {
	source *debuginfo.Function
	code   *machine.Function // nil if some instruction could not be decoded
}

// functionAt decodes the function that holds an address, once. It returns nil if
// the debug information has none there.
func (e *Executable) functionAt(address uint64) (*function, error) {
	source, err := e.debug.FunctionAt(address)
	if source == nil {
		return nil, e.named(err)
	}
	if f, ok := e.decoded[source]; ok {
		return f, nil
	}
	f, err := e.decode(source)
	if err != nil {
		return nil, err
	}
	e.decoded[source] = f
	return f, nil
}

func (e *Executable) decode(source *debuginfo.Function) (*function, error) {
	ranges := slices.SortedFunc(slices.Values(source.Ranges), func(a, b debuginfo.Range) int {
		return cmp.Compare(a.Start, b.Start)
	})
	var parts []machine.Part
	var covered uint64
	for _, r := range ranges {
		if r.Start < covered {
			continue
		}
		code, err := e.file.Bytes(r.Start, r.End-r.Start)
		if err != nil {
			return nil, e.named(err)
		}
		parts = append(parts, machine.Part{Address: r.Start, Code: code})
		covered = r.End
	}
	code, _ := machine.Decode(e.architecture, e.entryOf(source), parts) // users of the function report a failure
	return &function{source: source, code: code}, nil
}

// entryOf returns the address that a function is called at.
func (e *Executable) entryOf(source *debuginfo.Function) uint64 {
	for _, r := range source.Ranges {
		if symbols := e.symbols.At(r.Start); len(symbols) > 0 && !isFragment(symbols[0].Name) {
			return r.Start
		}
	}
	return source.Ranges[0].Start
}

// isFragment reports whether a symbol is a piece that the compiler split from a function.
func isFragment(symbol string) bool {
	return strings.Contains(symbol, ".cold") || strings.Contains(symbol, ".part.") || strings.Contains(symbol, ".__part.")
}

// nameOf returns the name that the compiler will look a function up by.
func (e *Executable) nameOf(source *debuginfo.Function) string {
	if source.Unit.GCC != 0 && source.LinkageName == "" {
		// GCC records no linkage name for a C++ function that is local to its file.
		if symbols := e.symbols.At(e.entryOf(source)); len(symbols) > 0 && strings.HasPrefix(symbols[0].Name, "_Z") {
			return funcref.ElideAll.Canonical(symbols[0].Name)
		}
	}
	return funcref.ElideSelected.Canonical(source.Symbol())
}

// callee returns the name of the function that a call or jump enters, or "" if it
// enters none or the code does not say which. defined is false for a function that the
// executable imports, or has no debug information of.
func (e *Executable) callee(in *machine.Instruction) (name string, defined bool, err error) {
	switch in.Kind {
	case machine.Call, machine.Jump, machine.Branch:
		return e.functionStartingAt(in.Target)
	case machine.IndirectCall, machine.IndirectJump:
		// -fno-plt and rustc call through a slot of the global offset table.
		if name := e.file.Import(in.Target); name != "" || in.Target == 0 {
			return name, false, nil
		}
		if got := e.file.ELF.Section(".got"); got != nil && in.Target-got.Addr < got.Size {
			target, _ := e.file.Pointer(in.Target)
			return e.functionStartingAt(target)
		}
	}
	return "", false, nil
}

// functionStartingAt is like callee for the address that control goes to.
func (e *Executable) functionStartingAt(address uint64) (name string, defined bool, err error) {
	const stubSize = 16
	symbols := e.symbols.At(address)
	if len(symbols) > 0 && isFragment(symbols[0].Name) {
		return "", false, nil
	}
	source, err := e.debug.FunctionAt(address)
	switch {
	case err != nil:
		return "", false, e.named(err)
	case source != nil && e.entryOf(source) == address:
		return e.nameOf(source), true, nil
	case len(symbols) > 0:
		return funcref.ElideSelected.Canonical(symbols[0].Name), false, nil
	case source != nil || !e.file.IsCode(address):
		return "", false, nil
	}
	stub, err := e.file.Bytes(address, stubSize)
	if slot, ok := e.architecture.StubSlot(stub, address); ok {
		name = e.file.Import(slot)
	}
	return name, false, e.named(err)
}

// A sourceStack is where an instruction is in the source.
type sourceStack struct {
	frames []profile.Frame // as [profile.SampleBuilder.AddStack] takes them
	// duplication is how many executions of the source one of the instruction stands for.
	duplication uint64
	// copy tells apart the versions that the compiler made of one piece of source, as of a peeled loop.
	copy uint64

	raw  []debuginfo.Frame
	refs map[*debuginfo.Origin]funcref.Ref // each costs an MD5
}

// set makes s the stack of an address, in the function that nameOf calls name. It
// returns false if the address has no line, or one of its functions no start line.
func (s *sourceStack) set(source *debuginfo.Function, name funcref.Ref, address uint64) bool {
	s.raw = source.AppendStack(s.raw[:0], address)
	s.frames = s.frames[:0]
	s.copy = 0
	for depth, frame := range s.raw {
		if frame.StartLine == 0 || frame.Symbol() == "" {
			return false
		}
		if depth > 0 {
			name = s.ref(frame.Origin)
		}
		parts := discriminatorParts(source.Unit, frame.Discriminator)
		at := profile.Location{Offset: uint16(frame.Line - frame.StartLine), Discriminator: parts.Base}
		s.frames = append(s.frames, profile.Frame{Function: name, Location: at})
		s.duplication = max(1, uint64(parts.Duplication))
		s.copy = bits.RotateLeft64(s.copy, 11) ^ uint64(parts.Copy)
	}
	return len(s.frames) > 0
}

// line returns the instruction's own line.
func (s *sourceStack) line() uint32 { return s.raw[len(s.raw)-1].Line }

func (s *sourceStack) ref(origin *debuginfo.Origin) funcref.Ref {
	ref, ok := s.refs[origin]
	if !ok {
		if s.refs == nil {
			s.refs = map[*debuginfo.Origin]funcref.Ref{}
		}
		ref = funcref.Name(funcref.ElideSelected.Canonical(origin.Symbol()))
		s.refs[origin] = ref
	}
	return ref
}

func discriminatorParts(unit *debuginfo.Unit, discriminator uint32) profile.DiscriminatorParts {
	switch {
	case unit.GCC >= 16: // fields of 8, 7 and 11 bits
		return profile.DiscriminatorParts{
			Base:        discriminator & 0xff,
			Duplication: discriminator >> 8 & 0x7f,
			Copy:        discriminator >> 15 & 0x7ff,
		}
	case unit.GCC != 0:
		return profile.DiscriminatorParts{Base: discriminator}
	}
	parts := profile.PrefixDiscriminators.Decode(discriminator)
	parts.Copy = 0 // LLVM does not add copies up
	return parts
}

// lacksLinkageName reports whether only the source's name was recorded for a function with a mangled symbol.
func (e *Executable) lacksLinkageName(source *debuginfo.Function) bool {
	symbols := e.symbols.At(e.entryOf(source))
	name := e.nameOf(source)
	isPlain := func(s elffile.Symbol) bool { return !isMangled(s.Name) }
	return name == "" || !isMangled(name) && len(symbols) > 0 && !slices.ContainsFunc(symbols, isPlain)
}

func isMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}
