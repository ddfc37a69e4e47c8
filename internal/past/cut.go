package past

import (
	"iter"

	"github.com/allot/allot/events"
)

// Cut yields the inputs of a log file as far as a moment, and reads no more of
// it than it must. A moment that the file lacks ends it with the refusal that a
// server would give at the time now.
func Cut(log iter.Seq2[events.Message, error], when events.When, now events.Time) iter.Seq2[events.Message, error] {
	if when == "" {
		return log
	}
	t := newTarget(when)
	return func(yield func(events.Message, error) bool) {
		last, clock := uint64(0), now
		for m, err := range log {
			if err == nil && !t.takes(m.Seq, m.Time) {
				if last == 0 {
					yield(events.Message{}, t.notKept(m.Seq, m.Time))
				}
				return
			}
			if !yield(m, err) || err != nil || t.endsAt(m.Seq) {
				return
			}
			last, clock = m.Seq, max(clock, m.Time)
		}
		if err := t.checkPassed(last, clock); err != nil {
			yield(events.Message{}, err)
		}
	}
}
