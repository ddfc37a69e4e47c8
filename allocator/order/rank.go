package order

import (
	"cmp"
	"math"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// requestRank is a request's place in its leaf.
type requestRank struct {
	appShare resource.Ratio // 0 unless the leaf is fair
	priority int32
	turn     uint64 // when its app was born or, in a short leaf, when it is due
	born     uint64
}

// afterIdleApps is the last rank that an app with no share could have.
var afterIdleApps = requestRank{resource.Zero, math.MinInt32, math.MaxUint64, math.MaxUint64}

// compare is negative if r is served before other.
func (r *requestRank) compare(other *requestRank) int {
	if r.appShare != other.appShare {
		if order := r.appShare.Compare(other.appShare); order != 0 {
			return order
		}
	}
	switch {
	case r.priority != other.priority:
		return cmp.Compare(other.priority, r.priority)
	case r.turn != other.turn:
		return cmp.Compare(r.turn, other.turn)
	}
	return cmp.Compare(r.born, other.born)
}

// rankOf returns a request's rank.
func rankOf(s *state.State, r *state.Request) requestRank {
	rank := rankInApp(s, r)
	if s.Leaf(r).Policy.Ordering == events.OrderingFair {
		rank.appShare = s.Share(&s.App(r.App).Used, &s.Total)
	}
	return rank
}

// rankInApp leaves out the app's share, which changes with every grant.
func rankInApp(s *state.State, r *state.Request) requestRank {
	rank := requestRank{resource.Zero, r.Priority, s.App(r.App).Born, r.Born}
	if s.Leaf(r).Policy.Ordering == events.OrderingShort {
		due := r.Submitted + longestDelayMillis
		if r.Estimate > 0 {
			due = min(due, r.Submitted.Add(r.Estimate).Add(r.Estimate).Add(r.Estimate))
		}
		rank.turn = uint64(due)
	}
	return rank
}

// longestDelayMillis is how long later, shorter work may go ahead of a request in a short leaf.
const longestDelayMillis = 48 * 60 * 60 * 1000

// Ahead reports whether a is served before b, which is in the same leaf.
func Ahead(s *state.State, a, b *state.Request) bool {
	rankA, rankB := rankOf(s, a), rankOf(s, b)
	return rankA.compare(&rankB) < 0
}

// tier sums up the first three rules of the order of siblings.
type tier int32

const (
	underGuarantee tier = iota
	atGuarantee
	noGuarantee
	noAccess // added to one of the others
)

// Standing is a queue's place among its siblings, on one partition.
type Standing struct {
	tier        tier
	priority    int
	share, size resource.Ratio
	index       int
	name        string
}

// Compare is negative if st is served before other.
func (st *Standing) Compare(other *Standing) int {
	if st.tier != other.tier || st.priority != other.priority {
		return cmp.Or(cmp.Compare(st.tier, other.tier), cmp.Compare(other.priority, st.priority))
	}
	if order := st.share.Compare(other.share); order != 0 {
		return order
	}
	if order := cmp.Or(other.size.Compare(st.size), cmp.Compare(st.index, other.index)); order != 0 {
		return order
	}
	return strings.Compare(st.name, other.name)
}

// StandingOf returns the standing of a queue with the given books.
func StandingOf(s *state.State, q *state.Queue, p *state.Partition, guarantee, used *resource.Vector) Standing {
	st := Standing{priority: q.Policy.Priority, size: s.Share(guarantee, &p.Total), index: q.Policy.Index, name: q.Path}
	if st.size.Num == 0 {
		st.tier, st.share = noGuarantee, s.Share(used, &p.Total)
	} else if st.share = s.Share(used, guarantee); st.share.Num >= st.share.Den {
		st.tier = atGuarantee
	}
	if !q.Policy.HasAccess(p.Name) {
		st.tier += noAccess
	}
	return st
}

// passStanding orders root's seats: all of the partitions' own work before any
// borrowing, and within each the default partition, then the others by name.
func passStanding(partition string, borrowing bool) Standing {
	st := Standing{share: resource.Zero, size: resource.Zero, name: partition}
	if borrowing {
		st.tier = 1
	}
	if partition != events.DefaultPartition {
		st.index = 1
	}
	return st
}
