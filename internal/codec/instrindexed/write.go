package instrindexed

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/parallel"
)

// Write writes p in a version, or for 0 in the oldest that fits it. All offsets
// are worked out first, so w need not seek, and gets nothing if p is refused.
func Write(w io.Writer, p *instr.Profile, version int, onLoss loss.Func) error {
	if version == 0 {
		version = max(p.OldestVersion(), instr.VersionLogicalCounters)
	}
	if version < instr.VersionLogicalCounters || version > instr.NewestVersion {
		return fmt.Errorf("%w: indexed version %d; versions %d to %d can be written",
			fault.ErrUnsupported, version, instr.VersionLogicalCounters, instr.NewestVersion)
	}
	e := encoder{header: header{version: version, flags: p.Flags}, p: p, kinds: instr.NumKinds}
	if version < instr.VersionVTables {
		e.kinds = instr.VTable
	}
	if version < instr.VersionTraces {
		e.flags &^= instr.Temporal
	}

	var summaries []summary.Summary
	var losses []loss.Loss
	var err error
	parallel.For(2, min(parallel.Workers(0), 1+len(p.Records)/stretch), func(_, task int) {
		if task == 0 {
			err = e.fillBuckets()
		} else if summaries = e.summarize(); onLoss != nil {
			e.reportLosses(func(l loss.Loss) { losses = append(losses, l) })
		}
	})
	if err != nil {
		return err
	}
	e.placeBuckets(uint64(len(e.appendHead(nil, summaries))))
	tail, err := e.encodeTail(e.table + 16 + 8*uint64(len(e.offsets)))
	if err != nil {
		return err
	}
	for _, l := range losses {
		onLoss(l)
	}
	return e.write(w, summaries, tail)
}

// stretch is how many buckets one goroutine encodes at a time.
const stretch = 1024

type encoder struct {
	header
	p     *instr.Profile
	kinds instr.Kind // how many kinds of site the version holds

	functions []function // by bucket, then by name
	starts    []uint32   // of each bucket, in functions
	offsets   []uint64   // of each bucket
	padding   int        // before the table
}

type function struct {
	records []instr.Record
	size    uint64 // of the encoded records
}

// summarize sorts records by bit 60 of the hash even in a front-end profile,
// where the bit means nothing. LLVM does so, and compilers take their thresholds
// from the stored summary: the same counts have to give the same program.
func (e *encoder) summarize() []summary.Summary {
	summaries := []summary.Summary{e.p.Summarize(func(r *instr.Record) bool { return !r.IsContext() })}
	if e.flags&instr.Context != 0 {
		summaries = append(summaries, e.p.Summarize((*instr.Record).IsContext))
	}
	return summaries
}

func (e *encoder) appendHead(b []byte, summaries []summary.Summary) []byte {
	b = instrwire.AppendWords(b, magic, uint64(e.version)|uint64(e.flags), 0, 0, e.table)
	for _, field := range e.optionalFields(new(uint64)) {
		b = instrwire.AppendWords(b, *field)
	}
	for _, s := range summaries {
		fields := []uint64{s.NumFunctions, s.NumCounts, s.MaxFunctionCount, s.MaxCount, s.MaxInternalCount, s.TotalCount}
		b = instrwire.AppendWords(b, uint64(len(fields)), uint64(len(s.Cutoffs)))
		b = instrwire.AppendWords(b, fields...)
		for _, c := range s.Cutoffs {
			b = instrwire.AppendWords(b, uint64(c.Millionths), c.MinCount, c.NumCounts)
		}
	}
	return b
}

// fillBuckets sorts the functions into buckets, and leaves their sizes in e.offsets.
func (e *encoder) fillBuckets() error {
	names := 0
	for range e.p.Functions {
		names++
	}
	buckets := 1
	if names > 2 {
		buckets <<= bits.Len(uint(names + names/3))
	}
	bucketOf := func(records []instr.Record) int { return int(records[0].Function.GUID() & funcref.GUID(buckets-1)) }

	e.starts, e.offsets = instr.Zeroed[uint32](buckets+1), instr.Zeroed[uint64](buckets)
	for records := range e.p.Functions {
		size := &e.starts[bucketOf(records)+1]
		if *size++; *size > math.MaxUint16 {
			return fault.Refuse("more than %d names fall in one bucket of the hash table", math.MaxUint16)
		}
	}
	for i := range buckets {
		e.starts[i+1] += e.starts[i]
	}
	next := slices.Clone(e.starts)
	e.functions = make([]function, names)
	for records := range e.p.Functions {
		f, bucket := function{records: records}, bucketOf(records)
		for i := range records {
			size, err := e.recordSize(&records[i])
			if err != nil {
				return err
			}
			f.size += size
		}
		e.functions[next[bucket]] = f
		next[bucket]++
		name, _ := records[0].Function.Name()
		e.offsets[bucket] += itemHeaderSize + uint64(len(name)) + f.size
	}
	return nil
}

// placeBuckets puts the buckets end to end from an offset on, and the table after them.
func (e *encoder) placeBuckets(offset uint64) {
	for i, size := range e.offsets {
		if size > 0 {
			e.offsets[i] = offset
			offset += 2 + size
		}
	}
	e.padding = int(instrwire.Padding(offset))
	e.table = offset + uint64(e.padding)
}

func (e *encoder) recordSize(r *instr.Record) (uint64, error) {
	list := func(items, width int) uint64 {
		size := uint64(items) * uint64(width)
		return 8 + size + instrwire.Padding(size)
	}
	extra := r.Parts()
	size := instrwire.BlockSize(extra.Sites[:e.kinds])
	if size > math.MaxUint32 {
		return 0, fault.Refuse("the value sites of %v take more than 4 GiB", r.Function)
	}
	size += 8 + list(len(r.Counters), 8)
	if e.version >= instr.VersionBitmaps {
		size += list(len(extra.Bitmap), bitmapWidth(e.version))
	}
	if e.version >= instr.VersionUniformity {
		size += list(len(extra.Uniformity), 1)
	}
	return size, nil
}

func (e *encoder) appendRecord(b []byte, r *instr.Record) []byte {
	extra := r.Parts()
	b = instrwire.AppendWords(b, r.Hash, uint64(len(r.Counters)), r.EncodedFirst())
	b = instrwire.AppendWords(b, r.Counters[1:]...)
	switch {
	case e.version >= instr.VersionUniformity:
		b = appendSized(appendSized(b, extra.Bitmap), extra.Uniformity)
	case e.version >= instr.VersionBitmaps:
		b = instrwire.AppendWords(b, uint64(len(extra.Bitmap)))
		for _, bits := range extra.Bitmap {
			b = instrwire.AppendWords(b, uint64(bits))
		}
	}
	return instrwire.AppendBlock(b, extra.Sites[:e.kinds])
}

func appendSized[T string | []byte](b []byte, data T) []byte {
	return instrwire.AppendPadded(instrwire.AppendWords(b, uint64(len(data))), data)
}

// encodeTail returns the sections after the table, and sets their offsets.
func (e *encoder) encodeTail(offset uint64) ([]byte, error) {
	var b []byte
	if e.version >= instr.VersionBinaryIDs {
		var ids []byte
		for _, id := range e.p.BinaryIDs {
			ids = appendSized(ids, id)
		}
		e.binaryIDs, b = offset, appendSized(b, ids)
	}
	if e.version >= instr.VersionVTables {
		for _, vtable := range e.p.VTables {
			if name, _ := vtable.Name(); name == "" || strings.Contains(name, instrwire.NameSeparator) {
				return nil, fault.Refuse("the name of vtable %s is empty or holds the byte 0x01", fault.Quote(name))
			}
		}
		e.vtables = offset + uint64(len(b))
		b = appendSized(b, instrwire.AppendNames(nil, e.p.VTables))
	}
	if e.flags&instr.Temporal != 0 {
		e.traces = offset + uint64(len(b))
		b = instrwire.AppendWords(b, uint64(len(e.p.Traces)), e.p.TraceStream)
		for _, trace := range e.p.Traces {
			b = instrwire.AppendWords(b, trace.Weight, uint64(len(trace.Functions)))
			for _, guid := range trace.Functions {
				b = instrwire.AppendWords(b, uint64(guid))
			}
		}
	}
	return b, nil
}

// write encodes stretches of buckets on all cores, and writes them in order.
func (e *encoder) write(w io.Writer, summaries []summary.Summary, tail []byte) error {
	if _, err := w.Write(e.appendHead(nil, summaries)); err != nil {
		return err
	}
	workers := parallel.Workers(0)
	out, buffers := parallel.NewSequence(w), make([][]byte, workers)
	var failed atomic.Bool
	parallel.For((len(e.offsets)+stretch-1)/stretch, workers, func(worker, piece int) {
		b := buffers[worker][:0]
		for bucket := piece * stretch; bucket < min(len(e.offsets), (piece+1)*stretch) && !failed.Load(); bucket++ {
			b = e.appendBucket(b, e.functions[e.starts[bucket]:e.starts[bucket+1]])
		}
		if buffers[worker] = b; out.Write(piece, b, true) != nil {
			failed.Store(true)
		}
	})
	if err := out.Err(); err != nil {
		return err
	}
	b := append(slices.Grow(buffers[0][:0], 8*len(e.offsets)+len(tail)+24), make([]byte, e.padding)...)
	b = instrwire.AppendWords(b, uint64(len(e.offsets)), uint64(len(e.functions)))
	_, err := w.Write(append(instrwire.AppendWords(b, e.offsets...), tail...))
	return err
}

func (e *encoder) appendBucket(b []byte, functions []function) []byte {
	if len(functions) == 0 {
		return b
	}
	b = binary.LittleEndian.AppendUint16(b, uint16(len(functions)))
	for _, f := range functions {
		name, _ := f.records[0].Function.Name()
		b = append(instrwire.AppendWords(b, uint64(f.records[0].Function.GUID()), uint64(len(name)), f.size), name...)
		for i := range f.records {
			b = e.appendRecord(b, &f.records[i])
		}
	}
	return b
}

func (e *encoder) reportLosses(onLoss loss.Func) {
	p := e.p
	p.ReportRelabeling(e.version, onLoss)
	var bitmaps, vtableSites, uniformity int
	for i := range p.Records {
		if r := &p.Records[i]; r.Extra != nil {
			r.ReportCut(e.kinds, onLoss)
			bitmaps += min(len(r.Extra.Bitmap), 1)
			uniformity += min(len(r.Extra.Uniformity), 1)
			vtableSites += len(r.Extra.Sites[instr.VTable])
		}
	}
	for _, part := range []struct {
		count, since int
		what         string
	}{
		{len(p.BinaryIDs), instr.VersionBinaryIDs, "binary IDs"},
		{int(p.Flags / instr.Temporal), instr.VersionTraces, "temporal flags"},
		{len(p.Traces), instr.VersionTraces, "temporal traces"},
		{bitmaps, instr.VersionBitmaps, "MC/DC bitmaps"},
		{vtableSites, instr.VersionVTables, "vtable sites"},
		{len(p.VTables), instr.VersionVTables, "vtable names"},
		{uniformity, instr.VersionUniformity, "records' uniformity bits"},
	} {
		if e.version < part.since {
			onLoss.Report(loss.Unstored, funcref.Ref{}, part.count,
				"indexed version %d has no place for %s (%d); they need version %d", e.version, part.what, part.count, part.since)
		}
	}
	nameless := len(p.LooseSymbols())
	onLoss.Report(loss.Unstored, funcref.Ref{}, nameless, "%d functions in sites or traces have no record, so only their GUIDs are kept", nameless)
}
