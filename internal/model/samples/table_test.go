package samples_test

import (
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/testing/codectest"
)

// The table grows many times while other goroutines look things up in it.
func TestTableGivesEachSymbolOneNumber(t *testing.T) {
	const symbols = 5000
	const workers = 4
	var table samples.Table
	numbers := make([][]uint32, workers)
	parallel.For(workers, workers, func(_, worker int) {
		for i := range symbols {
			name := strconv.Itoa(i)
			switch {
			case i%3 == 0:
				numbers[worker] = append(numbers[worker], table.Add(samples.Symbol{GUID: funcref.GUID(i)}))
			case worker%2 == 0:
				numbers[worker] = append(numbers[worker], table.Add(samples.Symbol{Name: name, Named: true}))
			default:
				numbers[worker] = append(numbers[worker], table.Name([]byte(name)))
			}
		}
	})
	for _, other := range numbers[1:] {
		if !slices.Equal(other, numbers[0]) {
			t.Fatal("two goroutines got different numbers")
		}
	}
	for want, got := range slices.Sorted(slices.Values(numbers[0])) {
		if got != uint32(want) {
			t.Fatalf("no symbol has the number %d", want)
		}
	}
}

// A lockedTable is the plain alternative to a Table.
type lockedTable struct {
	mu      sync.Mutex
	numbers map[string]uint32
}

func (t *lockedTable) Name(name []byte) uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	number, ok := t.numbers[string(name)]
	if !ok {
		number = uint32(len(t.numbers))
		t.numbers[string(name)] = number
	}
	return number
}

// BenchmarkTable numbers the names of a real text profile on all cores, as its reader does.
func BenchmarkTable(b *testing.B) {
	names := codectest.AndroidNames(b)
	numberAll := func(number func([]byte) uint32) {
		parallel.Batches(len(names), 1024, parallel.Workers(0), func(_, start, end int) {
			for _, name := range names[start:end] {
				number(name)
			}
		})
	}
	b.Run("lock-free", func(b *testing.B) {
		for b.Loop() {
			numberAll(new(samples.Table).Name)
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			numberAll((&lockedTable{numbers: map[string]uint32{}}).Name)
		}
	})
}
