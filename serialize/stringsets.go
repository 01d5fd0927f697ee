package serialize

import (
	"bufio"
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

const (
	stringSetsMagic   = "PGSS"
	stringSetsVersion = 1
)

// WriteStringSets encodes a map whose values are sets of strings. id gives each
// key a stable number, as for [SortedByID], and members yields a set in any
// order: pass slices.Values for a slice, or maps.Keys for a map.
//
// Equal content gives equal bytes. They are, with every number in its shortest
// unsigned LEB128 form:
//
//	"PGSS", the version 1, the number of records
//	each record, by rising ID:  its ID, the number of strings
//	  each string, in bytewise order, without repeats:  its length, its bytes
func WriteStringSets[Map ~map[K]V, K comparable, V any](
	w io.Writer, m Map, id func(K) uint64, members func(V) iter.Seq[string],
) error {
	keys, err := sortKeys(m, id)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	number := func(n uint64) { out.Write(binary.AppendUvarint(out.AvailableBuffer(), n)) }
	out.WriteString(stringSetsMagic)
	number(stringSetsVersion)
	number(uint64(len(keys)))
	var set []string
	for _, k := range keys {
		set = slices.AppendSeq(set[:0], members(m[k.key]))
		slices.Sort(set)
		set = slices.Compact(set)
		number(k.id)
		number(uint64(len(set)))
		for _, member := range set {
			number(uint64(len(member)))
			out.WriteString(member)
		}
	}
	return out.Flush()
}

// ReadStringSets decodes what [WriteStringSets] wrote, giving each ID its sorted
// strings. It accepts no other spelling: unsorted or repeated entries, padded
// numbers and trailing bytes are [ErrMalformed]. An error is a *[ReadError].
func ReadStringSets(r io.Reader, opts *ReadOptions) (map[uint64][]string, error) {
	opts = copyOf(opts)
	src := source.New(r, opts.limits())
	data, err := src.ReadAll(nil)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	c := cursor.New(data, 0)
	switch {
	case len(data) == 0:
		c.Fail(fault.ErrEmpty, "no bytes")
	case !strings.HasPrefix(stringSetsMagic, string(data[:min(len(data), len(stringSetsMagic))])):
		c.Fail(fault.ErrUnknownFormat, "string sets start with %q", stringSetsMagic)
	}
	c.Bytes(uint64(len(stringSetsMagic)))
	if version := shortestUvarint(c); version != stringSetsVersion {
		c.Fail(fault.ErrUnsupported, "string sets of version %d; only %d is read", version, stringSetsVersion)
	}

	sets := map[uint64][]string{}
	var previous uint64
	const leastRecordSize = 2 // its ID, and its number of strings
	for n := c.Count(shortestUvarint(c), leastRecordSize, "records"); n > 0 && c.Err() == nil; n-- {
		id := shortestUvarint(c)
		if len(sets) > 0 && id <= previous {
			c.Fail(fault.ErrMalformed, "ID %d follows %d; IDs must rise", id, previous)
		}
		sets[id] = readStringSet(c, src.MaxNameLength)
		previous = id
	}
	if c.Len() > 0 {
		c.Fail(fault.ErrMalformed, "%d bytes follow the last record", c.Len())
	}
	if c.Err() != nil {
		return nil, fault.Named(opts.Name, c.Err())
	}
	return sets, nil
}

func readStringSet(c *cursor.Cursor, maxLength int) (set []string) {
	for n := c.Count(shortestUvarint(c), 1, "strings"); n > 0 && c.Err() == nil; n-- {
		length := shortestUvarint(c)
		if length > uint64(maxLength) {
			c.Fail(fault.ErrLimit, "string is longer than %d bytes", maxLength)
		}
		member := string(c.Bytes(length))
		if len(set) > 0 && member <= set[len(set)-1] {
			c.Fail(fault.ErrMalformed, "%s follows %s; strings must rise",
				fault.Quote(member), fault.Quote(set[len(set)-1]))
		}
		set = append(set, member)
	}
	return set
}

func shortestUvarint(c *cursor.Cursor) uint64 {
	rest := c.Rest()
	value := c.Uvarint()
	length := len(rest) - c.Len()
	if c.Err() == nil && length > 1 && rest[length-1] == 0 {
		c.Fail(fault.ErrMalformed, "the number %d is padded", value)
	}
	return value
}
