package past

import (
	"iter"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// Cut yields the entries of a log file up to a moment, and reads no further than it must. If the file does not include the moment, Cut
// ends with the error that a server would give at the time now. clock must return the clock of the allocator that consumes the entries.
func Cut[T interface{ Header() events.Input }](
	log iter.Seq2[T, error], when events.When, now events.Time, clock func() allocator.Clock,
) iter.Seq2[T, error] {
	if when == "" {
		return log
	}
	t := newTarget(when)
	return func(yield func(T, error) bool) {
		var none T
		last, latest := uint64(0), now
		for entry, err := range log {
			in := entry.Header()
			in.Time, _ = clock().Read(in.Time)
			if err == nil && !t.includes(in.Seq, in.Time) {
				if last == 0 {
					yield(none, t.notKept(in.Seq, in.Time))
				}
				return
			}
			if !yield(entry, err) || err != nil || t.endsAt(in.Seq) {
				return
			}
			last, latest = in.Seq, max(latest, in.Time)
		}
		if err := t.checkPassed(last, latest); err != nil {
			yield(none, err)
		}
	}
}
