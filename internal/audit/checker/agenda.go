package checker

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// agenda has the time by which something must be decided about each of some subjects.
type agenda[K ~string] struct {
	times  map[K]events.Time
	sorted *btree.BTreeG[appointment[K]]
}

type appointment[K ~string] struct {
	at      events.Time
	subject K
}

func newAgenda[K ~string]() agenda[K] {
	before := func(a, b appointment[K]) bool {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.subject, b.subject)) < 0
	}
	return agenda[K]{map[K]events.Time{}, btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})}
}

// set replaces a subject's time. A time of never removes the subject.
func (a agenda[K]) set(subject K, at events.Time) {
	if old, found := a.times[subject]; found {
		delete(a.times, subject)
		a.sorted.Delete(appointment[K]{old, subject})
	}
	if at != never {
		a.times[subject] = at
		a.sorted.Set(appointment[K]{at, subject})
	}
}

// overdue returns the first appointment, and whether its time has come.
func (a agenda[K]) overdue(now events.Time) (appointment[K], bool) {
	first, found := a.sorted.Min()
	return first, found && first.at <= now
}
