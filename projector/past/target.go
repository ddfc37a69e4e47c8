package past

import (
	"fmt"

	"github.com/allot/allot/events"
)

// target is a valid [events.When] other than the present. It means the same on a server and in a log file.
type target struct {
	when   events.When
	byTime bool
	seq    uint64
	time   events.Time
}

// newTarget reads a When that has been checked.
func newTarget(when events.When) target {
	t := target{when: when}
	t.seq, _ = when.Seq()
	t.time, t.byTime = when.Time()
	return t
}

// takes reports whether an input is at or before the target, given that all before it are.
func (t target) takes(seq uint64, stamp events.Time) bool {
	if t.byTime {
		return stamp <= t.time
	}
	return seq <= t.seq
}

// endsAt reports whether the target is known to take no input after the one with a sequence.
func (t target) endsAt(seq uint64) bool { return !t.byTime && seq >= t.seq }

// notKept is the refusal of a target that is before the earliest moment there is.
func (t target) notKept(seq uint64, at events.Time) error {
	return &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf(
		"at: %s is before the earliest moment that is kept, which is input %d at %s", t.when, seq, events.AtTime(at))}
}

// checkPassed refuses a target that is yet to come, for a log with a last input and a present time.
func (t target) checkPassed(last uint64, now events.Time) error {
	var message string
	switch {
	case t.byTime && t.time > now:
		message = fmt.Sprintf("at: %s is in the future; it is now %s", t.when, events.AtTime(now))
	case last == 0:
		message = "at: the log has no input yet"
	case t.seq > last:
		message = fmt.Sprintf("at: input %d is in the future; the last is %d", t.seq, last)
	default:
		return nil
	}
	return &events.Error{Code: events.CodeFuture, Message: message}
}

// passedBy reports whether a log that has come to a moment holds all that the target takes.
func (t target) passedBy(at events.Moment) bool {
	return at.Seq > 0 && (t.endsAt(at.Seq) || !t.takes(at.Seq, at.Time))
}
