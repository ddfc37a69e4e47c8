package client

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
)

const (
	longPollTimeout = 2 * time.Second
	// maxLongPolls bounds the queries that wait for output. Further queries are answered at once.
	maxLongPolls = 10_000
)

// outputServer answers output queries from the owners of a node's allocations.
type outputServer struct {
	*Client
	read      func(events.OutputQuery) (events.OutputReply, <-chan struct{})
	longPolls chan struct{}
	// mu serializes the building of replies, which bounds their memory.
	mu sync.Mutex
}

func (c *Client) serveOutput(read func(events.OutputQuery) (events.OutputReply, <-chan struct{})) (stop func(), err error) {
	if read == nil {
		return func() {}, nil
	}
	s := &outputServer{Client: c, read: read, longPolls: make(chan struct{}, maxLongPolls)}
	sub, err := c.link.conn.Subscribe(c.link.cluster.OutputSubject(c.name, ">"), s.handle)
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Unsubscribe() }, nil // fails only if the connection is closed
}

func (s *outputServer) handle(msg *nats.Msg) {
	user := strings.TrimPrefix(msg.Subject, s.link.cluster.OutputSubject(s.name, ""))
	if !strings.HasPrefix(msg.Reply, events.OutputInbox(user, s.name)+".") {
		return // the sender chooses the reply subject, and could otherwise make the node publish anywhere
	}
	var q events.OutputQuery
	if err := json.Unmarshal(msg.Data, &q); err != nil || q.Offset < 0 {
		respond(msg, refusedOutput(events.CodeInvalid, `the query must be JSON such as {"allocation": "joe/web/0", "offset": 0}`))
	} else if request, _ := q.Allocation.Split(); request.User() != user {
		respond(msg, refusedOutput(events.CodeForbidden, "only its owner may read the output of an allocation"))
	} else {
		s.answer(msg, q, q.Wait)
	}
}

func (s *outputServer) answer(msg *nats.Msg, q events.OutputQuery, mayWait bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply, more := s.read(q)
	nothingNew := reply.Next == q.Offset && !reply.Ended && reply.Error == nil
	if mayWait && nothingNew {
		select {
		case s.longPolls <- struct{}{}:
			go s.longPoll(msg, q, more)
			return
		default:
		}
	}
	respond(msg, reply)
}

func (s *outputServer) longPoll(msg *nats.Msg, q events.OutputQuery, more <-chan struct{}) {
	select {
	case <-more:
	case <-time.After(longPollTimeout):
	}
	s.answer(msg, q, false)
	<-s.longPolls
}

func refusedOutput(code events.Code, message string) events.OutputReply {
	return events.OutputReply{Error: &events.Refusal{Code: code, Message: message}}
}

func respond(msg *nats.Msg, reply events.OutputReply) {
	if body, err := json.Marshal(reply); err == nil {
		_ = msg.Respond(body) // a client that gets no reply asks again
	}
}
