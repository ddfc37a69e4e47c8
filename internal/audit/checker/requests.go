package checker

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/events"
)

type request struct {
	events.Accepted // with its present count and priority
	app             *app
	born            uint64
	waitingSince    events.Time

	granted, running, ended int
	warned                  int // running allocations that have been told to stop
	vetoed                  bool
	nodes                   map[*node]int // how many of its allocations each has, if it has a same constraint

	claims   map[*claim]bool
	claimed  map[string]int // the allocations that they are for, by partition
	clearing *claim
	// heldIn is the input in whose step it last gave up a clearing, and heldAs is that one's seniority.
	heldIn, heldAs uint64

	leastRun   events.Duration
	earnsTurns bool
	protection Protection

	leader events.Grant // of a gang, when it last started
	broken bool         // a member has since failed or been interrupted
	leftIn uint64       // the input in whose step a member was last released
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

func (r *request) missing() int     { return max(0, r.Count-r.ended-r.running) }
func (r *request) hasSurplus() bool { return r.running > 0 && r.ended+r.running > r.Count }

// pending counts the allocations that wait. A gang waits only once all of its members have gone.
func (r *request) pending() int {
	if r.Gang && r.running > 0 {
		return 0
	}
	return r.missing()
}

func (c *Checker) accept(f *events.Accepted) error {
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

func (r *request) drop(count int, now events.Time) error {
	if r.MaxWait == nil || now < r.waitingSince.Add(*r.MaxWait) {
		return fmt.Errorf("%s has not reached a max_wait", r.Request)
	}
	err := r.checkPending(count)
	r.Count -= count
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

func (c *Checker) finish(r *request, outcome events.Outcome) error {
	if r.running > 0 || r.vetoed || r.pending() > 0 && outcome != events.OutcomeCancelled {
		return fmt.Errorf("%s is not done: %d run, %d wait, vetoed is %t", r.Request, r.running, r.pending(), r.vetoed)
	}
	if len(r.claims) > 0 || r.isOnTurn() {
		return fmt.Errorf("%s still has a reservation or a turn", r.Request)
	}
	delete(c.requests, r.Request)
	c.countRequestIn(r.Queue, -1)
	r.app.requests--
	if r.app.requests == 0 {
		delete(c.apps, r.app.appKey)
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
	case waits && !r.vetoed:
		return fmt.Errorf("%s waits with no veto", r.Request)
	case !waits && r.vetoed:
		return fmt.Errorf("%s keeps its veto, though nothing of it waits", r.Request)
	case !waits && len(r.claims) > 0:
		return fmt.Errorf("%s keeps its reservation, though nothing of it waits", r.Request)
	}
	return cmp.Or(r.checkClaimed(), r.checkWhole())
}
