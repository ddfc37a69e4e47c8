package projector

import "github.com/allot/allot/events"

// recentBytes bounds the encoded size of the recent decisions. It is enough for tens of thousands of typical ones.
const recentBytes = 8 << 20

// recent holds the newest decisions, so that clients that keep up are served from memory. They are
// never overwritten, so a reader needs the lock only to take a slice of them.
type recent struct {
	decisions []events.Decision
	sizes     []int // of each decision
	bytes     int
}

// add appends the decisions of one step, and charges each an equal share of their total size.
func (r *recent) add(decisions []events.Decision, bytes int) {
	r.decisions = append(r.decisions, decisions...)
	for range decisions {
		r.sizes = append(r.sizes, bytes/len(decisions))
		r.bytes += bytes / len(decisions)
	}
	for r.bytes > recentBytes {
		r.bytes -= r.sizes[0]
		r.decisions, r.sizes = r.decisions[1:], r.sizes[1:]
	}
}

// after returns the decisions after n, or false if some have been evicted. n must be less than the newest decision's.
func (r *recent) after(n uint64) ([]events.Decision, bool) {
	if len(r.decisions) == 0 || n+1 < r.decisions[0].N {
		return nil, false
	}
	return r.decisions[n+1-r.decisions[0].N:], true
}
