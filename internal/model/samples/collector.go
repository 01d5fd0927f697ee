package samples

import "slices"

// A Collector takes the entries of one top-level record after another, each in
// preorder, for a draft. It adds up the repeats in a long record as they come, so
// its memory follows the size of the result.
type Collector struct {
	// Poll, if set, is called now and then in a long record.
	Poll func()

	draft     *Draft
	entries   []Entry
	saturated bool
}

// NewCollector returns a Collector that adds to the draft.
func NewCollector(draft *Draft) *Collector { return &Collector{draft: draft} }

// Add appends an entry. The first is the root, and each other belongs to the
// latest record that is one less deep.
func (c *Collector) Add(e Entry) {
	c.entries = append(c.entries, e)
	if len(c.entries) == cap(c.entries) {
		c.makeRoom()
	}
}

// Entries returns what has been collected, to be read or changed in place.
func (c *Collector) Entries() []Entry { return c.entries }

// Flush moves the record to the function at an index that [Draft.Index] gave.
func (c *Collector) Flush(function int) {
	c.draft.addTo(function, c.entries)
	if c.saturated {
		c.draft.Functions[function].Saturated = true
	}
	c.Discard()
}

// Discard drops the record.
func (c *Collector) Discard() {
	c.entries = c.entries[:0]
	c.saturated = false
}

// makeRoom leaves at least half of the slice free, so that the entries that fill
// it pay for the next fold.
func (c *Collector) makeRoom() {
	if c.Poll != nil {
		c.Poll()
	}
	if len(c.entries) >= c.draft.Thresholds.foldEntries() {
		c.fold()
	}
	c.entries = slices.Grow(c.entries, len(c.entries))
}

// fold adds up repeats. A record that may still get entries must stay last among
// its siblings, and may yet get a checksum. So the entries are cut before each
// such record, and the parts, each a whole tree, are sorted apart.
func (c *Collector) fold() {
	sorter := &c.draft.sorter
	cuts := append(openRecords(c.entries), len(c.entries))
	kept := 0
	for i := 1; i < len(cuts); i++ {
		part := sorter.sort(c.entries[cuts[i-1]:cuts[i]])
		kept += copy(c.entries[kept:], part)
		c.saturated = c.saturated || sorter.saturated
	}
	c.entries = c.entries[:kept]
}

// openRecords returns the indexes of the records that a further entry could
// belong to, from the root down.
func openRecords(entries []Entry) []int {
	var open []int
	for i, e := range entries {
		open = open[:e.Depth]
		if e.Key.IsRecord() {
			open = append(open, i)
		}
	}
	return open
}
