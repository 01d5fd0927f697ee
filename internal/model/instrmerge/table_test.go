package instrmerge

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/parallel"
)

// indexedInput returns records in the order of the buckets of an indexed file.
func indexedInput() *instr.Profile {
	const functions, buckets = 40_000, 1 << 16
	p := &instr.Profile{Header: instr.Header{Flags: instr.IR}}
	for i := range functions {
		name := funcref.Name(fmt.Sprintf("_ZN7android10uirenderer12renderthread13CanvasContext%dEv", i))
		p.Records = append(p.Records, instr.Record{Function: name, Counters: make([]uint64, 1+i%8)})
	}
	slices.SortFunc(p.Records, func(a, b instr.Record) int {
		return cmp.Compare(a.Function.GUID()%buckets, b.Function.GUID()%buckets)
	})
	return p
}

// BenchmarkTable finds the variants of four inputs in the table, and in a Go map.
func BenchmarkTable(b *testing.B) {
	records := slices.Repeat(indexedInput().Records, 4)
	expected := len(records) / 4 / maxShards
	var m Merger
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			var tables [maxShards]table
			for _, r := range records {
				t := &tables[m.shardOf(r.Function.GUID())]
				t.findOrCreate(r.Function, r.Hash, shape{counters: 1}, expected, m.Tuning.probes())
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			var memory slab[variant]
			variants := make(map[variantKey]*variant, expected*maxShards)
			for _, r := range records {
				key := variantKey{name: r.Name(), hash: r.Hash, shape: shape{counters: 1}}
				if variants[key] == nil {
					variants[key] = &memory.take(1)[0]
				}
			}
		}
	})
}

// BenchmarkSlab makes variants and their counters in slabs, and one by one.
func BenchmarkSlab(b *testing.B) {
	variants := make([]*variant, 100_000)
	b.Run("slab", func(b *testing.B) {
		for b.Loop() {
			var t table
			for i := range variants {
				variants[i] = &t.variantMemory.take(1)[0]
				variants[i].Counters = t.counterMemory.take(1 + i%8)
			}
		}
	})
	b.Run("make", func(b *testing.B) {
		for b.Loop() {
			for i := range variants {
				variants[i] = new(variant)
				variants[i].Counters = make([]uint64, 1+i%8)
			}
		}
	})
}

// BenchmarkShards adds eight inputs on all cores, under one lock and under many.
func BenchmarkShards(b *testing.B) {
	p := indexedInput()
	for _, shards := range []int{1, maxShards} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			for b.Loop() {
				m := Merger{Tuning: Tuning{Shards: shards}}
				parallel.For(8, parallel.Workers(0), func(_, _ int) { m.AddProfile("", 1, p) })
			}
		})
	}
}

// BenchmarkZeroed adds once to memory that is fresh from the system.
func BenchmarkZeroed(b *testing.B) {
	counts := make([]uint64, 1<<20)
	run := func(name string, allocate func(int) []uint64) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				debug.FreeOSMemory()
				b.StartTimer()
				AddCounts(allocate(len(counts)), counts, 1)
			}
		})
	}
	run("zeroed", Zeroed[uint64])
	run("make", func(n int) []uint64 { return make([]uint64, n) })
}

// BenchmarkSiteSum adds a value to each of many sites: by tag in compacted sums,
// and by a scan of slices that lie where append left them.
func BenchmarkSiteSum(b *testing.B) {
	const sites, values = 20_000, 8
	sums := make([]SiteSum, sites)
	plain := make([]instr.Site, sites)
	for value := range uint64(values) {
		for _, i := range rand.Perm(sites) {
			sums[i].AddValue(value, 1)
			plain[i] = append(plain[i], instr.Value{Value: value})
		}
	}
	Compact(sums)
	b.Run("tags", func(b *testing.B) {
		for b.Loop() {
			for i := range sums {
				sums[i].AddValue(rand.Uint64N(values), 1)
			}
		}
	})
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			for _, site := range plain {
				site[indexOf(site, rand.Uint64N(values))].Count++
			}
		}
	})
}
