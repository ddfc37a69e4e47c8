package allocator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// meanOf converts a weighed past to the mean use that it stands for. It has an entry for each resource of a total.
func meanOf(s *state.State, weighed, total *resource.Vector) events.Resources {
	var mean resource.Vector
	for slot := range weighed.Slots() {
		mean.Set(slot, (weighed.At(slot)+state.PastWeight/2)/state.PastWeight)
	}
	return s.Names.Resources(&mean, total)
}

func pastOfQueue(s *state.State, a *state.Account) events.PastUse {
	total := &s.Partition(a.Partition).Total
	return events.PastUse{
		Queue: s.Queue(a.Queue).Path, Past: meanOf(s, &a.Past, total),
		Used: s.Names.Resources(&a.Used, total), Guarantee: s.Names.Resources(&s.Entitlement(a).Guarantee, total),
	}
}

func pastOfUser(s *state.State, t *state.UserAccount) events.PastUse {
	leaf := s.Account(t.Account)
	total := &s.Partition(leaf.Partition).Total
	return events.PastUse{Queue: s.Queue(leaf.Queue).Path, User: t.User, Past: meanOf(s, &t.Past, total), Used: s.Names.Resources(&t.Used, total)}
}

// mostUsersListed is how many users of a leaf its row shows.
const mostUsersListed = 32

// pastsOfUsers returns the first few users of a leaf's account, the most past use first.
func pastsOfUsers(s *state.State, leaf *state.Account) (pasts []events.PastUse) {
	share := func(id state.UserAccountID) resource.Ratio { return s.Share(&s.UserAccount(id).Past, &s.Total) }
	users := slices.SortedFunc(s.UserAccounts(leaf), func(x, y state.UserAccountID) int {
		return cmp.Or(share(y).Compare(share(x)), strings.Compare(s.UserAccount(x).User, s.UserAccount(y).User))
	})
	for _, id := range users[:min(len(users), mostUsersListed)] {
		pasts = append(pasts, pastOfUser(s, s.UserAccount(id)))
	}
	return pasts
}

// putBehind returns the highest level at which past use has put a waiting request behind other work that waits, or nil.
func (a *Allocator) putBehind(r *state.Request) *events.PutBehind {
	found := a.behindUsers(r)
	for own := a.s.Account(r.Account); own.Parent != 0; own = a.s.Account(own.Parent) {
		found = cmp.Or(a.behindSiblings(own), found)
	}
	return found
}

func (a *Allocator) behindSiblings(own *state.Account) *events.PutBehind {
	if own.Past.IsZero() {
		return nil
	}
	rank := func(account *state.Account, load resource.Vector) *rules.QueueRank {
		return new(rules.QueueRankOf(a.s, a.s.Queue(account.Queue), a.s.Partition(account.Partition), &a.s.Entitlement(account).Guarantee, &load))
	}
	var ahead []*state.Account
	for id := range a.s.Children(a.s.Account(own.Parent)) {
		other := a.s.Account(id)
		if other.Pending > 0 && rank(other, other.Load()).Compare(rank(own, own.Load())) < 0 && rank(other, other.Past).UsesLessThan(rank(own, own.Past)) {
			ahead = append(ahead, other)
		}
	}
	if len(ahead) == 0 {
		return nil
	}
	slices.SortFunc(ahead, func(x, y *state.Account) int { return rank(x, x.Load()).Compare(rank(y, y.Load())) })
	found := &events.PutBehind{HalfLife: a.s.Queue(own.Queue).Policy.OrderedByPast(), Own: pastOfQueue(a.s, own), AheadCount: len(ahead)}
	for _, other := range ahead[:min(len(ahead), mostInTheWay)] {
		found.Ahead = append(found.Ahead, pastOfQueue(a.s, other))
	}
	return found
}

func (a *Allocator) behindUsers(r *state.Request) *events.PutBehind {
	own, leaf := a.s.UserAccount(r.UserAccount), a.s.Leaf(r).Policy
	if own.Past.IsZero() {
		return nil
	}
	past := func(t *state.UserAccount) resource.Ratio { return rules.WeightedShare(a.s, leaf, t.User, t.Past) }
	found, seen := events.PutBehind{HalfLife: *leaf.HalfLife, Own: pastOfUser(a.s, own)}, map[*state.UserAccount]bool{}
	for id := range a.order.Firsts(r.Account, false) {
		other := a.s.UserAccount(a.s.Request(id).UserAccount)
		if other == own {
			break
		}
		if !seen[other] && past(other).Compare(past(own)) < 0 {
			found.AheadCount++
			if len(found.Ahead) < mostInTheWay {
				found.Ahead = append(found.Ahead, pastOfUser(a.s, other))
			}
		}
		seen[other] = true
	}
	if found.AheadCount == 0 {
		return nil
	}
	return &found
}
