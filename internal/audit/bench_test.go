package audit_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
)

// busyCluster is the inputs of 1,000 nodes and 50 users in 10 queues, at 200 a second. Once it has
// filled, half are heartbeats, a quarter requests and a quarter completions. One in five is JSON.
func busyCluster(length int) []events.Message {
	const nodes, users, queues, steadyWork = 1000, 50, 10, 5000
	random, a := rand.New(rand.NewPCG(1, 0)), allocator.New()
	var inputs []events.Message
	var running []events.Grant
	send := func(sender string, body events.Body) {
		m := events.Message{Seq: uint64(len(inputs) + 1), Subject: cluster.InputSubject(body.Kind(), sender), Data: events.Encode(body)}
		m.Time = 1_700_000_000_000 + 5*events.Time(m.Seq)
		if random.IntN(5) == 0 {
			m.Data = must(json.Marshal(body))
		}
		inputs = append(inputs, m)
		for _, d := range a.Step(m.Decode()) {
			if allocated, ok := d.Fact.(*events.Allocated); ok {
				running = append(running, allocated.Grant)
			}
		}
	}
	config := &events.Config{}
	for q := range queues {
		config.Queues = append(config.Queues, events.Queue{Name: fmt.Sprint("team", q)})
	}
	send("root", config)
	for n := range nodes {
		send(fmt.Sprint("n", n), &events.Heartbeat{
			Resources:  events.Resources{events.CPU: 32 * events.Unit, events.Memory: 128 * events.GiB},
			Attributes: events.Map[events.Values]{events.RackAttribute: {fmt.Sprint("r", n/20)}},
		})
	}
	for i := 0; len(inputs) < length; i++ {
		switch user := random.IntN(users); {
		case i%200 == 1:
			send("", &events.Tick{SpareNodes: true})
		case i%2 == 0:
			send(fmt.Sprint("n", i/2%nodes), &events.Heartbeat{})
		case len(running) > steadyWork:
			k := random.IntN(len(running))
			done := running[k]
			running[k], running = running[len(running)-1], running[:len(running)-1]
			send(done.Node, &events.Complete{Allocation: done.Allocation})
		default:
			cores := events.Quantity(1) << random.IntN(4)
			send(fmt.Sprint("user", user), &events.Request{
				ID: fmt.Sprint("job", i), Queue: fmt.Sprint("team", user%queues),
				Resources: events.Resources{events.CPU: cores * events.Unit, events.Memory: cores * 4 * events.GiB},
			})
		}
	}
	return inputs
}

// BenchmarkAudit counts the CPU time of the whole process, which for streams includes the broker.
func BenchmarkAudit(b *testing.B) {
	const length = 100_000
	b.Run("files", func(b *testing.B) {
		measure(b, decide(busyCluster(length)).files(b))
	})
	b.Run("streams", func(b *testing.B) {
		s := newStreams(b, nil)
		for batch := range slices.Chunk(busyCluster(length), journal.MaxBatch) {
			messages := make([]*nats.Msg, len(batch))
			for i, m := range batch {
				messages[i] = &nats.Msg{Subject: m.Subject, Data: m.Data}
			}
			must(jetstreamext.PublishMsgBatch(b.Context(), s.js, messages))
		}
		measure(b, s.holding(records(s.decided().decisions)))
	})
}

func measure(b *testing.B, logs audit.Logs) {
	runtime.GC()
	var inputs, decisions uint64
	before := cpuTime()
	for b.Loop() {
		report := pass(b, logs, nil)
		inputs, decisions = inputs+report.Decided, decisions+report.Head.N
	}
	b.ReportMetric(float64(inputs)/b.Elapsed().Seconds(), "inputs/s")
	b.ReportMetric(float64(inputs)/(cpuTime()-before).Seconds(), "inputs/cpu-s")
	b.ReportMetric(float64(decisions)/float64(inputs), "decisions/input")
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
