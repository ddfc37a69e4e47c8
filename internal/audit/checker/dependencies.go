package checker

import (
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

// rememberedFor is how long after its end a request may be named as a dependency, in milliseconds.
const rememberedFor = 3_600_000

// dependency is a blocked request's wait for a live one.
type dependency struct {
	waiter, on *request
	condition  events.Condition
}

// Ended is a request that has finished.
type Ended struct {
	Request events.RequestID
	Outcome events.Outcome
	At      events.Time
}

// recentlyEnded has the requests that finished in the last hour.
type recentlyEnded struct {
	byID    map[events.RequestID]*Ended
	inOrder []*Ended
}

func (m *recentlyEnded) add(e Ended) {
	for len(m.inOrder) > 0 && m.inOrder[0].At+rememberedFor < e.At {
		if oldest := m.inOrder[0]; m.byID[oldest.Request] == oldest {
			delete(m.byID, oldest.Request)
		}
		m.inOrder = m.inOrder[1:]
	}
	m.byID[e.Request], m.inOrder = &e, append(m.inOrder, &e)
}

func meets(condition events.Condition, succeeded bool) bool {
	return condition == events.OnAny || succeeded == (condition != events.OnFailure)
}

// checkDependencies follows a request that has just been accepted, and checks whether it should be blocked.
func (c *Checker) checkDependencies(r *request) error {
	for _, d := range r.After {
		id := events.RequestID(d.Request)
		switch live, ended := c.requests[id], c.ended.byID[id]; {
		case live != nil && live != r:
			r.waitFor(live, d.On)
		case ended == nil || ended.At+rememberedFor < c.now():
			return fmt.Errorf("%s waits for %s, which is neither live nor finished within the last hour", r.Request, id)
		case !meets(d.On, ended.Outcome == events.OutcomeCompleted):
			r.doomedBy = append(r.doomedBy, id)
		}
	}
	if blocked := !c.isReady(r); r.Blocked != blocked {
		return fmt.Errorf("blocked should be %t", blocked)
	}
	c.planUnblocking(r)
	return nil
}

func (r *request) waitFor(other *request, condition events.Condition) {
	if other.waiters == nil {
		other.waiters = map[*dependency]bool{}
	}
	d := &dependency{r, other, condition}
	other.waiters[d], r.dependencies = true, append(r.dependencies, d)
	r.unfinished++
}

func (c *Checker) isReady(r *request) bool {
	return r.unfinished == 0 && len(r.doomedBy) == 0 && r.NotBefore <= c.now()
}

// planUnblocking notes when a request is due to be unblocked, once only time stands in its way.
func (c *Checker) planUnblocking(r *request) {
	if r.Blocked && r.unfinished == 0 && len(r.doomedBy) == 0 {
		c.unblockings.set(r.Request, r.NotBefore)
	}
}

func (c *Checker) doomWaiters(r *request, succeeded bool) {
	for d := range r.waiters {
		if !meets(d.condition, succeeded) {
			d.waiter.doomedBy, c.touched = append(d.waiter.doomedBy, r.Request), append(c.touched, d.waiter)
		}
	}
}

// tellWaiters follows a request that has finished.
func (c *Checker) tellWaiters(r *request, outcome events.Outcome) {
	c.ended.add(Ended{r.Request, outcome, c.now()})
	c.doomWaiters(r, outcome == events.OutcomeCompleted)
	for d := range r.waiters {
		d.waiter.unfinished--
		c.planUnblocking(d.waiter)
	}
}

func (c *Checker) unblock(r *request, f *events.Unblocked) error {
	switch {
	case !r.Blocked:
		return fmt.Errorf("%s is not blocked", r.Request)
	case f.By == "" && !c.isReady(r):
		return fmt.Errorf("%s still waits for its after or its not_before", r.Request)
	}
	c.endBlock(r)
	r.waitingSince = c.now()
	return nil
}

func (c *Checker) endBlock(r *request) {
	for _, d := range r.dependencies {
		delete(d.on.waiters, d)
	}
	r.Blocked, r.dependencies, r.unfinished, r.doomedBy = false, nil, 0, nil
	c.unblockings.set(r.Request, never)
}

func (r *request) checkSkipped(because events.RequestID) error {
	if !slices.Contains(r.doomedBy, because) {
		return fmt.Errorf("%s is skipped because of %q, which is no dependency that can no longer come true", r.Request, because)
	}
	return nil
}

func (c *Checker) checkUnblockings() error {
	if first, due := c.unblockings.overdue(c.now()); due {
		return fmt.Errorf("%s should have been unblocked", first.subject)
	}
	return nil
}
