package allocator

import (
	"cmp"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// ownRequest finds a live request that the sender may act on. If the request has finished, it answers
// with a duplicate, and returns 0 and no error. With byAdmin, the broker has vouched that the sender may act on any request.
func (a *Allocator) ownRequest(id events.RequestID, byAdmin bool) (state.RequestID, *events.Error) {
	live, ended, queue := a.s.FindRequest(id), a.s.FindEnded(id), ""
	switch {
	case live != 0:
		queue = a.s.Leaf(a.s.Request(live)).Path
	case ended != nil:
		queue = ended.Queue
	default:
		return 0, refusal(events.CodeNotFound, id, "there is no request %s", id)
	}
	if sender := a.step.sender; !byAdmin && sender != id.User() && !a.s.Policy.IsAdmin(sender, queue) {
		return 0, refusal(events.CodeForbidden, id, "%s is neither the owner of %s nor an admin of %s", sender, id, queue)
	}
	if live == 0 {
		a.unchanged(id, ended.Outcome)
	}
	return live, nil
}

func (a *Allocator) update(u *events.Update) *events.Error {
	id, err := a.ownRequest(u.Request, false)
	if id == 0 {
		return err
	}
	r := a.s.Request(id)
	updated := &events.Updated{Request: r.ID, Count: *cmp.Or(u.Count, new(int(r.Count))), Priority: *cmp.Or(u.Priority, new(int(r.Priority)))}
	if u.MaxRunning != nil && *u.MaxRunning != int(r.MaxRunning) {
		updated.MaxRunning = u.MaxRunning
	}
	changes, unblocks := updated.Count != int(r.Count) || updated.Priority != int(r.Priority) || updated.MaxRunning != nil, u.Unblock && r.Blocked
	if !changes && !unblocks {
		a.unchanged(r.ID, "")
		return nil
	}
	if changes {
		if err := a.change(r, updated); err != nil {
			err.Request = r.ID
			return err
		}
	}
	if unblocks {
		a.emit(&events.Unblocked{Request: r.ID, By: a.step.sender})
	}
	a.wrapUp(id)
	return nil
}

// change decides an update, unless the request or its queue does not allow it.
func (a *Allocator) change(r *state.Request, u *events.Updated) *events.Error {
	pacedTo, tooFast := rules.DebtAfterReleases(a.s, r, min(int(r.Running), int(r.Ended+r.Running)-u.Count))
	if err := cmp.Or(checkChange(r, u), a.checkRaise(r, u.Count, u.Priority), tooFast); err != nil {
		return err
	}
	u.PacedTo = cmp.Or(pacedTo, rules.DebtAfterRaise(a.s, r, u.Count))
	a.emit(u)
	return nil
}

func checkChange(r *state.Request, u *events.Updated) *events.Error {
	switch listed, most := r.Indexes.Len(), *cmp.Or(u.MaxRunning, new(0)); {
	case r.Cancelling:
		return refusal(events.CodeConflict, "", "%s has been cancelled, and its work is stopping", r.ID)
	case r.Blocked && u.Count == 0:
		return refusal(events.CodeConflict, "", "count: with 0, %s would complete before what it waits for; cancel it instead", r.ID)
	case r.Gang && u.Count != int(r.Count):
		return refusal(events.CodeConflict, "", "count: that of a gang is fixed; cancel %s and submit another", r.ID)
	case r.Gang && most > 0 && most < u.Count:
		return refusal(events.CodeConflict, "", "max_running: %d is too few for a gang of %d, which runs all at once", most, u.Count)
	case listed > 0 && u.Count > listed:
		return refusal(events.CodeConflict, "", "count: %s has only %d indexes; submit the others as a new request", r.ID, listed)
	}
	if err := events.CheckPayload(r.Payload, u.Count); err != nil {
		return refusal(events.CodeTooLarge, "", "count: %v", err)
	}
	return nil
}

// checkRaise says why a request's queue would not let it ask for more. Asking for less is always allowed.
func (a *Allocator) checkRaise(r *state.Request, count, priority int) *events.Error {
	path, leaf := a.s.Leaf(r).Path, a.s.Leaf(r).Policy
	if count > int(r.Count) {
		// The added allocations are admitted as the owner's new work, whoever sent the update.
		raised := a.s.Accepted(r)
		raised.Priority = priority
		err := a.checkAdmissible(path, leaf, r.ID.User(), &raised)
		if beginsToWait := r.Waiting() == 0 && count > int(r.Ended+r.Running); err == nil && beginsToWait {
			err = a.checkBacklog(leaf, path)
		}
		if err != nil {
			return err
		}
	}
	if priority <= int(r.Priority) {
		return nil
	}
	if sender := a.step.sender; !a.s.Policy.IsAdmin(sender, path) && !a.s.Policy.Allows(path, leaf, sender) {
		return notAllowed(path, sender)
	}
	return checkPriority(priority, path, leaf)
}

// releaseByOwner handles a release input.
func (a *Allocator) releaseByOwner(release *events.Release) *events.Error {
	if err := a.checkWasGranted(release.Allocation); err != nil {
		return err
	}
	request, _ := release.Allocation.Split()
	id, err := a.ownRequest(request, false)
	if id == 0 {
		return err
	}
	if allocation := a.s.FindAllocation(release.Allocation); allocation == 0 {
		a.unchanged(request, "")
	} else {
		a.end(allocation, ending{reason: events.ReleaseReleased})
	}
	return nil
}

func (a *Allocator) checkWasGranted(id events.AllocationID) *events.Error {
	request, k := id.Split()
	granted := 0
	if live := a.s.FindRequest(request); live != 0 {
		granted = a.s.Request(live).Granted
	} else if ended := a.s.FindEnded(request); ended != nil {
		granted = ended.Granted
	}
	if k >= granted {
		return refusal(events.CodeNotFound, request, "there is no allocation %s", id)
	}
	return nil
}

func (a *Allocator) cancel(c *events.Cancel, byAdmin bool) *events.Error {
	id, err := a.ownRequest(c.Request, byAdmin)
	if id == 0 {
		return err
	}
	r := a.s.Request(id)
	if c.Graceful && r.Cancelling {
		a.unchanged(r.ID, "")
		a.windDown(r) // in case a step was cut short
		return nil
	}
	pacedTo, err := rules.DebtAfterReleases(a.s, r, int(r.Running))
	if err != nil {
		return err
	}
	if c.Graceful && r.Running > 0 {
		a.emit(&events.Cancelling{Request: r.ID, PacedTo: pacedTo})
		a.windDown(r)
		return nil
	}
	a.releaseAll(r, events.ReleaseCancelled)
	a.endTurnIfOver(r)
	a.dropClaims(r)
	a.clearVeto(r)
	finished := a.finishOf(r, events.OutcomeCancelled)
	finished.PacedTo = pacedTo
	a.emit(finished)
	return nil
}

// windDown tells the work of a request that is being cancelled to stop.
func (a *Allocator) windDown(r *state.Request) {
	a.dropClaims(r)
	a.clearVeto(r)
	for id := range a.s.OfRequest(r) {
		a.warn(id, events.StopCancel, "")
	}
}
