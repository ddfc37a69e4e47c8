package projector

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// demand stores nothing. Each page is worked out on a clone, so it needs the lock only to clone.
func (p *Projector) demand(q *events.DemandQuery) (events.Reply, error) {
	after, err := pageStart[[]byte](q, q.Page)
	if err != nil {
		return nil, err
	}
	state, _ := p.Clone()
	clone := Offline(state)
	under, err := clone.subtree(q.Queue)
	if err != nil {
		return nil, err
	}
	groups := state.Demand(func(queue, partition string) bool { return under(queue) && passes(q.Partition, partition) })
	keys := slices.SortedFunc(maps.Keys(groups), func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	page := scan(func(yield func([]byte, events.Demand) bool) {
		for i := range keys {
			if key := keys[i][:]; bytes.Compare(key, after) > 0 && !yield(key, *groups[keys[i]]) {
				return
			}
		}
	}, q.Limit, func(*events.Demand) bool { return true })
	page.cutToSize()
	return &events.DemandReply{Moment: clone.moment(), Demand: page.rows, Next: page.next(q)}, nil
}
