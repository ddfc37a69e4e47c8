package rules

import (
	"math/bits"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// limits lists the limits, in the order that they are reported. It is set in init because strictOrder refers back to it.
var limits []*Limit

func init() {
	limits = []*Limit{
		&lostAccess,
		&maxRunning,
		&queueMax,
		&grantRate,
		&userLimit,
		&maxRunningApps,
		&strictOrder,
	}
}

// Limit is a rule that stops a request whatever room the nodes have.
type Limit struct {
	Code events.LimitCode
	// Applies, if set, reports whether the limit can stop the request at all. It may depend on the request and the config only.
	Applies func(*state.State, *state.Request) bool
	// WaivedIfHeld lets a request with held room through. Victims have already been preempted for it.
	WaivedIfHeld bool
	Reads        Reads
	// Wakes is AnyDecision, or WaitEnded for a limit that only time lifts.
	Wakes Wakes
	// WaitEnds goes with WaitEnded. It returns when the limit may next let any request through, or 0 if it stops none.
	WaitEnds func(*state.State) events.Time
	// Append appends the reasons why the limit stops the request from being charged to an account, if it does.
	Append func(c *Cluster, found []events.Limit, r *state.Request, account state.AccountID) []events.Limit
	// SurvivesMoreNodes, if set, reports whether the limit would stop the request however many nodes were added.
	// [Growth] must then count against it too.
	SurvivesMoreNodes func(c *Cluster, r *state.Request, account state.AccountID) bool
}

func (l *Limit) appliesTo(s *state.State, r *state.Request) bool {
	return (l.Applies == nil || l.Applies(s, r)) && (!l.WaivedIfHeld || !r.IsHeld())
}

// LimitSet has a bit for each of some limits, by its index in the table.
type LimitSet uint32

// LimitsFor returns the limits that apply to a waiting request.
func LimitsFor(s *state.State, r *state.Request) (set LimitSet) {
	for i, l := range limits {
		if l.appliesTo(s, r) {
			set |= 1 << i
		}
	}
	return set
}

func (set LimitSet) reads() (reads Reads) {
	for ; set != 0; set &= set - 1 {
		reads |= limits[bits.TrailingZeros32(uint32(set))].Reads
	}
	return reads
}

// AppendLimits appends every limit that stops a request from being charged to an account.
func (c *Cluster) AppendLimits(found []events.Limit, r *state.Request, account state.AccountID) []events.Limit {
	for _, l := range limits {
		if l.appliesTo(c.State, r) {
			found = l.Append(c, found, r, account)
		}
	}
	return found
}

// OnlyMaxesStop reports whether no limit stops a request on an account, apart from maxes. A claim can lift no other.
func (c *Cluster) OnlyMaxesStop(r *state.Request, account state.AccountID) bool {
	return c.stopsOnly(r, account, &queueMax)
}

// MayClear is like [Cluster.OnlyMaxesStop] on the request's own account, except that requests with clearings do not hold a strict leaf up.
func (c *Cluster) MayClear(r *state.Request) bool {
	return c.stopsOnly(r, r.Account, &queueMax, &strictOrder) && (!InStrictLeaf(c.State, r) || c.headBefore(r) == nil || c.isNextToClear(r))
}

// stopsOnly reports whether no limit stops a request on an account, apart from some.
func (c *Cluster) stopsOnly(r *state.Request, account state.AccountID, except ...*Limit) bool {
	return !slices.ContainsFunc(limits, func(l *Limit) bool {
		return !slices.Contains(except, l) && l.appliesTo(c.State, r) && len(l.Append(c, nil, r, account)) > 0
	})
}

// limitSurvivesMoreNodes reports whether any limit would stop a request on an account however many nodes were added.
func (c *Cluster) limitSurvivesMoreNodes(r *state.Request, account state.AccountID) bool {
	return slices.ContainsFunc(limits, func(l *Limit) bool {
		return l.SurvivesMoreNodes != nil && l.appliesTo(c.State, r) && l.SurvivesMoreNodes(c, r, account)
	})
}

// IsTimed reports whether a limit is one that only time lifts.
func IsTimed(code events.LimitCode) bool {
	return slices.ContainsFunc(limits, func(l *Limit) bool { return l.Wakes == WaitEnded && l.Code == code })
}

// NextLimitEnd returns when time alone may next lift a limit for some request, or 0.
func NextLimitEnd(s *state.State) (next events.Time) {
	for _, l := range limits {
		if l.WaitEnds != nil {
			next = state.Earliest(next, l.WaitEnds(s))
		}
	}
	return next
}

// contends reports whether a waiting request competes for room: it could ever fit, and neither max_running nor max_running_apps stops it.
// Only such a request blocks a strict leaf, or makes its user active for the user limit.
func (c *Cluster) contends(r *state.Request) bool {
	return !atMaxRunning(r) && !atMaxRunningApps(c, r, r.Account) && c.Index.EverFits(r)
}
