package client

import (
	"context"
	"time"

	"github.com/allot/allot/events"
)

// tooFastPause is no shorter, since every try is stored, and so is its rejection.
const tooFastPause = 2 * time.Second

// pacedStep sends an input again until the grant rate lets it release what it would, or the context ends.
func (c *Client) pacedStep(ctx context.Context, body events.Body, about events.RequestID) (Answer, error) {
	for {
		answer, err := c.step(ctx, body, about)
		if !hasCode(err, events.CodeTooFast) || sleep(ctx, tooFastPause) != nil {
			return answer, err
		}
	}
}
