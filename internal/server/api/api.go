// Package api serves a projector's queries over NATS and HTTP, beside the
// health checks and the metrics. On NATS it also answers inputs with their decisions.
//
//	metrics := api.NewMetrics() // the processor and the follower report to it
//	service := api.New(api.Options{...})
//	stop, err := service.Subscribe(conn)
//	http.Serve(listener, service.Handler())
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/web"
	"github.com/allot/allot/projector"
)

const (
	// queryTimeout is shorter than a client's timeout, so that the client is told why there is no answer.
	queryTimeout         = 8 * time.Second
	awaitTimeout         = 2 * time.Second
	statusCatchUpTimeout = 250 * time.Millisecond
)

// Options configure a service. All are required.
type Options struct {
	Cluster   events.Cluster
	ClusterID string
	Projector *projector.Projector
	// CatchUp returns once the projector has seen every decision that was published before the call.
	CatchUp func(context.Context) error
	// Forward starts to store an input, and returns a function that waits for its sequence.
	Forward func(events.Message) (stored func(context.Context) (uint64, error), err error)
	// Ready returns an error while the server is not ready, for /readyz.
	Ready func() error
	// Status answers the status query. Health returns what this server knows without asking the broker.
	Status func(context.Context) (*events.StatusReply, error)
	Health func() Health
	// Foreign counts the foreign messages in the decision log.
	Foreign func() uint64
	// Listening reports whether a NATS reply on a subject may still reach anyone.
	Listening func(subject string) bool
	// Broker tells the dashboard how a command reaches this server.
	Broker  func() web.Broker
	Metrics *Metrics
	Logger  *slog.Logger
}

// Service answers queries. It is safe for concurrent use.
type Service struct {
	options Options
	pools   sync.Map // events.QueryName to *pool
}

func New(options Options) *Service { return &Service{options: options} }

// response is a reply as JSON. Its code is empty unless it is a refusal.
type response struct {
	body []byte
	code events.Code
}

// call is a query that a pool has admitted.
type call struct {
	*ticket
	// query is nil for a view of the dashboard.
	query events.Query
	// askerName is empty on HTTP, which has no logins.
	askerName string
	// gone, if set, reports whether the asker has stopped waiting.
	gone func() bool
}

var (
	errTooBusy = unavailable("the server is too busy to answer in time")
	errGone    = unavailable("nobody waits for the answer")
)

// admit gets a ticket from the query's pool. All queries from one asker share that asker's turns.
func (s *Service) admit(ctx context.Context, asker string, q events.Query) (*ticket, error) {
	return s.pool(poolOf(q)).admit(ctx, asker, sizeOf(q))
}

// answer runs a query, and encodes its reply.
func (s *Service) answer(c call) (r response) {
	defer s.options.Metrics.timeQuery(c.query.Name(), time.Now())
	err := s.inTurn(c, func(ctx context.Context) error {
		reply, err := s.ask(ctx, c.askerName, c.query)
		if err == nil {
			r.body = encode(reply)
		}
		return err
	})
	if err != nil {
		return s.refusal(err)
	}
	return r
}

// inTurn does a call's work once the projector is current and its turn has come. It gives up the ticket
// before the reply is sent, so that a slow reader does not occupy the pool.
func (s *Service) inTurn(c call, work func(context.Context) error) error {
	defer c.leave()
	ctx, cancel := context.WithTimeoutCause(c.ctx, queryTimeout, errTooBusy)
	defer cancel()

	if err := s.catchUp(ctx, c.query); err != nil {
		return cmp.Or[error](context.Cause(c.ctx), unavailable("the server has not caught up with its logs: %v", err))
	}
	if err := c.awaitTurn(ctx); err != nil {
		return err
	}
	if c.gone != nil && c.gone() {
		return errGone
	}
	return work(ctx)
}

func (s *Service) ask(ctx context.Context, asker string, q events.Query) (events.Reply, error) {
	if q.Name() == events.QueryStatus {
		return s.options.Status(ctx)
	}
	return s.options.Projector.As(asker).On(s.options.Cluster).Ask(ctx, q)
}

func (s *Service) catchUp(ctx context.Context, q events.Query) error {
	if _, ok := q.(*events.StatusQuery); ok {
		// Wait only briefly: status is most needed when the server cannot catch up.
		ctx, cancel := context.WithTimeout(ctx, statusCatchUpTimeout)
		defer cancel()
		_ = s.options.CatchUp(ctx)
		return nil
	}
	if q, ok := q.(*events.DecisionsQuery); ok && q.Await != 0 {
		ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
		defer cancel()
		_ = s.options.Projector.AwaitInput(ctx, q.Await) // the reply's seq tells whether it came
	}
	return s.options.CatchUp(ctx)
}

func (s *Service) refusal(err error) response {
	refused := s.refuse(err)
	return response{code: refused.Code, body: encode(events.ErrorReply{Moment: s.options.Projector.Moment(), Error: *refused})}
}

// refuse gives an error its code, and counts it.
func (s *Service) refuse(err error) *events.Refusal {
	refused, typed := errors.AsType[*events.Error](err)
	if !typed {
		if !errors.Is(err, context.Canceled) { // the asker has gone, or the server is stopping
			s.options.Logger.Warn("cannot answer a query", "error", err)
		}
		refused = unavailable("%v", err)
	}
	s.options.Metrics.refusals.WithLabelValues(string(refused.Code)).Inc()
	return &events.Refusal{Code: refused.Code, Message: refused.Error()}
}

func unavailable(format string, args ...any) *events.Error {
	return &events.Error{Code: events.CodeUnavailable, Message: fmt.Sprintf(format, args...)}
}

func encode(reply any) []byte {
	var body bytes.Buffer
	enc := json.NewEncoder(&body)
	enc.SetEscapeHTML(false) // messages such as "expected <user>/<id>" are read in terminals
	if err := enc.Encode(reply); err != nil {
		// Writing to memory fails only for a type that cannot be encoded, whatever its value.
		panic(fmt.Sprintf("api: encoding %T: %v", reply, err))
	}
	return body.Bytes()
}
