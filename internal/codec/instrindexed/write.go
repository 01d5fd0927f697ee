package instrindexed

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/parallel"
)

// Options adjust Write.
type Options struct {
	// Version is 0 for the oldest that fits the profile.
	Version int
	// Stretch is how many buckets one goroutine encodes at a time, or 0 for the
	// default. It never changes the bytes; tests set it.
	Stretch int
}

// Write writes p. All offsets are worked out first, so w need not seek, and gets
// nothing if p is refused.
func Write(w io.Writer, p *instr.Profile, opts Options, onLoss loss.Func) error {
	e, err := newEncoder(p, opts)
	if err != nil {
		return err
	}
	var losses []loss.Loss
	// Each task is a pass over all the records. The longest starts first.
	tasks := []func(){func() { err = e.fillBuckets() }, e.summarize}
	if onLoss != nil {
		tasks = append(tasks, func() { e.reportLosses(opts, func(l loss.Loss) { losses = append(losses, l) }) })
	}
	workers := min(parallel.Workers(0), 1+len(p.Records)/e.stretch)
	parallel.For(len(tasks), workers, func(_, i int) { tasks[i]() })
	if err != nil {
		return err
	}

	// The offsets that the head holds do not change its size.
	e.placeBuckets(uint64(len(e.encodeHead())))
	sections, err := e.encodeSections(e.table + tableHeaderSize + 8*uint64(len(e.offsets)))
	if err != nil {
		return err
	}
	for _, l := range losses {
		onLoss(l)
	}

	if _, err := w.Write(e.encodeHead()); err != nil {
		return err
	}
	if err := e.writeBuckets(w); err != nil {
		return err
	}
	_, err = w.Write(append(e.encodeTable(), sections...))
	return err
}

type encoder struct {
	header
	p         *instr.Profile
	kinds     instr.Kind // how many kinds of site the version holds
	stretch   int
	summaries []summary.Summary

	functions []function // by bucket, then by name
	starts    []uint32   // bucket i has functions[starts[i]:starts[i+1]]
	offsets   []uint64   // of each bucket in the file; 0 if it is empty
	padding   int        // before the table
}

type function struct {
	records []instr.Record
	size    uint64 // of the encoded records
}

func newEncoder(p *instr.Profile, opts Options) (*encoder, error) {
	version := opts.Version
	if version == 0 {
		version = max(p.OldestVersion(), instr.VersionLogicalCounters)
	}
	if version < instr.VersionLogicalCounters || version > instr.NewestVersion {
		return nil, fmt.Errorf("%w: indexed version %d; versions %d to %d can be written",
			fault.ErrUnsupported, version, instr.VersionLogicalCounters, instr.NewestVersion)
	}
	e := &encoder{
		header:  header{version: version, flags: p.Flags},
		p:       p,
		kinds:   instr.NumKinds,
		stretch: cmp.Or(opts.Stretch, 1024),
	}
	if version < instr.VersionVTables {
		e.kinds = instr.VTable
	}
	if version < instr.VersionTraces {
		e.flags &^= instr.Temporal
	}
	return e, nil
}

// summarize sorts records by bit 60 of the hash even in a front-end profile,
// where the bit means nothing. LLVM does so, and compilers take their thresholds
// from the stored summary: the same counts have to give the same program.
func (e *encoder) summarize() {
	e.summaries = []summary.Summary{e.p.Summarize(func(r *instr.Record) bool { return !r.IsContext() })}
	if e.flags&instr.Context != 0 {
		e.summaries = append(e.summaries, e.p.Summarize((*instr.Record).IsContext))
	}
}

// numBuckets is LLVM's: a power of two that leaves the table at most three quarters full.
func numBuckets(names int) int {
	if names <= 2 {
		return 1
	}
	return 1 << bits.Len(uint(names+names/3))
}

// fillBuckets is a counting sort of the functions by bucket. It leaves the size of
// each bucket's items in e.offsets, for placeBuckets.
func (e *encoder) fillBuckets() error {
	names := 0
	for range e.p.Functions {
		names++
	}
	buckets := numBuckets(names)
	bucketOf := func(records []instr.Record) int { return int(records[0].Function.GUID() & funcref.GUID(buckets-1)) }

	e.starts = instrmerge.Zeroed[uint32](buckets + 1)
	for records := range e.p.Functions {
		e.starts[bucketOf(records)+1]++
	}
	for i := range buckets {
		if e.starts[i+1] > math.MaxUint16 {
			return fault.Refuse("more than %d names fall in one bucket of the hash table", math.MaxUint16)
		}
		e.starts[i+1] += e.starts[i]
	}

	next := slices.Clone(e.starts)
	e.functions = make([]function, names)
	e.offsets = instrmerge.Zeroed[uint64](buckets)
	for records := range e.p.Functions {
		size, err := e.recordsSize(records)
		if err != nil {
			return err
		}
		bucket := bucketOf(records)
		e.functions[next[bucket]] = function{records: records, size: size}
		next[bucket]++
		e.offsets[bucket] += itemHeaderSize + uint64(len(records[0].Name())) + size
	}
	return nil
}

// placeBuckets puts the buckets end to end from an offset on, and the table after them.
func (e *encoder) placeBuckets(offset uint64) {
	for i, size := range e.offsets {
		if size > 0 {
			e.offsets[i] = offset
			offset += bucketHeaderSize + size
		}
	}
	e.padding = int(instrwire.Padding(offset))
	e.table = offset + uint64(e.padding)
}

// writeBuckets encodes stretches of buckets on all cores, and writes them in order.
func (e *encoder) writeBuckets(w io.Writer) error {
	workers := parallel.Workers(0)
	out := parallel.NewSequence(w)
	buffers := make([][]byte, workers)
	var failed atomic.Bool
	parallel.Batches(len(e.offsets), e.stretch, workers, func(worker, start, end int) {
		b := buffers[worker][:0]
		for bucket := start; bucket < end && !failed.Load(); bucket++ {
			b = e.appendBucket(b, e.functions[e.starts[bucket]:e.starts[bucket+1]])
		}
		buffers[worker] = b
		// Even after a failure each stretch takes its turn, or those after it would wait for ever.
		if err := out.Write(start/e.stretch, b, true); err != nil {
			failed.Store(true)
		}
	})
	return out.Err()
}

func (e *encoder) appendBucket(b []byte, functions []function) []byte {
	if len(functions) == 0 {
		return b
	}
	b = binary.LittleEndian.AppendUint16(b, uint16(len(functions)))
	for _, f := range functions {
		first := &f.records[0]
		b = instrwire.AppendWords(b, uint64(first.Function.GUID()), uint64(len(first.Name())), f.size)
		b = append(b, first.Name()...)
		for i := range f.records {
			b = e.appendRecord(b, &f.records[i])
		}
	}
	return b
}

// encodeTable returns the padding after the buckets, and the table of their offsets.
func (e *encoder) encodeTable() []byte {
	b := make([]byte, e.padding, e.padding+tableHeaderSize+8*len(e.offsets))
	b = instrwire.AppendWords(b, uint64(len(e.offsets)), uint64(len(e.functions)))
	return instrwire.AppendWords(b, e.offsets...)
}
