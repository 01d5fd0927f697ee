package annotate

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// evidence is what the samples say of the nodes of a tree.
//
// The count of a line is the largest count of any instruction on it. So a line that
// several blocks share says two things of them together: none ran more often, and
// one ran that often. The count of a pseudo-probe is the sum over its copies.
type evidence struct {
	own    [][]observation // by node
	maxima [][]share
	sums   [][]share
	// loopBodies gives, for the test at the top of a loop, the node that it guards.
	loopBodies map[int]int
}

// An observation is a measure of one node's count.
type observation struct {
	count  uint64
	weight float64
}

// A share is one node's part in a shared line or probe.
type share struct {
	node int
	// count is the node's if it alone accounts for the samples.
	count       uint64
	duplication uint64
}

func (e *evidence) observe(node int, count uint64, weight float64) {
	e.own[node] = append(e.own[node], observation{count: count, weight: weight})
}

// gather adds the samples of one member.
func (e *evidence) gather(m member) {
	f := m.function
	for header, body := range f.topTests() {
		if e.loopBodies == nil {
			e.loopBodies = map[int]int{}
		}
		e.loopBodies[m.heads[header]] = m.heads[body]
	}
	for _, l := range f.lines {
		if count, ok := m.counts[l]; ok {
			e.gatherLine(m, l, count)
		}
	}
	for _, c := range f.calls {
		// The profile cannot tell apart the calls of one callee on one line.
		if c.group.size == 1 {
			e.gatherCall(m, c)
		}
	}
	// Head samples count the calls of the function itself, and miss those of inlined copies.
	if m.head > 0 && !m.hasCopies {
		node := m.heads[0]
		if f.loopsToEntry {
			node = m.caller
		}
		e.observe(node, m.head, ownWeight)
	}
}

func (e *evidence) gatherLine(m member, l *line, count uint64) {
	// A line's count is evidence for a block only if no other block has code there.
	// A jump often has the line of other code, so it is the last resort.
	switch {
	case len(l.uses) == 1:
		e.observe(m.heads[l.uses[0].block], count/l.uses[0].duplication, ownWeight)
	case len(l.uses) > 1:
		shares := make([]share, len(l.uses))
		for i, u := range l.uses {
			shares[i] = share{node: m.heads[u.block], count: count / u.duplication, duplication: u.duplication}
		}
		if m.function.probed {
			e.sums = append(e.sums, shares)
		} else {
			e.maxima = append(e.maxima, shares)
		}
	case len(l.jumps) == 1:
		e.observe(m.heads[l.jumps[0].block], count/l.jumps[0].duplication, jumpWeight)
	}
}

func (e *evidence) gatherCall(m member, site call) {
	var calls, entries uint64
	inlined := false
	for _, c := range m.callees[site.group].all() {
		// A spliced copy speaks for itself.
		if c.copy != nil || c.doubtful {
			return
		}
		addTo(&calls, c.calls)
		addTo(&entries, c.entries)
		inlined = inlined || c.inlined
	}
	if inlined || calls > 0 {
		e.observe(m.heads[site.block], max(calls, entries), ownWeight)
	}
}

// counts returns a count for each node. The last flow, if there is one, helps to
// tell which nodes account for the shared samples.
func (e *evidence) counts(last *cfg.Flow) []cfg.Count {
	counts := make([]cfg.Count, len(e.own))
	for node, observations := range e.own {
		counts[node] = consensus(observations)
	}
	e.doubtTopTests(counts)
	if last != nil {
		doubtOutliers(counts, last)
	}
	if len(e.maxima) > 0 {
		e.addMaxima(counts)
	}
	if len(e.sums) > 0 {
		e.addSums(counts, last)
	}
	return counts
}

// doubtTopTests allows for loop rotation, which copies the test at the top of a loop to
// its bottom. The line then has the count of the busier copy, and not their sum. If that
// is the body's count, it says nothing of how often the loop was entered.
func (e *evidence) doubtTopTests(counts []cfg.Count) {
	for header, body := range e.loopBodies {
		turns := consensus(e.own[body])
		if turns.Known && !exceeds(counts[header].Value, turns.Value) {
			counts[header] = cfg.Count{}
		}
	}
}

// doubtOutliers lowers the confidence of the counts that are far above the last flow,
// such as that of a line which also has code in an inner loop. The pull of a count
// that is too low is bounded, but one that is too high pulls in proportion to its
// size, and would lift all the blocks that run with it. With this, the further off
// it is, the less it pulls.
func doubtOutliers(counts []cfg.Count, last *cfg.Flow) {
	for node := range counts {
		c := &counts[node]
		flow := last.Blocks[node]
		if c.Known && c.Value/outlierRatio > flow && exceeds(c.Value, flow) {
			ratio := (float64(flow) + 1) / float64(c.Value)
			c.Confidence *= ratio * ratio
		}
	}
}

// consensus returns the count that most of a node's observations agree on. Single
// instructions are sunk, hoisted and duplicated, so that is their weighted median.
// Lines of one machine block repeat one measure, so many give no more confidence
// than one. It sorts the observations.
func consensus(observations []observation) cfg.Count {
	if len(observations) == 0 {
		return cfg.Count{}
	}
	slices.SortStableFunc(observations, func(a, b observation) int { return cmp.Compare(a.count, b.count) })
	var total, below float64
	for _, o := range observations {
		total += o.weight
	}
	// A tie goes to the larger count, since most faults make a count too low.
	var median uint64
	for _, o := range observations {
		median = o.count
		below += o.weight
		if 2*below > total {
			break
		}
	}
	return cfg.Count{Value: median, Known: true, Confidence: math.Sqrt(min(total, ownWeight))}
}

// near reports whether two counts are within sampling noise, so that they may measure
// the same thing.
func near(a, b uint64) bool {
	return float64(max(a, b)-min(a, b)) <= noiseDeviations*math.Sqrt(float64(a)+float64(b))
}

// exceeds reports whether a is larger than b by more than noise.
func exceeds(a, b uint64) bool { return a > b && !near(a, b) }

// addMaxima gives a count to each node that has shared lines, and none of its own.
// It is the node's bound: the least count of those lines.
func (e *evidence) addMaxima(counts []cfg.Count) {
	bounds := make([]cfg.Count, len(counts))
	for _, shares := range e.maxima {
		for _, s := range shares {
			if b := &bounds[s.node]; !b.Known || s.count < b.Value {
				*b = cfg.Count{Value: s.count, Known: true, Confidence: explainedWeight}
			}
		}
	}
	// Unless a node's own count accounts for a line, one of the others has to.
	for _, shares := range e.maxima {
		var candidates []int
		explained := false
		for _, s := range shares {
			if own := counts[s.node]; own.Known {
				explained = explained || !exceeds(s.count, own.Value)
			} else if near(bounds[s.node].Value, s.count) {
				candidates = append(candidates, s.node)
			}
		}
		if explained {
			continue
		}
		for _, node := range candidates {
			bounds[node].Confidence = sharedWeight
		}
	}
	for node, bound := range bounds {
		if counts[node].Known || !bound.Known {
			continue
		}
		// If a line never ran, then certainly none of its blocks did.
		if bound.Value == 0 {
			bound.Confidence = 1
		}
		counts[node] = bound
	}
}

// addSums gives a count to each node that has shared probes, and none of its own.
// What the known nodes leave of a probe's count is divided among the others, in the
// proportions of the last flow, or else evenly.
func (e *evidence) addSums(counts []cfg.Count, last *cfg.Flow) {
	parts := make([][]observation, len(counts))
	for _, shares := range e.sums {
		rest := float64(shares[0].count) * float64(shares[0].duplication)
		var unknown []share
		var total float64
		for _, s := range shares {
			if own := counts[s.node]; own.Known {
				rest -= float64(float64(own.Value) * float64(s.duplication))
			} else {
				unknown = append(unknown, s)
				total += float64(proportion(s.node, last) * float64(s.duplication))
			}
		}
		// What no node can have, and what only one can, is as good as observed.
		weight := sharedWeight
		if len(unknown) == 1 || shares[0].count == 0 {
			weight = ownWeight
		}
		for _, s := range unknown {
			count := toCount(max(rest, 0) * (proportion(s.node, last) / total))
			parts[s.node] = append(parts[s.node], observation{count: count, weight: weight})
		}
	}
	for node, observations := range parts {
		if len(observations) > 0 {
			counts[node] = consensus(observations)
		}
	}
}

// proportion is never zero, so that a node can regain a share.
func proportion(node int, last *cfg.Flow) float64 {
	if last == nil {
		return 1
	}
	return float64(last.Blocks[node]) + 1
}

// toCount rounds a number that is not negative, and saturates.
func toCount(x float64) uint64 {
	if x >= 0x1p64 {
		return math.MaxUint64
	}
	return uint64(math.Round(x))
}
