package demo

import (
	"context"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
)

// config has short waits, so that a preemption and past use show within seconds.
const config = `
preemption: {enabled: true, after: 2s, grace: 2s}
half_life: 5m
queues:
  - {name: web, capacity: 30%, preemptible: false}
  - {name: ml, capacity: 40%, ordering: fair}
  - {name: batch, capacity: 20%, max: 50%}
  - {name: adhoc, capacity: 5%, max: {cpu: 8}}
  - {name: default, capacity: 5%}
`

func size(cores, gibibytes events.Quantity, gpus float64) events.Resources {
	return events.Resources{events.CPU: cores * events.Unit, events.Memory: gibibytes * events.GiB, events.GPU: events.Quantity(gpus * float64(events.Unit))}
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
	{"gpu2", size(32, 256, 4), events.Map[events.Values]{events.RackAttribute: {"r2"}, "model": {"A100"}}},
	{"gpu3", size(16, 128, 4), events.Map[events.Values]{events.RackAttribute: {"r2"}, "model": {"T4"}}},
	{"db1", size(16, 128, 0), events.Map[events.Values]{events.RackAttribute: {"r3"}, events.DedicatedAttribute: {"dba"}}},
	{"db2", size(16, 128, 0), events.Map[events.Values]{events.RackAttribute: {"r3"}, events.DedicatedAttribute: {"dba"}}},
}

// pretendToWork sleeps for the duration in the payload. With no duration, it runs until it is stopped.
// In an array, every ninth index fails early, and the first finishes early, so that each state soon shows.
func pretendToWork(ctx context.Context, allocation events.AllocationView) (exitCode int) {
	length, err := time.ParseDuration(allocation.Payload)
	if err != nil {
		<-ctx.Done()
		return 0
	}
	if isArray := allocation.Request.User() == arrayUser; isArray && allocation.ArrayIndex()%9 < 2 {
		length, exitCode = length/4, allocation.ArrayIndex()%9
	}
	_ = ctxutil.Sleep(ctx, length) // work that is stopped is not reported by its exit code
	return exitCode
}

// populate joins the nodes, drains one, and submits the work that stays.
func populate(ctx context.Context, cluster *client.Client) error {
	var inputs []client.Input
	for _, m := range machines {
		inputs = append(inputs, client.Input{Sender: m.name, Body: &events.Heartbeat{Resources: m.resources, Attributes: m.attributes}})
	}
	inputs = append(inputs, client.Input{Sender: operator, Body: &events.Maintenance{Node: "db2", Mode: events.ModeDrain, Reason: "failing disk"}})
	if err := cluster.Publish(ctx, inputs...); err != nil {
		return err
	}
	return submit(ctx, cluster, standingWork()...)
}
