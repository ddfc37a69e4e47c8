package audit

import (
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/test/workload"
)

// Each step is checked by a checker that knows only the checkpoint before it.
func TestACheckpointTellsTheCheckerAllThatItNeeds(t *testing.T) {
	for seed := range uint64(40) {
		a := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision {
			c, err := checker.Resume(checkerState(a.Image()))
			step := a.Step(in)
			for i := 0; i < len(step) && err == nil; i++ {
				err = c.Check(step[i])
			}
			if err != nil {
				t.Fatalf("seed %d, input %d: %v", seed, in.Seq, err)
			}
			return step
		})
	}
}
