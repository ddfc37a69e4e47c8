package access_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func TestOnlyTheOwnerReadsOutput(t *testing.T) {
	c := serve(t)
	const node = "n1.rack"
	ctx, stop := context.WithCancel(c.ctx)
	asked, started, stopped := make(chan events.OutputQuery, 10), make(chan struct{}), make(chan struct{})
	machine, user := c.client(node), c.client(owner)
	go func() {
		defer close(stopped)
		_ = machine.RunNode(ctx, client.Node{
			Resources: oneCPU,
			Run:       func(context.Context, events.Allocated) int { close(started); return 0 },
			Output: func(q events.OutputQuery) (events.OutputReply, <-chan struct{}) {
				asked <- q
				return events.OutputReply{Chunks: []events.OutputChunk{{Data: []byte("private")}}, Ended: true}, nil
			},
		})
	}()
	defer func() { stop(); <-stopped }()
	_, err := user.Submit(c.ctx, events.Request{ID: "a", Resources: oneCPU})
	check(t, err)
	<-started

	q := events.OutputQuery{Allocation: owner + "/a/0"}
	for _, other := range []string{"jane", "root"} {
		_, err := c.client(other).Output(c.ctx, node, q)
		if refusal, ok := errors.AsType[*events.Error](err); !ok || refusal.Code != events.CodeForbidden {
			t.Errorf("%s asks, and gets %v", other, err)
		}
	}
	for _, other := range []string{"jane", "root", "board", "n2"} {
		asOwner, replies := events.Cluster("lab").OutputSubject(node, owner), events.OutputInbox(owner, node)+".x"
		for _, subject := range []string{asOwner, replies} {
			c.wantDenied(other, subject, func(conn *nats.Conn) error { return conn.Publish(subject, []byte("{}")) })
			c.wantDenied(other, subject, func(conn *nats.Conn) error {
				_, err := conn.SubscribeSync(subject)
				return err
			})
		}
	}
	// A reply subject that the node could publish on, and which is not the asker's, gets no reply.
	conn := c.conn(owner)
	check(t, conn.PublishRequest("lab.output.n1~rack."+owner, "lab.in.heartbeat."+node, []byte(`{"allocation": "jane.doe/a/0"}`)))
	check(t, conn.Flush())
	if reply, err := user.Output(c.ctx, node, q); err != nil || string(reply.Chunks[0].Data) != "private" {
		t.Errorf("the owner gets %v (%v)", reply, err)
	}
	if len(asked) != 1 {
		t.Errorf("the node read the output %d times, and only the owner's own query should reach it", len(asked))
	}
}
