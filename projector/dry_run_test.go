package projector_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot/allot/events"
)

func TestADryRunIsBoundedAndChangesNothing(t *testing.T) {
	const count = 3000
	name := func(i int) string { return fmt.Sprint(strings.Repeat("q", 200), i) }
	configWith := func(most int) *events.Config {
		config := &events.Config{}
		for i := range count {
			config.Queues = append(config.Queues, events.Queue{Name: name(i)})
		}
		limit := &events.Share{All: events.Portion{Basis: events.Percent, Number: events.Whole(most)}}
		config.Queues = append(config.Queues, events.Queue{Name: "work", Max: limit})
		return config
	}
	w := newWorld(t)
	w.send("root", configWith(0))
	w.send("n1", &events.Heartbeat{Resources: cpu(count)})
	for i := range count {
		w.send("joe", &events.Request{ID: name(i), Queue: "work", Resources: cpu(1)})
	}
	before := w.Moment()

	reply, err := w.DryRun(t.Context(), configWith(100))
	if err != nil {
		t.Fatal(err)
	}
	if reply.StartsLeftOut == 0 || len(reply.Starts)+reply.StartsLeftOut != count {
		t.Errorf("%d starts are listed, and %d left out", len(reply.Starts), reply.StartsLeftOut)
	}
	if reply.QueuesLeftOut == 0 || len(reply.Queues)+reply.QueuesLeftOut != count+2 {
		t.Errorf("%d queues are listed, and %d left out", len(reply.Queues), reply.QueuesLeftOut)
	}
	if last := reply.Queues[len(reply.Queues)-1]; last.Queue != "root.work" || !last.Changed {
		t.Errorf("the queue that changes was left out for %s", last.Queue)
	}
	if w.Moment() != before || reply.Moment != before {
		t.Errorf("the projector moved from %v to %v, and the reply is of %v", before, w.Moment(), reply.Moment)
	}
}
