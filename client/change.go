package client

import (
	"cmp"
	"context"

	"github.com/allot/allot/events"
)

// Update changes the count or the priority of a request.
func (c *Client) Update(ctx context.Context, update events.Update) (Answer, error) {
	return c.step(ctx, &update, update.Request)
}

// Release hands an allocation back. It is not replaced.
func (c *Client) Release(ctx context.Context, allocation events.AllocationID) (Answer, error) {
	request, _ := allocation.Split()
	return c.step(ctx, &events.Release{Allocation: allocation}, request)
}

// Cancel drops what waits of a request, and releases what runs.
func (c *Client) Cancel(ctx context.Context, request events.RequestID) (Answer, error) {
	return c.step(ctx, &events.Cancel{Request: request}, request)
}

// SetMaintenance puts a node in a mode of maintenance, or takes it out with [events.ModeNone].
func (c *Client) SetMaintenance(ctx context.Context, node string, mode events.Mode) (Answer, error) {
	return c.step(ctx, &events.Maintenance{Node: node, Mode: mode}, "")
}

// Configure replaces the cluster's whole configuration.
func (c *Client) Configure(ctx context.Context, config *events.Config) (Answer, error) {
	return c.step(ctx, cmp.Or(config, &events.Config{}), "")
}

// step sends one input, and returns its whole step, on whatever topics that was published.
func (c *Client) step(ctx context.Context, body events.Body, about events.RequestID) (Answer, error) {
	one, err := c.seal(Input{Body: body})
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Request: about}
	if err := c.exchange(ctx, "", call{one, &answer}); err != nil {
		return Answer{}, err
	}
	return answer, answer.Err()
}
