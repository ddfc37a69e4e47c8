package projector

import (
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// onTrial answers from a copy of the state, so that the lock is held only to make that. It gives up when the context is done.
func (p *Projector) onTrial(ctx context.Context, answer func(trial *allocator.Allocator) (events.Reply, error)) (reply events.Reply, err error) {
	trial, _ := p.Clone()
	if !trial.Attempt(func() bool { return ctx.Err() != nil }, func() { reply, err = answer(trial) }) {
		return nil, refuse(events.CodeUnavailable, "the trial could not be finished in time")
	}
	return reply, err
}
