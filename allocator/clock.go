package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// All in milliseconds.
const (
	// A broker's clock that goes back no more than this is waited for.
	clockTolerance = 60_000
	// A log's clock that is ahead by up to mostSlewed stands still for slewStep in each slewPeriod, until the broker's has caught up.
	mostSlewed = 24 * 3_600_000
	slewStep   = 10_000
	slewPeriod = 600_000
)

// Clock turns the broker's time into the log's, which never goes back. If the
// broker's does, the log's runs on from where it was, ahead of it.
type Clock struct {
	// Now is the log's time at the last input.
	Now events.Time
	state.Shift
}

// Clock returns the clock as the last input left it.
func (a *Allocator) Clock() Clock { return Clock{a.s.Now, a.s.Shift} }

// Read returns the log's time at a next input with the given stamp, and how far it would be ahead from then on.
func (c Clock) Read(stamp events.Time) (now, ahead events.Time) {
	switch ahead = c.Ahead; {
	case stamp >= c.Now-clockTolerance:
		ahead = 0
	case stamp+ahead < c.Now-clockTolerance:
		ahead = c.Now - stamp
	case ahead <= mostSlewed && stamp+ahead >= c.Changed+slewPeriod:
		ahead -= min(ahead, slewStep)
	}
	return max(c.Now, stamp+ahead), ahead
}

// TimeOf returns the log's time at a next input that has been decided already, under any rules.
func (c Clock) TimeOf(in events.Input, recorded []events.Decision) events.Time {
	if len(recorded) > 0 {
		return max(c.Now, recorded[0].Time)
	}
	return max(c.Now, in.Time+c.Ahead)
}
