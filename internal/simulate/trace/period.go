package trace

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/events"
)

// Period is the part of a trace that is simulated. Both ends belong to it, and 0 leaves an end open.
type Period struct{ From, To events.Time }

// EndsBefore reports whether a time is after the period.
func (p Period) EndsBefore(at events.Time) bool { return p.To != 0 && at > p.To }

// First returns the earliest time that the trace can be simulated from.
func (t *Trace) First() events.Time {
	if t.Opening != nil {
		return t.Opening.At
	}
	for i := range t.Entries {
		if t.Entries[i].Runs != nil {
			return t.Entries[i].At
		}
	}
	return 0
}

// Last returns the latest time that the trace tells of: a log's last input, or else the earliest by which every job could have ended, or did.
func (t *Trace) Last() events.Time {
	last := t.End
	for i := range t.Entries {
		e := &t.Entries[i]
		last = max(last, e.At)
		if t.Format != LogFile && e.Runs != nil && e.Runs.Other.Lasts != Forever {
			last = max(last, cmp.Or(e.RealStart, &e.At).Add(e.Runs.Other.Lasts))
		}
	}
	return last
}

// CheckPeriod says why the trace cannot be simulated over its period, if it cannot.
func (t *Trace) CheckPeriod() error {
	switch p := t.Period; {
	case p.From > t.Last():
		return fmt.Errorf("it ends at %s, and the period starts after that, at %s", t.Last().Text(), p.From.Text())
	case t.Opening != nil && p.From != 0 && p.From < t.Opening.At:
		return fmt.Errorf("it has been trimmed, and opens at %s; for %s, give the archive's folder", t.Opening.At.Text(), p.From.Text())
	case p.EndsBefore(t.First()):
		return fmt.Errorf("its work starts at %s, and the period ends before that, at %s", t.First().Text(), p.To.Text())
	}
	return nil
}
