package projector

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

func (p *Projector) why(q *events.WhyQuery) (events.Reply, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	why, known := p.state.Why(q.Request)
	if !known {
		return nil, noSuchRequest(q.Request)
	}
	return &events.WhyReply{Moment: p.moment(), Why: why}, nil
}

func whyWithFixes(trial *allocator.Allocator, q *events.WhyQuery, asker fix.Asker) (events.Reply, error) {
	why, known := trial.Why(q.Request)
	if !known {
		return nil, noSuchRequest(q.Request)
	}
	return &events.WhyReply{Moment: momentOf(trial), Why: why, Fixes: new(fix.Find(trial, q.Request, asker))}, nil
}
