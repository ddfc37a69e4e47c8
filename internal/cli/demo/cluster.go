package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
)

const config = `
queues:
  - {name: web, capacity: 30%}
  - {name: ml, capacity: 40%}
  - {name: batch, capacity: 20%, max: 50%}
  - {name: adhoc, capacity: 5%, max: {cpu: 8}}
  - {name: default, capacity: 5%}
`

const (
	// arriveEvery is slow enough for the feed to be read.
	arriveEvery = 2 * time.Second
	// longestWait keeps the backlog from growing for ever.
	longestWait = events.Duration(time.Minute)
)

func size(cores, gibibytes, gpus events.Quantity) events.Resources {
	return events.Resources{events.CPU: cores * events.Unit, events.Memory: gibibytes * events.GiB, events.GPU: gpus * events.Unit}
}

var machines = []struct {
	name       string
	resources  events.Resources
	attributes events.Map[events.Values]
}{
	{"n1", size(16, 64, 0), events.Map[events.Values]{events.RackAttribute: {"r1"}}},
	{"n2", size(16, 64, 0), events.Map[events.Values]{events.RackAttribute: {"r1"}}},
	{"n3", size(16, 64, 0), events.Map[events.Values]{events.RackAttribute: {"r2"}}},
	{"n4", size(8, 16, 0), events.Map[events.Values]{events.RackAttribute: {"r3"}}},
	{"gpu1", size(32, 256, 4), events.Map[events.Values]{events.RackAttribute: {"r1"}, "model": {"A100"}}},
	{"gpu2", size(16, 128, 2), events.Map[events.Values]{events.RackAttribute: {"r2"}, "model": {"T4"}}},
	{"db1", size(16, 128, 0), events.Map[events.Values]{events.RackAttribute: {"r3"}, events.DedicatedAttribute: {"dba"}}},
}

// pretendToWork sleeps for the duration in the payload. With no duration, it runs until it is stopped.
func pretendToWork(ctx context.Context, allocation events.Allocated) (exitCode int) {
	if length, err := time.ParseDuration(allocation.Payload); err == nil {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, length)
		defer stop()
	}
	<-ctx.Done()
	return 0
}

// populate joins the nodes, and submits long-running work. Three of the requests wait, each for a different reason.
func populate(ctx context.Context, cluster *client.Client) error {
	var inputs []client.Input
	for _, m := range machines {
		inputs = append(inputs, client.Input{Sender: m.name, Body: &events.Heartbeat{Resources: m.resources, Attributes: m.attributes}})
	}
	if err := cluster.Publish(ctx, inputs...); err != nil {
		return err
	}
	onN4 := []events.Constraint{{Attribute: events.HostAttribute, In: events.Values{"n4"}}}
	onePerRack := []events.Constraint{{Attribute: events.RackAttribute, Limit: 1}}
	for _, standing := range []struct {
		user    string
		request events.Request
	}{
		{"bob", events.Request{ID: "cache", Queue: "batch", Resources: size(1, 9, 0), Constraints: onN4}},
		{"joe", events.Request{ID: "web", Queue: "web", Resources: size(2, 8, 0), Count: 3, Constraints: onePerRack}},
		{"ann", events.Request{ID: "llm", Queue: "ml", Resources: size(16, 128, 8)}},
		{"eve", events.Request{ID: "sweep", Queue: "adhoc", Resources: size(4, 8, 0), Count: 3}},
	} {
		if _, err := cluster.As(standing.user).Submit(ctx, standing.request); err != nil {
			return err
		}
	}
	return nil
}

// churn keeps submitting short jobs, which ask for slightly more GPUs than there are.
func churn(ctx context.Context, cluster *client.Client) error {
	for i := 1; ; i++ {
		if err := ctxutil.Sleep(ctx, arriveEvery); err != nil {
			return err
		}
		user, request := "bob", events.Request{ID: fmt.Sprint("etl-", i), Queue: "batch", Resources: size(2+rand.N[events.Quantity](7), 16, 0)}
		if i%2 == 1 {
			user, request = "ann", events.Request{ID: fmt.Sprint("train-", i), Queue: "ml", Resources: size(4, 32, 1+rand.N[events.Quantity](3))}
		}
		request.Payload, request.MaxWait = fmt.Sprintf("%ds", 6+rand.N(12)), new(longestWait)
		// The user may have changed the config. The feed then shows the rejection, and the demo continues.
		_, err := cluster.As(user).Submit(ctx, request)
		if _, rejected := errors.AsType[*events.Error](err); err != nil && !rejected {
			return err
		}
	}
}
