package trace

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
)

// Why a request of a log is left out.
const (
	invalidRequest Reason = "not a valid request"
	repeatedID     Reason = "its id was in use"
)

// past works out what happened in a log, by deciding it under its own configs.
type past struct {
	Trace
	// requests has the index of each live request's entry.
	requests map[events.RequestID]int
	running  map[events.AllocationID]pastAllocation
	// vacant has, for a request, the runs that were cut short and wait for a replacement.
	vacant map[events.RequestID][]int
	ended  []events.Duration
}

// pastAllocation says which run of which entry an allocation is.
type pastAllocation struct{ entry, run int }

func parseLog(name string, text io.Reader) (*Trace, error) {
	p := past{
		Trace:    Trace{Format: LogFile, Dropped: Drops{}},
		requests: map[events.RequestID]int{}, running: map[events.AllocationID]pastAllocation{}, vacant: map[events.RequestID][]int{},
	}
	cluster := allocator.New()
	for m, err := range logfile.Parse(name, text) {
		if err != nil {
			return nil, err
		}
		in := m.Decode()
		decisions := cluster.Step(in)
		p.End = cluster.Position().Time
		p.addInput(in, decisions)
		for _, d := range decisions {
			p.addFact(d.Fact, in.Kind)
		}
	}
	if !p.guessRuns() {
		return nil, fmt.Errorf("%s: the log has no valid requests", name)
	}
	return &p.Trace, nil
}

func (p *past) add(sender string, body events.Body) {
	p.Entries = append(p.Entries, Entry{At: p.End, Sender: sender, Body: body})
}

// addInput keeps what users asked for. Changes are sent as the owner, since another config may have other admins.
func (p *past) addInput(in events.Input, decisions []events.Decision) {
	var rejected *events.Rejected
	if len(decisions) > 0 {
		if decisions[0].Fact.Kind() == events.KindDuplicate {
			return
		}
		rejected, _ = decisions[0].Fact.(*events.Rejected)
	}
	switch body := in.Body.(type) {
	case *events.Error:
		if in.Kind == events.InputRequest {
			p.Dropped[invalidRequest]++
		}
	case *events.Request:
		if rejected != nil && rejected.Code == events.CodeConflict {
			p.Dropped[repeatedID]++
		} else {
			p.add(in.Sender, body) // another config may take what this one rejected
		}
	case *events.Update:
		if rejected == nil {
			p.add(body.Request.User(), body)
		}
	case *events.Cancel:
		if rejected == nil {
			p.add(body.Request.User(), body)
		}
	}
}

func (p *past) addFact(fact events.Fact, cause events.InputKind) {
	switch f := fact.(type) {
	case *events.Configured:
		p.add(f.By, f.Config)
	case *events.NodeJoined:
		if p.describe(&f.NodeDescription); f.Maintenance != events.ModeNone {
			p.maintain(f.Node, f.Maintenance)
		}
	case *events.NodeChanged:
		if cause == events.InputMaintenance {
			p.maintain(f.Node, f.Maintenance)
		} else {
			p.describe(&f.NodeDescription)
		}
	case *events.NodeLost:
		p.maintain(f.Node, events.ModeRemove)
	case *events.Accepted:
		p.requests[f.Request] = len(p.Entries) - 1
	case *events.Allocated:
		p.start(f)
	case *events.Released:
		p.end(f, cause)
	case *events.Finished:
		delete(p.requests, f.Request)
		delete(p.vacant, f.Request)
	}
}

func (p *past) describe(n *events.NodeDescription) {
	p.add(n.Node, &events.Heartbeat{Resources: n.Resources, Partition: n.Partition, Attributes: n.Attributes})
}

func (p *past) maintain(node string, mode events.Mode) {
	p.add("operator", &events.Maintenance{Node: node, Mode: mode})
}

func (p *past) start(f *events.Allocated) {
	a := pastAllocation{entry: p.requests[f.Request]}
	if vacant := p.vacant[f.Request]; len(vacant) > 0 {
		a.run, p.vacant[f.Request] = vacant[0], vacant[1:]
	} else {
		e := &p.Entries[a.entry]
		a.run, e.Runs = len(e.Runs), append(e.Runs, Run{Lasts: Forever})
	}
	p.running[f.Allocation] = a
}

func (p *past) end(f *events.Released, cause events.InputKind) {
	a := p.running[f.Allocation]
	delete(p.running, f.Allocation)
	switch {
	case f.Requeued:
		p.vacant[f.Request] = append(p.vacant[f.Request], a.run)
	case cause == events.InputUpdate && f.Reason == events.ReleaseReleased:
		// The update will end it again. If it ended by itself, the update would end another.
	default:
		lasted := events.Duration(time.Duration(p.End-f.Started) * time.Millisecond)
		p.Entries[a.entry].Runs[a.run] = Run{lasted, f.ExitCode}
		p.ended = append(p.ended, lasted)
	}
}

// guessRuns gives each request a last run, for the allocations that never
// started. It reports whether there are any requests.
func (p *past) guessRuns() (found bool) {
	median := Forever
	if slices.Sort(p.ended); len(p.ended) > 0 {
		median = p.ended[len(p.ended)/2]
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		if request, ok := e.Body.(*events.Request); ok {
			guess := cmp.Or(request.Estimate, median)
			if len(e.Runs) > 0 {
				guess = e.Runs[len(e.Runs)-1].Lasts
			}
			e.Runs, found = append(e.Runs, Run{Lasts: guess}), true
		}
	}
	return found
}
