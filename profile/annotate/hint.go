package annotate

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A hint is the expected count of each slot of a node, from something other than the
// samples of its own instance.
type hint struct {
	node       int
	counts     []uint64
	confidence float64
}

func (h hint) equal(o hint) bool {
	return h.node == o.node && h.confidence == o.confidence && slices.Equal(h.counts, o.counts)
}

// priors holds the counts of each slot of the branches that the samples did show.
type priors struct {
	byBlock     map[*function][][]uint64
	byCondition map[string][2]uint64 // true, then false
}

func learnPriors(functions []*function) priors {
	p := priors{byBlock: map[*function][][]uint64{}, byCondition: map[string][2]uint64{}}
	for _, f := range functions {
		if len(f.instances) == 0 {
			continue
		}
		seen := f.seenBranches()
		p.byBlock[f] = seen
		for _, c := range f.Conditions {
			if slots := seen[c.True.Block]; slots != nil {
				counts := p.byCondition[c.Key]
				addTo(&counts[0], slots[c.True.Slot])
				addTo(&counts[1], slots[1-c.True.Slot])
				p.byCondition[c.Key] = counts
			}
		}
	}
	return p
}

// seenBranches sums each branch's counts over the instances whose samples show it.
func (f *function) seenBranches() [][]uint64 {
	sums := make([][]uint64, len(f.Sites))
	for _, in := range f.instances {
		for block, edges := range in.edges {
			if len(edges) < 2 || in.unseen[block] {
				continue
			}
			if sums[block] == nil {
				sums[block] = make([]uint64, len(edges))
			}
			addEach(sums[block], edges)
		}
	}
	return sums
}

// hints returns the hints for a tree that has been solved, given its latest flow.
func (p priors) hints(t *tree) []hint {
	var hints []hint
	for _, m := range t.members {
		implied := m.implied()
		expected := p.expected(m.instance)
		for block, count := range m.blocks {
			if count == 0 {
				continue
			}
			// What the code implies comes before a prior, unless it leaves many paths open.
			if i, ok := implied[block]; ok && float64(total(i.counts)) > impliedShare*float64(count) {
				hints = append(hints, i)
			} else if prior := expected[block]; prior != nil {
				counts := shareOut(count, prior)
				hints = append(hints, hint{node: m.tails[block], counts: counts, confidence: priorConfidence})
			}
		}
	}
	return hints
}

// expected returns, by block, the prior for each branch that an instance does not show.
func (p priors) expected(in *instance) map[int][]uint64 {
	if !slices.Contains(in.unseen, true) {
		return nil
	}
	expected := map[int][]uint64{}
	for _, c := range in.function.Conditions {
		if counts := p.byCondition[c.Key]; in.unseen[c.True.Block] && total(counts[:]) > 0 {
			prior := make([]uint64, 2)
			prior[c.True.Slot] = counts[0]
			prior[1-c.True.Slot] = counts[1]
			expected[c.True.Block] = prior
		}
	}
	// The same branch in other copies says more than others with its condition do.
	for block, prior := range p.byBlock[in.function] {
		if in.unseen[block] && total(prior) > 0 {
			expected[block] = prior
		}
	}
	return expected
}

// implied returns, by block, the counts that follow from a member's implications.
func (m member) implied() map[int]hint {
	if len(m.function.Implications) == 0 {
		return nil
	}
	hints := map[int]hint{}
	for _, i := range m.function.Implications {
		block := i.Then.Block
		h, ok := hints[block]
		if !ok {
			h = hint{node: m.tails[block], counts: make([]uint64, len(m.edges[block])), confidence: impliedConfidence}
		}
		if i.Times > 1 {
			h.confidence = turnsConfidence
		}
		addTo(&h.counts[i.Then.Slot], sat.Mul(m.edges[i.If.Block][i.If.Slot], uint64(max(i.Times, 1))))
		hints[block] = h
	}
	return hints
}

// shareOut divides a count in the given proportions, which are not all zero.
func shareOut(count uint64, proportions []uint64) []uint64 {
	whole := float64(total(proportions))
	shares := make([]uint64, len(proportions))
	for i, p := range proportions {
		shares[i] = toCount(float64(count) * (float64(p) / whole))
	}
	return shares
}

func total(counts []uint64) uint64 {
	var sum uint64
	for _, count := range counts {
		addTo(&sum, count)
	}
	return sum
}

func addEach(sums, counts []uint64) {
	for i, count := range counts {
		addTo(&sums[i], count)
	}
}
