package parallel

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortByName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "\x00", "a", "b", "\xff", "_ZN3art", "a long prefix that many share"}
	for _, n := range []int{0, 7, 100, 20_000} {
		for workers := range 5 {
			names, got := make([]string, n), make([]uint32, n)
			for i := range names {
				for got[i] = uint32(i); random.IntN(5) > 0; {
					names[i] += pieces[random.IntN(len(pieces))]
				}
			}
			falling := func(a, b uint32) int { return cmp.Compare(b, a) }
			want := slices.SortedFunc(slices.Values(got), func(a, b uint32) int { return cmp.Or(cmp.Compare(names[a], names[b]), falling(a, b)) })
			if SortByName(got, Workers(workers), func(i uint32) string { return names[i] }, falling); !slices.Equal(got, want) {
				t.Errorf("%d names on %d workers are not sorted", n, workers)
			}
		}
	}
}

func TestSequence(t *testing.T) {
	write := func(w io.Writer, workers int) error {
		out := NewSequence(w)
		For(200, workers, func(_, i int) {
			_ = out.Write(i, fmt.Append(nil, i), false)
			_ = out.Write(i, []byte(" "), true)
		})
		return out.Err()
	}
	var serial, concurrent bytes.Buffer
	if err := errors.Join(write(&serial, 1), write(&concurrent, 8)); err != nil || !bytes.HasSuffix(serial.Bytes(), []byte(" 198 199 ")) || serial.String() != concurrent.String() {
		t.Errorf("got %q, %v", &concurrent, err)
	}
	r, closed := io.Pipe()
	if err := errors.Join(r.Close(), write(closed, 8)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestBatchesCoverEachItemOnce(t *testing.T) {
	const size = 4
	for n := range 3*size + 2 {
		visits := make([]int, n)
		batches := make([]int, NumBatches(n, size))
		Batches(n, size, 3, func(_, start, end int) {
			batches[start/size]++
			for i := start; i < end; i++ {
				visits[i]++
			}
		})
		if all := slices.Concat(visits, batches); !slices.Equal(all, slices.Repeat([]int{1}, len(all))) {
			t.Errorf("%d items: visits %v in batches %v", n, visits, batches)
		}
	}
}
