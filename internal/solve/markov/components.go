package markov

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// components yields the strongly connected components that state 0 leads to, so that no
// move leads to an earlier one. Each is in the reverse postorder of a depth-first search:
// its head comes first, and only a move that closes a cycle leads back.
//
// This is Pearce's (2016) form of Tarjan's algorithm, which stacks a state as it is left.
func (c Chain) components(yield func([]int32) bool) {
	const finished = math.MaxInt32
	type visit struct {
		number int32 // in preorder, from 1
		low    int32 // the least number that it is known to reach, or finished
		tried  int32 // how many of its moves
		size   int32 // of the component that it heads
		parent int32
	}
	n := len(c.Start) - 1
	visits := make([]visit, n)
	// The stack grows from the start of order, and finished components from its end.
	order := make([]int32, n)
	stack := order[:0]
	first := n

	visits[0] = visit{number: 1, low: 1, parent: dense.None}
	seen := int32(1)
	for state := int32(0); state != dense.None; {
		v := &visits[state]
		if m := c.Start[state] + int(v.tried); m < c.Start[state+1] {
			to := c.To[m]
			if c.Chance[m] > 0 && visits[to].number == 0 {
				seen++
				visits[to] = visit{number: seen, low: seen, parent: state}
				state = int32(to)
				continue // and look at this move again on the way back
			}
			if c.Chance[m] > 0 {
				v.low = min(v.low, visits[to].low)
			}
			v.tried++
			continue
		}
		stack = append(stack, state)
		if v.low == v.number {
			// The component is all that has been stacked since its head was found.
			size := 0
			for size < len(stack) && visits[stack[len(stack)-1-size]].number >= v.number {
				visits[stack[len(stack)-1-size]].low = finished
				size++
			}
			v.size = int32(size)
			first -= size
			copy(order[first:], stack[len(stack)-size:])
			slices.Reverse(order[first : first+size])
			stack = stack[:len(stack)-size]
		}
		state = v.parent
	}
	for first < n {
		size := int(visits[order[first]].size)
		if !yield(order[first : first+size]) {
			return
		}
		first += size
	}
}
