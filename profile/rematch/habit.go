package rematch

import "slices"

// A habit is the score of each shift that a function's body can start with, where
// many functions were edited alike: by a formatter, or a tool that adds a line to
// each. It settles the functions whose own lines say too little. A nil habit takes
// no shift to be usual but 0.
type habit map[int]score

func (h habit) score(shift int) score {
	if s, ok := h[shift]; ok {
		return s
	}
	if shift == 0 {
		return 0
	}
	return firstEdit + perDoublingOfEdit*log2(max(shift, -shift))
}

// findHabit counts the plans in which a call shows how the body starts. It returns
// nil unless most of them have one shift, other than 0.
func findHabit(plans map[*function]*plan) habit {
	const leastFunctions = 4
	functions := map[int]int{} // by shift
	var all, most int
	for _, p := range plans {
		if shift, ok := p.firstShift(); ok {
			functions[shift]++
			all++
			most = max(most, functions[shift])
		}
	}
	if most < leastFunctions || 2*most <= all || most == functions[0] {
		return nil
	}
	// A shift costs a bit each time that it is half as common as the commonest.
	h := habit{0: max(-10*log2(most/max(functions[0], 1)), firstEdit)}
	for shift, n := range functions {
		if shift != 0 && n >= leastFunctions {
			h[shift] = max(-10*log2(most/n), habit(nil).score(shift))
		}
	}
	return h
}

// firstShift returns the shift of the first call below the heading that was found again.
func (p *plan) firstShift() (int, bool) {
	for i, old := range p.old.spots {
		m := p.moves[i]
		now := p.today.spotAt(m.to)
		isFound := func(callee *function) bool { return callScore(callee, now) >= namesakeCallee }
		if line(old.at) > 0 && m.known && !p.doubted && now != nil && slices.ContainsFunc(old.calls, isFound) {
			return line(m.to) - line(old.at), true
		}
	}
	return 0, false
}
