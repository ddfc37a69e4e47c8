package allocator

import (
	"cmp"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// ownRequest finds a live request that the sender may act on. If the request has finished, it answers
// with a duplicate, and returns 0 and no error.
func (a *Allocator) ownRequest(id events.RequestID) (state.RequestID, *events.Error) {
	live, ended, queue := a.s.FindRequest(id), a.s.FindEnded(id), ""
	switch {
	case live != 0:
		queue = a.s.Leaf(a.s.Request(live)).Path
	case ended != nil:
		queue = ended.Queue
	default:
		return 0, refusal(events.CodeNotFound, id, "there is no request %s", id)
	}
	if sender := a.step.sender; sender != id.User() && !a.s.Policy.IsAdmin(sender, queue) {
		return 0, refusal(events.CodeForbidden, id, "%s is neither the owner of %s nor an admin of %s", sender, id, queue)
	}
	if live == 0 {
		a.unchanged(id, ended.Outcome)
	}
	return live, nil
}

func (a *Allocator) update(u *events.Update) *events.Error {
	id, err := a.ownRequest(u.Request)
	if id == 0 {
		return err
	}
	r := a.s.Request(id)
	count, priority := *cmp.Or(u.Count, new(int(r.Count))), *cmp.Or(u.Priority, new(int(r.Priority)))
	if count == int(r.Count) && priority == int(r.Priority) {
		a.unchanged(r.ID, "")
		return nil
	}
	if r.Gang && count != int(r.Count) {
		return refusal(events.CodeConflict, r.ID, "count: that of a gang is fixed; cancel %s and submit another", r.ID)
	}
	if err := events.CheckPayload(r.Payload, count); err != nil {
		return refusal(events.CodeTooLarge, r.ID, "count: %v", err)
	}
	pacedTo, tooFast := rules.DebtAfterReleases(a.s, r, min(int(r.Running), int(r.Ended+r.Running)-count))
	if err := cmp.Or(a.checkRaise(r, count, priority), tooFast); err != nil {
		err.Request = r.ID
		return err
	}
	a.emit(&events.Updated{Request: r.ID, Count: count, Priority: priority, PacedTo: cmp.Or(pacedTo, rules.DebtAfterRaise(a.s, r, count))})
	a.wrapUp(id)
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
		if beginsToWait := r.Pending() == 0 && count > int(r.Ended+r.Running); err == nil && beginsToWait {
			err = a.checkBacklog(leaf, path)
		}
		if err != nil {
			return err
		}
	}
	if priority <= int(r.Priority) {
		return nil
	}
	if sender := a.step.sender; !a.s.Policy.IsAdmin(sender, path) && !a.s.Policy.Allows(leaf, sender) {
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
	id, err := a.ownRequest(request)
	if id == 0 {
		return err
	}
	if allocation := a.s.FindAllocation(release.Allocation); allocation == 0 {
		a.unchanged(request, "")
	} else {
		a.end(allocation, events.ReleaseReleased, 0)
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

func (a *Allocator) cancel(c *events.Cancel) *events.Error {
	id, err := a.ownRequest(c.Request)
	if id == 0 {
		return err
	}
	r := a.s.Request(id)
	pacedTo, err := rules.DebtAfterReleases(a.s, r, int(r.Running))
	if err != nil {
		return err
	}
	a.releaseAll(r, events.ReleaseCancelled)
	a.endTurnIfOver(r)
	a.dropClaims(r)
	a.clearVeto(r)
	a.emit(&events.Finished{Request: r.ID, Outcome: events.OutcomeCancelled, PacedTo: pacedTo})
	return nil
}
