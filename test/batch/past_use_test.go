package batch

import (
	"fmt"
	"math"
	"testing"

	"github.com/allot/allot/events"
)

const (
	halfLife = 7 * day
	// period is how often past use is brought up to date.
	period = halfLife / 1024
)

// sharing is a way for users to share a cluster. Ann comes first in every order that has no memory.
type sharing struct {
	name, queues string
	queueOf      func(user string) string
}

var sharings = []sharing{
	{"template leaves", `[{name: users, template: {}}]`, func(user string) string { return "root.users." + user }},
	{"sibling queues", `[{name: ann}, {name: bob}]`, func(user string) string { return "root." + user }},
	{"a fair leaf", `[{name: lab, ordering: fair}]`, func(string) string { return "root.lab" }},
}

func forEachSharing(t *testing.T, test func(t *testing.T, s sharing, restarts bool)) {
	t.Parallel()
	for _, s := range sharings {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(s.name, ",restarts ", restarts), func(t *testing.T) { test(t, s, restarts) })
		}
	}
}

// open returns a cluster of 8 GPUs.
func (s sharing) open(t *testing.T, halfLife events.Time) *world {
	w := newWorld(t, fmt.Sprintf("half_life: %v\nqueues: %s", span(halfLife), s.queues))
	w.addNodes(2, 4)
	return w
}

func (s sharing) submit(w *world, user, id string, count int, run events.Time) {
	j := sweep(user, count, run)
	j.ID, j.Queue = id, s.queueOf(user)
	w.submit(j)
}

// startsAheadOfBob counts ann's allocations from when bob's jobs arrive until the last of them has started.
// Her three days' work has just finished, so a leaf from a template has gone and is made anew.
func (s sharing) startsAheadOfBob(w *world, restarts bool) (starts int) {
	s.submit(w, "ann", "first", 8*72, hour)
	w.finish()
	if restarts {
		w.restart()
	}
	s.submit(w, "ann", "second", 100, hour)
	w.runFor(minute)
	arrived, left := len(w.log), 32
	s.submit(w, "bob", "late", left, hour)
	w.finish()
	for _, d := range w.log[arrived:] {
		if f, is := d.Fact.(*events.Allocated); is && f.Request.User() == "bob" {
			left--
		} else if is && left > 0 {
			starts++
		}
	}
	return starts
}

func TestAnotherGoesFirstAfterThreeDaysOfOneUser(t *testing.T) {
	forEachSharing(t, func(t *testing.T, s sharing, restarts bool) {
		remembering, forgetting := s.startsAheadOfBob(s.open(t, halfLife), restarts), s.startsAheadOfBob(s.open(t, 0), restarts)
		if remembering != 0 || forgetting == 0 {
			t.Errorf("ann starts %d tasks ahead of bob's under half_life, and %d without", remembering, forgetting)
		}
	})
}

// annsPast returns the GPUs that the queues' view shows as ann's past use.
func (s sharing) annsPast(w *world) float64 {
	for _, view := range w.cluster.Queues() {
		if view.Queue != s.queueOf("ann") {
			continue
		}
		past := view.PastUse
		for _, user := range view.Users {
			if user.User == "ann" {
				past = user.Past
			}
		}
		return float64(past[events.GPU]) / float64(events.Unit)
	}
	return 0
}

func TestPastUseFollowsTheFormula(t *testing.T) {
	const held = 3 * day
	// formula is the past use some time after 8 GPUs were taken.
	formula := func(since events.Time) float64 {
		fade := func(t events.Time) float64 { return math.Exp2(-float64(t) / float64(halfLife)) }
		return 8 * (fade(max(0, since-held)) - fade(since))
	}
	forEachSharing(t, func(t *testing.T, s sharing, restarts bool) {
		w := s.open(t, halfLife)
		s.submit(w, "ann", "long", 8, held)
		// This never fits, and keeps ann in the view.
		w.submit(&job{user: "ann", Request: events.Request{ID: "huge", Queue: s.queueOf("ann"), Resources: gpus(5)}})
		for _, wait := range []events.Time{hour, day, 2 * day, halfLife, 4 * halfLife} {
			w.runFor(wait)
			if restarts {
				w.restart()
			}
			// The view may be a period behind, and is rounded to a thousandth.
			now, before := formula(w.now-epoch), formula(w.now-epoch-period)
			if got := s.annsPast(w); got < min(now, before)-0.002 || got > max(now, before)+0.002 {
				t.Errorf("after %v the past use is %.3f GPUs, and should be between %.4f and %.4f", span(w.now-epoch), got, before, now)
			}
		}
	})
}
