package rules

import (
	"cmp"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// RequestRank is a request's place in its leaf's order.
type RequestRank struct {
	// Share is 0 except in a fair leaf. There it is the app's dominant share of the cluster or, with a half-life, the user's.
	Share    resource.Ratio
	Priority int32
	// UserBorn is set if Share is the user's. It keeps a user's requests together.
	UserBorn uint64
	// Turn is when the app was created, or the request last went to the back. In a short leaf it is the time of submission plus three times the estimate.
	Turn uint64
	Born uint64
}

// Compare is negative if r is served before other.
func (r *RequestRank) Compare(other *RequestRank) int {
	if r.Share != other.Share {
		if order := r.Share.Compare(other.Share); order != 0 {
			return order
		}
	}
	switch {
	case r.Priority != other.Priority:
		return cmp.Compare(other.Priority, r.Priority)
	case r.UserBorn != other.UserBorn:
		return cmp.Compare(r.UserBorn, other.UserBorn)
	case r.Turn != other.Turn:
		return cmp.Compare(r.Turn, other.Turn)
	}
	return cmp.Compare(r.Born, other.Born)
}

// RankOf returns a request's rank.
func RankOf(s *state.State, r *state.Request) RequestRank {
	rank := RankInApp(s, r)
	if leaf := s.Leaf(r).Policy; leaf.SharesByApp {
		rank.Share = s.Share(&s.App(r.App).Used, &s.Total)
	} else if leaf.SharesByUser {
		rank.Share = ShareOfUser(s, r.UserAccount)
	}
	return rank
}

// ShareOfUser returns what orders a user in a fair leaf with a half-life.
func ShareOfUser(s *state.State, id state.UserAccountID) resource.Ratio {
	t := s.UserAccount(id)
	return WeightedShare(s, s.Queue(s.Account(t.Account).Queue).Policy, t.User, t.Used.Plus(&t.Past, 1))
}

// WeightedShare returns the dominant share of the cluster that some use is, over a user's weight in a leaf. A weight of 0 comes last.
func WeightedShare(s *state.State, leaf *state.QueuePolicy, user string, use resource.Vector) resource.Ratio {
	share := s.Share(&use, &s.Total)
	switch weight, given := leaf.WeightOf(user); {
	case !given:
	case weight.Millionths() == 0:
		return resource.Ratio{Num: resource.Unlimited, Den: 1}
	default:
		share.Num = resource.Ratio{Num: million, Den: weight.Millionths()}.Floor(share.Num)
	}
	return share
}

// longestDelayMillis is how long later, shorter work may go ahead of a request in a short leaf.
const longestDelayMillis = 48 * 60 * 60 * 1000

// RankInApp leaves out the share, which changes with every grant.
func RankInApp(s *state.State, r *state.Request) RequestRank {
	rank := RequestRank{Share: resource.Zero, Priority: r.Priority, Turn: max(s.App(r.App).Born, r.Rejoined), Born: r.Born}
	if leaf := s.Leaf(r).Policy; leaf.SharesByUser {
		rank.UserBorn = s.UserAccount(r.UserAccount).Born
	} else if leaf.Ordering == events.OrderingShort {
		due := r.Arrived() + longestDelayMillis
		if r.Estimate > 0 {
			due = min(due, r.Arrived().Add(r.Estimate).Add(r.Estimate).Add(r.Estimate))
		}
		rank.Turn = uint64(due)
	}
	return rank
}

// Ahead reports whether a is served before b, which is in the same leaf.
func Ahead(s *state.State, a, b *state.Request) bool {
	rankA, rankB := RankOf(s, a), RankOf(s, b)
	return rankA.Compare(&rankB) < 0
}

// tier is the first thing that sibling queues are ordered by.
type tier int32

const (
	underGuarantee tier = iota
	atGuarantee
	noGuarantee
	noAccess // added to one of the others
)

// QueueRank is a queue's place among its siblings, on one partition.
type QueueRank struct {
	tier        tier
	priority    int
	share, size resource.Ratio
	index       int
	name        string
}

// Compare is negative if q is served before other.
func (q *QueueRank) Compare(other *QueueRank) int {
	if q.tier != other.tier || q.priority != other.priority {
		return cmp.Or(cmp.Compare(q.tier, other.tier), cmp.Compare(other.priority, q.priority))
	}
	if order := q.share.Compare(other.share); order != 0 {
		return order
	}
	if order := cmp.Or(other.size.Compare(q.size), cmp.Compare(q.index, other.index)); order != 0 {
		return order
	}
	return strings.Compare(q.name, other.name)
}

// UsesLessThan compares the shares alone.
func (q *QueueRank) UsesLessThan(other *QueueRank) bool { return q.share.Compare(other.share) < 0 }

// IsIdle reports whether the queue has a guarantee, and neither uses nor reserves any of it, and has no past use.
func (q *QueueRank) IsIdle() bool { return q.tier == 0 && q.share.Num == 0 }

// MayPrecedeIdle is false only if no idle sibling, with some priority or more, can be served after the queue.
func (q *QueueRank) MayPrecedeIdle(leastPriority int) bool {
	return q.IsIdle() || q.tier == 0 && q.priority > leastPriority
}

// QueueRankOf returns the rank of a queue with the given guarantee and [state.Account.Load].
func QueueRankOf(s *state.State, q *state.Queue, p *state.Partition, guarantee, load *resource.Vector) QueueRank {
	rank := QueueRank{priority: q.Policy.Priority, size: s.Share(guarantee, &p.Total), index: q.Policy.Index, name: q.Path}
	if rank.size.Num == 0 {
		rank.tier, rank.share = noGuarantee, s.Share(load, &p.Total)
	} else {
		rank.share = s.Share(load, guarantee)
		if rank.share.Compare(fullShare(q.Policy)) >= 0 {
			rank.tier = atGuarantee
		}
	}
	if !q.Policy.HasAccess(p.Name) {
		rank.tier += noAccess
	}
	return rank
}

// fullShare is the share of a queue that uses its whole guarantee and, if its past counts, always has.
func fullShare(q *state.QueuePolicy) resource.Ratio {
	if q.OrderedByPast() != 0 {
		return resource.Ratio{Num: state.PastWeight + 1, Den: 1}
	}
	return resource.Ratio{Num: 1, Den: 1}
}

// RootRank orders the partitions: the default one, then the others by name. Borrowers come after all of those, in the same order.
func RootRank(partition string, borrowing bool) QueueRank {
	rank := QueueRank{share: resource.Zero, size: resource.Zero, name: partition}
	if borrowing {
		rank.tier = 1
	}
	if partition != events.DefaultPartition {
		rank.index = 1
	}
	return rank
}
