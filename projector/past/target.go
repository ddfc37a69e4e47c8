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

// newTarget parses a When that has already been validated.
func newTarget(when events.When) target {
	t := target{when: when}
	t.seq, _ = when.Seq()
	t.time, t.byTime = when.Time()
	return t
}

// includes reports whether an input is at or before the target, assuming that all earlier inputs are.
func (t target) includes(seq uint64, stamp events.Time) bool {
	if t.byTime {
		return stamp <= t.time
	}
	return seq <= t.seq
}

// endsAt reports whether the target is known to include no input after seq.
func (t target) endsAt(seq uint64) bool { return !t.byTime && seq >= t.seq }

// notKept is the error for a target before the earliest available moment.
func (t target) notKept(seq uint64, at events.Time) error {
	return &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf(
		"at: %s is before the earliest moment that is kept, which is input %d at %s", t.when, seq, events.AtTime(at))}
}

// checkPassed refuses a target in the future, given the log's last input and the current time.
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

// passedBy reports whether a log that has reached a moment has every input that the target includes.
func (t target) passedBy(at events.Moment) bool {
	return at.Seq > 0 && (t.endsAt(at.Seq) || !t.includes(at.Seq, at.Time))
}
