package past

import (
	"fmt"

	"github.com/allot/allot/events"
)

// Target is a valid [events.When] other than the present. It means the same on a server and in a log file.
type Target struct {
	when   events.When
	byTime bool
	seq    uint64
	time   events.Time
}

// NewTarget reads a When that has been checked.
func NewTarget(when events.When) Target {
	t := Target{when: when}
	t.seq, _ = when.Seq()
	t.time, t.byTime = when.Time()
	return t
}

// Takes reports whether an input is at or before the target, given that all before it are.
func (t Target) Takes(seq uint64, stamp events.Time) bool {
	if t.byTime {
		return stamp <= t.time
	}
	return seq <= t.seq
}

// EndsAt reports whether the target is known to take no input after the one with a sequence.
func (t Target) EndsAt(seq uint64) bool { return !t.byTime && seq >= t.seq }

// NotKept is the refusal of a target that is before the earliest moment there is.
func (t Target) NotKept(seq uint64, at events.Time) error {
	return &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf(
		"at: %s is before the earliest moment that is kept, which is input %d at %s", t.when, seq, events.AtTime(at))}
}

// CheckPassed refuses a target that is yet to come, for a log with a last input and a present time.
func (t Target) CheckPassed(last uint64, now events.Time) error {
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
