package api

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
)

const (
	// queueGroup has each query answered by just one of a cluster's servers.
	queueGroup = "allot"
	// maxReplySubjectBytes keeps a reply's protocol line under the broker's
	// limit of 4 KiB, past which it would close the connection for good.
	maxReplySubjectBytes = 1024
	headerBytes          = 128
	maxQueued            = 1 << 15
	// maxPerSubject limits one asker's queries of one kind.
	maxPerSubject = maxAdmitted / 4
	// Parameters this large are decoded in a pool. Decoding them on arrival would delay every later query.
	largeParameters = 8 << 10
	// decodeTimeout is how long large parameters may wait for their turn.
	decodeTimeout = time.Second
)

// Subscribe answers queries on "<cluster>.api.<query>.<user>", and inputs on "<cluster>.do.<input>.<user>",
// until stop is called, which returns once those under way have ended.
func (s *Service) Subscribe(conn *nats.Conn) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	r := &responder{Service: s, conn: conn, perSubject: map[string]int{}}
	r.tooMany = sync.OnceValue(func() response { return s.refusal(errTooMany) })
	stop = func() {
		for _, sub := range r.subscriptions {
			_ = sub.Unsubscribe() // fails only if the subscription has ended anyway
		}
		r.mu.Lock()
		cancel()
		r.mu.Unlock()
		r.underWay.Wait()
	}
	if err := cmp.Or(r.subscribe(ctx, ".api.>", r.receiveQuery), r.subscribe(ctx, ".do.>", r.receiveInput), conn.Flush()); err != nil {
		stop()
		return nil, fmt.Errorf("cannot subscribe to queries: %w", err)
	}
	return stop, nil
}

type responder struct {
	*Service
	conn          *nats.Conn
	subscriptions []*nats.Subscription
	// mu guards perSubject, and keeps a query from being added to underWay once stop is waiting for it.
	mu       sync.Mutex
	underWay sync.WaitGroup
	// perSubject counts the queries under way.
	perSubject map[string]int
	// tooMany is encoded once, so that refusing keeps up with a flood.
	tooMany func() response
}

func (r *responder) subscribe(ctx context.Context, subjects string, receive func(context.Context, *nats.Msg)) error {
	sub, err := r.conn.QueueSubscribe(string(r.options.Cluster)+subjects, queueGroup, func(msg *nats.Msg) { receive(ctx, msg) })
	if err != nil {
		return err
	}
	r.subscriptions = append(r.subscriptions, sub)
	// A longer queue would only hold queries whose askers have given up.
	return sub.SetPendingLimits(maxQueued, nats.DefaultSubPendingBytesLimit)
}

func (r *responder) receiveQuery(ctx context.Context, msg *nats.Msg) {
	if isInbox(msg.Reply) {
		r.handle(ctx, msg, r.accept, r.refuseQuery)
	}
}

func (r *responder) refuseQuery(err error) response {
	if errors.Is(err, errTooMany) {
		return r.tooMany()
	}
	return r.refusal(err)
}

// acceptor admits a message, and returns a function that does the rest of the work.
type acceptor func(context.Context, *nats.Msg) (answer func() response, err error)

var (
	errTooMany  = unavailable("you have too many of these under way")
	errStopping = unavailable("the server is stopping")
)

// handle is called for one message of a subscription at a time, so it hands the work off.
func (r *responder) handle(ctx context.Context, msg *nats.Msg, accept acceptor, refuse func(error) response) {
	if err := r.begin(ctx, msg.Subject); err != nil {
		r.send(msg.Reply, refuse(err))
		return
	}
	answer, err := accept(ctx, msg)
	if err != nil {
		r.send(msg.Reply, refuse(err))
		r.finish(msg.Subject)
		return
	}
	go func() {
		defer r.finish(msg.Subject)
		r.send(msg.Reply, answer())
	}()
}

// begin counts a message as under way, until finish.
func (r *responder) begin(ctx context.Context, subject string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return errStopping
	case r.perSubject[subject] >= maxPerSubject:
		return errTooMany
	}
	r.perSubject[subject]++
	r.underWay.Add(1)
	return nil
}

func (r *responder) accept(ctx context.Context, msg *nats.Msg) (answer func() response, err error) {
	name, asker, err := splitSubject(msg.Subject)
	if err != nil {
		return nil, err
	}
	if len(msg.Data) < largeParameters {
		c, err := r.decode(ctx, name, asker, msg)
		return func() response { return r.answer(c) }, err
	}
	t, err := r.pool(largePool).admit(ctx, asker, len(msg.Data))
	return func() response {
		c, err := r.decodeInTurn(ctx, t, name, msg)
		if err != nil {
			return r.refusal(err)
		}
		return r.answer(c)
	}, err
}

func (r *responder) decodeInTurn(ctx context.Context, t *ticket, name events.QueryName, msg *nats.Msg) (call, error) {
	defer t.leave()
	waiting, cancel := context.WithTimeoutCause(t.ctx, decodeTimeout, errTooBusy)
	defer cancel()
	if err := t.awaitTurn(waiting); err != nil {
		return call{}, err
	}
	return r.decode(ctx, name, t.asker.name, msg)
}

// decode parses a query, and admits it to its pool.
func (r *responder) decode(ctx context.Context, name events.QueryName, asker string, msg *nats.Msg) (call, error) {
	q, err := events.DecodeQuery(name, msg.Data)
	if err != nil {
		return call{}, err
	}
	t, err := r.admit(ctx, asker, q)
	return call{ticket: t, query: q, askerName: asker, gone: func() bool { return !r.options.Listening(msg.Reply) }}, err
}

func (r *responder) finish(subject string) {
	defer r.underWay.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.perSubject[subject]--
	if r.perSubject[subject] == 0 {
		delete(r.perSubject, subject)
	}
}

// isInbox keeps an asker from making the server publish on, say, an input's subject. Permissions do not cover reply subjects.
func isInbox(subject string) bool {
	return len(subject) <= maxReplySubjectBytes && (strings.HasPrefix(subject, "_INBOX.") || strings.HasPrefix(subject, "_R_."))
}

func splitSubject(subject string) (query events.QueryName, asker string, err error) {
	_, rest, _ := strings.Cut(subject, ".api.")
	name, asker, _ := strings.Cut(rest, ".")
	if err := events.CheckName(asker); err != nil {
		return "", "", &events.Error{Code: events.CodeBadSubject,
			Message: "the subject must be <cluster>.api.<query>.<user>: " + err.Error()}
	}
	return events.QueryName(name), asker, nil
}

func (r *responder) send(subject string, reply response) {
	if subject == "" { // an input was sent without asking for a reply
		return
	}
	msg := &nats.Msg{Subject: subject, Data: reply.body, Header: nats.Header{events.ClusterIDHeader: {r.options.ClusterID}}}
	if maxPayload := int(r.conn.MaxPayload()); len(msg.Data)+headerBytes > maxPayload {
		// JSON escapes some bytes as six, so even one row can be too large although its input fitted.
		if msg.Data = compress(msg.Data); len(msg.Data)+headerBytes <= maxPayload {
			msg.Header.Set(events.EncodingHeader, "gzip")
		} else {
			msg.Data = r.refusal(&events.Error{Code: events.CodeTooLarge, Message: fmt.Sprintf(
				"the reply is more than the broker's max_payload of %d bytes; raise that to 1 MiB, or give a smaller limit", maxPayload)}).body
		}
	}
	if err := r.conn.PublishMsg(msg); err != nil {
		r.options.Logger.Warn("cannot send a reply", "error", err)
	}
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer cannot fail
	_ = w.Close()
	return packed.Bytes()
}
