package state

import (
	"cmp"
	"iter"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/events"
)

// moment orders allocations by some time, and then by age.
type moment struct {
	at   events.Time
	born uint64
}

func newTimeline() flat.Forest[AllocationID, moment, struct{}] {
	sooner := func(a, b *moment) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.born, b.born)) }
	return flat.NewForest[AllocationID](sooner, func(_, _ *struct{}) {})
}

// FirstToOverrun returns the allocation that will be the next to reach its max_run, and when. It is 0 if there is none.
func (s *State) FirstToOverrun() (AllocationID, events.Time) {
	return s.firstAlarm(s.firstAlarms.maxRun)
}

// FirstToStop returns the allocation whose grace ends first, and when. It is 0 if there is none.
func (s *State) FirstToStop() (AllocationID, events.Time) { return s.firstAlarm(s.firstAlarms.grace) }

func (s *State) firstAlarm(root AllocationID) (AllocationID, events.Time) {
	id := s.alarms.First(root, nil)
	return id, s.alarms.Key(id).at
}

// Stopping yields the allocations that have been told to stop, the earliest deadline first.
func (s *State) Stopping() iter.Seq[AllocationID] {
	return func(yield func(AllocationID) bool) {
		id := s.alarms.First(s.firstAlarms.grace, nil)
		for id != 0 && yield(id) {
			id = s.alarms.Next(id, nil)
		}
	}
}

func (s *State) alarmsOf(a *Allocation) *AllocationID {
	if a.Stopping != "" {
		return &s.firstAlarms.grace
	}
	return &s.firstAlarms.maxRun
}

func (s *State) setAlarm(id AllocationID) {
	a := s.Allocation(id)
	at := a.Deadline
	if a.Stopping == "" {
		limit := s.Leaf(s.Request(a.Request)).Policy.MaxRun
		if limit == nil || *limit == 0 {
			return
		}
		at = a.Started.Add(*limit)
	}
	s.alarms.Insert(s.alarmsOf(a), id, moment{at, a.Born}, struct{}{})
	a.alarmed = true
}

func (s *State) clearAlarm(id AllocationID) {
	if a := s.Allocation(id); a.alarmed {
		s.alarms.Remove(s.alarmsOf(a), id)
		a.alarmed = false
	}
}

func (s *State) resetMaxRuns() {
	for node := range s.LiveNodes() {
		for id := range s.OnNode(s.Node(node)) {
			s.clearAlarm(id)
			s.setAlarm(id)
		}
	}
}

// warn notes that an allocation has been told to stop.
func (s *State) warn(id AllocationID, reason events.StopReason, deadline events.Time) {
	s.clearAlarm(id)
	s.countEnding(id, -1)
	s.Allocation(id).Stopping, s.Allocation(id).Deadline = reason, deadline
	s.countEnding(id, +1)
	s.setAlarm(id)
	s.changes.Rebooked = true
}
