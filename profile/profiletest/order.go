package profiletest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// OrderOptions adjust [CheckOrder]. A nil *OrderOptions means the defaults.
type OrderOptions struct {
	// Orders is how many to try, and at least 2. The default is 64.
	Orders int
	// Seed selects the random orders. A seed always gives the same ones.
	Seed uint64
}

// An OrderError shows two orders that gave different bytes.
type OrderError struct {
	Orders  [2][]int
	Outputs [2][]byte
	Offset  int // of the first byte that differs, or that only one output has
}

// Error gives both orders, and both outputs from the first differing byte.
func (e *OrderError) Error() string {
	text := fmt.Sprintf("output is not deterministic: it first differs at byte %d", e.Offset)
	for i, output := range e.Outputs {
		rest := output[min(e.Offset, len(output)):]
		text += fmt.Sprintf("\n  order %v gives %d bytes, with %q from there",
			e.Orders[i], len(output), rest[:min(len(rest), 24)])
	}
	return text
}

// CheckOrder tests that an encoder's bytes do not depend on the order in which
// its n objects were made. It calls build with permutations of 0 to n-1: rising,
// then falling, then random ones. build should allocate the objects afresh in
// that order, encode them, and return the bytes.
//
// That exposes the three usual faults without luck being needed. The falling
// order reverses every tie of a sort, and the addresses of objects allocated in a
// row; and many calls are enough for Go's random map order to show.
//
// The error is an *[OrderError], or wraps one from build. With n below 2 nothing
// could be shown, so that is an error too.
func CheckOrder(n int, build func(order []int) ([]byte, error), opts *OrderOptions) error {
	if n < 2 {
		return fmt.Errorf("profiletest: %d objects have only one order", n)
	}
	if opts == nil {
		opts = new(OrderOptions)
	}
	rising := make([]int, n)
	for i := range rising {
		rising[i] = i
	}
	// Drawing from the generator directly keeps the orders the same in every release of Go.
	random := rand.NewPCG(opts.Seed, 0)
	var first []byte
	for round := range max(cmp.Or(opts.Orders, 64), 2) {
		order := slices.Clone(rising)
		if round == 1 {
			slices.Reverse(order)
		}
		for i := n - 1; i > 0 && round > 1; i-- {
			j := random.Uint64() % uint64(i+1)
			order[i], order[j] = order[j], order[i]
		}
		output, err := build(slices.Clone(order))
		if err != nil {
			return fmt.Errorf("building in order %v: %w", order, err)
		}
		if round == 0 {
			first = slices.Clone(output) // build may reuse its buffer
		}
		if !slices.Equal(first, output) {
			return &OrderError{[2][]int{rising, order}, [2][]byte{first, output}, commonPrefix(first, output)}
		}
	}
	return nil
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
