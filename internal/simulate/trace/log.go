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

// logReplay builds a trace from a log file, by deciding the log again under its own configs.
type logReplay struct {
	Trace
	// requests has the index of each live request's entry.
	requests map[events.RequestID]int
	running  map[events.AllocationID]runIndex
	// interrupted has, for each request, the runs that were cut short and wait for a replacement.
	interrupted map[events.RequestID][]int
	ended       []events.Duration
}

// runIndex locates an allocation's run in the trace.
type runIndex struct{ entry, run int }

func parseLog(name string, text io.Reader) (*Trace, error) {
	l := logReplay{
		Trace:    Trace{Format: LogFile, Dropped: Drops{}},
		requests: map[events.RequestID]int{}, running: map[events.AllocationID]runIndex{}, interrupted: map[events.RequestID][]int{},
	}
	cluster := allocator.New()
	for m, err := range logfile.Parse(name, text) {
		if err != nil {
			return nil, err
		}
		in := m.Decode()
		decisions := cluster.Step(in)
		l.End = cluster.Position().Time
		l.addInput(in, decisions)
		for _, d := range decisions {
			l.addFact(d.Fact, in.Kind)
		}
	}
	if !l.guessRuns() {
		return nil, fmt.Errorf("%s: the log has no valid requests", name)
	}
	return &l.Trace, nil
}

func (l *logReplay) add(sender string, body events.Body) {
	l.Entries = append(l.Entries, Entry{At: l.End, Sender: sender, Body: body})
}

// addInput copies users' inputs to the trace. Updates and cancels are sent as the owner, since another config may have other admins.
func (l *logReplay) addInput(in events.Input, decisions []events.Decision) {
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
			l.Dropped[invalidRequest]++
		}
	case *events.Request:
		if rejected != nil && rejected.Code == events.CodeConflict {
			l.Dropped[repeatedID]++
		} else {
			l.add(in.Sender, body) // another config may accept what this one rejected
		}
	case *events.Update:
		if rejected == nil {
			l.add(body.Request.User(), body)
		}
	case *events.Cancel:
		if rejected == nil {
			l.add(body.Request.User(), body)
		}
	}
}

func (l *logReplay) addFact(fact events.Fact, cause events.InputKind) {
	switch f := fact.(type) {
	case *events.Configured:
		l.add(f.By, f.Config)
	case *events.NodeJoined:
		l.describe(&f.NodeDescription)
		if f.Maintenance != events.ModeNone {
			l.maintain(f.Node, f.Maintenance)
		}
	case *events.NodeChanged:
		if cause == events.InputMaintenance {
			l.maintain(f.Node, f.Maintenance)
		} else {
			l.describe(&f.NodeDescription)
		}
	case *events.NodeLost:
		l.maintain(f.Node, events.ModeRemove)
	case *events.Accepted:
		l.requests[f.Request] = len(l.Entries) - 1
	case *events.Allocated:
		l.start(f)
	case *events.Released:
		l.end(f, cause)
	case *events.Finished:
		delete(l.requests, f.Request)
		delete(l.interrupted, f.Request)
	}
}

func (l *logReplay) describe(n *events.NodeDescription) {
	l.add(n.Node, &events.Heartbeat{Resources: n.Resources, Partition: n.Partition, Attributes: n.Attributes})
}

func (l *logReplay) maintain(node string, mode events.Mode) {
	l.add("operator", &events.Maintenance{Node: node, Mode: mode})
}

func (l *logReplay) start(f *events.Allocated) {
	a := runIndex{entry: l.requests[f.Request]}
	if interrupted := l.interrupted[f.Request]; len(interrupted) > 0 {
		a.run, l.interrupted[f.Request] = interrupted[0], interrupted[1:]
	} else {
		e := &l.Entries[a.entry]
		a.run, e.Runs = len(e.Runs), append(e.Runs, Run{Lasts: Forever})
	}
	l.running[f.Allocation] = a
}

func (l *logReplay) end(f *events.Released, cause events.InputKind) {
	a := l.running[f.Allocation]
	delete(l.running, f.Allocation)
	switch {
	case f.Requeued:
		l.interrupted[f.Request] = append(l.interrupted[f.Request], a.run)
	case cause == events.InputUpdate && f.Reason == events.ReleaseReleased:
		// Leave it running for ever, since the update will release it again. If it had already ended, the update would release another allocation.
	default:
		lasted := events.Duration(time.Duration(l.End-f.Started) * time.Millisecond)
		l.Entries[a.entry].Runs[a.run] = Run{lasted, f.ExitCode}
		l.ended = append(l.ended, lasted)
	}
}

// guessRuns appends a guessed run to each request, for its allocations that never started. It reports whether there are any requests.
func (l *logReplay) guessRuns() (found bool) {
	median := Forever
	slices.Sort(l.ended)
	if len(l.ended) > 0 {
		median = l.ended[len(l.ended)/2]
	}
	for i := range l.Entries {
		e := &l.Entries[i]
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
