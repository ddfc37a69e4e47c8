package client

import (
	"context"

	"github.com/allot/allot/events"
)

// Status says which server is active, and how far the logs and their checkpoints have come.
func (c *Client) Status(ctx context.Context) (*events.StatusReply, error) {
	return ask[*events.StatusReply](ctx, c.Views, &events.StatusQuery{})
}
