// Package naive is a second allocator, for tests to hold the real one against.
// It has no index, no cache and no running sum: at every grant it sorts all
// that waits, and adds up all that runs. It shares no code with the real one.
//
// It gives a rejection its code and no message. It leaves out what a small log
// cannot reach: the bounds on sums, on payloads, on messages, on the nodes
// that a tick or a plan looks at, on the claims on one node or under one max, on the
// verdicts that one tick works out, on windows and bookings, and on what is remembered.
package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// Allocator is a cluster.
type Allocator struct {
	config    *events.Config
	nodes     []*node    // by name, lost ones too
	requests  []*request // the live ones, oldest first
	finished  map[events.RequestID]*request
	seen      []*request   // all that were ever accepted
	claims    []*claim     // in the order that they were made, or last moved
	completed []completion // oldest first
	bookings  []*booking   // the earliest first
	pasts     map[pastKey]past
	prices    []class // as they were last published

	opened     bool
	setAsides  []*events.SetAside // all that there have been
	seq, n     uint64
	now        events.Time
	ahead      events.Time // of the broker's clock
	shifted    events.Time
	pacedTo    map[string]events.Time
	nodeChecks map[events.Time]int // what first vetoes have cost, by second

	ticks             uint64 // since the first decision
	lastTick, tickGap events.Time

	// passing is the request, if any, that is supposed to pass the reservations which owe it room.
	passing *request
	ties    []tie

	sender    string
	decisions []events.Decision
}

// New returns an empty cluster with the default config.
func New() *Allocator {
	return &Allocator{
		config: events.Config{}.WithDefaults(), finished: map[events.RequestID]*request{}, nodeChecks: map[events.Time]int{},
		pacedTo: map[string]events.Time{}, pasts: map[pastKey]past{},
	}
}

// Step decides an input.
func (a *Allocator) Step(in events.Input) []events.Decision {
	a.seq, a.sender, a.decisions = in.Seq, in.Sender, nil
	counts, before := in.Kind == events.InputTick && a.n > 0, a.now
	a.setClock(in.Time)
	a.remember(before)
	if counts {
		a.ticks, a.lastTick, a.tickGap = a.ticks+1, a.now, a.now-a.lastTick
	}
	switch rejected := a.handle(in.Body); {
	case rejected == nil:
		a.followUp(in.Body)
	case in.Kind.FromNode():
		rejected.Node = in.Sender
		a.emit(rejected)
	default:
		rejected.User = in.Sender
		a.emit(rejected)
	}
	if len(a.decisions) > 0 {
		a.decisions[len(a.decisions)-1].Last = true
	}
	return a.decisions
}

func (a *Allocator) setClock(stamp events.Time) {
	before := a.ahead
	if a.now-stamp <= minute {
		a.ahead = 0
	} else if a.now-stamp-a.ahead > minute {
		a.ahead = a.now - stamp
		for _, n := range a.liveNodes() {
			n.heard = a.now
		}
	} else if a.ahead <= day && stamp+a.ahead-a.shifted >= 10*minute {
		a.ahead = max(0, a.ahead-10*second)
	}
	if a.now = max(a.now, stamp+a.ahead); a.ahead != before {
		a.shifted = a.now
		a.emit(&events.ClockShifted{AheadMillis: int64(a.ahead)})
	}
}

func (a *Allocator) handle(body events.Body) *events.Rejected {
	switch body := body.(type) {
	case *events.Heartbeat:
		return a.heartbeat(body)
	case *events.Complete:
		return a.complete(body)
	case *events.Request:
		return a.admit(body)
	case *events.Update:
		return a.update(body)
	case *events.Release:
		return a.handBack(body)
	case *events.Cancel:
		return a.cancel(body, false)
	case *events.AdminCancel:
		return a.cancel((*events.Cancel)(body), true)
	case *events.Maintenance:
		return a.maintain(body)
	case *events.Booking:
		return a.book(body)
	case *events.Config:
		return a.configure(body)
	case *events.Tick:
		if body.Open && !a.opened {
			a.opened = true
			a.emit(&events.Opened{})
		}
		a.loseSilentNodes(body)
		a.forgetLostNodes()
	case *events.Error:
		return reject(body.Code, body.Request)
	}
	return nil
}

// followUp does all that is possible or due after an input.
func (a *Allocator) followUp(body events.Body) {
	a.giveUpThrough(a.now - 1)
	a.changeBookings()
	a.changeService()
	a.setAsideForShown()
	a.stopOverdue()
	a.place()
	if _, isRequest := body.(*events.Request); isRequest && slices.ContainsFunc(a.waiting(), a.isNewAndPasses) {
		a.passReservations()
	}
	a.settle()
	tick, isTick := body.(*events.Tick)
	if isTick {
		a.tendClaims()
		a.settle()
		a.passReservations()
		a.preempt()
		a.settle()
		a.reviewVetoes()
	}
	a.publishFirstVetoes()
	if isTick && tick.Mark {
		a.emit(&events.Marked{})
	}
}

func (a *Allocator) settle() {
	a.stopOverdue()
	for a.place(); a.giveUpThrough(a.now); {
		a.place()
	}
}

// save returns a function that takes off the nodes all that is supposed from here on.
func (a *Allocator) save() (restore func()) {
	running := make([][]*allocation, len(a.nodes))
	for i, n := range a.nodes {
		running[i] = n.running
	}
	return func() {
		for i, n := range a.nodes {
			n.running = running[i]
		}
	}
}

func (a *Allocator) emit(fact events.Fact) {
	a.n++
	a.decisions = append(a.decisions, events.Decision{N: a.n, Cause: a.seq, Time: a.now, Fact: fact})
}

func reject(code events.Code, request events.RequestID) *events.Rejected {
	return &events.Rejected{Code: code, Request: request}
}

func (a *Allocator) configure(config *events.Config) *events.Rejected {
	replaces := config.Replaces
	config = config.WithDefaults()
	if a.n > 0 && slices.Equal(events.Encode(config), events.Encode(a.config)) {
		a.emit(&events.Duplicate{User: a.sender})
		return nil
	}
	if replaces != "" && replaces != a.config.Version() {
		return reject(events.CodeStale, "")
	}
	for _, r := range a.requests {
		if q := findQueue(config, r.Queue); q == nil || !q.isLeaf() {
			return reject(events.CodeConflict, "")
		}
	}
	a.replaceConfig(config)
	a.emit(&events.Configured{Config: config, By: a.sender})
	a.reprice()
	a.checkClaims()
	return nil
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func without[T comparable](all []T, gone T) []T {
	return filter(all, func(item T) bool { return item != gone })
}

func count[T comparable](all []T, wanted T) int {
	return len(filter(all, func(item T) bool { return item == wanted }))
}

func sorted[T any](all []T, compare func(x, y T) int) []T {
	return slices.SortedStableFunc(slices.Values(all), compare)
}

func reversed[T any](all []T) []T {
	all = slices.Clone(all)
	slices.Reverse(all)
	return all
}

// first returns the zero value if there is none.
func first[T any](all []T) (item T) {
	if len(all) > 0 {
		item = all[0]
	}
	return item
}

// unique keeps the first of each, in order.
func unique[T comparable](all []T) (kept []T) {
	for _, item := range all {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func distinct[T cmp.Ordered](all []T) []T { return slices.Compact(slices.Sorted(slices.Values(all))) }

func overlap[T comparable](x, y []T) bool {
	return slices.ContainsFunc(x, func(value T) bool { return slices.Contains(y, value) })
}

// trueFirst orders two things by whether something holds of them.
func trueFirst(x, y bool) int { return one(y) - one(x) }

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
