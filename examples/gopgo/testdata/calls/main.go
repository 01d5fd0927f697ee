// Calls spends its time in calls of every kind, and writes a CPU profile to standard output.
package main

import (
	"iter"
	"log"
	"os"
	"runtime/pprof"
	"time"
)

var sink int

//go:noinline
func spin() int {
	for i := range 100_000 {
		sink += i * sink
	}
	return sink
}

type inner struct{}

func (inner) promoted() {
	spin()
}

type outer struct{ inner }

func (o *outer) chained() *outer {
	spin()
	return o
}

type list[E any] []E

//go:noinline
func (l list[E]) visit() {
	spin()
}

//go:noinline
func generic[E any](l list[E]) {
	l.visit()
	spin()
}

func maker() func() {
	return func() {
		spin()
	}
}

func twice() iter.Seq[int] {
	return func(yield func(int) bool) {
		_ = yield(spin()) && yield(2)
	}
}

//go:noinline
func deferring(early bool) {
	defer spin()
	defer func() {
		spin()
	}()
	if early {
		return
	}
	spin()
}

//go:noinline
func apply(f func()) {
	f()
}

func work(o *outer, dynamic interface{ promoted() }) {
	o.promoted()
	dynamic.promoted()
	o.
		chained().
		chained()
	generic(list[outer]{})
	apply(maker())
	apply(o.promoted)
	for range twice() {
		spin()
	}
	deferring(
		spin() != 0,
	)
	deferring(true)
}

func main() {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	for start, rounds := time.Now(), 0; rounds < 900 || time.Since(start) < time.Second; rounds++ {
		work(&outer{}, outer{})
	}
}
