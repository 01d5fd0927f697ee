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

func TestSortFunc(t *testing.T) {
	for _, n := range []int{0, 7, 100, 10_000} {
		for workers := range 5 {
			got := rand.New(rand.NewPCG(1, 2)).Perm(n)
			want := slices.Sorted(slices.Values(got))
			if SortFunc(got, Workers(workers), cmp.Compare); !slices.Equal(got, want) {
				t.Errorf("%d items on %d workers are not sorted", n, workers)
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
