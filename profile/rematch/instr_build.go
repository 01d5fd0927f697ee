package rematch

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/profile"
)

// An instrBuild is the names of one build, as an instrumentation profile has them.
type instrBuild struct {
	profile            *profile.Instr
	functions, vtables []*instrSymbol // by name
	units              []*unit
	unitsByName        map[string]*unit

	hasPlain, hasContext bool // which kinds of record it has
}

// An instrSymbol is a function or a vtable. A static one is called "unit;symbol" or "unit:symbol".
type instrSymbol struct {
	ref       funcref.Ref
	unit      *unit // nil unless it is static
	separator string
	symbol    string
	plain     string        // see plainName
	records   []instrRecord // by shape; a vtable has one, which is zero

	match *instrSymbol // the same one in the other build, whether or not it has changed

	// These are set in the old build.
	renamed     bool // it takes the name of its match
	ambiguous   bool // it fits a symbol of today's, but not alone
	hasNamesake bool // a symbol of today's may be it, changed
}

type instrRecord struct {
	shape  instrShape
	weight uint64
	source profile.InstrRecord
}

// An instrShape is what the compiler checks before it uses a record.
type instrShape struct {
	hash     uint64
	counters int
	context  bool
}

func (s instrShape) compare(o instrShape) int {
	return cmp.Or(cmp.Compare(s.hash, o.hash), cmp.Compare(s.counters, o.counters))
}

func newInstrBuild(p *profile.Instr) *instrBuild {
	b := &instrBuild{profile: p, unitsByName: map[string]*unit{}}
	var f *instrSymbol
	for source := range p.Records() {
		if f == nil || !f.ref.Equal(source.Function()) {
			f = b.newSymbol(source.Function())
			b.functions = append(b.functions, f)
		}
		record := newInstrRecord(source, p.Flags())
		f.records = append(f.records, record)
		b.hasContext = b.hasContext || record.shape.context
		b.hasPlain = b.hasPlain || !record.shape.context
	}
	for _, f := range b.functions {
		slices.SortFunc(f.records, func(a, b instrRecord) int { return a.shape.compare(b.shape) })
		if f.unit != nil {
			f.unit.functions = append(f.unit.functions, f)
		}
	}
	for ref := range p.VTables() {
		vtable := b.newSymbol(ref)
		vtable.records = make([]instrRecord, 1)
		b.vtables = append(b.vtables, vtable)
	}
	return b
}

func newInstrRecord(source profile.InstrRecord, flags profile.InstrFlags) instrRecord {
	counters := source.Counters()
	shape := instrShape{hash: source.Hash(), counters: len(counters), context: source.ContextSensitive()}
	if flags&profile.InstrIR == 0 {
		// Clang 22 cuts these bits from its hashes, but not when it reads an older profile.
		const cutBits = 0xf << 60
		shape.hash &^= cutBits
	}
	record := instrRecord{shape: shape, source: source}
	if source.Mark() == profile.MarkNone {
		for _, count := range counters {
			addTo(&record.weight, count)
		}
	}
	return record
}

// describes reports whether the build would have a record of the shape's kind, were its function there.
// One with no records at all has lost every function.
func (b *instrBuild) describes(shape instrShape) bool {
	if shape.context {
		return b.hasContext || !b.hasPlain
	}
	return b.hasPlain || !b.hasContext
}

func (b *instrBuild) newSymbol(ref funcref.Ref) *instrSymbol {
	name, _ := ref.Name()
	s := &instrSymbol{ref: ref, symbol: name}
	at := unitSeparator(name)
	if at < 0 {
		return s
	}
	s.separator = name[at : at+1]
	s.symbol = name[at+1:]
	s.unit = b.unitsByName[name[:at]]
	if s.unit == nil {
		s.unit = newUnit(name[:at])
		b.unitsByName[s.unit.name] = s.unit
		b.units = append(b.units, s.unit)
	}
	return s
}

// unitSeparator returns the index of the byte between a name's unit and its symbol, or -1.
func unitSeparator(name string) int {
	// Only a method of Objective-C has colons in its symbol.
	if method := max(strings.LastIndex(name, "-["), strings.LastIndex(name, "+[")); method >= 0 {
		if strings.HasSuffix(name, "]") {
			name = name[:method]
		}
	}
	return strings.LastIndexAny(name, ";:")
}

func (s *instrSymbol) has(shape instrShape) bool {
	_, found := slices.BinarySearchFunc(s.records, shape, func(r instrRecord, shape instrShape) int {
		return r.shape.compare(shape)
	})
	return found
}

// fits reports whether the compiler would use some record of s for a function of today's.
func (s *instrSymbol) fits(today *instrSymbol) bool {
	return slices.ContainsFunc(s.records, func(r instrRecord) bool { return today.has(r.shape) })
}

// instrStructorKind matches what tells a class's constructors, or its destructors, apart.
var instrStructorKind = regexp.MustCompile(`([CD][0-5])[BEI]`)

// isRust reports whether the symbol alone says which function it is, whatever its unit.
func (s *instrSymbol) isRust() bool { return instr.IsRustName(s.withoutSuffixes()) }

// withoutSuffixes cuts ".__uniq.N", which is a hash of the file's path, and ThinLTO's ".llvm.N".
func (s *instrSymbol) withoutSuffixes() string {
	return funcref.ElideSelectedAndUniq.Canonical(s.symbol)
}

// plainName returns the symbol without suffixes, Rust's hashes and ABI tags.
func (s *instrSymbol) plainName() string {
	if s.plain != "" {
		return s.plain
	}
	symbol := s.withoutSuffixes()
	s.plain = symbol
	if len(symbol) > longestSymbol {
		return s.plain
	}
	text, err := demangle.ToString(symbol, demangle.NoABITags, demangle.Verbose, demangle.MaxLength(longestTextBits))
	// Names that were cut short are alike only by chance.
	if err != nil || len(text) >= 1<<longestTextBits {
		return s.plain
	}
	// The space keeps a demangled name apart from any of C.
	s.plain = text + " "
	if !s.isRust() {
		for _, kind := range instrStructorKind.FindAllStringSubmatch(symbol, -1) {
			s.plain += kind[1]
		}
	}
	return s.plain
}

// unversionedName returns the plain name without C++'s inline namespaces. Rust has
// none: there, v1::f and v2::f are two functions.
func (s *instrSymbol) unversionedName() string {
	if s.isRust() {
		return s.plainName()
	}
	return withoutVersionScopes(s.plainName())
}
