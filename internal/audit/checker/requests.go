package checker

import (
	"cmp"
	"fmt"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

type request struct {
	events.Accepted // with its present count, priority, max_running and blocked
	app             *app
	born            uint64
	waitingSince    events.Time

	granted, running, ended int
	warned                  int // running allocations that have been told to stop
	vetoed                  bool
	nodes                   map[*node]int // how many of its allocations each has, if it has a same constraint

	allocations map[*allocation]bool
	// spoilt is true once it can no longer end as completed.
	spoilt, cancelling bool

	listed events.Indexes
	// started counts the indexes that have ever run, unless it is a gang. Done, dropped and failed are for its tally.
	started, done, dropped int
	failed                 []int
	putBack                btree.Map[int, Task] // by index

	// These are set while it is blocked. Unfinished counts the dependencies that are still live.
	dependencies []*dependency
	unfinished   int
	doomedBy     []events.RequestID
	waiters      map[*dependency]bool // of others, on this one

	mishaps map[string]*Mishap // by node
	// forgetful is true once it has had more of those than it remembers. HasRun is true once it has shown that it can start.
	forgetful, hasRun bool

	claims   map[*claim]bool
	claimed  map[string]int // the allocations that they are for, by partition
	clearing *claim
	// heldIn is the input in whose step it last gave up a clearing, and heldAs is that one's seniority.
	heldIn, heldAs uint64

	leastRun   events.Duration
	earnsTurns bool
	protection Protection

	leader    events.Grant // of a gang, when it last started
	broken    bool         // a member has since failed or been interrupted
	restarts  bool         // and the gang is to run again
	gangsTask Task
	leftIn    uint64 // the input in whose step a member was last released
}

type appKey struct{ queue, user, name string }

type app struct {
	appKey
	born                     uint64
	requests, running, holds int
	nodes                    map[*node]int // how many of its allocations each has
}

// started reports whether the app counts as running, which it also does while room is held for it.
func (a *app) started() bool { return a.running+a.holds > 0 }

func (r *request) missing() int {
	if r.cancelling {
		return 0
	}
	return max(0, r.Count-r.ended-r.running)
}

func (r *request) isAtMaxRunning() bool { return r.MaxRunning > 0 && r.running >= r.MaxRunning }
func (r *request) hasSurplus() bool     { return r.running > 0 && r.ended+r.running > r.Count }

// pending counts the allocations that wait. A gang waits only once all of its members have gone.
func (r *request) pending() int {
	if r.Gang && r.running > 0 {
		return 0
	}
	return r.missing()
}

// wanted counts the waiting allocations that only a lack of room or a queue's limit could stop. Only those may have claims.
func (r *request) wanted() int {
	switch {
	case r.Blocked:
		return 0
	case r.MaxRunning > 0:
		return min(r.pending(), max(0, r.MaxRunning-r.running))
	}
	return r.pending()
}

func (c *Checker) accept(f *events.Accepted) error {
	if err := c.addRequest(f); err != nil {
		return err
	}
	r := c.requests[f.Request]
	return cmp.Or(c.checkAdmission(r), c.checkDependencies(r))
}

func (c *Checker) addRequest(f *events.Accepted) error {
	if c.requests[f.Request] != nil {
		return fmt.Errorf("%s is live already", f.Request)
	}
	if !c.isLeaf(f.Queue) {
		return fmt.Errorf("%s is no leaf", f.Queue)
	}
	key := appKey{f.Queue, f.Request.User(), f.App}
	if c.apps[key] == nil {
		c.apps[key] = &app{appKey: key, born: c.previous.N, nodes: map[*node]int{}}
	}
	r := &request{Accepted: *f, app: c.apps[key], born: c.previous.N, waitingSince: c.now()}
	r.Payload = "" // nothing here needs it, and it may be large
	r.app.requests++
	c.countRequestIn(r.Queue, +1)
	c.requests[f.Request], c.touched = r, append(c.touched, r)
	return r.setCount(f.Count)
}

func (r *request) update(f *events.Updated) error {
	if r.cancelling {
		return fmt.Errorf("%s is being cancelled", r.Request)
	}
	r.Priority, r.MaxRunning = f.Priority, *cmp.Or(f.MaxRunning, &r.MaxRunning)
	return r.setCount(f.Count)
}

func (c *Checker) beginCancelling(r *request) error {
	if r.cancelling || r.running == 0 {
		return fmt.Errorf("%s is being cancelled already, or has nothing to stop", r.Request)
	}
	r.cancelling = true
	r.spoilt = true
	return nil
}

// edit changes a request that must be live, and notes when it begins to wait.
func (c *Checker) edit(id events.RequestID, change func(*request) error) error {
	r := c.requests[id]
	if r == nil {
		return fmt.Errorf("%s is not live", id)
	}
	if r.pending() == 0 {
		r.waitingSince = c.now()
	}
	c.touched = append(c.touched, r)
	defer c.trimClearing(r)
	return change(r)
}

func (r *request) checkPending(claimed int) error {
	if claimed != r.pending() || claimed == 0 {
		return fmt.Errorf("it says that %d of %s wait, and %d do", claimed, r.Request, r.pending())
	}
	return nil
}

func (c *Checker) drop(r *request, count int) error {
	if r.MaxWait == nil || r.Blocked || c.now() < r.waitingSince.Add(*r.MaxWait) {
		return fmt.Errorf("%s has not reached a max_wait", r.Request)
	}
	err := r.checkPending(count)
	r.Count, r.dropped = r.Count-count, r.dropped+count
	r.spoilt = true
	return err
}

func (r *request) veto(pending int) error {
	r.vetoed = true
	return r.checkPending(pending)
}

func (r *request) clearVeto() error {
	if !r.vetoed {
		return fmt.Errorf("%s has no veto", r.Request)
	}
	r.vetoed = false
	return nil
}

func (c *Checker) finish(r *request, f *events.Finished) error {
	if r.running > 0 || r.vetoed || r.pending() > 0 && f.Outcome != events.OutcomeCancelled && f.Outcome != events.OutcomeSkipped {
		return fmt.Errorf("%s is not done: %d run, %d wait, vetoed is %t", r.Request, r.running, r.pending(), r.vetoed)
	}
	if len(r.claims) > 0 || r.isOnTurn() {
		return fmt.Errorf("%s still has a reservation or a turn", r.Request)
	}
	if err := cmp.Or(r.checkOutcome(f), c.checkTally(r, f.Tally)); err != nil {
		return err
	}
	c.endBlock(r)
	c.tellWaiters(r, f.Outcome)
	delete(c.requests, r.Request)
	c.countRequestIn(r.Queue, -1)
	r.app.requests--
	if r.app.requests == 0 {
		delete(c.apps, r.app.appKey)
	}
	return nil
}

// checkOutcome checks the difference that other requests depend on, between completed and the rest.
func (r *request) checkOutcome(f *events.Finished) error {
	switch {
	case f.Outcome == events.OutcomeCancelled:
	case r.cancelling:
		return fmt.Errorf("%s has been cancelled", r.Request)
	case f.Outcome == events.OutcomeSkipped:
		return r.checkSkipped(f.Because)
	case r.spoilt == (f.Outcome == events.OutcomeCompleted):
		return fmt.Errorf("%s should end as completed if all its work is done, and only then", r.Request)
	}
	return nil
}

// checkSettled checks that a step has left a live request in a consistent state.
func (r *request) checkSettled() error {
	switch waits := r.pending() > 0; {
	case r.hasSurplus():
		return fmt.Errorf("%s runs more than its count of %d", r.Request, r.Count)
	case !waits && r.running == 0:
		return fmt.Errorf("%s has not finished, though nothing of it waits or runs", r.Request)
	case len(r.doomedBy) > 0:
		return fmt.Errorf("%s should have been skipped, because of %s", r.Request, r.doomedBy[0])
	case r.cancelling && r.warned < r.running:
		return fmt.Errorf("%s is being cancelled, and some of its work has not been told to stop", r.Request)
	case waits && !r.vetoed:
		return fmt.Errorf("%s waits with no veto", r.Request)
	case !waits && r.vetoed:
		return fmt.Errorf("%s keeps its veto, though nothing of it waits", r.Request)
	case !waits && len(r.claims) > 0:
		return fmt.Errorf("%s keeps its reservation, though nothing of it waits", r.Request)
	}
	return cmp.Or(r.checkClaimed(), r.checkWhole())
}
