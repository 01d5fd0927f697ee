// Package calls is profiled by its comments. A list of callees, each with its
// outcome, makes hot edges from that line, the first one the hottest. "+" before
// an outcome means that the call is devirtualized.
package calls

type Shape interface{ Area(x int) int }

type (
	Square struct{}
	Circle struct{}
	Huge   struct{}
)

func (Square) Area(x int) int { return Cheap(x) * Cheap(x) }
func (Circle) Area(x int) int { return 3 * x * x }

func (Huge) Area(x int) int {
	defer Cheap(x)
	return x
}

var sink *int

// Cheap is never inlined, so two calls of it take a function over the usual budget.
//
//go:noinline
func Cheap(x int) int { return x + 1 }

func medium(x int) int        { return Cheap(x) + Cheap(x+1) }
func banned(x int) int        { return Cheap(x) + Cheap(x+2) }
func generic[T ~int](x T) int { return Cheap(int(x)) + Cheap(3) }

//go:noinline
func Direct(x int) int {
	x += medium(x)      // calls.medium inlined
	x += generic(x)     // calls.generic[go.shape.int] inlined
	x += banned(x)      // calls.banned! noinline
	x += costly(x)      // calls.costly too-costly
	x += Cheap(x)       // calls.Cheap not-inlinable
	x += onlyInlined(x) // calls.onlyInlined inlined
	x += alsoCalled(x)  // calls.alsoCalled inlined
	sink = new(int)     // runtime.newobject runtime-call
	x *= 3              // calls.medium no-matching-line
	return x + alsoCalled(x)
}

func onlyInlined(x int) int {
	x += Cheap(x)
	return medium(x) // calls.medium caller-inlined
}

func alsoCalled(x int) int {
	x += Cheap(x)
	return medium(x) // calls.medium partly-inlined
}

func unused(x int) int {
	return medium(x) // calls.medium no-matching-caller
}

//go:noinline
func Dynamic(s Shape, f func(int) int) int {
	x := s.Area(1) // calls.Square.Area +inlined calls.Circle.Area colder-callee
	x += s.Area(2) // other.Star.Area no-body
	x += s.Area(3) // calls.Huge.Area +devirtualized
	x += s.Area(4) // calls.medium indirect
	x += f(x)      // calls.medium +inlined
	return x
}
