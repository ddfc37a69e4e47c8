package state

import (
	"slices"

	"github.com/allot/allot/events"
)

// IsUnhealthy reports whether the node has said that all of it is.
func (n *Node) IsUnhealthy() bool { return n.Unhealthy != nil && len(n.Unhealthy.GPUs) == 0 }

// UnhealthyGPUs returns the devices that the node has said are.
func (n *Node) UnhealthyGPUs() []int {
	if n.Unhealthy == nil {
		return nil
	}
	return n.Unhealthy.GPUs
}

// GPUsInMaintenance returns the devices that are, perhaps with repeats.
func (n *Node) GPUsInMaintenance() (gpus []int) {
	for _, w := range n.Windows {
		if w.Begun {
			gpus = append(gpus, w.GPUs...)
		}
	}
	return gpus
}

// Emptied returns the node's usage with no work on it. Its devices that are out of service still count as full.
func (n *Node) Emptied() *Usage { return &Usage{Devices: n.Devices.Emptied()} }

// deriveService works out how much of a live node takes new work.
func (n *Node) deriveService() {
	n.OutOfService = n.Maintenance != events.ModeNone || n.IsUnhealthy() || n.SetAside != nil
	closed := slices.DeleteFunc(slices.Concat(n.GPUsInMaintenance(), n.UnhealthyGPUs()), func(device int) bool { return device >= n.GPUs() })
	slices.Sort(closed)
	closed = slices.Compact(closed)
	if n.ClosedGPUs+len(closed) > 0 {
		n.ClosedGPUs, n.Devices = len(closed), n.Devices.Closing(closed)
	}
}

// HasClosings reports whether any window or booking has yet to begin.
func (s *State) HasClosings() bool { return s.closings.Len() > 0 }

// LastClosingBefore returns when the last window or booking begins, of those that are ahead and begin before some time, or 0.
func (s *State) LastClosingBefore(end events.Time) (last events.Time) {
	s.closings.Descend(end-1, func(from events.Time, _ int) bool {
		last = from
		return false
	})
	return last
}

// TooLateAt returns when a waiting request will next be too late to be gone before some window or booking, or 0.
// That never comes for one with a clearing, which is judged from when that was made.
func (s *State) TooLateAt(r *Request) (at events.Time) {
	if !s.HasClosings() || r.IsHeld() {
		return 0
	}
	run := s.LongestLikelyRun(r)
	s.closings.Ascend(s.Now+run, func(from events.Time, _ int) bool {
		at = from - run + 1
		return false
	})
	return at
}

func (s *State) countClosing(from events.Time, change int) {
	if count, _ := s.closings.Get(from); count+change == 0 {
		s.closings.Delete(from)
	} else {
		s.closings.Set(from, count+change)
	}
}

// replaceWindows follows a node's new description. Either may be nil.
func (s *State) replaceWindows(before, after *events.NodeDescription) {
	had := s.HasClosings()
	count := func(d *events.NodeDescription, change int) {
		for i := 0; d != nil && i < len(d.Windows); i++ {
			if w := &d.Windows[i]; !w.Begun {
				s.countClosing(w.From, change)
			}
		}
	}
	count(before, -1)
	count(after, +1)
	// The check for windows applies only while there are any, so that other clusters pay nothing for it.
	s.changes.NeedsReindex = s.changes.NeedsReindex || had != s.HasClosings()
}
