package samples

import (
	"maps"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Clock says what time the counts of an input stand for. Only pprof has one:
// the zero Clock is that of the formats that do not tell.
type Clock struct {
	Tick    time.Duration // what a count of 1 stands for
	Assumed bool          // the input has no period, and Tick is that of Go's profiler
}

// clocks are those of the inputs of a merge. What they give does not depend on
// the order of the inputs.
type clocks struct {
	leastInput map[time.Duration]string // the least name of an input with each tick
	assumed    []string                 // the inputs whose tick is assumed
	anyStated  bool
}

func (c *clocks) add(input string, clock Clock) {
	if c.leastInput == nil {
		c.leastInput = map[time.Duration]string{}
	}
	if least, seen := c.leastInput[clock.Tick]; !seen || input < least {
		c.leastInput[clock.Tick] = input
	}
	if clock.Assumed {
		c.assumed = append(c.assumed, input)
	} else if clock.Tick != 0 {
		c.anyStated = true
	}
}

// commonTick returns the longest time of which every tick is a multiple, or 0 if
// there is none. Counts without a tick can be taken for samples at the one rate that
// other inputs have, but not for nanoseconds, nor for one of several rates.
func (c *clocks) commonTick() (time.Duration, error) {
	var common time.Duration
	ticks := slices.Sorted(maps.Keys(c.leastInput))
	for _, tick := range ticks {
		common = gcd(common, tick)
	}
	if len(ticks) < 2 || ticks[0] != 0 || len(ticks) == 2 && common != time.Nanosecond {
		return common, nil
	}
	kind := "time at one of several sampling rates"
	if ticks[1] == time.Nanosecond {
		kind = "time in nanoseconds"
	}
	return 0, &fault.MixError{
		Inputs: [2]string{c.leastInput[0], c.leastInput[ticks[1]]},
		Kinds:  [2]string{"counts without a unit", kind},
	}
}

// reportAssumed names the inputs whose share of the sum rests on an assumed tick.
func (c *clocks) reportAssumed(onLoss loss.Func) {
	if !c.anyStated || onLoss == nil {
		return
	}
	for _, input := range slices.Sorted(slices.Values(c.assumed)) {
		onLoss(loss.Loss{
			Kind:   loss.Ambiguous,
			Input:  input,
			Count:  1,
			Detail: "its samples have no period, so they were given that of Go's profiler",
		})
	}
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
