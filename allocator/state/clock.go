package state

import "github.com/allot/allot/events"

// Shift is how far the log's clock is ahead of the broker's, which stamps the inputs.
type Shift struct {
	Ahead events.Time `json:"ahead"` // in milliseconds
	// Changed is when Ahead last changed. Cause is the last input whose stamp showed that the broker's clock had gone back.
	Changed events.Time `json:"changed"`
	Cause   uint64      `json:"cause"`
}

func (s *State) shift(ahead events.Time) {
	if ahead > s.Shift.Ahead {
		s.Shift.Cause = s.Seq
		// Silences that were measured by the wrong clock cannot be trusted.
		for id := range s.LiveNodes() {
			s.Node(id).Heard = s.Now
		}
	}
	s.Shift.Ahead, s.Shift.Changed = ahead, s.Now
}

// Second is the present second of log time.
func (s *State) Second() int64 { return int64(s.Now) / 1000 }

// NextSecond returns when the present second ends.
func (s *State) NextSecond() events.Time { return events.Time(s.Second()+1) * 1000 }

// Earliest returns the earlier of two deadlines, where 0 means never.
func Earliest(a, b events.Time) events.Time {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
