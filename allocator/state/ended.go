package state

import (
	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// How long, and how many, finished requests are remembered.
const (
	endedForMillis = 60 * 60 * 1000
	mostEnded      = 1_000_000
)

// Ended is what is remembered of a finished request, so that it can be shown, and so that sending it again is recognized as a duplicate.
type Ended struct {
	Request events.RequestID `json:"request"`
	Queue   string           `json:"queue"`
	Digest  string           `json:"digest"`
	Granted int              `json:"granted"`
	Outcome events.Outcome   `json:"outcome"`
	// N and At are those of its finished decision.
	N  uint64      `json:"n"`
	At events.Time `json:"at"`
	// These are as in that decision.
	Tally   *events.Tally    `json:"tally,omitempty"`
	Because events.RequestID `json:"because,omitempty"`
	Failure *events.Ending   `json:"failure,omitempty"`

	// The rest is only shown. It is empty if the request finished under rules 1, as their checkpoints lack it.
	App       string           `json:"app,omitempty"`
	Partition string           `json:"partition,omitempty"`
	Resources events.Resources `json:"resources,omitempty"`
	Priority  int32            `json:"priority,omitempty"`
	Count     int32            `json:"count,omitempty"`
	Ended     int32            `json:"ended,omitempty"`
	Submitted events.Time      `json:"submitted,omitempty"`
	Started   *events.Time     `json:"started,omitempty"`
}

func (s *State) endedOf(r *Request, f *events.Finished) Ended {
	e := Ended{
		Request: r.ID, Queue: s.Leaf(r).Path, Digest: r.Digest, Granted: r.Granted,
		Outcome: f.Outcome, N: s.N, At: s.Now, Tally: f.Tally, Because: f.Because, Failure: r.Failure,
	}
	if s.Rules != 1 {
		e.App, e.Partition, e.Resources, e.Priority = s.App(r.App).Name, s.PartitionOf(r).Name, s.Shape(r.Shape).Resources, r.Priority
		e.Count, e.Ended, e.Submitted, e.Started = int32(r.Asked()), r.Ended, r.Submitted, r.FirstGrant()
	}
	return e
}

func (e *Ended) forgottenAt(now events.Time) bool { return now-e.At > endedForMillis }

// endedRequests drops old records a few at a time, so that no step has to drop a whole hour's. Readers
// must therefore check a record's age themselves.
type endedRequests struct {
	byID *btree.Map[events.RequestID, *Ended]
	byN  *btree.Map[uint64, *Ended]
}

func (m endedRequests) clone() endedRequests { return endedRequests{m.byID.Copy(), m.byN.Copy()} }

func (m endedRequests) add(e Ended) {
	if earlier, reused := m.byID.Set(e.Request, &e); reused {
		m.byN.Delete(earlier.N)
	}
	m.byN.Load(e.N, &e)
	for range 2 {
		if _, oldest, _ := m.byN.Min(); oldest.forgottenAt(e.At) || m.byN.Len() > mostEnded {
			m.byN.PopMin()
			m.byID.Delete(oldest.Request)
		}
	}
}

// FindEnded returns what is remembered of a request that is not live, or nil.
func (s *State) FindEnded(id events.RequestID) *Ended {
	if e, found := s.ended.byID.Get(id); found && !e.forgottenAt(s.Now) {
		return e
	}
	return nil
}
