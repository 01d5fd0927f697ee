// Outcomes has a call for each thing that the compiler can do with a hot edge.
package main

import (
	"example.com/outcomes/calls"
	"example.com/outcomes/other"
)

var shapes = []calls.Shape{calls.Square{}, calls.Circle{}, calls.Huge{}, other.Star{}}

func main() {
	for i, s := range shapes {
		println(calls.Direct(i), calls.Dynamic(s, func(x int) int { return x + i }), calls.Big(i))
	}
	println(local(len(shapes)))
}

func local(x int) int { return calls.Cheap(x) + calls.Cheap(x+1) }
