package trace

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
)

// Why a request of a log is left out.
const (
	invalidRequest    Reason = "not a valid request"
	repeatedID        Reason = "its id was in use"
	unknownDependency Reason = "its after named an unknown request"
)

// operator sends the inputs that are about nodes.
const operator = "operator"

// plainTick stands for every tick of a log. The nodes that it lost are listed beside it.
var plainTick = &events.Tick{SpareNodes: true}

// Follower applies the recorded step of an input that older rules decided. For any other input, followed is false.
type Follower func(*allocator.Allocator, events.Input) (step []events.Decision, followed bool, err error)

// logReplay builds a trace from a log, by deciding the log again under its own configs.
type logReplay struct {
	Trace
	older   Follower
	cluster *allocator.Allocator
	runs    *recorder
	// courses has the latest request of each id, until the period begins.
	courses map[events.RequestID]*Course
	// rejected has the requests that are in the trace although the log has only rejected them.
	rejected map[events.RequestID]*Runs
	// begun is true once the log has come to the period.
	begun, isTrimmed bool
}

// ReadLog reads a log, which may open with a checkpoint. Older is nil unless its decisions are at hand.
func ReadLog(name string, entries iter.Seq2[logfile.Entry, error], older Follower, period Period) (*Trace, error) {
	l := logReplay{
		Trace: Trace{Format: LogFile, Period: period, Dropped: Drops{}}, older: older, cluster: allocator.New(), runs: newRecorder(),
		courses: map[events.RequestID]*Course{}, rejected: map[events.RequestID]*Runs{},
	}
	l.cluster.SkipVetoes()
	for e, err := range entries {
		switch {
		case err != nil:
		case e.Checkpoint == nil:
			err = l.step(e.Decode())
		case l.cluster.Position().Seq == 0:
			err = l.restore(e)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(l.runs.estimates) == 0 {
		return nil, fmt.Errorf("%s: the log has no valid requests", name)
	}
	l.begin()
	l.runs.guessRuns()
	return &l.Trace, nil
}

func (l *logReplay) restore(e logfile.Entry) (err error) {
	image := e.Checkpoint.Image
	if l.cluster, err = allocator.Restore(image); err != nil {
		return fmt.Errorf("%s: the checkpoint cannot be used: %w", e.Place, err)
	}
	l.cluster.SkipVetoes()
	l.End, l.isTrimmed = image.Header.Now, true
	l.runs.restore(image)
	for id, r := range l.runs.live {
		l.courses[id] = r.Real
	}
	return nil
}

// begin notes the state that the period opens with, unless that is done.
func (l *logReplay) begin() {
	if !l.begun && l.cluster.Position().Seq > 0 {
		l.Opening = l.runs.opening(max(l.Period.From, l.End), l.cluster.Image(), l.courses)
		l.Opening.IsTrimmed = l.isTrimmed
	}
	l.begun = true
}

func (l *logReplay) step(in events.Input) error {
	if now, _ := l.cluster.Clock().Read(in.Time); now >= l.Period.From {
		l.begin()
	}
	decisions, err := l.decide(in)
	if err != nil {
		return err
	}
	l.End = l.cluster.Position().Time
	entry := l.entryFor(&in, decisions)
	if entry.Body != nil && l.begun {
		entry.At, entry.Seq = l.End, in.Seq
		l.Entries = append(l.Entries, entry)
	}
	for i := range decisions {
		fact := decisions[i].Fact
		if accepted, ok := fact.(*events.Accepted); ok {
			l.runs.accept(accepted, entry.Runs, entry.Real)
		} else if r := l.runs.live[Subject(fact)]; r != nil && !l.Period.EndsBefore(l.End) {
			r.Real.Follow(fact, l.End)
		}
		l.runs.follow(&decisions[i], &in)
	}
	return nil
}

func (l *logReplay) decide(in events.Input) ([]events.Decision, error) {
	if l.older != nil {
		if step, followed, err := l.older(l.cluster, in); followed || err != nil {
			l.OlderRules = l.OlderRules || l.begun
			return step, err
		}
	}
	return l.cluster.Step(in), nil
}

// factOf returns the first fact of some type in a step, or nil.
func factOf[F events.Fact](step []events.Decision) (none F) {
	for i := range step {
		if fact, ok := step[i].Fact.(F); ok {
			return fact
		}
	}
	return none
}

// entryFor returns what stands for an input in the trace. It has no body if the input changed nothing, or reported the end of some work.
func (l *logReplay) entryFor(in *events.Input, step []events.Decision) (none Entry) {
	rejected, isDuplicate := factOf[*events.Rejected](step), factOf[*events.Duplicate](step) != nil
	switch {
	case in.Kind == events.InputRequest && !isDuplicate:
		return l.requestEntry(in, factOf[*events.Accepted](step), rejected)
	case rejected != nil || isDuplicate && len(step) == 1 || len(step) == 0 && in.Kind != events.InputTick:
		return none
	case isDuplicate:
		return l.nudge()
	}
	switch body := in.Body.(type) {
	case *events.Tick:
		return Entry{Body: plainTick, Lost: lostIn(step)}
	case *events.Heartbeat:
		described := *body
		described.Running = nil
		return Entry{Sender: in.Sender, Body: &described}
	case *events.Config:
		return Entry{Sender: in.Sender, Body: l.cluster.Config()}
	case *events.Cancel: // another config may have other admins
		return Entry{Sender: in.Sender, Body: (*events.AdminCancel)(body)}
	case *events.Complete, *events.Release:
		if f := factOf[*events.Released](step); f != nil {
			if _, isOwn := ownEnd(f, in); isOwn {
				return none
			}
		}
		return l.nudge()
	}
	return Entry{Sender: in.Sender, Body: in.Body}
}

// nudge stands for an input that changed nothing itself, at which the allocator did what had become due. So does the config in force.
func (l *logReplay) nudge() Entry { return Entry{Sender: operator, Body: l.cluster.Config()} }

func lostIn(step []events.Decision) (nodes []string) {
	for i := range step {
		if lost, ok := step[i].Fact.(*events.NodeLost); ok {
			nodes = append(nodes, lost.Node)
		}
	}
	return nodes
}

// requestEntry keeps most rejected requests too, since another config may accept them.
func (l *logReplay) requestEntry(in *events.Input, accepted *events.Accepted, rejected *events.Rejected) (none Entry) {
	r, _ := in.Body.(*events.Request)
	if why := l.leftOut(in.Sender, r, rejected); why != "" {
		if l.begun && !l.Period.EndsBefore(l.End) {
			l.Dropped[why]++
		}
		return none
	}
	id := events.NewRequestID(in.Sender, r.ID)
	e := Entry{Sender: in.Sender, Body: r, Runs: l.rejected[id], Real: new(Refusal(Rejected, l.End))}
	if e.Runs == nil {
		e.Runs = l.runs.newRuns(r.Estimate)
	}
	if accepted == nil {
		l.rejected[id] = e.Runs
	} else {
		*e.Real = NewCourse(accepted, l.End)
		delete(l.rejected, id)
	}
	if !l.begun {
		l.courses[id] = e.Real
	}
	return e
}

// leftOut says why no config could accept a request, if none could.
func (l *logReplay) leftOut(user string, r *events.Request, rejected *events.Rejected) Reason {
	isUnknown := func(d events.Dependency) bool {
		_, _, known := l.cluster.Request(d.Of(user))
		return !known && l.rejected[d.Of(user)] == nil
	}
	switch {
	case r == nil:
		return invalidRequest
	case rejected == nil:
	case rejected.Code == events.CodeConflict:
		return repeatedID
	case slices.ContainsFunc(r.After, isUnknown):
		return unknownDependency
	}
	return ""
}
