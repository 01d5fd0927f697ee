package branchweight

import (
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/u128"
)

// A Loop is what is known of a loop with one test. The zero Loop knows nothing, and
// stays so through every transformation.
type Loop struct {
	// Stay and Leave are the weights of the test.
	Stay, Leave uint32
	// Trips is how often the test is expected to run each time that the loop is
	// entered, or 0 if there is no estimate. It is LLVM's llvm.loop.estimated_trip_count.
	// Peeling and unrolling change it where they leave the weights alone.
	Trips uint64
}

// LoopFromWeights returns the loop whose test has these weights. Its Trips is
// stay/leave + 1, to the nearest, or 0 if the loop was never left.
func LoopFromWeights(stay, leave uint32) Loop {
	l := Loop{Stay: stay, Leave: leave}
	if leave > 0 {
		l.Trips = (uint64(stay)+uint64(leave/2))/uint64(leave) + 1
	}
	return l
}

// LoopFromTrips returns the loop that is entered so many times, and makes so many
// trips each time. If either number is 0, it returns the zero Loop.
func LoopFromTrips(trips, entries uint64) Loop {
	if trips == 0 || entries == 0 {
		return Loop{}
	}
	l := loopOf(narrow(u128.Product(trips-1, entries), u128.From(entries)))
	l.Trips = trips
	return l
}

func loopOf(weights []uint32) Loop {
	if weights == nil {
		return Loop{}
	}
	return LoopFromWeights(weights[0], weights[1])
}

// Weights returns the weights of the test, in the order stay, leave.
func (l Loop) Weights() []uint32 { return twoWay(uint64(l.Stay), uint64(l.Leave)) }

func twoWay(first, second uint64) []uint32 { return narrow(u128.From(first), u128.From(second)) }

// Peel returns the loop that is left after its first n trips are copied out in front
// of it. The test in each copy has the loop's weights, which do not change.
func (l Loop) Peel(n uint16) Loop {
	l.Trips = sat.Sub(l.Trips, uint64(n))
	return l
}

// Unroll returns the loop after its body is repeated factor times, each with its
// test. Every test has the loop's weights, which do not change. A factor of 0 means 1.
func (l Loop) Unroll(factor uint16) Loop {
	if l.Trips > 0 {
		l.Trips = (l.Trips-1)/uint64(max(factor, 1)) + 1
	}
	return l
}

// An UnrolledLoop is a loop that has become two:
//
//	if a full round of trips is to be made {    // EnterMain
//		do factor trips while a round is left   // Main
//		if no trip is left { goto done }        // EnterEpilogue
//	}
//	do one trip while any is left               // Epilogue
//
// The weights are probabilities over [Denominator], as LLVM writes them.
type UnrolledLoop struct {
	// EnterMain and EnterEpilogue are in the order enter, skip.
	EnterMain, EnterEpilogue []uint32
	Main, Epilogue           Loop
}

// UnrollWithEpilogue returns the loop after its body is repeated factor times under
// one test, with an epilogue for the trips that are left over. The test must be at
// the end of the body. A factor of 0 means 1.
//
// As in LLVM, each trip is taken to have the same chance of being the last. The
// body then runs as often in the two loops as it did in the one.
func (l Loop) UnrollWithEpilogue(factor uint16) UnrolledLoop {
	if l.Stay == 0 && l.Leave == 0 {
		return UnrolledLoop{}
	}
	factor = max(factor, 1)
	total := float64(l.Stay) + float64(l.Leave)
	stay := float64(l.Stay) / total
	leave := float64(l.Leave) / total

	// With p the chance to stay and k the factor, these sums need no subtraction,
	// which would lose all precision where p is near 1. The conversions keep a
	// product from being fused with a sum, as it would be on some machines only.
	power := 1.0         // p^(k-1)
	var powers float64   // of p^i, for i below k-1
	var weighted float64 // of i * p^i, likewise
	for i := range factor - 1 {
		powers += power
		weighted += float64(float64(i) * power)
		power = timesRare(power, stay)
	}

	u := UnrolledLoop{
		EnterMain:     odds(power, float64(leave*powers)),
		Main:          loopOf(odds(timesRare(power, stay), float64(leave*(powers+power)))),
		EnterEpilogue: odds(float64(stay*powers), 1),
		Epilogue:      loopOf(odds(weighted, powers)),
	}
	u.Main.Trips = l.Trips / uint64(factor)
	u.Epilogue.Trips = l.Trips % uint64(factor)
	return u
}

// timesRare multiplies two chances, but does not let a rare event underflow into none.
func timesRare(p, q float64) float64 {
	const negligible = 0x1p-100
	if p == 0 || q == 0 {
		return 0
	}
	return max(float64(p*q), negligible)
}

// odds returns two probabilities over [Denominator] in the ratio of a to b.
func odds(a, b float64) []uint32 {
	count := func(x float64) u128.Uint {
		if x == 0 {
			return u128.Uint{}
		}
		return u128.From(max(uint64(x/(a+b)*0x1p62), 1))
	}
	return shares([]u128.Uint{count(a), count(b)}, one)
}

// Rotate moves the test from the top of a loop to its end, and puts a copy in front
// as a guard. It returns the guard's weights, in the order enter, skip, and the new loop.
//
// The weights do not tell how often the loop was skipped, so LLVM's guess is used: at
// most once in 128 times, or as often as it must have been if the test mostly fails.
func (l Loop) Rotate() (guard []uint32, rotated Loop) {
	stay := uint64(l.Stay)
	leave := uint64(l.Leave)
	var skip uint64
	switch {
	case stay == 0 && leave == 0:
		return nil, Loop{}
	case stay == 0:
		return twoWay(0, 1), LoopFromWeights(0, 1)
	case leave == 0:
		return twoWay(1, 0), loopOf(twoWay(stay, 0))
	case stay < leave:
		skip = leave - stay
	default:
		skip = 1
		for leave < 128 {
			stay *= 2
			leave *= 2
		}
	}
	enter := leave - skip
	return twoWay(enter, skip), loopOf(twoWay(stay-enter, enter))
}

// RotateWithoutGuard is [Loop.Rotate] for a loop whose first test is known to stay.
func (l Loop) RotateWithoutGuard() Loop {
	if l.Stay == 0 && l.Leave > 0 {
		return LoopFromWeights(0, 1)
	}
	return loopOf(twoWay(sat.Sub(uint64(l.Stay), uint64(l.Leave)), uint64(l.Leave)))
}
