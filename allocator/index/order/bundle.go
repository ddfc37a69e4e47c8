package order

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// In a fair leaf, every grant changes the rank of all of its app's lanes. The app's lanes of one priority stay next to
// each other, so an app with many lanes keeps them in one bundle for each priority, and only the bundle moves. A bundle
// sits in the leaf's tree like a lane, and has an inner tree of the lanes themselves.
//
// With a half-life, the same holds of a user in place of an app. A user's lanes are then always in bundles.

// mostUnbundled is the number of lanes up to which it is quicker to move them one by one.
const mostUnbundled = 4

// sharer is whose share ranks a lane in a fair leaf: an app or a user.
type sharer struct {
	app  state.AppID
	user state.UserAccountID
}

type bundleKey struct {
	entry entryID
	sharer
	priority int32
	turn     uint64
}

// bundleKeyOf returns the key of the bundle for a lane with some rank. A request that has gone to the back is apart from its app's others.
func bundleKeyOf(l *lane, rank *rules.RequestRank) bundleKey {
	if l.sharer != 0 {
		return bundleKey{l.entry, sharer{user: l.sharer}, rank.Priority, 0}
	}
	return bundleKey{l.entry, sharer{app: l.app}, rank.Priority, rank.Turn}
}

// bundlesOf returns the list of an app's bundles, or of a user's.
func (x *Index) bundlesOf(owner sharer) *flat.List[LaneID] {
	if owner.user != 0 {
		return x.userBundles.At(owner.user)
	}
	return &x.apps.At(owner.app).bundles
}

// putInTree inserts a lane at a rank, or moves it there.
func (x *Index) putInTree(id LaneID, rank rules.RequestRank) {
	l := x.lanes.At(id)
	tree, bundle := &x.entries.At(l.entry).lanes, LaneID(0)
	if l.sharer != 0 || x.apps.At(l.app).bundled {
		bundle = x.bundleFor(bundleKeyOf(l, &rank), rank)
		tree, rank.Share = &x.lanes.At(bundle).inner, resource.Zero
	}
	if l.filed && l.bundle == bundle {
		x.laneTrees.Move(tree, id, rank, x.summarize(l))
	} else {
		x.takeFromTree(id)
		l.filed, l.bundle = true, bundle
		x.laneTrees.Insert(tree, id, rank, x.summarize(l))
	}
	x.sumUpBundle(bundle)
	x.touch(l.entry)
}

func (x *Index) takeFromTree(id LaneID) {
	switch l := x.lanes.At(id); {
	case !l.filed:
	case l.bundle == 0:
		x.laneTrees.Remove(&x.entries.At(l.entry).lanes, id)
	default:
		x.laneTrees.Remove(&x.lanes.At(l.bundle).inner, id)
		x.sumUpBundle(l.bundle)
	}
}

// resummarize updates the summaries after a change to a lane that leaves its rank alone.
func (x *Index) resummarize(id LaneID) {
	l := x.lanes.At(id)
	x.laneTrees.SetSummary(id, x.summarize(l))
	x.sumUpBundle(l.bundle)
	x.touch(l.entry)
}

func (x *Index) bundleFor(key bundleKey, rank rules.RequestRank) LaneID {
	id := x.bundles[key]
	if id == 0 {
		id = x.lanes.Add(lane{app: key.app, sharer: key.user, entry: key.entry})
		x.bundles[key], rank.Born = id, 0
		x.appLinks.Append(x.bundlesOf(key.sharer), id)
		x.laneTrees.Insert(&x.entries.At(key.entry).lanes, id, rank, noLanes)
	}
	return id
}

// sumUpBundle updates a bundle's summary after a change inside it, or removes the bundle if it is empty.
func (x *Index) sumUpBundle(id LaneID) {
	switch b := x.lanes.At(id); {
	case id == 0:
	case b.inner != 0:
		x.laneTrees.SetSummary(id, *x.laneTrees.Summary(b.inner))
	default:
		key := bundleKeyOf(b, x.laneTrees.Key(id))
		delete(x.bundles, key)
		x.appLinks.Remove(x.bundlesOf(key.sharer), id)
		x.laneTrees.Remove(&x.entries.At(b.entry).lanes, id)
		x.lanes.Remove(id)
	}
}

// moveToShare moves a bundle, or a lane that is in no bundle, to the rank of its owner's present share.
func (x *Index) moveToShare(id LaneID) {
	x.s.Effort++
	l, rank := x.lanes.At(id), *x.laneTrees.Key(id)
	if l.sharer != 0 {
		rank.Share = rules.ShareOfUser(x.s, l.sharer)
	} else {
		rank.Share = x.s.Share(&x.s.App(l.app).Used, &x.s.Total)
	}
	x.laneTrees.Move(&x.entries.At(l.entry).lanes, id, rank, *x.laneTrees.Own(id))
}

// userChanged follows a change in what a user has in an account. For borrowed work, that is not the request's own.
func (x *Index) userChanged(account state.AccountID, user string) {
	if id := x.s.FindUserAccount(account, user); id != 0 {
		x.moveBundles(sharer{user: id})
	}
}

// moveBundles follows a change in an app's share, or a user's.
func (x *Index) moveBundles(owner sharer) {
	for bundle := range x.appLinks.All(*x.bundlesOf(owner)) {
		x.moveToShare(bundle)
		x.touch(x.lanes.At(bundle).entry)
	}
}

// firstLane returns an entry's first lane whose summary is wanted, or 0. If wanted is nil, every lane is.
func (x *Index) firstLane(entry entryID, wanted func(*summary) bool) LaneID {
	return x.unbundle(x.laneTrees.First(x.entries.At(entry).lanes, wanted), wanted)
}

// nextLane is like firstLane, among the lanes after a given one.
func (x *Index) nextLane(id LaneID, wanted func(*summary) bool) LaneID {
	x.s.Effort++
	next := x.laneTrees.Next(id, wanted)
	if bundle := x.lanes.At(id).bundle; next == 0 && bundle != 0 {
		next = x.laneTrees.Next(bundle, wanted)
	}
	return x.unbundle(next, wanted)
}

// unbundle returns the first wanted lane from a member of a leaf's tree on, looking inside bundles.
func (x *Index) unbundle(id LaneID, wanted func(*summary) bool) LaneID {
	for ; id != 0 && x.lanes.At(id).inner != 0; id = x.laneTrees.Next(id, wanted) {
		if first := x.laneTrees.First(x.lanes.At(id).inner, wanted); first != 0 {
			return first
		}
	}
	return id
}

func (x *Index) rankOfLane(id LaneID) rules.RequestRank {
	rank := *x.laneTrees.Key(id)
	if bundle := x.lanes.At(id).bundle; bundle != 0 {
		rank.Share = x.laneTrees.Key(bundle).Share
	}
	return rank
}
