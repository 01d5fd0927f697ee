package main

import "testing"

func BenchmarkWork(b *testing.B) {
	for range b.N {
		work()
	}
}
