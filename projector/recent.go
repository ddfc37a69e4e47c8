package projector

import "github.com/allot/allot/events"

// recentBytes of encoded decisions are some tens of thousands of usual ones.
const recentBytes = 8 << 20

// recent holds the newest decisions, which are all that clients ask for while
// they keep up. Entries are never overwritten, so a reader needs the lock only
// to take a slice of them.
type recent struct {
	entries []entry
	bytes   int
}

type entry struct {
	events.Decision
	bytes int
}

// add takes the decisions of one step, and counts an equal part of their size against each.
func (r *recent) add(decisions []events.Decision, bytes int) {
	for _, d := range decisions {
		r.entries = append(r.entries, entry{d, bytes / len(decisions)})
		r.bytes += bytes / len(decisions)
	}
	for r.bytes > recentBytes {
		r.bytes, r.entries = r.bytes-r.entries[0].bytes, r.entries[1:]
	}
}

// after returns the decisions after n, which is before the last, or false if some are no longer held.
func (r *recent) after(n uint64) ([]entry, bool) {
	if len(r.entries) == 0 || n+1 < r.entries[0].N {
		return nil, false
	}
	return r.entries[n+1-r.entries[0].N:], true
}
