package simulate

import (
	"cmp"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// job is a request that has been submitted. Request is nil if it was not accepted.
type job struct {
	trace.Job
	id   events.RequestID
	gpus GPUAsk
	// realStart is set for a trace that says only that of what really happened.
	realStart *events.Time
	submitted events.Time

	lastStart events.Time
	// expectedStart is the forecast that was taken when it was submitted, until it starts.
	expectedStart events.Time
	// needless is true if it was skipped because other work succeeded.
	needless bool
}

// task is an allocation that runs.
type task struct {
	id    events.AllocationID
	node  string
	job   *job
	index int

	// end is how it will end, and ends is when. That has a sequence only if it is the moment at which it ended in the log.
	end   trace.Run
	ends  trace.Moment
	order int // of starting
}

// endsFirst orders tasks by when they end, and then by when they started.
func endsFirst(a, b *task) bool {
	return cmp.Or(cmp.Compare(a.ends.At, b.ends.At), cmp.Compare(a.ends.Seq, b.ends.Seq), cmp.Compare(a.order, b.order)) < 0
}
