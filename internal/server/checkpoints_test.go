package server

import (
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/past"
)

func TestCheckpointsGoOnWhileMarksAreHeldUp(t *testing.T) {
	var c checkpoints
	state, gap := allocator.New(), past.CheckpointGap(0)
	c.countFrom(state, journal.Position{})
	var last uint64
	for seq := uint64(1); seq < 10*gap; seq++ {
		step := journal.Step{After: journal.Position{Input: seq}}
		switch wanted := c.wanted(step); {
		case wanted != (seq-last == gap):
			t.Fatalf("%d inputs after the last checkpoint, wanted is %t", seq-last, wanted)
		case wanted:
			c.offer(state, step.After)
			last = seq
		}
	}
}
