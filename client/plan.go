package client

import (
	"context"

	"github.com/allot/allot/events"
)

// Fixes is like [Views.Why], and also searches for the smallest changes that would start the request.
func (v Views) Fixes(ctx context.Context, id events.RequestID) (*events.WhyReply, error) {
	return ask[*events.WhyReply](ctx, v, &events.WhyQuery{Request: id, Fix: true})
}

// Plan says what [Client.Submit] would do with a request just now, and changes nothing.
// A request that would be rejected is no error: the reply's Rejected says why.
func (v Views) Plan(ctx context.Context, request events.Request) (*events.PlanReply, error) {
	return ask[*events.PlanReply](ctx, v, &events.PlanQuery{Request: request})
}
