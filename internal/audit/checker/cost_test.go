package checker

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// recorder keeps the allocator's decisions for some inputs.
type recorder struct {
	*allocator.Allocator
	log []events.Decision
}

func (r *recorder) send(sender string, body events.Body) {
	r.log = append(r.log, r.Try(r.Position().Time+1000, sender, body)...)
}

// runAll ends each allocation in the log, including those that start meanwhile.
func (r *recorder) runAll(exitCode func(*events.Allocated) int) {
	for i := 0; i < len(r.log); i++ {
		if f, is := r.log[i].Fact.(*events.Allocated); is {
			r.send(f.Node, &events.Complete{Allocation: f.Allocation, ExitCode: exitCode(f)})
		}
	}
}

var cpu = events.Resources{events.CPU: events.Unit}

var longLogs = map[string]func(r *recorder, size int){
	"retried array": func(r *recorder, size int) {
		r.send("ann", &events.Request{ID: "a", Resources: cpu, Count: size, Retries: 1})
		r.runAll(func(f *events.Allocated) int { return 1 - f.Attempt })
	},
	"drained array": func(r *recorder, size int) {
		r.send("ann", &events.Request{ID: "a", Resources: cpu, Count: size})
		r.send("root", &events.Maintenance{Node: "n1", Mode: events.ModeDrain})
		for range 15 {
			r.send("", &events.Tick{})
		}
	},
	"chain": func(r *recorder, size int) {
		r.send("ann", &events.Request{ID: "r0", Resources: cpu})
		for i := 1; i < size; i++ {
			r.send("ann", &events.Request{ID: fmt.Sprint("r", i), Resources: cpu, After: []events.Dependency{{Request: fmt.Sprint("r", i-1)}}})
		}
		r.runAll(func(*events.Allocated) int { return 0 })
	},
	"fan": func(r *recorder, size int) {
		r.send("ann", &events.Request{ID: "first", Resources: cpu})
		for i := range size {
			r.send("ann", &events.Request{ID: fmt.Sprint("r", i), Resources: cpu, After: []events.Dependency{{Request: "first"}}})
		}
		r.runAll(func(*events.Allocated) int { return 0 })
	},
}

// The time for each decision should not grow with the size.
func BenchmarkLongLogs(b *testing.B) {
	for name, play := range longLogs {
		for _, size := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				r := &recorder{Allocator: allocator.New()}
				r.send("root", &events.Config{NodeTimeout: new(events.Duration(0))})
				r.send("n1", &events.Heartbeat{Resources: events.Resources{events.CPU: events.Quantity(size) * events.Unit}})
				play(r, size)
				for b.Loop() {
					c := New()
					for _, d := range r.log {
						if err := c.Check(d); err != nil {
							b.Fatal(err)
						}
					}
				}
				b.ReportMetric(float64(b.Elapsed()/time.Duration(b.N*len(r.log))), "ns/decision")
			})
		}
	}
}
