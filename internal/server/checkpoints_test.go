package server

import (
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector/past"
)

func TestCheckpointsGoOnWhileMarksAreHeldUp(t *testing.T) {
	var c checkpoints
	state, gap := allocator.New(), past.CheckpointGap(0)
	c.countFrom(stateAt{state, journal.Position{}})
	var last uint64
	for seq := uint64(2); seq < 10*gap; seq++ {
		step := journal.Step{After: journal.Position{Input: seq - 1, N: 1}}
		switch wanted := c.wanted(step); {
		case wanted != (seq-last == gap):
			t.Fatalf("%d inputs after the last checkpoint, wanted is %t", seq-last, wanted)
		case wanted:
			c.offer(stateAt{state, step.After})
			last = seq
		}
	}
}
