package samplebin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/sampleedit"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
)

// ExtOptions select a form of ext-binary.
type ExtOptions struct {
	MD5         bool
	Compress    bool
	SplitLayout bool

	// EntriesPerPiece is for [samplewire.Pieces]. Only tests set it.
	EntriesPerPiece int
}

// A builtSection is a section with its payload.
type builtSection struct {
	section
	payload
}

func newSection(kind sectionType, flags uint64, pieces ...[]byte) *builtSection {
	return &builtSection{section: section{kind: kind, flags: flags}, payload: pieces}
}

// WriteExt writes p as ext-binary. The section table comes first and needs every
// size, so the file is built in memory.
func WriteExt(w io.Writer, p *samples.Profile, opts ExtOptions, onLoss loss.Func) error {
	bare := len(p.BareGUIDs())
	mustHash := bare > 0 && !opts.MD5 // a file has names or GUIDs, not both
	opts.MD5 = opts.MD5 || mustHash
	if err := checkExt(p, opts); err != nil {
		return err
	}
	if mustHash {
		named := len(p.Symbols) - bare
		onLoss.Report(loss.Unstored, funcref.Ref{}, named,
			"%d names were written as GUIDs, because %d other symbols have no name", named, bare)
	}

	// From here on p is what the file will read back as, so that writing that again
	// gives the same order and the same summary.
	p = withoutInlineeMetadataInContexts(p, onLoss)
	if opts.MD5 {
		p = withoutNames(p)
	}
	table, file := buildSections(p, opts)
	if opts.Compress {
		parallel.For(len(file), parallel.Workers(0), func(_, i int) { file[i].compress() })
	}
	return layOut(table, file).writeTo(w)
}

// checkExt refuses a profile that would read back as another.
func checkExt(p *samples.Profile, opts ExtOptions) error {
	if opts.SplitLayout && p.Flags&samples.ContextSensitive != 0 {
		return fault.Refuse("the split layout has no place for calling contexts")
	}
	for _, name := range p.SymbolList {
		if err := samplewire.RequireCString(name); err != nil {
			return err
		}
	}
	if !opts.MD5 {
		return samplewire.RequireCStrings(p)
	}
	refs := p.Refs()
	byGUID := p.ByGUID()
	for i := 1; i < len(byGUID); i++ {
		a, b := refs[byGUID[i-1]], refs[byGUID[i]]
		if a.GUID() == b.GUID() {
			refusal := fault.Refuse("%v and %v would become one function, %v", a, b, a.GUID())
			return fmt.Errorf("%w: %w", refusal, funcref.ErrAmbiguous)
		}
	}
	return nil
}

// withoutInlineeMetadataInContexts leaves out, and reports, the one thing that
// the format has no place for.
func withoutInlineeMetadataInContexts(p *samples.Profile, onLoss loss.Func) *samples.Profile {
	if p.Flags&samples.ContextSensitive == 0 {
		return p
	}
	isInlineeMetadata := func(e samples.Entry) bool { return !e.Key.IsCount() && e.Depth > 1 }
	n := 0
	for _, f := range p.Functions {
		for _, e := range f.Entries {
			if isInlineeMetadata(e) {
				n++
			}
		}
	}
	if n == 0 {
		return p
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, n,
		"the format has no place for the checksums and attributes of inlinees in a context (%d of them)", n)
	return samplewire.Without(p, isInlineeMetadata)
}

// withoutNames returns p with each symbol as its bare GUID, and so in their order.
func withoutNames(p *samples.Profile) *samples.Profile {
	if len(p.BareGUIDs()) == len(p.Symbols) {
		return p
	}
	hashed := sampleedit.Share(p).Profile()
	hashed.Symbols = make([]samples.Symbol, len(p.Symbols))
	for i, ref := range p.Refs() {
		hashed.Symbols[i].GUID = ref.GUID()
	}
	return hashed.Draft().Finish(0, nil).Profile()
}

// buildSections returns the sections in the order of the table, and in that of
// the file. Both are LLVM's.
func buildSections(p *samples.Profile, opts ExtOptions) (table, file []*builtSection) {
	// These two need nothing from the other sections, so they are built beside them.
	var totals, names *builtSection
	var head sync.WaitGroup
	head.Go(func() {
		totals = newSection(summarySection, 0, appendSummary(nil, p.Summary()))
		names = buildNames(p, opts.MD5)
	})

	census := p.Census()
	// Vtables are flagged only if there are any, since LLVM 19 misreads such a file.
	layout := recordLayout{vtables: census.VTables > 0, entriesPerPiece: opts.EntriesPerPiece}
	metadata := buildMetadata(p, census)
	symbolList := buildSymbolList(p)
	if opts.SplitLayout {
		nested, flat := splitByInlinees(p, p.ByFallingTotal())
		records, offsets := buildRecords(p, nested, layout, 0)
		flatRecords, flatOffsets := buildRecords(p, flat, layout, flatOnly)
		table = []*builtSection{offsets, records, flatOffsets, flatRecords, symbolList, metadata}
		file = []*builtSection{records, offsets, flatRecords, flatOffsets, symbolList, metadata}
	} else {
		contexts := buildContexts(p)
		records, offsets := buildRecords(p, p.ByFallingTotal(), layout, 0)
		table = []*builtSection{contexts, offsets, records, symbolList, metadata}
		file = []*builtSection{contexts, records, symbolList, offsets, metadata}
	}
	head.Wait()
	table = slices.Insert(table, 0, totals, names)
	file = slices.Insert(file, 0, totals, names)

	if layout.vtables {
		totals.flags |= summaryVTables
	}
	for _, s := range table {
		for _, pair := range flagPairs() {
			if pair.section == s.kind && p.Flags&pair.flag != 0 {
				s.flags |= pair.stored
			}
		}
	}
	return table, file
}

func splitByInlinees(p *samples.Profile, order []int) (nested, flat []int) {
	for _, function := range order {
		if p.Functions[function].HasInlinees() {
			nested = append(nested, function)
		} else {
			flat = append(flat, function)
		}
	}
	return nested, flat
}

func buildNames(p *samples.Profile, asGUIDs bool) *builtSection {
	if !asGUIDs {
		return newSection(namesSection, 0, encodeNames(p))
	}
	buf := binary.AppendUvarint(nil, uint64(len(p.Symbols)))
	for _, symbol := range p.Symbols {
		buf = binary.LittleEndian.AppendUint64(buf, uint64(symbol.GUID))
	}
	return newSection(namesSection, namesGUIDs|namesFixedWidth, buf)
}

func buildContexts(p *samples.Profile) *builtSection {
	if p.Flags&samples.ContextSensitive == 0 {
		return newSection(contextsSection, 0, appendNumbers(nil, 0))
	}
	buf := binary.AppendUvarint(nil, uint64(len(p.Functions)))
	for _, f := range p.Functions {
		buf = binary.AppendUvarint(buf, uint64(len(f.Context)))
		for _, frame := range f.Context {
			buf = binary.AppendUvarint(buf, uint64(frame.Sym))
			buf = appendLocation(buf, frame.Loc)
		}
	}
	return newSection(contextsSection, 0, buf)
}

// buildRecords returns the records of the functions in that order, and the table
// that finds them. Both have the given flags.
func buildRecords(p *samples.Profile, order []int, layout recordLayout, flags uint64) (records, table *builtSection) {
	pieces, offsets := layout.encode(p, order)
	records = newSection(recordsSection, flags, pieces...)
	if p.Flags&samples.ContextSensitive != 0 {
		// The compiler finds a function's callees by their place in context order.
		flags |= offsetsOrdered
		order = slices.Sorted(slices.Values(order))
	}
	buf := binary.AppendUvarint(nil, uint64(len(order)))
	for _, function := range order {
		buf = appendNumbers(buf, keyOf(p, function), offsets[function])
	}
	return records, newSection(offsetsSection, flags, buf)
}

func buildMetadata(p *samples.Profile, census samples.Census) *builtSection {
	var flags uint64
	if p.Flags&samples.ProbeBased != 0 {
		flags |= metadataChecksums
	}
	if p.Flags&(samples.ContextSensitive|samples.PreInlined) != 0 || census.Attributes > 0 {
		flags |= metadataAttributes
	}
	if flags == 0 {
		return newSection(metadataSection, 0)
	}
	var buf []byte
	for i, f := range p.Functions {
		buf = binary.AppendUvarint(buf, keyOf(p, i))
		if p.Flags&samples.ContextSensitive != 0 {
			buf = appendMetadata(buf, f.Entries, 0, flags)
		} else {
			buf, _ = appendMetadataTree(buf, f.Entries, 0, flags)
		}
	}
	return newSection(metadataSection, flags, buf)
}

func buildSymbolList(p *samples.Profile) *builtSection {
	var buf []byte
	for _, name := range p.SymbolList {
		buf = appendCString(buf, name)
	}
	return newSection(symbolListSection, 0, buf)
}

// compressionLevel is on zlib's scale, from 1 to 9. Readers take any.
const compressionLevel = 7

func (s *builtSection) compress() {
	s.flags |= compressed
	size := s.length()
	if size == 0 {
		return
	}
	// Nothing here can fail: the level is valid, and the output is memory.
	var stream bytes.Buffer
	z, _ := zlib.NewWriterLevel(&stream, compressionLevel)
	_ = s.writeTo(z)
	_ = z.Close()
	s.payload = payload{appendNumbers(nil, size, uint64(stream.Len())), stream.Bytes()}
}

// layOut sets each section's offset and size, and returns the whole file.
func layOut(table, file []*builtSection) payload {
	header := appendNumbers(nil, extMagic, version)
	header = binary.LittleEndian.AppendUint64(header, uint64(len(table)))
	offset := uint64(len(header) + len(table)*sectionEntrySize)
	var body payload
	for _, s := range file {
		s.offset = offset
		s.size = s.length()
		offset += s.size
		body = append(body, s.payload...)
	}
	for _, s := range table {
		for _, field := range [...]uint64{uint64(s.kind), s.flags, s.offset, s.size} {
			header = binary.LittleEndian.AppendUint64(header, field)
		}
	}
	return slices.Concat(payload{header}, body)
}
