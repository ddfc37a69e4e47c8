package projector

import "github.com/allot/allot/events"

// recentBytes bounds the encoded size of the recent decisions. It is enough for tens of thousands of typical ones.
const recentBytes = 8 << 20

// recent holds the newest decisions, so that clients that keep up are served from memory. Entries are
// never overwritten, so a reader needs the lock only to take a slice of them.
type recent struct {
	entries []entry
	bytes   int
}

type entry struct {
	events.Decision
	bytes int
}

// add appends the decisions of one step, and charges each an equal share of their total size.
func (r *recent) add(decisions []events.Decision, bytes int) {
	for _, d := range decisions {
		r.entries = append(r.entries, entry{d, bytes / len(decisions)})
		r.bytes += bytes / len(decisions)
	}
	for r.bytes > recentBytes {
		r.bytes, r.entries = r.bytes-r.entries[0].bytes, r.entries[1:]
	}
}

// after returns the decisions after n, or false if some have been evicted. n must be less than the newest decision's.
func (r *recent) after(n uint64) ([]entry, bool) {
	if len(r.entries) == 0 || n+1 < r.entries[0].N {
		return nil, false
	}
	return r.entries[n+1-r.entries[0].N:], true
}
