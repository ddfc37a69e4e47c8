package state

import "github.com/allot/allot/events"

// Ticks counts a log's ticks, whether or not they decided anything. Work that takes turns by this
// count misses nothing, however the ticks are spaced.
type Ticks struct {
	Count uint64      `json:"count"`
	Last  events.Time `json:"last"`
}

// RulesThatCountTicks is the first version whose checkpoints hold the count.
const RulesThatCountTicks = 2

// CountTick notes that the present input is a tick, and returns the time since the one before.
func (s *State) CountTick() (gap events.Time) {
	gap, s.Ticks = s.Now-s.Ticks.Last, Ticks{s.Ticks.Count + 1, s.Now}
	return gap
}
