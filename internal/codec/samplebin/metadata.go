package samplebin

import (
	"math"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A context is an entry of the context table.
type context struct {
	frames   []samples.Frame
	meta     *metadataNode
	function int // 1 + its index in the draft, once it has a record
}

func (d *decoder) readContexts(c *cursor.Cursor) {
	const frameSize = 3
	d.contexts = make([]context, c.Count(c.Uvarint(), 1+frameSize, "contexts"))
	for i := range d.contexts {
		n := c.Count(c.Uvarint(), frameSize, "frames")
		if n == 0 {
			c.Fail(fault.ErrMalformed, "context has no frames")
		}
		if !d.checkDepth(c, n-1) {
			return
		}
		frames := make([]samples.Frame, n)
		for j := range frames {
			frames[j] = samples.Frame{Sym: d.readSymbol(c), Loc: readLocation(c)}
		}
		frames[n-1].Loc = 0
		d.contexts[i].frames = frames
	}
}

// metadata is the checksums and attributes, which a file keeps apart from its
// records. They are read first, as a tree that the records then walk along.
type metadata map[metadataKey]*metadataNode

type metadataKey struct {
	parent *metadataNode // nil for a top-level function
	key    samples.Key
	sym    uint32
}

type metadataNode struct{ checksum, attributes uint64 }

func (m metadata) root(sym uint32, ctx *context) *metadataNode {
	if ctx != nil {
		return ctx.meta
	}
	return m[metadataKey{sym: sym}]
}

func (m metadata) child(parent *metadataNode, inlinee samples.Entry) *metadataNode {
	if parent == nil {
		return nil
	}
	return m[metadataKey{parent, inlinee.Key, inlinee.Sym}]
}

func (m metadata) add(key metadataKey) *metadataNode {
	if m[key] == nil {
		m[key] = new(metadataNode)
	}
	return m[key]
}

func (d *decoder) readMetadata(c *cursor.Cursor, flags uint64) {
	d.metadata = metadata{}
	for c.Len() > 0 {
		sym, ctx := d.readKey(c)
		if ctx == nil {
			d.readMetadataTree(c, flags, d.metadata.add(metadataKey{sym: sym}), 0)
			continue
		}
		if ctx.meta == nil {
			ctx.meta = new(metadataNode)
		}
		ctx.meta.read(c, flags)
	}
}

func (d *decoder) readMetadataTree(c *cursor.Cursor, flags uint64, node *metadataNode, depth int) {
	node.read(c, flags)
	for n := c.Uvarint(); n > 0 && d.checkDepth(c, depth+1); n-- {
		key := metadataKey{node, samples.Record.At(readLocation(c)), d.readSymbol(c)}
		d.readMetadataTree(c, flags, d.metadata.add(key), depth+1)
	}
}

func (n *metadataNode) read(c *cursor.Cursor, flags uint64) {
	if flags&metadataChecksums != 0 {
		checksum := c.Uvarint()
		if checksum != 0 && n.checksum != 0 && checksum != n.checksum {
			c.Fail(fault.ErrMalformed, "a record has two checksums, %d and %d", n.checksum, checksum)
		}
		n.checksum |= checksum
	}
	if flags&metadataAttributes != 0 {
		if n.attributes |= c.Uvarint(); n.attributes > math.MaxUint32 {
			c.Fail(fault.ErrMalformed, "attributes %#x do not fit 32 bits", n.attributes)
		}
	}
}
