package rematch

import (
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// A hop is one call of today's code.
type hop struct {
	at     profile.Location
	callee *function
}

type routeKey struct {
	from, to *function
	near     destination
}

// route returns the shortest chain of today's calls from a host to a function, or
// nil. It tries the call that the host points to before the host's others. Only a
// single shortest chain is an answer.
func (b *rebuilder) route(h host, to *function) []hop {
	if h.target == nil || to == nil {
		return nil
	}
	key := routeKey{from: h.today, to: to, near: h.near}
	route, ok := b.routes[key]
	if !ok {
		// A call whose place is in doubt must not fall to a like call on its old line.
		if i, ok := h.today.search(h.near.to); ok && h.near.known {
			route = b.shortestRoute(h.today.sites[i:i+1], to)
		}
		if route == nil {
			route = b.shortestRoute(h.today.sites, to)
		}
		b.routes[key] = route
	}
	return route
}

func (b *rebuilder) shortestRoute(sites []site, to *function) []hop {
	type path struct {
		hops  []hop
		sites []site // where it can go on from
	}
	level := []path{{sites: sites}}
	tried := 0
	for range longestRoute {
		var next []path
		var found [][]hop
		for _, p := range level {
			for _, s := range p.sites {
				tried += 1 + len(s.calls)
				if tried > mostHopsTried {
					return nil
				}
				for _, c := range s.calls {
					hops := slices.Concat(p.hops, []hop{{at: s.at, callee: c}})
					if c == to {
						found = append(found, hops)
					} else if !b.isDropped(c.match) {
						next = append(next, path{hops: hops, sites: c.sites})
					}
				}
			}
		}
		if len(found) == 1 {
			return found[0]
		}
		if len(found) > 1 {
			return nil
		}
		level = next
	}
	return nil
}
