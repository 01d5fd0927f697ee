package serialize_test

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func itself[T any](key T) T { return key }

func TestSortedByID(t *testing.T) {
	m := map[*string]int{new("c"): 3, new("a"): 1, new("d"): 4, new("b"): 2}
	name := func(key *string) string { return *key }
	entries, err := serialize.SortedByID(m, name)
	if err != nil {
		t.Fatal(err)
	}
	var got []int
	for _, value := range entries {
		maps.DeleteFunc(m, func(key *string, _ int) bool { return *key == "b" })
		if got = append(got, value); value == 3 {
			break
		}
	}
	if !slices.Equal(got, []int{1, 3}) {
		t.Errorf("got %v", got)
	}

	m[new("d")], m[new("c")] = 0, 0
	_, err = serialize.SortedByID(m, name)
	if tie, ok := errors.AsType[*serialize.DuplicateIDError](err); !ok || tie.ID != "c" || !strings.HasSuffix(err.Error(), "ID c") {
		t.Errorf("a tie gave %v", err)
	}
	if _, err := serialize.SortedByID(map[float64]int{math.NaN(): 1}, itself); err == nil {
		t.Error("an entry under NaN was dropped in silence")
	}
}

func TestSortedByIDDoesNotCopyValues(t *testing.T) {
	m := map[int][1 << 16]byte{}
	for i := range 100 {
		m[i] = [1 << 16]byte{}
	}
	if size := codectest.Allocated(func() { _, _ = serialize.SortedByID(m, itself) }); size > 1<<20 {
		t.Errorf("allocated %d bytes", size)
	}
}

const goldenStringSets = "PGSS\x01\x02" + "\x07\x00" + "\xac\x02\x02\x01a\x02bc"

func TestGoldenStringSets(t *testing.T) {
	var out bytes.Buffer
	err := serialize.WriteStringSets(&out, map[uint64][]string{300: {"bc", "a", "bc"}, 7: nil}, itself, slices.Values)
	if err != nil || out.String() != goldenStringSets {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestStringSetsRoundTripInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(rapid.Uint64(), rapid.SliceOfDistinct(rapid.String(), itself), 2, 8).Draw(t, "sets")
		ids := slices.Sorted(maps.Keys(want))
		var out bytes.Buffer
		err := profiletest.CheckOrder(len(ids), func(order []int) ([]byte, error) {
			m := map[*uint64]map[string]bool{}
			for _, i := range order {
				set := map[string]bool{}
				for _, member := range want[ids[i]] {
					set[member] = true
				}
				m[new(ids[i])] = set
			}
			out.Reset()
			err := serialize.WriteStringSets(&out, m, func(id *uint64) uint64 { return *id }, maps.Keys)
			return out.Bytes(), err
		}, &profiletest.OrderOptions{Orders: 4})
		for id, set := range want {
			want[id] = slices.Sorted(slices.Values(set))
		}
		if got, readErr := serialize.ReadStringSets(&out, nil); err != nil || readErr != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v; errors %v, %v", got, err, readErr)
		}
	})
}

func TestStringSetErrors(t *testing.T) {
	for data, want := range map[string]error{
		"":                                 serialize.ErrEmpty,
		"PG":                               serialize.ErrTruncated,
		"JUNK\x01\x00":                     serialize.ErrUnknownFormat,
		"PGSS\x02\x00":                     serialize.ErrUnsupported,
		"PGSS\x01\x02\x05\x00\x04\x00":     serialize.ErrMalformed,
		"PGSS\x01\x02\x05\x00\x05\x00":     serialize.ErrMalformed,
		"PGSS\x01\x01\x05\x02\x01b\x01a":   serialize.ErrMalformed,
		"PGSS\x01\x01\x05\x02\x01a\x01a":   serialize.ErrMalformed,
		"PGSS\x01\x80\x00":                 serialize.ErrMalformed,
		"PGSS\x01\x00x":                    serialize.ErrMalformed,
		"PGSS\x01\x01\x05\x01\x04long":     serialize.ErrLimit,
		"PGSS\x01\xff\xff\xff\xff\xff\x01": serialize.ErrTruncated,
	} {
		if _, err := serialize.ReadStringSets(strings.NewReader(data), &serialize.ReadOptions{MaxNameLength: 3}); !errors.Is(codectest.Positioned(t, err), want) {
			t.Errorf("%q: got %v, want %v", data, err, want)
		}
	}
	tied := map[string][]string{"a": nil, "b": nil}
	if err := serialize.WriteStringSets(&fullDisk{}, tied, func(string) uint64 { return 1 }, slices.Values); err == nil || errors.Is(err, errBroken) {
		t.Errorf("a tie gave %v", err)
	}
}

func FuzzStringSets(f *testing.F) {
	f.Add([]byte(goldenStringSets))
	f.Fuzz(func(t *testing.T, data []byte) {
		sets, err := serialize.ReadStringSets(bytes.NewReader(data), nil)
		if err != nil {
			_ = codectest.Positioned(t, err)
			return
		}
		var out bytes.Buffer
		if err := serialize.WriteStringSets(&out, sets, itself, slices.Values); err != nil || !bytes.Equal(out.Bytes(), data) {
			t.Errorf("%q is accepted, but its content is written as %q (%v)", data, out.Bytes(), err)
		}
	})
}
