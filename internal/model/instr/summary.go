package instr

import "github.com/pgokit/pgokit/internal/model/summary"

// Summarize computes the distribution of the counters of the records that are
// not marked, and that include accepts.
func (p *Profile) Summarize(include func(*Record) bool) summary.Summary {
	var counts summary.Histogram
	var functions, maxFirst, maxInternal uint64
	for i := range p.Records {
		r := &p.Records[i]
		if r.Mark != Unmarked || !include(r) {
			continue
		}
		functions++
		maxFirst = max(maxFirst, r.Counters[0])
		counts.Add(r.Counters[0])
		for _, count := range r.Counters[1:] {
			maxInternal = max(maxInternal, count)
			counts.Add(count)
		}
	}
	s := counts.Summary()
	s.NumFunctions = functions
	s.MaxFunctionCount = maxFirst
	s.MaxInternalCount = maxInternal
	return s
}
