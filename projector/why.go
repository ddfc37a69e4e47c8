package projector

import (
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

func (p *Projector) why(ctx context.Context, q *events.WhyQuery, asker fix.Asker) (events.Reply, error) {
	explain := func(state *allocator.Allocator) (events.Reply, error) {
		why, known := state.Why(q.Request)
		if !known {
			return nil, noSuchRequest(q.Request)
		}
		reply := &events.WhyReply{Moment: momentOf(state), Why: why}
		if q.Fix {
			reply.Fixes = new(fix.Find(state, q.Request, asker))
		}
		return reply, nil
	}
	if q.Fix {
		return p.onClone(ctx, explain)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return explain(p.state)
}
