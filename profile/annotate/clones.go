package annotate

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// A family is the bodies of one name, such as a function and its clones. The first is
// matched with each record. The others are matched once, with the sum of those records,
// or the time would be the product of the two numbers.
type family struct {
	bodies    []*function
	hasRecord bool
	cold      bool // see markCold
	// hasCopies says that some of the sums' records are inlined copies.
	hasCopies bool
	sums      map[uint64]*recordSum // by checksum
}

// A recordSum is some records of one function, added up at every depth.
type recordSum struct {
	summary
	checksum uint64
	head     uint64
	lines    map[profile.Location]*lineSum
	inlinees map[profile.Location]*byFunction[recordSum]
	// lineSamples and inlineeSamples are the parts of its samples.
	lineSamples, inlineeSamples uint64
}

type lineSum struct {
	count   uint64
	targets byFunction[uint64]
}

// addToClones adds a record that some calls lead to from the family's function, if the
// family has more than one body.
func (fam *family) addToClones(calls []InlinedCall, record profile.SampleRecord) {
	if len(fam.bodies) == 1 {
		return
	}
	// A context does not give the checksums of its callers.
	var checksum uint64
	if len(calls) == 0 {
		checksum = record.Checksum()
	}
	if fam.sums[checksum] == nil {
		fam.sums[checksum] = &recordSum{}
	}
	key := fam.bodies[0].key
	var parent *recordSum
	sum := fam.sums[checksum]
	for _, call := range calls {
		parent = sum
		sum = sum.inlinee(key(call.Location), call.Callee)
	}
	before := sum.entries
	added := sum.add(record, key)
	if parent != nil {
		sum.entries = max(sum.entries, sat.Add(before, record.Head()))
		addTo(&parent.inlineeSamples, added.samples)
	} else {
		addTo(&sum.head, record.Head())
	}
}

func (s *recordSum) inlinee(at profile.Location, callee funcref.Ref) *recordSum {
	if s.inlinees == nil {
		s.inlinees = map[profile.Location]*byFunction[recordSum]{}
	}
	if s.inlinees[at] == nil {
		s.inlinees[at] = &byFunction[recordSum]{}
	}
	return s.inlinees[at].findOrAdd(callee)
}

func (s *recordSum) add(record profile.SampleRecord, key func(profile.Location) profile.Location) summary {
	if s.lines == nil {
		s.lines = map[profile.Location]*lineSum{}
		s.checksum = record.Checksum()
	}
	var added summarizer
	for at, count := range record.Lines() {
		added.addLine(at, count)
		addTo(&s.lineSamples, count)
		l := s.lines[key(at)]
		if l == nil {
			l = &lineSum{}
			s.lines[key(at)] = l
		}
		addTo(&l.count, count)
		for target, calls := range record.CallTargets(at) {
			addTo(l.targets.findOrAdd(target), calls)
		}
	}
	for at, inlinee := range record.Inlinees() {
		inner := s.inlinee(key(at), inlinee.Function()).add(inlinee, key)
		added.addInlinee(at, inner)
		addTo(&s.inlineeSamples, inner.samples)
	}
	result := added.summary()
	addTo(&s.entries, result.entries)
	addTo(&s.samples, result.samples)
	s.doubtful = s.doubtful || result.doubtful
	return result
}

// matchClones gives the sums to each body but the first.
func (fam *family) matchClones() {
	for _, f := range fam.bodies[1:] {
		for _, sum := range fam.sums {
			base := f.baseInstance()
			base.hasCopies = fam.hasCopies
			if sum.lines != nil && !f.accepts(sum.checksum) {
				addTo(&f.samples, sum.samples)
				continue
			}
			addTo(&base.head, sum.head)
			base.top().addSum(sum)
		}
	}
}

// addSum goes by the body's lines, so a small body is quick however large the sum is.
func (p binding) addSum(sum *recordSum) {
	p.sampled = p.sampled || sum.lineSamples > 0 || sum.inlineeSamples > 0 || sum.head > 0
	notInlined := sum.inlineeSamples
	for at, scopes := range p.scope.inlined {
		for callee, scope := range scopes.all() {
			inner := binding{instance: p.instance, scope: scope}
			if s := sum.inlinees[at].find(callee); s != nil && inner.accepts(callee, s.checksum) {
				notInlined -= min(s.samples, notInlined)
				inner.addSum(s)
			}
		}
	}
	addTo(&p.function.samples, sat.Add(sum.lineSamples, notInlined))
	for at, l := range p.scope.lines {
		if s := sum.lines[at]; s != nil {
			p.addCount(l, s.count)
			for target, calls := range s.targets.all() {
				p.addTarget(l, target, *calls)
			}
		}
		for callee, s := range sum.inlinees[at].all() {
			if s.lines != nil && p.scope.inlinee(at, callee) == nil {
				p.addCopy(l, callee, s.summary)
			}
		}
	}
}
