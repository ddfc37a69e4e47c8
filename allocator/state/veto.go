package state

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// Veto is the part of an explanation that must change before it is published again. It is zero while a request has no veto.
type Veto struct {
	Verdict events.Verdict `json:"verdict,omitempty"`
	Pending int            `json:"pending,omitempty"`
	// Names has the limits, and the reasons of the nearest node, without their amounts. It also says whether it waits for nodes that are down.
	Names string `json:"names,omitempty"`
}

// VetoOf sums up an explanation.
func VetoOf(e *events.Explanation) Veto {
	v := Veto{Verdict: e.Verdict, Pending: e.Pending}
	if e.Findings == nil {
		return v
	}
	var names []string
	for _, limit := range e.Limits {
		names = append(names, string(limit.Code)+" "+limit.Queue+" "+limit.Partition+" "+limit.Key)
	}
	if e.Nearest != nil {
		for _, reason := range e.Nearest.Reasons {
			names = append(names, string(reason.Code)+" "+reason.Key)
		}
	}
	if e.DownCount > 0 {
		names = append(names, "down")
	}
	slices.Sort(names)
	v.Names = strings.Join(names, ",")
	return v
}

// HasVetoForRoom reports whether the request has a veto, apart from the one that it had while it was blocked.
func (r *Request) HasVetoForRoom() bool {
	return r.Veto.Verdict != "" && r.Veto.Verdict != events.VerdictBlocked
}

// VetoSince returns when a waiting request's veto was published.
func (r *Request) VetoSince() events.Time { return max(r.WaitingSince, r.VetoChanged) }

// VetoCost is what first vetoes have cost in one second of log time.
type VetoCost struct {
	Second     int64 `json:"second"`
	NodeChecks int   `json:"node_checks"`
}

// NodeChecksSpent returns what first vetoes have cost in the present second.
func (s *State) NodeChecksSpent() int {
	if s.VetoCost.Second != s.Second() {
		return 0
	}
	return s.VetoCost.NodeChecks
}

func (s *State) veto(e *events.Explanation) {
	r := s.Request(s.FindRequest(e.Request))
	if r.HasVetoForRoom() {
		r.VetoChanged = s.Now
	} else if e.Findings != nil && e.Verdict != events.VerdictBlocked {
		s.VetoCost = VetoCost{s.Second(), s.NodeChecksSpent() + e.Nodes + s.furtherChecks()}
	}
	r.Veto = VetoOf(e)
}

// checksPerClaim is what a claim adds to the cost of a first veto. Unlike a node's, its check is not shared among like requests.
const checksPerClaim = 8

// furtherChecks is what a first veto costs beyond its pass over the live nodes.
func (s *State) furtherChecks() int {
	if s.Rules == 1 {
		return 0 // as that version's checkpoints have it
	}
	return checksPerClaim*s.ClaimCount() + s.DownChecks()
}
