package order

import (
	"github.com/tidwall/btree"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// timer is a request's deadline. The zero value is none.
type timer struct {
	at      events.Time
	born    uint64
	request state.RequestID
}

type timers struct{ *btree.BTreeG[timer] }

func newTimers() timers {
	sooner := func(a, b timer) bool { return a.at < b.at || a.at == b.at && a.born < b.born }
	return timers{btree.NewBTreeGOptions(sooner, btree.Options{NoLocks: true})}
}

func (t timers) clone() timers { return timers{t.Copy()} }

func (t timers) replace(before, after timer) {
	if before == after {
		return
	}
	if before.request != 0 {
		t.Delete(before)
	}
	if after.request != 0 {
		t.Set(after)
	}
}

// Earliest returns the earlier of two deadlines, of which 0 is none.
func Earliest(a, b events.Time) events.Time {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
