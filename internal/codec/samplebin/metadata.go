package samplebin

import (
	"cmp"
	"math"

	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// metadata is the checksums and attributes, which a file keeps apart from its
// records. They are read first, as a tree that the records then walk along.
type metadata map[metadataEdge]*metadataNode

// A metadataEdge leads to the node of a top-level record, or of an inlinee.
type metadataEdge struct {
	parent *metadataNode // nil at the top level
	site   samples.Key
	id     uint32 // the key of a top-level record, or the symbol of an inlinee
}

type metadataNode struct{ checksum, attributes uint64 }

// root returns the node of a top-level record, or nil.
func (m metadata) root(key uint32) *metadataNode { return m[metadataEdge{id: key}] }

// child returns the node of an inlinee, or nil.
func (m metadata) child(parent *metadataNode, inlinee samples.Entry) *metadataNode {
	if parent == nil {
		return nil
	}
	return m[metadataEdge{parent: parent, site: inlinee.Key, id: inlinee.Sym}]
}

// add returns the node at the end of an edge, which it makes if need be. A nil
// metadata keeps none, for a caller that only skips entries.
func (m metadata) add(edge metadataEdge) *metadataNode {
	node := m[edge]
	if node == nil {
		node = new(metadataNode)
		if m != nil {
			m[edge] = node
		}
	}
	return node
}

// readMetadata reads a whole section with those flags.
func (t *tables) readMetadata(c *cursor.Cursor, flags uint64) {
	t.metadata = metadata{}
	for c.Len() > 0 {
		key, _ := t.readKey(c)
		t.readMetadataTree(c, flags, metadataEdge{id: key}, 0)
	}
}

// readMetadataTree reads the entry of one record, from after its key, and those of its inlinees.
func (t *tables) readMetadataTree(c *cursor.Cursor, flags uint64, edge metadataEdge, depth int) {
	samplewire.Poll(c, t.src)
	node := t.metadata.add(edge)
	node.read(c, flags)
	if t.hasContexts() {
		return // the format has no entries for the inlinees of a context
	}
	for n := c.Uvarint(); n > 0 && samplewire.CheckDepth(c, t.src, depth+1); n-- {
		site := samples.Record.At(readLocation(c))
		t.readMetadataTree(c, flags, metadataEdge{parent: node, site: site, id: t.readSymbol(c)}, depth+1)
	}
}

// read adds an entry to what earlier ones for the same record have said.
func (n *metadataNode) read(c *cursor.Cursor, flags uint64) {
	if flags&metadataChecksums != 0 {
		checksum := c.Uvarint()
		if checksum != 0 && n.checksum != 0 && checksum != n.checksum {
			c.Fail(fault.ErrMalformed, "a record has two checksums, %d and %d", n.checksum, checksum)
		}
		n.checksum = cmp.Or(n.checksum, checksum)
	}
	if flags&metadataAttributes != 0 {
		n.attributes |= c.Uvarint()
		if n.attributes > math.MaxUint32 {
			c.Fail(fault.ErrMalformed, "attributes %#x do not fit 32 bits", n.attributes)
		}
	}
}
