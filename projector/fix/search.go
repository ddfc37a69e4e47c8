// Package fix finds the smallest changes that would start a waiting request.
//
// It offers nothing on theory. Each change is sent, as real inputs, to a clone
// of the allocator, and is offered only if the request started there.
package fix

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

const (
	// mostCombined is how many changes one fix may have.
	mostCombined = 3
	mostFixes    = 8
)

// Asker is who the fixes are for.
type Asker struct {
	Cluster events.Cluster
	// Name, if there is one, sends what the request's owner need not. Only the owner is shown a payload.
	Name string
}

// search is one request's. It never changes its state.
type search struct {
	state *allocator.Allocator
	asker Asker
	why   events.Why
	// original is the request as it is scheduled, and replacement the id under which it would be submitted afresh.
	original    events.Accepted
	replacement string

	spent, budget int
	cutShort      bool
}

// Find returns the fixes for a request, of which there are none unless it waits.
func Find(state *allocator.Allocator, id events.RequestID, asker Asker) events.Fixes {
	why, _ := state.Why(id)
	if why.State != events.PhaseWaiting {
		return events.Fixes{Fixes: []events.Fix{}}
	}
	leeway := state.Leeway(id)
	s := &search{state: state, asker: asker, why: why, original: leeway.Request, replacement: unusedID(state, id), budget: budgetFor(state)}
	var found []result
	for fronts, depth := []front{{knobs: knobsFor(state, &why, &leeway, ""), why: why}}, 1; len(found) == 0 && len(fronts) > 0; depth++ {
		found, fronts = s.widen(fronts, depth < mostCombined)
	}
	return s.offer(found)
}

// front is some changes that are not enough, and what could be added to them.
type front struct {
	draft draft
	why   events.Why
	knobs []knob
}

// widen adds one more change to each front. It returns what works and, if it is to go on, what comes closer.
func (s *search) widen(fronts []front, goOn bool) (found []result, next []front) {
	for _, f := range fronts {
		for _, k := range f.knobs {
			if f.draft.has(k.name) || len(found) == mostFixes {
				continue
			}
			first, tried := s.try(f.draft.with(&k, 1))
			if !tried {
				return found, nil
			}
			// The first trial's state is needed only here, so that no more than two are ever kept.
			if goOn && len(found) == 0 && first.closerThan(&f.why) {
				leeway := first.state.Leeway(first.request)
				next = append(next, front{first.draft, first.why, knobsFor(first.state, &first.why, &leeway, first.rival)})
			}
			first.state = nil
			if best := s.turn(&f.draft, &k, first); best.starts > 0 && !slices.ContainsFunc(found, best.sameChanges) {
				found = append(found, best)
			}
		}
	}
	return found, next
}

// turn finds the lowest level of a knob that starts the most, given the result of its first.
func (s *search) turn(base *draft, k *knob, first result) result {
	if k.alternatives {
		best := first
		for level := 2; best.starts == 0 && level <= k.levels; level++ {
			best, _ = s.tryLevel(base, k, level)
		}
		return best
	}
	best, failed, last := first, 0, first
	for level := 1; best.starts < s.why.Pending && level < k.levels && k.mayHelp(&last); {
		below := level
		level = min(2*level, k.levels)
		var tried bool
		if last, tried = s.tryLevel(base, k, level); !tried {
			return best
		}
		if last.starts > best.starts {
			best, failed = last, below
		}
	}
	for best.starts > 0 && best.level-failed > 1 {
		middle, tried := s.tryLevel(base, k, (failed+best.level)/2)
		switch {
		case !tried:
			return best
		case middle.starts >= best.starts:
			best = middle
		default:
			failed = middle.level
		}
	}
	return best
}

func (s *search) tryLevel(base *draft, k *knob, level int) (result, bool) {
	r, tried := s.try(base.with(k, level))
	for tried && k.learn != nil && r.starts < level && k.learn(&r) {
		r, tried = s.try(base.with(k, level))
	}
	r.level, r.state = level, nil
	return r, tried
}

// offer words what was found, the least drastic first, for as long as it fits in a reply.
func (s *search) offer(found []result) events.Fixes {
	slices.SortStableFunc(found, func(a, b result) int { return cmp.Compare(a.draft.severity(), b.draft.severity()) })
	offered, room := events.Fixes{Fixes: []events.Fix{}, Unfinished: s.cutShort}, mostReplyBytes
	for i := range found {
		if fix := s.word(&found[i]); size(&fix) <= room {
			offered.Fixes, room = append(offered.Fixes, fix), room-size(&fix)
		} else {
			offered.Unfinished = true
		}
	}
	return offered
}
