package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// All in milliseconds.
const (
	// If the broker's clock goes back by no more than this, the log's clock waits for it.
	clockTolerance = 60_000
	// If the log's clock is ahead by up to mostSlewed, it stands still for slewStep in every slewPeriod,
	// until the broker's has caught up.
	mostSlewed = 24 * 3_600_000
	slewStep   = 10_000
	slewPeriod = 600_000
)

// Clock turns the broker's time into the log's time, which never goes back. If the broker's clock
// jumps back, the log's runs on from where it was, and so is ahead.
type Clock struct {
	// Now is the log's time at the last input.
	Now events.Time
	state.Shift
}

// Clock returns the clock as the last input left it.
func (a *Allocator) Clock() Clock { return Clock{a.s.Now, a.s.Shift} }

// Read returns the log's time for a next input with the given stamp, and how far the log's clock is then ahead of the broker's.
func (c Clock) Read(stamp events.Time) (now, ahead events.Time) {
	ahead = c.Ahead
	switch {
	case stamp >= c.Now-clockTolerance:
		ahead = 0
	case stamp+ahead < c.Now-clockTolerance:
		ahead = c.Now - stamp
	case ahead <= mostSlewed && stamp+ahead >= c.Changed+slewPeriod:
		ahead -= min(ahead, slewStep)
	}
	return max(c.Now, stamp+ahead), ahead
}

// TimeOf returns the log's time for a next input whose decisions are on record, whichever rules made them.
func (c Clock) TimeOf(in events.Input, recorded []events.Decision) events.Time {
	if len(recorded) > 0 {
		return max(c.Now, recorded[0].Time)
	}
	return max(c.Now, in.Time+c.Ahead)
}

// checkUnit refuses a time that was given in Unix seconds. As milliseconds it is in the 1970s, and so would take effect at once.
// A made-up log may really be that early.
func (a *Allocator) checkUnit(key string, at events.Time) *events.Error {
	const year1973, year2001 = 100_000_000_000, 1_000_000_000_000
	if at > 0 && at < year1973 && a.s.Now > year2001 {
		return refusal(events.CodeInvalid, "", "%s: %d is %s; give Unix milliseconds, not seconds, or a time in RFC 3339", key, at, at.Text())
	}
	return nil
}
