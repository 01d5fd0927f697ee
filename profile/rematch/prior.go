package rematch

import (
	"context"
	"math"
	"slices"
)

// planAll makes the plan of each pair. The functions of a profile, taken together, give
// the prior for each: how likely it is to have been edited, and by what shift its body
// starts. That settles those whose own lines say too little.
func (m *matcher) planAll(ctx context.Context) error {
	var plans []*plan
	for _, f := range m.old.functions {
		if f.match != nil && f.match.hasBody() {
			m.plans[f] = startPlan(f, f.match)
			plans = append(plans, m.plans[f])
		}
	}
	if err := decideTogether(ctx, plans); err != nil {
		return err
	}
	shift := commonFirstShift(plans)
	if shift == 0 {
		return nil
	}
	// A formatter or the like has changed every heading. Plan again as if the
	// profile had been taken after that.
	var originals []*function
	var again []*plan
	for _, p := range plans {
		if own, ok := p.firstShift(); (!ok || own == shift) && p.old.canShift(shift) {
			originals = append(originals, p.old)
			again = append(again, startPlan(p.old.withBodyShifted(shift), p.today))
		}
	}
	if err := decideTogether(ctx, again); err != nil {
		return err
	}
	for i, p := range again {
		p.old = originals[i]
		p.unchanged = p.unchanged && p.old.lastLine() == 0
		m.plans[p.old] = p
	}
	return nil
}

func decideTogether(ctx context.Context, plans []*plan) error {
	misfits := 0
	for _, p := range plans {
		if !p.fits {
			misfits++
		}
	}
	// An edit can leave every sample on some line. That is worth the time of
	// looking for only where edits are common.
	alignAll := misfits*rareEdits > len(plans)
	for _, p := range plans {
		if err := ctx.Err(); err != nil {
			return err
		}
		if alignAll || !p.fits {
			p.align()
		}
	}
	share := editedShare(plans)
	for _, p := range plans {
		p.decide(share)
	}
	return nil
}

// canShift reports whether a shift of the body would keep a function's sites in order.
func (f *function) canShift(shift int) bool {
	end := f.lastLine() + 1
	clearsHeading := f.linesAbove(1-shift) <= f.linesAbove(1)
	clearsStrays := f.linesAbove(end+shift) <= f.linesAbove(end) && end+shift <= math.MaxUint16
	return clearsHeading && clearsStrays
}

// withBodyShifted returns a copy of an old function, with the lines below its heading moved.
func (f *function) withBodyShifted(shift int) *function {
	moved := &function{ref: f.ref, sites: slices.Clone(f.sites), showsCalls: f.showsCalls, complete: f.complete}
	for i, s := range moved.sites {
		if at := line(s.at); at > 0 && at <= f.lastLine() {
			moved.sites[i].at = shifted(s.at, shift)
		}
	}
	moved.findLines()
	return moved
}

// editedShare estimates the share of the functions that may have been edited, by
// expectation-maximization.
func editedShare(plans []*plan) float64 {
	const rounds = 20
	share := 0.5
	for range rounds {
		var edited float64
		for _, p := range plans {
			edited += p.probabilityEdited(share)
		}
		// One more function counts as untouched, so that a lone one cannot prove itself edited.
		share = edited / float64(len(plans)+1)
	}
	return share
}

// commonFirstShift returns the shift that nearly all bodies start with, of those in
// which a call shows it, or else 0.
func commonFirstShift(plans []*plan) int {
	functions := map[int]int{} // by shift
	all := 0
	for _, p := range plans {
		if shift, ok := p.firstShift(); ok {
			functions[shift]++
			all++
		}
	}
	for shift, n := range functions {
		if n >= leastAlike && 100*n > alikePercent*all {
			return shift
		}
	}
	return 0
}

// firstShift returns the shift of the first call below the heading that was found again.
func (p *plan) firstShift() (int, bool) {
	for i, old := range p.old.sites {
		m := p.moves[i]
		now := p.today.siteAt(m.to)
		isFound := func(callee *function) bool { return callScore(callee, now) >= possibleCallee }
		if line(old.at) > 0 && m.known && !p.doubted && now != nil && slices.ContainsFunc(old.calls, isFound) {
			return line(m.to) - line(old.at), true
		}
	}
	return 0, false
}
