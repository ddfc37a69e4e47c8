package projector

import (
	"context"
	"iter"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

// RequestFilter selects requests for a counted list. Its Queue may be any name of a queue. An empty field selects all.
type RequestFilter struct {
	ledger.Filter
	State   events.Phase
	Verdict events.Verdict
}

func (f *RequestFilter) wantsLive() bool {
	return f.State != events.PhaseFinished && f.Outcome == ""
}

func (f *RequestFilter) wantsFinished() bool {
	return passes(f.State, events.PhaseFinished) && f.Verdict == ""
}

// selectLive yields the live requests that pass a filter whose Queue is a path. It needs the lock.
func (p *Projector) selectLive(f *RequestFilter, withVerdicts bool) iter.Seq[allocator.RequestBrief] {
	return func(yield func(allocator.RequestBrief) bool) {
		if !f.wantsLive() {
			return
		}
		for r := range p.state.RequestBriefs(withVerdicts) {
			state := events.PhaseRunning
			if r.Waiting > 0 {
				state = events.PhaseWaiting
			}
			selected := passes(f.State, state) && passes(f.Verdict, r.Verdict) && isUnder(f.Queue, r.Queue) &&
				(f.User == "" || f.User == r.Request.User()) && hasLabels(r.Labels, f.Labels) && f.HasText(r.Request, r.Queue)
			if selected && !yield(r) {
				return
			}
		}
	}
}

// HasQueue reports whether a name is that of exactly one queue.
func (p *Projector) HasQueue(name string) bool {
	_, exists := p.pathOf(name)
	return exists
}

// Selection is the requests that passed a filter at one moment: the live ones, the oldest first, and then the finished ones, the latest first.
type Selection struct {
	// Waiting, Running and Finished count the requests by state.
	Waiting, Running, Finished int
	// TrimmedThrough is set if the requests that finished up to then are no longer kept.
	TrimmedThrough events.Time

	projector *Projector
	at        events.Moment
	filter    RequestFilter
	live      []events.RequestID
}

// Select finds the live requests that pass a filter. [Selection.AddFinished] adds the others.
func (p *Projector) Select(filter RequestFilter) *Selection {
	filter.Queue, _ = p.pathOf(filter.Queue)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &Selection{projector: p, at: p.moment(), filter: filter}
	for r := range p.selectLive(&filter, filter.Verdict != "") {
		s.live = append(s.live, r.Request)
		s.Waiting += min(r.Waiting, 1)
	}
	s.Running = len(s.live) - s.Waiting
	return s
}

// AddFinished counts the finished requests that pass the filter. If it fails, the selection is still good for the live ones.
func (s *Selection) AddFinished(ctx context.Context) (err error) {
	if l := s.projector.ledger; l != nil && s.filter.wantsFinished() {
		s.Finished, err = l.CountFinished(ctx, s.at, s.filter.Filter)
		s.TrimmedThrough = l.Opening().Time
	}
	return err
}

// Len counts the requests.
func (s *Selection) Len() int { return len(s.live) + s.Finished }

// Rows describes the requests from one position up to another. It leaves out any that has finished since it was selected.
func (s *Selection) Rows(ctx context.Context, from, to int) ([]allocator.RequestDetail, error) {
	live := len(s.live)
	rows := s.projector.LiveDetails(s.live[min(from, live):min(to, live)])
	if to <= live {
		return rows, nil
	}
	from = max(from, live)
	finished, err := s.projector.ledger.LatestFinished(ctx, s.at, s.filter.Filter, from-live, to-from)
	for i := range finished {
		rows = append(rows, finishedDetail(&finished[i]))
	}
	return rows, err
}

// WaitingGroup is the requests that have one verdict, the oldest first.
type WaitingGroup struct {
	Requests []events.RequestID
	// Allocations counts those that wait.
	Allocations int
}

// WaitingGroups returns the waiting requests that pass a filter, by verdict.
func (p *Projector) WaitingGroups(filter RequestFilter) map[events.Verdict]*WaitingGroup {
	filter.State = events.PhaseWaiting
	filter.Queue, _ = p.pathOf(filter.Queue)
	p.mu.Lock()
	defer p.mu.Unlock()
	groups := map[events.Verdict]*WaitingGroup{}
	for r := range p.selectLive(&filter, true) {
		group := groups[r.Verdict]
		if group == nil {
			group = new(WaitingGroup)
			groups[r.Verdict] = group
		}
		group.Requests, group.Allocations = append(group.Requests, r.Request), group.Allocations+r.Waiting
	}
	return groups
}

// LiveDetails describes those of some requests that are live.
func (p *Projector) LiveDetails(ids []events.RequestID) (details []allocator.RequestDetail) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range ids {
		if detail, live := p.state.RequestDetail(id); live {
			details = append(details, detail)
		}
	}
	return details
}

// Detail describes the latest request with an id, live or finished. It returns nil if none is kept.
func (p *Projector) Detail(ctx context.Context, id events.RequestID) (*allocator.RequestDetail, error) {
	if live := p.LiveDetails([]events.RequestID{id}); live != nil {
		return &live[0], nil
	}
	if p.ledger == nil {
		return nil, nil
	}
	finished, err := p.ledger.FindFinished(ctx, p.Moment(), id)
	if finished == nil {
		return nil, err
	}
	return new(finishedDetail(finished)), err
}

func finishedDetail(f *ledger.FinishedRequest) allocator.RequestDetail {
	return allocator.RequestDetail{RequestView: f.RequestView, Gang: f.Gang, After: f.After, Begun: min(f.Granted, f.Count)}
}

// ExpectedStarts forecasts those of some requests that wait, from the future that all askers share. Each
// answer has only what a forecast needs and gives. Together they take no longer than one forecast may.
func (p *Projector) ExpectedStarts(ctx context.Context, requests []events.RequestView) (answers []events.Why) {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	at := p.Moment()
	for _, r := range requests {
		if r.State == events.PhaseWaiting {
			why := events.Why{State: r.State, WaitingSince: r.WaitingSince}
			why.Request, why.Verdict = r.Request, r.Verdict
			p.forecast(ctx, &why, at)
			answers = append(answers, why)
		}
	}
	return answers
}
