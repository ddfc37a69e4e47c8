package projector

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/topic"
)

// DecisionsAbout waits until a user's input is decided, and returns the decisions of its step that are about it.
// They are those about its request, or else those that name its sender. after is any decision from before the input was stored.
func (p *Projector) DecisionsAbout(ctx context.Context, in events.Input, after uint64) (*events.DoReply, error) {
	if err := p.AwaitInput(ctx, in.Seq); err != nil {
		return nil, err
	}
	reply := &events.DoReply{Seq: in.Seq, Decisions: events.Decisions{}, N: after}
	request, size := in.Request(), 0
	for {
		run, err := p.read(ctx, &events.DecisionsQuery{After: reply.N}, nil)
		if err != nil {
			return nil, err
		}
		for _, d := range run.decisions {
			if d.Cause > in.Seq {
				return reply, nil
			}
			if d.Cause == in.Seq && isAbout(topic.NamesOf(d.Fact), request, in.Sender) {
				d = shownTo(in.Sender, d)
				if size += jsonSize(&d) + len(","); size > pageBytes && len(reply.Decisions) > 0 {
					reply.More = true
					return reply, nil
				}
				reply.Decisions = append(reply.Decisions, d)
			}
			reply.N = d.N
		}
		if !run.more {
			return reply, nil
		}
	}
}

func isAbout(names topic.Names, request events.RequestID, sender string) bool {
	return request != "" && names.Request == request || names.Sender == sender
}
