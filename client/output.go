package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
)

// outputTimeout is well over longPollTimeout, the longest that an agent delays a reply.
const outputTimeout = 5 * time.Second

// ErrNoAgent is wrapped by the error of an output query that nothing answered: the node is down, or does not serve output.
var ErrNoAgent = errors.New("no agent answers")

// Output asks a node for a page of what one of the client's own allocations wrote.
// It waits out an outage of the broker, for as long as the context allows.
// A node's refusal is an [*events.Error], and its silence is [ErrNoAgent].
func (c *Client) Output(ctx context.Context, node string, q events.OutputQuery) (*events.OutputReply, error) {
	if err := events.CheckName(node); err != nil {
		return nil, fmt.Errorf("the node: %w", err)
	}
	for {
		session := c.link.session()
		reply, err := c.askOutput(ctx, node, q)
		switch {
		case err == nil:
			return reply, nil
		case denied(err):
			return nil, fmt.Errorf("this login may not read output; replace it with one that 'allot permissions' prints: %w", err)
		case !retryable(err):
			return nil, err
		}
		if ctx.Err() == nil && session.Err() == nil && c.link.conn.IsConnected() {
			return nil, fmt.Errorf("%w on %s", ErrNoAgent, node)
		}
		if err := ctxutil.Sleep(ctx, reconnectWait); err != nil {
			return nil, err
		}
	}
}

// askOutput makes its own inbox, since a node is not permitted to publish to the connection's usual inbox.
func (c *Client) askOutput(ctx context.Context, node string, q events.OutputQuery) (*events.OutputReply, error) {
	body, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	inbox, err := c.link.conn.SubscribeSync(events.OutputInbox(c.name, node) + "." + rand.Text())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only if the connection is closed
	ctx, cancel := context.WithTimeout(ctx, outputTimeout)
	defer cancel()
	defer context.AfterFunc(c.link.session(), cancel)()
	var msg *nats.Msg
	subject := c.link.cluster.OutputSubject(node, c.name)
	err = c.link.denials.guard(ctx, []string{subject}, func(ctx context.Context) (err error) {
		err = c.link.conn.PublishRequest(subject, inbox.Subject, body)
		if err == nil {
			msg, err = inbox.NextMsgWithContext(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var reply events.OutputReply
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return nil, fmt.Errorf("%w: %w", errBadReply, err)
	}
	if reply.Error != nil {
		return nil, refusalError(reply.Error)
	}
	return &reply, nil
}
