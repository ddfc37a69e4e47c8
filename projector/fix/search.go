// Package fix finds the smallest changes that would start a waiting request.
//
// Every fix is tested. Its changes are sent, as real inputs, to a clone of the allocator, and it is offered only if the request starts there.
package fix

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

const (
	// maxCombined is how many changes one fix may have.
	maxCombined = 3
	maxFixes    = 8
	// maxReplyBytes bounds the fixes, so that they fit in one NATS message together with the explanation.
	maxReplyBytes = 600 << 10
)

// Asker is who the fixes are for.
type Asker struct {
	Cluster events.Cluster
	// Name, if set, sends the inputs that need not come from the request's owner. Only the owner is shown a payload.
	Name string
}

// search looks for the fixes of one request. It never modifies state: each trial runs on a clone.
type search struct {
	state *allocator.Allocator
	asker Asker
	why   events.Why
	// original is the request as it is now scheduled. replacement is the id to use if a fix resubmits it.
	original    events.Accepted
	replacement string

	spent, budget int
	cutShort      bool
}

// Found is the changes that a search found.
type Found struct {
	events.Fixes
	// beforeWaiting counts the fixes that rank ahead of waiting.
	beforeWaiting int
}

// Offer returns the fixes, with waiting among them if the explanation has an expected start.
func (f Found) Offer(why *events.Why, now events.Time) events.Fixes {
	offered := f.Fixes
	if why.ExpectedStart != 0 {
		offered.Fixes = slices.Insert(slices.Clone(offered.Fixes), f.placeOfWaiting(why, now), waiting(why, now))
	}
	return offered
}

// Find returns the changes that would start a request. A request that is not waiting has none.
func Find(state *allocator.Allocator, id events.RequestID, asker Asker) Found {
	why, _ := state.Why(id)
	if why.State != events.PhaseWaiting {
		return Found{Fixes: events.Fixes{Fixes: []events.Fix{}}}
	}
	hints := state.FixHints(id)
	s := &search{state: state, asker: asker, why: why, original: hints.Request, replacement: unusedID(state, id), budget: budgetFor(state)}
	var found []result
	for partials, depth := []partialFix{{knobs: knobsFor(state, &why, &hints, ""), why: why}}, 1; len(found) == 0 && len(partials) > 0; depth++ {
		found, partials = s.extend(partials, depth < maxCombined)
	}
	return s.describe(found)
}

// partialFix is a draft that does not yet start the request, with the knobs that could be added to it.
type partialFix struct {
	draft draft
	why   events.Why
	knobs []knob
}

// extend tries each partial fix with one more change. It returns the drafts that start the request and, if goDeeper is set, those that only came closer.
func (s *search) extend(partials []partialFix, goDeeper bool) (found []result, next []partialFix) {
	for _, f := range partials {
		for _, k := range f.knobs {
			if f.draft.has(k.name) || len(found) == maxFixes {
				continue
			}
			first, tried := s.try(f.draft.with(&k, 1))
			if !tried {
				return found, nil
			}
			// Only this needs the trial's clone. Dropping it afterwards keeps at most two clones alive.
			if goDeeper && len(found) == 0 && first.closerThan(&f.why) {
				hints := first.state.FixHints(first.request)
				next = append(next, partialFix{first.draft, first.why, knobsFor(first.state, &first.why, &hints, first.rival)})
			}
			first.state = nil
			if best := s.bestLevel(&f.draft, &k, first); best.starts > 0 && !slices.ContainsFunc(found, best.sameChanges) {
				found = append(found, best)
			}
		}
	}
	return found, next
}

// bestLevel finds the lowest level of a knob that starts the most allocations, by doubling and then bisecting. first is the result of level 1.
func (s *search) bestLevel(base *draft, k *knob, first result) result {
	if k.alternatives {
		best := first
		for level := 2; best.starts == 0 && level <= k.levels; level++ {
			best, _ = s.tryLevel(base, k, level)
		}
		return best
	}
	// failed is the highest level that is known to start fewer than best.
	best, failed, last := first, result{}, first
	for level := 1; best.starts < s.why.Pending && level < k.levels && k.mayHelp(&last); {
		below := last
		below.level, level = level, min(2*level, k.levels)
		var tried bool
		last, tried = s.tryLevel(base, k, level)
		if !tried {
			return best
		}
		if last.starts > best.starts {
			best, failed = last, below
		}
	}
	for best.starts > 0 && best.level-failed.level > 1 {
		middle, tried := s.tryLevel(base, k, (failed.level+best.level)/2)
		switch {
		case !tried:
			return best
		case middle.starts >= best.starts:
			best = middle
		default:
			failed = middle
		}
	}
	best.withLess = failed.why.Explanation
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

// describe turns the results into fixes, in order of rank, and leaves out those that do not fit in a reply.
func (s *search) describe(found []result) Found {
	slices.SortStableFunc(found, func(a, b result) int { return cmp.Compare(a.draft.rank(), b.draft.rank()) })
	offered, bytesLeft, beforeWaiting := events.Fixes{Fixes: []events.Fix{}, Unfinished: s.cutShort}, maxReplyBytes, 0
	for i := range found {
		fix := s.toFix(&found[i])
		encoded, _ := json.Marshal(&fix) // a fix always marshals
		if len(encoded) > bytesLeft {
			offered.Unfinished = true
			continue
		}
		offered.Fixes, bytesLeft = append(offered.Fixes, fix), bytesLeft-len(encoded)
		if found[i].draft.rank() < int(wait) {
			beforeWaiting++
		}
	}
	return Found{offered, beforeWaiting}
}
