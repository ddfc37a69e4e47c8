package web

import (
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/workload"
)

// TestListsAgreeWithTheState checks what the lists read against the public views, after every step of random runs.
func TestListsAgreeWithTheState(t *testing.T) {
	var seen indexCounts
	for seed := range uint64(20) {
		a := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision {
			step := a.Step(in)
			for brief := range a.RequestBriefs(true) {
				r, _ := a.RequestDetail(brief.Request)
				if brief.Verdict != r.Verdict || brief.Waiting != r.Pending {
					t.Fatalf("seed %d: %+v is listed as %+v", seed, r, brief)
				}
				m := mapIndexes(&r, 3)
				if m == nil {
					continue
				}
				var drawn indexCounts
				for _, cell := range m.Cells {
					for state, n := range cell.Counts {
						drawn[state], seen[state] = drawn[state]+n, seen[state]+n
					}
				}
				if drawn[indexEnded] > 0 {
					drawn[indexStopped] += drawn[indexEnded] - m.Counts[indexDone]
					drawn[indexDone], drawn[indexEnded] = m.Counts[indexDone], 0
				}
				if drawn != m.Counts {
					t.Fatalf("seed %d: %+v with %+v is drawn as %v, want %v", seed, r, r.Tally, drawn, m.Counts)
				}
			}
			return step
		})
	}
	for state, n := range seen[:indexEnded] {
		if n == 0 {
			t.Errorf("no index was ever in state %d", state)
		}
	}
}
