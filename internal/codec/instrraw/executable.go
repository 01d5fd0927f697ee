package instrraw

import (
	"bytes"
	"context"
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// Tables are the parts of an executable that say whose its counters are. Each of
// its object files has put its functions in one of Loaded, Unloaded and Probes.
type Tables struct {
	Name        string // for errors; may be empty
	BuildID     []byte
	BigEndian   bool
	PointerSize int

	Counters, Bitmap Span

	Loaded      RecordTable // which the runtime copies into a raw file
	Unloaded    RecordTable // from -profile-correlate=binary
	Probes      []Probe     // from -profile-correlate=debug-info
	VTableNames []byte
}

// A Span is where a section is linked to be.
type Span struct{ Address, Size uint64 }

// find returns the offset of size bytes at an address, and whether they lie inside.
func (s Span) find(address, size uint64) (offset int, inside bool) {
	start := address - s.Address
	return int(start), start <= s.Size && size <= s.Size-start
}

// A RecordTable is data records and their names, encoded as in a raw file.
type RecordTable struct {
	Address        uint64 // of the records, if they are loaded
	Records, Names []byte
}

// A Probe is what debug information says of a function's counters.
type Probe struct {
	Name           funcref.Ref
	Hash           uint64
	Address, Count uint64
}

// A Correlation is the Tables of one executable, with the names decoded. It is
// immutable, and has no exported methods because users hold it.
type Correlation struct {
	tables                     Tables
	loadedNames, unloadedNames []funcref.Ref
	vtables                    []funcref.Ref
}

// NewCorrelation keeps the tables. How records are spelled depends on the raw
// version, so they stay encoded until that is known.
func NewCorrelation(ctx context.Context, t Tables) (*Correlation, error) {
	src := source.NewContext(ctx, bytes.NewReader(nil), source.Limits{})
	workers := parallel.Workers(0)
	var firstErr error
	read := func(names, records []byte) []funcref.Ref {
		const smallestRecord = 40
		refs, err := instrwire.ReadNames(cursor.New(names, 0), src, len(records)/smallestRecord, workers)
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("the names of the instrumented functions: %w", err)
		}
		return refs
	}
	c := &Correlation{
		tables:        t,
		loadedNames:   read(t.Loaded.Names, t.Loaded.Records),
		unloadedNames: read(t.Unloaded.Names, t.Unloaded.Records),
		vtables:       read(t.VTableNames, nil),
	}
	if firstErr != nil {
		return nil, firstErr
	}
	return c, nil
}

// A linkedFunction is a function of an executable, and the addresses of its data.
// Its counters still include a timestamp.
type linkedFunction struct {
	function
	countersAt, bitmapAt uint64
}

// loaded returns the functions whose records the runtime can see. Before
// versionRelative their addresses are not known until the program is loaded.
func (c *Correlation) loaded(f format) ([]linkedFunction, error) {
	functions, err := decodeRecords(f, c.tables.Loaded.Records, c.loadedNames)
	record := c.tables.Loaded.Address
	size := uint64(f.recordFields().size)
	for i := range functions {
		functions[i].countersAt = f.wrap(functions[i].countersAt + record)
		functions[i].bitmapAt = f.wrap(functions[i].bitmapAt + record)
		record += size
	}
	return functions, err
}

// correlated returns the functions that no raw file has a record for. It leaves
// out those that the linker dropped, whose descriptions stay behind.
func (c *Correlation) correlated(h *header) ([]linkedFunction, error) {
	functions, err := decodeRecords(h.format, c.tables.Unloaded.Records, c.unloadedNames)
	if err != nil {
		return nil, err
	}
	for _, probe := range c.tables.Probes {
		count := int(min(probe.Count, c.tables.Counters.Size+1)) // so that no product overflows
		described := function{name: probe.Name, hash: probe.Hash, counters: count}
		functions = append(functions, linkedFunction{function: described, countersAt: probe.Address})
	}
	kept := functions[:0]
	for _, f := range functions {
		if _, inside := c.tables.Counters.find(f.countersAt, uint64(f.counters)*uint64(h.counterSize())); inside {
			f.sites = siteCounts{} // the runtime records values only through a loaded record
			kept = append(kept, f)
		}
	}
	return kept, nil
}

// decodeRecords returns functions whose addresses are the records' pointer fields.
func decodeRecords(f format, records []byte, names []funcref.Ref) ([]linkedFunction, error) {
	fields := f.recordFields()
	if len(records)%fields.size != 0 {
		return nil, fmt.Errorf("%w: %d bytes are not data records of raw version %d",
			fault.ErrMalformed, len(records), f.version)
	}
	functions := make([]linkedFunction, len(records)/fields.size)
	finder := nameFinder{names: names}
	for i := range functions {
		record := records[i*fields.size:]
		guid := funcref.GUID(f.Uint64(record))
		name, found := finder.find(guid, i)
		if !found {
			return nil, fmt.Errorf("%w: data record %d, read as raw version %d, has no name",
				fault.ErrMalformed, i, f.version)
		}
		linked := &functions[i]
		linked.name = name
		linked.hash = f.Uint64(record[8:])
		linked.counters = int(f.Uint32(record[fields.counterCount:]))
		linked.countersAt = f.pointer(record[fields.counterPointer:])
		linked.sites = f.siteCounts(record, &fields)
		if f.version >= versionBitmaps {
			linked.bitmap = int(f.Uint32(record[fields.bitmapSize:]))
			linked.bitmapAt = f.pointer(record[fields.bitmapPointer:])
		}
	}
	return functions, nil
}

// Blank returns the profile of a run in which nothing ran. The word is the one
// that the executable puts after the magic number of its raw files.
func Blank(c *Correlation, versionWord uint64) (*instr.Handle, error) {
	h := header{format: c.machine()}
	var err error
	h.version, h.flags, err = instrwire.SplitVersion(versionWord, -1, "raw", oldestVersion, newestVersion)
	if err != nil {
		return nil, err
	}
	loaded, err := c.loaded(h.format)
	if err != nil {
		return nil, err
	}
	correlated, err := c.correlated(&h)
	if err != nil {
		return nil, err
	}
	blank := instr.Profile{Header: instr.Header{
		Flags:      h.flags & instr.KnownFlags,
		Version:    indexedVersion(h.version),
		RawVersion: h.version,
		VTables:    c.vtables,
	}}
	if len(c.tables.BuildID) > 0 {
		blank.BinaryIDs = []string{string(c.tables.BuildID)}
	}
	blank.Records, err = c.blankRecords(&h, append(loaded, correlated...))
	if err != nil {
		return nil, err
	}
	if h.version == versionVTables {
		blank.Guess = blank.Traits().Guess()
	}
	var sum instrmerge.Merger
	sum.AddProfile(c.tables.Name, 1, &blank)
	return sum.Result(0, nil)
}

func (c *Correlation) machine() format {
	return format{Order: instrwire.Order{Big: c.tables.BigEndian}, pointerSize: c.tables.PointerSize}
}

func (c *Correlation) blankRecords(h *header, functions []linkedFunction) ([]instr.Record, error) {
	t := &c.tables
	described := uint64(len(t.Loaded.Records) + len(t.Unloaded.Records))
	budget := maxItemsPerByte * min(t.Counters.Size+t.Bitmap.Size+described, source.DefaultMaxSize/maxItemsPerByte)
	var items uint64
	records := make([]instr.Record, len(functions))
	for i, f := range functions {
		counters := f.counters - h.timestampCounters()
		items += uint64(f.counters) + uint64(f.bitmap) + uint64(f.sites.total())
		if counters <= 0 || f.bitmap < 0 || items > budget {
			return nil, fmt.Errorf("%w: the counters of %v do not fit their section", fault.ErrMalformed, f.name)
		}
		records[i] = instr.Record{Function: f.name, Hash: f.hash, Counters: make([]uint64, counters)}
		if f.bitmap == 0 && f.sites.total() == 0 {
			continue
		}
		records[i].Extra = &instr.Extra{Bitmap: make([]byte, f.bitmap)}
		for kind, count := range f.sites {
			records[i].Extra.Sites[kind] = make([]instr.Site, count)
		}
	}
	return records, nil
}
