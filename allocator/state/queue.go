package state

import (
	"maps"
	"math"
	"slices"
)

// Queue is a queue with live requests in or under it. An idle queue has no record, so a template's
// leaf disappears when it is idle.
type Queue struct {
	Path   string
	Parent QueueID
	Policy *QueuePolicy
	// TemplateLeaves counts the children that were made from its template.
	TemplateLeaves int32
	// These count apps and requests, in it and under it. Waiting leaves out the blocked ones.
	RunningApps, Waiting, Blocked int32
	// LeastPriority is a lower bound on the priorities of a leaf's requests.
	LeastPriority int32

	refs     int32 // accounts, and queues under it
	outdated bool
}

// Queue returns a record. For handle 0 it is all zeros.
func (s *State) Queue(id QueueID) *Queue { return s.queues.At(id) }

// FindQueue returns the queue with a full path, or 0 if it is idle.
func (s *State) FindQueue(path string) QueueID { return s.queuesByPath[path] }

// BusyQueues returns the paths of the queues that have live requests, sorted.
func (s *State) BusyQueues() []string { return slices.Sorted(maps.Keys(s.queuesByPath)) }

// WaitingRequests counts the requests that have a waiting allocation.
func (s *State) WaitingRequests() int { return int(s.Queue(s.FindQueue(s.Policy.Root.Path)).Waiting) }

func (s *State) retainQueue(path string) QueueID {
	id := s.queuesByPath[path]
	if id == 0 {
		q := Queue{Path: path, Policy: s.Policy.Lookup(path), LeastPriority: math.MaxInt32}
		if q.Policy.Parent != nil {
			q.Parent = s.retainQueue(parentPath(path))
		}
		id = s.queues.Add(q)
		s.queuesByPath[path] = id
		s.countTemplateLeaf(&q, +1)
	}
	s.Queue(id).refs++
	return id
}

func (s *State) dropQueue(id QueueID) {
	s.Queue(id).refs--
	if s.Queue(id).refs > 0 {
		return
	}
	q := *s.Queue(id)
	delete(s.queuesByPath, q.Path)
	s.queues.Remove(id)
	s.countTemplateLeaf(&q, -1)
	if q.Parent != 0 {
		s.dropQueue(q.Parent)
	}
}

// countTemplateLeaf notes that a queue came or went. If a template made it, its siblings' shares change.
func (s *State) countTemplateLeaf(q *Queue, change int32) {
	if q.Policy.IsTemplate {
		parent := s.Queue(q.Parent)
		parent.TemplateLeaves += change
		if !parent.outdated {
			parent.outdated, s.outdated.parents = true, append(s.outdated.parents, q.Parent)
		}
	}
}

// rebindQueues gives each queue its policy under a new config.
func (s *State) rebindQueues() {
	for _, id := range s.queuesByPath {
		q := s.Queue(id)
		q.Policy, q.TemplateLeaves = s.Policy.Lookup(q.Path), 0
	}
	for _, id := range s.queuesByPath {
		if q := s.Queue(id); q.Policy.IsTemplate {
			s.Queue(q.Parent).TemplateLeaves++
		}
	}
	s.rebindAccounts()
}
