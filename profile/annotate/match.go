package annotate

import (
	"errors"
	"fmt"
	"math"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A matcher deals a profile's records out to the code that they describe. The two
// sides are trees of inlined calls. A record follows a body's tree as far as that
// goes, and from there starts again at the top of the callee's own body.
type matcher struct {
	functions []*function
	roots     funcref.Map[[]*scope] // clones of a function share its name
	err       error
}

// A function is a body and the samples that it has been dealt.
type function struct {
	Body
	root    *scope
	found   bool
	samples uint64
	head    uint64
	// hasCopies says that head leaves out the calls of some inlined copies.
	hasCopies bool
	// mask selects the bits of a discriminator that a front end assigns.
	mask uint32
}

func newMatcher(p *profile.Sample, bodies []Body) (*matcher, error) {
	if p.Flags()&profile.SampleProbeBased != 0 {
		return nil, ErrProbeBased
	}
	var mask uint32 = math.MaxUint32
	if p.Flags()&profile.SampleFlowSensitive != 0 {
		mask = math.MaxUint8
	}
	m := &matcher{}
	for _, body := range bodies {
		if body.Graph == nil || body.Graph.NumBlocks() == 0 {
			return nil, failed(body.Function, &cfg.GraphError{Block: -1, Reason: "there is no graph"})
		}
		if n := body.Graph.NumBlocks(); len(body.Sites) != n {
			reason := fmt.Sprintf("sites for %d blocks, but the graph has %d", len(body.Sites), n)
			return nil, failed(body.Function, &cfg.GraphError{Block: -1, Reason: reason})
		}
		f := &function{Body: body, mask: mask}
		f.root = &scope{function: f}
		m.functions = append(m.functions, f)
		if err := m.roots.Set(body.Function, append(m.rootsOf(body.Function), f.root)); err != nil {
			return nil, failed(body.Function, err)
		}
		for _, sites := range body.Sites {
			for _, site := range sites {
				f.scopeOf(site)
			}
		}
	}
	return m, nil
}

func (m *matcher) rootsOf(function funcref.Ref) []*scope {
	roots, err := m.roots.Lookup(function)
	if errors.Is(err, funcref.ErrAmbiguous) && m.err == nil {
		m.err = failed(function, err)
	}
	return roots
}

// add deals out a top-level record.
func (m *matcher) add(record profile.SampleRecord) {
	context := record.Context()
	if len(context) == 0 {
		context = []profile.Frame{{Function: record.Function()}}
	}
	scopes := m.rootsOf(context[0].Function)
	var callers []*scope
	var call InlinedCall
	for i, frame := range context[1:] {
		call = InlinedCall{context[i].Location, frame.Function}
		if scopes, callers = enter(scopes, call); len(scopes) == 0 {
			scopes = m.rootsOf(call.Callee)
		}
	}
	for _, s := range scopes {
		if s == s.function.root {
			addTo(&s.function.head, record.Head())
		}
	}
	entries, _ := m.deal(record, scopes)
	for _, caller := range callers {
		caller.addOutlined(call, max(entries, record.Head()), 0)
	}
}

// enter follows a call from each scope. It returns the scopes of the inlined
// copies, and those of the callers that have none.
func enter(scopes []*scope, call InlinedCall) (inlined, callers []*scope) {
	for _, s := range scopes {
		if inner := s.inlinee(call); inner != nil {
			inlined = append(inlined, inner)
		} else {
			callers = append(callers, s)
		}
	}
	return inlined, callers
}

// deal gives a record's lines to the scopes, and deals out its inlinees. It returns
// the count at the record's first location, which stands for the times that it was
// entered, and the sum of the counts at all depths.
func (m *matcher) deal(record profile.SampleRecord, scopes []*scope) (entries, samples uint64) {
	first := profile.Location{Offset: math.MaxUint16, Discriminator: math.MaxUint32}
	for _, s := range scopes {
		s.function.found = true
	}
	for at, count := range record.Lines() {
		if at.Compare(first) < 0 {
			first, entries = at, count
		}
		addTo(&samples, count)
		for _, s := range scopes {
			s.addLine(record, at, count)
		}
	}
	var inlinedFirst uint64 // the entries of the inlinees at first
	for at, inlinee := range record.Inlinees() {
		call := InlinedCall{at, inlinee.Function()}
		inner, callers := enter(scopes, call)
		if len(inner) == 0 && inlinee.Attributes()&profile.AttributeDuplicatedInBase == 0 {
			inner = m.rootsOf(call.Callee)
			for _, s := range inner {
				s.function.hasCopies = true
			}
		}
		calls, within := m.deal(inlinee, inner)
		addTo(&samples, within)
		for _, caller := range callers {
			caller.addOutlined(call, calls, within)
		}
		if at.Compare(first) < 0 {
			first, entries = at, 0
		}
		if at == first {
			addTo(&inlinedFirst, calls)
		}
	}
	return max(entries, inlinedFirst), samples
}

func (m *matcher) results() ([]*Result, error) {
	if m.err != nil {
		return nil, m.err
	}
	results := make([]*Result, len(m.functions))
	for i, f := range m.functions {
		if !f.found {
			continue
		}
		var err error
		if results[i], err = f.result(); err != nil {
			return nil, failed(f.Function, err)
		}
	}
	return results, nil
}
