// Package fix finds the smallest changes that would start a waiting request.
//
// Every fix is tested. Its changes are sent, as real inputs, to a clone of the allocator, and it is offered only if the request starts there.
package fix

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	// failedOn has the nodes that the request keeps off, and that a replacement would not.
	failedOn     []string
	resubmission *resubmission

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

// Find returns the changes that would start a request. A request that is not waiting has none. For a blocked
// request, it also returns those that would start the request at the end of its chain.
func Find(state *allocator.Allocator, id events.RequestID, asker Asker) Found {
	why, _ := state.Why(id)
	budget := budgetFor(state)
	if why.Chain == nil || why.Chain.End.State != events.PhaseWaiting {
		return merge(find(state, &why, asker, budget))
	}
	own, cutShort := find(state, &why, asker, budget/2)
	others, othersCutShort := find(state, why.Chain.End, asker, budget/2)
	for i := range others {
		others[i].Text = fmt.Sprintf("to start %s, which it waits for: %s", why.Chain.End.Request, others[i].Text)
	}
	return merge(append(others, own...), cutShort || othersCutShort)
}

// ranked is a fix, with the rank of its draft.
type ranked struct {
	events.Fix
	rank int
}

func find(state *allocator.Allocator, why *events.Why, asker Asker, budget int) (fixes []ranked, cutShort bool) {
	if why.State != events.PhaseWaiting {
		return nil, false
	}
	hints := state.FixHints(why.Request)
	s := &search{
		state: state, asker: asker, why: *why, budget: budget,
		failedOn: closedNodes(hints.Closed).by(events.CheckFailedHere).names(), resubmission: newResubmission(state, why),
	}
	var found []result
	for partials, depth := []partialFix{{knobs: knobsFor(state, why, &hints, ""), why: *why}}, 1; len(found) == 0 && len(partials) > 0; depth++ {
		found, partials = s.extend(partials, depth < maxCombined)
	}
	for i := range found {
		fixes = append(fixes, ranked{s.toFix(&found[i]), found[i].draft.rank()})
	}
	return fixes, s.cutShort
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

// merge puts fixes in order of rank, and leaves out those that do not fit in a reply.
func merge(found []ranked, cutShort bool) Found {
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	offered, bytesLeft, beforeWaiting := events.Fixes{Fixes: []events.Fix{}, Unfinished: cutShort}, maxReplyBytes, 0
	for _, fix := range found {
		encoded, _ := json.Marshal(&fix.Fix) // a fix always marshals
		if len(encoded) > bytesLeft {
			offered.Unfinished = true
			continue
		}
		offered.Fixes, bytesLeft = append(offered.Fixes, fix.Fix), bytesLeft-len(encoded)
		if fix.rank < int(wait) {
			beforeWaiting++
		}
	}
	return Found{offered, beforeWaiting}
}
