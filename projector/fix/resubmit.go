package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// maxMoved is the most dependents that are submitted again with a request.
const maxMoved = 16

// resubmission replaces what waits of a request by a new request.
type resubmission struct {
	original allocator.Remainder
	running  int
	// dependents has the requests that wait for the original. Moved has them all if they are to be replaced too, and is otherwise empty.
	dependents []events.RequestID
	moved      []allocator.Remainder
	newIDs     map[events.RequestID]events.RequestID
}

func newResubmission(state *allocator.Allocator, why *events.Why) *resubmission {
	r := &resubmission{
		original: state.Remainder(why.Request), running: why.Running, dependents: state.Dependents(why.Request),
		newIDs: map[events.RequestID]events.RequestID{why.Request: unusedID(state, why.Request)},
	}
	for _, id := range r.dependents {
		dependent := state.Remainder(id)
		if len(r.moved) == maxMoved || !r.canMove(&dependent.Request) {
			r.moved = nil
			break
		}
		r.moved, r.newIDs[id] = append(r.moved, dependent), unusedID(state, id)
	}
	return r
}

// canMove is false for another user's request, and for one that waits for a failure which could now come in either of two requests.
func (r *resubmission) canMove(dependent *events.Accepted) bool {
	o := &r.original.Request
	onFailure := events.Dependency{Request: string(o.Request), On: events.OnFailure}
	return dependent.Request.User() == o.Request.User() && (len(r.original.Indexes) == o.Count || !slices.Contains(dependent.After, onFailure))
}

// inputs cancels the dependents first, the newest first, so that the end of one request starts no other.
func (r *resubmission) inputs(d *draft, withPayloads bool) (inputs []events.Body) {
	for _, dependent := range slices.Backward(r.moved) {
		inputs = append(inputs, &events.Cancel{Request: dependent.Request.Request, Graceful: true})
	}
	// The request's own conditions have been met, or the draft drops them.
	replacement := r.replacementOf(&r.original, withPayloads)
	replacement.Priority, replacement.MaxRunning = *cmp.Or(d.priority, &replacement.Priority), *cmp.Or(d.maxRunning, &replacement.MaxRunning)
	for _, edit := range d.edits {
		edit(replacement)
	}
	inputs = append(inputs, r.withdrawal(), withIndexes(replacement, &r.original))
	for i := range r.moved {
		dependent := &r.moved[i]
		again := r.replacementOf(dependent, withPayloads)
		again.After, again.NotBefore = r.redirected(dependent.Request.After), dependent.Request.NotBefore
		inputs = append(inputs, withIndexes(again, dependent))
	}
	return inputs
}

// withdrawal returns the input that drops the request's waiting allocations, and leaves its running ones alone.
func (r *resubmission) withdrawal() events.Body {
	o := &r.original.Request
	if r.running > 0 {
		return &events.Update{Request: o.Request, Count: new(o.Count - len(r.original.Indexes))}
	}
	return &events.Cancel{Request: o.Request, Graceful: true}
}

func (r *resubmission) replacementOf(left *allocator.Remainder, withPayload bool) *events.Request {
	o := &left.Request
	request := o.Terms()
	_, request.ID, _ = strings.Cut(string(r.newIDs[o.Request]), "/")
	request.Count = len(left.Indexes)
	if withPayload {
		request.Payload = o.Payload
	}
	return &request
}

// redirected points dependencies at the replacements. Work of the original that runs on is still waited for.
func (r *resubmission) redirected(after []events.Dependency) (redirected []events.Dependency) {
	for _, d := range after {
		id := events.RequestID(d.Request)
		if id == r.original.Request.Request && r.running > 0 {
			redirected = append(redirected, d)
		}
		redirected = append(redirected, events.Dependency{Request: string(cmp.Or(r.newIDs[id], id)), On: d.On})
	}
	return redirected
}

// withIndexes gives a replacement as many of the waiting indexes as its count says.
func withIndexes(r *events.Request, left *allocator.Remainder) *events.Request {
	if indexes := left.Indexes[:r.Count]; left.Request.Indexes != "" || indexes[r.Count-1] != r.Count-1 {
		r.Indexes, r.Count = listOf(indexes), 0
	}
	return r
}

// listOf writes ascending indexes as a request does, with a range for three or more at even steps.
func listOf(indexes []int) string {
	var items []string
	for len(indexes) > 0 {
		n := min(2, len(indexes))
		for n < len(indexes) && indexes[n]-indexes[n-1] == indexes[1]-indexes[0] {
			n++
		}
		item := strconv.Itoa(indexes[0])
		switch {
		case n > 1 && indexes[1] == indexes[0]+1:
			item += fmt.Sprintf("-%d", indexes[n-1])
		case n > 2:
			item += fmt.Sprintf("-%d:%d", indexes[n-1], indexes[1]-indexes[0])
		default:
			n = 1
		}
		items, indexes = append(items, item), indexes[n:]
	}
	return strings.Join(items, ",")
}

func (r *resubmission) hasPayload() bool {
	return r.original.Request.Payload != "" || slices.ContainsFunc(r.moved, func(left allocator.Remainder) bool { return left.Request.Payload != "" })
}

// consequences says what else changes. Skipped has the requests that a trial skipped.
func (r *resubmission) consequences(skipped []events.RequestID) (notes []string) {
	one := len(r.dependents) == 1
	switch who := text.Pick(one, ", which waits for it, ", ", which wait for it, "); {
	case len(r.moved) > 0:
		notes = append(notes, firstAndOthers(r.dependents)+who+text.Pick(one, "is", "are")+" submitted again too")
	case len(skipped) == len(r.dependents) && len(skipped) > 0:
		notes = append(notes, firstAndOthers(skipped)+who+"would be skipped")
	case len(skipped) > 0:
		notes = append(notes, firstAndOthers(r.dependents)+who+"would not wait for the new request: "+firstAndOthers(skipped)+" would be skipped")
	case len(r.dependents) > 0:
		notes = append(notes, firstAndOthers(r.dependents)+who+"would not wait for the new request")
	}
	if r.running > 0 && r.original.Request.MaxRunning > 0 {
		notes = append(notes, "the work that runs now would not count towards the new request's max_running")
	}
	return notes
}

// unusedID returns an id for a request's replacement: web-2 for web, if that is free.
func unusedID(state *allocator.Allocator, id events.RequestID) events.RequestID {
	const longestStem = 240 // so that the id with its suffix is not too long
	_, stem, _ := strings.Cut(string(id), "/")
	for n := 2; ; n++ {
		unused := events.NewRequestID(id.User(), stem[:min(len(stem), longestStem)]+"-"+strconv.Itoa(n))
		if _, _, taken := state.Request(unused); !taken {
			return unused
		}
	}
}
