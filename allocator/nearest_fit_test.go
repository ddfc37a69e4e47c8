package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
)

// The naive allocator is too slow for long logs on many nodes. An allocator that has just been restored passes over all the nodes,
// where one that has run for a while goes by its indexes, so each is a check on the other.
func TestChoosingByFitNeedsNoIndex(t *testing.T) {
	t.Parallel()
	reserved, handedOn := 0, 0
	for seed := *firstSeed; seed < *firstSeed+max(1, *seedCount/8); seed++ {
		random, a, c := rand.New(rand.NewPCG(seed, 0)), allocator.New(), checker.New()
		var work []running
		now := events.Time(1000)
		send := func(sender string, body events.Body) {
			in := events.Input{Seq: a.Position().Seq + 1, Time: now, Kind: body.Kind(), Sender: sender, Body: body}
			restored, err := allocator.Restore(a.Image())
			must(t, err)
			step := a.Step(in)
			must(t, sameStep(in, restored.Step(in), step))
			must(t, check(c, step))
			for _, d := range step {
				switch f := d.Fact.(type) {
				case *events.Allocated:
					work = append(work, running{f.Allocation, f.Node})
				case *events.Reserved:
					reserved++
					if f.Seniority < d.N && in.Kind != events.InputTick {
						handedOn++
					}
				}
			}
		}
		send("admin", &events.Config{NodeTimeout: new(events.Duration(0)), ReserveAfter: new(events.Duration(time.Second))})
		for n := range 60 {
			send(nodeName(n), &events.Heartbeat{Resources: shape(4, 16)})
		}
		send("ann", &events.Request{ID: "fill", Resources: shape(1, 1), Count: 240})
		for i := range 700 {
			now += events.Time(random.IntN(20_000))
			switch ended, roll := random.IntN(len(work)), random.IntN(20); {
			case roll == 0:
				send("bob", &events.Request{ID: fmt.Sprint("large", i), Resources: shape(2+events.Quantity(random.IntN(3)), 1)})
			case roll < 9:
				send("ann", &events.Request{ID: fmt.Sprint("small", i), Resources: shape(1, 1)})
			case roll < 12:
				send("", &events.Tick{})
			default:
				done := work[ended]
				work = slices.Delete(work, ended, ended+1)
				send(done.node, &events.Complete{Allocation: done.id})
			}
		}
	}
	if reserved < 20 || handedOn == 0 {
		t.Errorf("only %d reservations were made, and %d nodes handed on", reserved, handedOn)
	}
}
