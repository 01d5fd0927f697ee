package cfg_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// layoutShapes are functions of about n blocks or edges on which a careless search would
// take quadratic time. Least is the score that each must reach, for each unit of its counts.
var layoutShapes = []struct {
	name  string
	least float64
	make  func(t rapid.TB, n int) function
}{
	{"diamonds", 0.783, func(t rapid.TB, n int) function {
		source := rand.NewPCG(1, 1)
		var blocks [][]int
		for b := 0; b+3 < n; b += 3 {
			left := int(source.Uint64() % 1001)
			blocks = append(blocks, []int{b + 1, left, b + 2, 1000 - left}, []int{b + 3, left}, []int{b + 3, 1000 - left})
		}
		return withCounts(t, append(blocks, nil))
	}},
	{"switch", 0.1127, func(t rapid.TB, n int) function {
		source := rand.NewPCG(2, 2)
		blocks := [][]int{{1, 1}, {2, 1}, nil}
		for b := len(blocks); b < n; b++ {
			count := 1 + n/int(1+source.Uint64()%uint64(n))
			blocks[1] = append(blocks[1], b, count)
			blocks = append(blocks, []int{1, count})
		}
		return withCounts(t, blocks)
	}},
	{"jumps", 0.544, func(t rapid.TB, n int) function { return seededFunction(t, rand.NewPCG(3, 3), n) }},
	{"far", 0.434, func(t rapid.TB, n int) function { return farJumps(t, rand.NewPCG(4, 4), n, 400) }},
	// Every block leads to every other, and none takes any room.
	{"dense", 0.105, func(t rapid.TB, n int) function {
		source := rand.NewPCG(5, 5)
		side := 1
		for side*side < n {
			side++
		}
		blocks := make([][]int, side)
		for b := range blocks {
			for to := range side {
				blocks[b] = append(blocks[b], to, 1000+int(source.Uint64()%100))
			}
		}
		f := withCounts(t, blocks)
		f.opts.Sizes = make([]int, side)
		return f
	}},
}

// farJumps has branches to anywhere, with counts from least to 100 more that do not add up.
func farJumps(t rapid.TB, source *rand.PCG, n, least int) function {
	below := func(n int) int { return int(source.Uint64() % uint64(n)) }
	blocks := make([][]int, n)
	for b := range blocks {
		blocks[b] = []int{below(n), least + below(100), below(n), least + below(100)}
	}
	return withCounts(t, blocks)
}

func TestLayoutOfLargeFunctions(t *testing.T) {
	for _, shape := range layoutShapes {
		f := shape.make(t, 30_000)
		var counts uint64
		for _, edges := range f.flow.Edges {
			counts += total(edges)
		}
		if got := f.score(t, f.layout(t).Order) / float64(counts); got < shape.least {
			t.Errorf("%s scores %.5f for each count, want %v", shape.name, got, shape.least)
		}
	}
}

func BenchmarkLayoutScaling(b *testing.B) {
	for _, shape := range layoutShapes {
		for _, n := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				f := shape.make(b, n)
				for b.Loop() {
					f.layout(b)
				}
			})
		}
	}
}
