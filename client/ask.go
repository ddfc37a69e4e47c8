package client

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
)

// maxReplyBytes bounds a decompressed reply. It is well over the size of the largest row.
const maxReplyBytes = 16 << 20

var errBadReply = errors.New("the reply is not an Allot server's")

// Ask sends one query, and returns one page of its answer. The methods of [Views] fetch all pages.
func (c *Client) Ask(ctx context.Context, q events.Query) (events.Reply, error) {
	return c.askChecked(ctx, q, func(string) bool { return true })
}

// askChecked fails unless accept is true of the id of the cluster that answers.
func (c *Client) askChecked(ctx context.Context, q events.Query, accept func(clusterID string) bool) (events.Reply, error) {
	if err := cmp.Or(checkSender(c.name), events.CheckQuery(q)); err != nil {
		return nil, err
	}
	parameters, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	subject, reply := c.link.cluster.QuerySubject(string(q.Name()), c.name), q.NewReply()
	request := func(ctx context.Context) error {
		msg, err := c.link.request(ctx, subject, parameters, resendAfter(q))
		if err != nil {
			return err
		}
		c.link.answered.Store(true)
		if !accept(msg.Header.Get(events.ClusterIDHeader)) {
			return errDisplaced
		}
		return decodeReply(msg, reply)
	}
	err = c.link.retry(ctx, func(ctx context.Context) error { return c.link.denials.guard(ctx, []string{subject}, request) })
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// resendAfter is how long to wait for a reply before sending a query again. It is longer for
// expensive queries, so that servers seldom do the work twice.
func resendAfter(q events.Query) time.Duration {
	why, isWhy := q.(*events.WhyQuery)
	name := q.Name()
	if isWhy && why.Fix || name == events.QueryPlan || name == events.QueryDryRun || name == events.QueryDemand || name == events.QueryScale ||
		events.WhenOf(q) != "" {
		return attemptTimeout / 2
	}
	return time.Second
}

// request returns the first reply to a query. NATS gives each query to one server, which may
// hang, so request sends further copies, and doubles the wait each time.
func (l *link) request(ctx context.Context, subject string, parameters []byte, wait time.Duration) (*nats.Msg, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		msg *nats.Msg
		err error
	}
	first := make(chan outcome, 1)
	for ; ; wait *= 2 {
		go func() {
			msg, err := l.conn.RequestWithContext(ctx, subject, parameters)
			select {
			case first <- outcome{msg, err}:
			default:
			}
		}()
		select {
		case got := <-first:
			return got.msg, got.err
		case <-time.After(wait):
		}
	}
}

func decodeReply(msg *nats.Msg, reply events.Reply) error {
	var refused events.ErrorReply
	data, err := unpack(msg)
	// Searching first saves decoding most replies twice.
	if err == nil && bytes.Contains(data, []byte(`"error"`)) {
		err = json.Unmarshal(data, &refused)
	}
	if refused.Error.Code != "" {
		return refusalError(&refused.Error)
	}
	if err == nil {
		err = json.Unmarshal(data, reply)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", errBadReply, err.Error())
	}
	return nil
}

func unpack(msg *nats.Msg) ([]byte, error) {
	if msg.Header.Get(events.EncodingHeader) != "gzip" {
		return msg.Data, nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(msg.Data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unpacked, maxReplyBytes))
}

func refusalError(r *events.Refusal) error { return &events.Error{Code: r.Code, Message: r.Message} }

func hasCode(err error, code events.Code) bool {
	refusal, ok := errors.AsType[*events.Error](err)
	return ok && refusal.Code == code
}

// Status says which server is active, and how far the logs and their checkpoints have come.
func (c *Client) Status(ctx context.Context) (*events.StatusReply, error) {
	return ask[*events.StatusReply](ctx, c.Views, &events.StatusQuery{})
}
