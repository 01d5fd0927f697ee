package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"errors"

	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// An Origin is a function of the source, which all its copies share.
type Origin struct {
	Name        string
	LinkageName string // "" if it is Name, as in C, or was not recorded
	StartLine   uint32 // 0 if it was not recorded

	declaration dwarf.Offset // of the entry that all others refer to
}

// Symbol returns the linkage name, or else the name.
func (o *Origin) Symbol() string { return cmp.Or(o.LinkageName, o.Name) }

// A Function is a function of the executable.
type Function struct {
	*Origin
	Unit   *Unit
	Ranges []Range // at least one; compilers list the part with the entry first

	body scope
}

// A scope is the code of a function, or of one copy inlined into it.
type scope struct {
	origin  *Origin
	call    Position // in the enclosing scope
	inlined spans[*scope]
}

// A Position is a line, with its discriminator as the compiler encoded it.
type Position struct{ Line, Discriminator uint32 }

// A Frame is a function, and a position in it.
type Frame struct {
	*Origin
	Position
}

// AppendStack appends the frames of an address in f, from f itself to the innermost
// inlined function. It appends none if the line table leaves the address out.
func (f *Function) AppendStack(stack []Frame, address uint64) []Frame {
	position, ok := f.Unit.position(address)
	if !ok {
		return stack
	}
	s := &f.body
	for inner := s.inlined.find(address); inner != nil; inner = s.inlined.find(address) {
		stack = append(stack, Frame{Origin: s.origin, Position: inner.call})
		s = inner
	}
	return append(stack, Frame{Origin: s.origin, Position: position})
}

// load reads the functions and the lines of a unit, once.
func (x *Index) load(u *Unit) (err error) {
	if u.loaded {
		return nil
	}
	defer elffile.Recover(&err)
	u.functions = nil
	u.spans = nil
	if err := x.readScopes(u); err != nil {
		return err
	}
	if err := x.readRows(u); err != nil {
		return err
	}
	x.supplyStartLines(u)
	u.loaded = true
	return nil
}

func (x *Index) readScopes(u *Unit) error {
	r := x.data.Reader()
	r.Seek(u.entry.Offset)
	if entry, err := r.Next(); err != nil || entry == nil || !entry.Children {
		return err
	}
	// For each entry whose children are being read, the scope that they are in, or nil.
	var closureLine uint32 // of the latest class
	for open := []*scope{nil}; len(open) > 0; {
		entry, err := r.Next()
		if err != nil {
			return err
		}
		if entry == nil {
			return errors.New("a unit has no end")
		}
		current := open[len(open)-1]
		switch entry.Tag {
		case 0:
			open = open[:len(open)-1]
			if current != nil && current != open[len(open)-1] {
				current.inlined.sort()
			}
		case dwarf.TagStructType, dwarf.TagClassType:
			closureLine = number(entry, dwarf.AttrDeclLine)
		case dwarf.TagSubprogram:
			if u.GCC != 0 && isLambda(entry) {
				x.lambdaLines[entry.Offset] = closureLine
			}
			current, err = x.addFunction(u, entry)
		case dwarf.TagInlinedSubroutine:
			current, err = x.addInlined(current, entry)
		}
		if err != nil {
			return err
		}
		if entry.Children {
			open = append(open, current)
		}
	}
	u.spans.sort()
	return nil
}

// addFunction returns nil for a function without code.
func (x *Index) addFunction(u *Unit, entry *dwarf.Entry) (*scope, error) {
	ranges, err := x.ranges(entry)
	if err != nil || len(ranges) == 0 {
		return nil, err
	}
	origin, err := x.origin(entry, 0)
	if err != nil {
		return nil, err
	}
	f := &Function{Origin: origin, Unit: u, Ranges: ranges, body: scope{origin: origin}}
	u.functions = append(u.functions, f)
	u.spans.add(ranges, f)
	return &f.body, nil
}

func (x *Index) addInlined(parent *scope, entry *dwarf.Entry) (*scope, error) {
	if parent == nil {
		return nil, nil
	}
	ranges, err := x.ranges(entry)
	if err != nil {
		return nil, err
	}
	origin, err := x.origin(entry, 0)
	if err != nil {
		return nil, err
	}
	call := Position{Line: number(entry, dwarf.AttrCallLine), Discriminator: number(entry, attrDiscriminator)}
	s := &scope{origin: origin, call: call}
	parent.inlined.add(ranges, s)
	return s, nil
}

func number(entry *dwarf.Entry, attr dwarf.Attr) uint32 {
	n, _ := entry.Val(attr).(int64)
	return uint32(n)
}

// origin fills in what an entry lacks from its abstract origin or its declaration.
func (x *Index) origin(entry *dwarf.Entry, depth int) (*Origin, error) {
	var own Origin
	own.Name, _ = entry.Val(dwarf.AttrName).(string)
	own.LinkageName, _ = cmp.Or(entry.Val(dwarf.AttrLinkageName), entry.Val(attrOldLinkageName)).(string)
	own.StartLine = number(entry, dwarf.AttrDeclLine)

	next, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	if !ok {
		next, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
	}
	if !ok {
		own.declaration = entry.Offset
		return x.noteLineless(&own), nil
	}
	inherited, err := x.originAt(next, depth+1)
	if err != nil || own == (Origin{}) {
		return inherited, err
	}
	own.Name = cmp.Or(own.Name, inherited.Name)
	own.LinkageName = cmp.Or(own.LinkageName, inherited.LinkageName)
	own.StartLine = cmp.Or(own.StartLine, inherited.StartLine)
	own.declaration = inherited.declaration
	return x.noteLineless(&own), nil
}

func (x *Index) originAt(offset dwarf.Offset, depth int) (*Origin, error) {
	const maxReferences = 16 // GCC's LTO chains four
	if origin, ok := x.origins[offset]; ok {
		return origin, nil
	}
	x.lookup.Seek(offset)
	entry, err := x.lookup.Next()
	if err != nil {
		return nil, err
	}
	if entry == nil || depth > maxReferences {
		return nil, errors.New("a function's references lead nowhere")
	}
	origin, err := x.origin(entry, depth)
	if err != nil {
		return nil, err
	}
	x.origins[offset] = origin
	return origin, nil
}
