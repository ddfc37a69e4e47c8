package allocator

import (
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/preempt"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Allocator is a cluster's state, and the indexes that decide from it.
type Allocator struct {
	s     *state.State
	order *order.Index
	fit   *fit.Index
	// listings is a cache for planning preemption, which a clone starts without.
	listings preempt.Listings

	// unplaced is true if something has changed since work was last placed.
	unplaced bool
	timers   timers
	review   review
	placer   placer
	step     step
	// listed is the last request that [Allocator.Requests] yielded.
	listed state.RequestID
	// unwanted is set only during an Attempt.
	unwanted    func() bool
	skipsVetoes bool
}

// New returns an empty cluster with the default config.
func New() *Allocator { return NewWithConfig(&events.Config{}) }

// NewWithConfig returns an empty cluster with the given config. No decision records that config.
func NewWithConfig(config *events.Config) *Allocator {
	return newFrom(state.New(config.WithDefaults()))
}

// Restore returns the allocator that an image was taken of.
func Restore(image *state.Image) (*Allocator, error) {
	s, err := state.Restore(image)
	if err != nil {
		return nil, err
	}
	return newFrom(s), nil
}

func newFrom(s *state.State) *Allocator {
	a := &Allocator{s: s}
	a.timers.clear(recheck, tickWanted)
	a.reindex()
	a.noteChange()
	return a
}

func (a *Allocator) reindex() {
	a.s.Reshare()
	a.order = order.New(a.s)
	a.fit = fit.New(a.s, a.order)
	a.listings = preempt.Listings{}
	a.resetTimers()
}

// reshare updates guarantees and maxes. It must be called before anything reads a share or the order of queues.
func (a *Allocator) reshare() {
	if done := a.s.Reshare(); done != nil {
		a.order.Reshare(done)
	}
}

func (a *Allocator) noteChange() { a.unplaced, a.review = true, review{} }

// Image returns the state as plain data.
func (a *Allocator) Image() *state.Image { return a.s.Image() }

// Clone returns an independent copy, which may be used on another goroutine.
func (a *Allocator) Clone() *Allocator {
	c := &Allocator{s: a.s.Clone(), unplaced: a.unplaced, timers: a.timers.clone(), review: a.review}
	c.unwanted = a.unwanted
	c.order = a.order.Clone(c.s)
	c.fit = a.fit.Clone(c.s, c.order)
	return c
}

// Position is how far an allocator has got.
type Position struct {
	Seq  uint64 // of the last input
	N    uint64 // of the last decision
	Time events.Time
}

// Position returns how far the allocator has got.
func (a *Allocator) Position() Position { return Position{a.s.Seq, a.s.N, a.s.Now} }

// Objects counts the nodes, requests and allocations.
func (a *Allocator) Objects() int { return a.s.Objects() }

// Config returns the config in force, which must not be changed.
func (a *Allocator) Config() *events.Config { return a.s.Policy.Config }

// SkipVetoes makes the allocator decide no more vetoes, for a caller that only wants to see what starts when. They cost more than all else.
func (a *Allocator) SkipVetoes() { a.skipsVetoes = true }
