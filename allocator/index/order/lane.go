package order

import (
	"cmp"
	"math"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// LaneID is the handle of a lane.
type LaneID int32

// lane is the waiting requests of a leaf that have the same [rules.Key]. If its first cannot be placed, none of them can.
//
// A lane that may borrow has a twin on each shared partition, under the leaf's entry there. A twin has no requests of its own.
type lane struct {
	shape  state.ShapeID
	app    state.AppID         // 0 unless the key has an app
	sharer state.UserAccountID // 0 unless the leaf shares by user
	wakes  rules.Wakes

	entry    entryID
	twin     LaneID          // the next one
	requests state.RequestID // the root of their tree
	first    state.RequestID
	since    events.Time // when the longest wait in the lane began
	filed    bool        // in its entry's tree
	asleep   bool
	// compared is the count of growths when it was last found to fit on no node.
	compared uint64
	// stoppedFor is set while it sleeps if a claim has stopped it. It is the expected run that it had then, and user is its first request's.
	stoppedFor events.Duration
	user       string
	// standing is 0, or such that every senior claim binds it. The nodes of its clearing, if it has one, wake it themselves.
	standing state.Standing

	// bundle is the bundle that the lane is in. Only a bundle has an inner tree. See bundle.go.
	bundle, inner LaneID

	parked ParkReason
	visits int8

	key rules.Key // last, since searches do not read it
}

func (l *lane) softWaits() bool { return l.key.Checks&rules.SoftWaits != 0 }

func (l *lane) wokenByApp() bool { return l.wakes&rules.AppFreed != 0 }

// appLanes is the lanes whose keys have one app.
type appLanes struct {
	lanes flat.List[LaneID]
	// wokenByApp counts those that the end of the app's work wakes.
	wokenByApp int32
	bundled    bool
	bundles    flat.List[LaneID]
	// softWaiting counts those in a soft wait. None of them has a priority above topPriority.
	softWaiting, topPriority int32
}

// LaneOf returns the lane of a waiting request.
func (x *Index) LaneOf(id state.RequestID) LaneID { return *x.laneOf.At(id) }

// KeyOf returns the key of a waiting request's lane. If the request is alone there, that may lack its app.
func (x *Index) KeyOf(id state.RequestID) *rules.Key { return &x.lanes.At(x.LaneOf(id)).key }

// newKey works out the key of a request's lane, or the zero key if the request does not wait.
func (x *Index) newKey(r *state.Request) rules.Key {
	if r.Pending() == 0 {
		return rules.Key{}
	}
	checks, reads := rules.AllChecks.ThatApply(x.s, r), rules.ReadsLeaf|rules.ReadsGangSize
	// A fair leaf ranks by app or by user, and SoftWaitingAbove lists by app. A leaf that ranks by user keeps
	// its apps apart too, so that a half-life adds no refiling when their runs are learned.
	leaf := x.s.Leaf(r).Policy
	if leaf.SharesByApp || leaf.SharesByUser || checks&rules.SoftWaits != 0 {
		reads |= rules.ReadsApp
	}
	if leaf.SharesByUser {
		reads |= rules.ReadsUser
	}
	return rules.KeyOf(x.s, r, checks, rules.LimitsFor(x.s, r), reads)
}

// refile moves a request to the lane that it now belongs in, if any.
func (x *Index) refile(id state.RequestID) {
	r, in := x.s.Request(id), x.laneOf.At(id)
	key := x.newKey(r)
	// Only a request that has begun or ceased to wait, has a new size or has other limits can change which users are active.
	if l := x.lanes.At(*in); l.key.GangSize != key.GangSize || l.key.Limits != key.Limits {
		defer x.usersChanged(cmp.Or(l.entry, entryOf(r.Account, false))) // until it has left its lane, that may name an app that is gone
	}
	if *in != 0 {
		l := x.lanes.At(*in)
		if l.key == key && *x.requestTrees.Key(id) == rules.RankInApp(x.s, r) {
			if key.Reserver != 0 {
				x.fileLane(*in) // its claims, or how many it may have, may have changed
			}
			return
		}
		x.requestTrees.Remove(&l.requests, id)
		x.findFirst(*in, id)
		*in = 0
	}
	if key.Spec != nil {
		x.renewStaleKey(key)
		*in = x.laneFor(&key, r)
		x.requestTrees.Insert(&x.lanes.At(*in).requests, id, rules.RankInApp(x.s, r), r.WaitingSince)
		x.findFirst(*in, id)
	}
}

// separate gives an app lanes of its own, now that its runs have been learned. A request that is alone in
// its lane has one already. It keeps its stale key until a like request comes, since an app may have thousands such.
func (x *Index) separate(app *state.App) {
	for id := range x.s.OfApp(app) {
		if x.LaneOf(id) != 0 && !x.requestTrees.IsAlone(id) {
			x.refile(id)
		}
	}
}

// renewStaleKey refiles the request, if any, that [Index.separate] has left under a key like this one.
func (x *Index) renewStaleKey(key rules.Key) {
	if key.Estimate != 0 {
		return
	}
	key.App = 0
	if id := x.lanes.At(x.lanesByKey[key]).first; id != 0 && x.requestTrees.IsAlone(id) && x.s.App(x.s.Request(id).App).Learned {
		x.refile(id)
	}
}

// LaneCount counts the lanes, without their twins.
func (x *Index) LaneCount() int { return len(x.lanesByKey) }

// findFirst brings a lane up to date after a request has joined or left it.
func (x *Index) findFirst(id LaneID, moved state.RequestID) {
	l := x.lanes.At(id)
	first := x.requestTrees.First(l.requests, nil)
	switch {
	case first == 0:
		x.closeLane(id)
	case first == moved || l.first == moved || *x.requestTrees.Summary(l.requests) != l.since:
		l.first = first
		x.fileLane(id)
	}
}

// laneFor returns the lane with a request's key. It opens one if there is none.
func (x *Index) laneFor(key *rules.Key, r *state.Request) LaneID {
	id := x.lanesByKey[*key]
	if id != 0 {
		return id
	}
	l := lane{key: *key, shape: r.Shape, wakes: key.Checks.Wakes()}
	if key.App != 0 {
		l.app = r.App
	}
	if x.s.Leaf(r).Policy.SharesByUser {
		l.sharer = r.UserAccount
	}
	if rules.MayBorrow(x.s, r) {
		for _, account := range x.s.Account(r.Account).Borrows {
			l.entry = entryOf(account, true)
			l.twin = x.lanes.Add(l)
		}
	}
	l.entry = entryOf(r.Account, false)
	id = x.lanes.Add(l)
	x.lanesByKey[*key] = id
	if app := x.apps.At(l.app); l.app != 0 {
		x.appLinks.Append(&app.lanes, id)
		app.wokenByApp += count(l.wokenByApp())
		if app.softWaiting == 0 {
			app.topPriority = math.MinInt32
		}
		app.softWaiting += count(l.softWaits())
	}
	return id
}

func (x *Index) closeLane(id LaneID) {
	l := x.lanes.At(id)
	delete(x.lanesByKey, l.key)
	if app := x.apps.At(l.app); l.app != 0 {
		x.appLinks.Remove(&app.lanes, id)
		app.wokenByApp -= count(l.wokenByApp())
		app.softWaiting -= count(l.softWaits())
		app.bundled = app.bundled && app.lanes.Len > 0
	}
	x.setParkReason(id, notParked)
	for id != 0 {
		l = x.lanes.At(id)
		x.setAsleep(id, false)
		x.takeFromTree(id)
		x.touch(l.entry)
		twin := l.twin
		x.lanes.Remove(id)
		id = twin
	}
}

// fileLane puts a lane and its twins in their trees, at the rank of its first request.
func (x *Index) fileLane(id LaneID) {
	l := x.lanes.At(id)
	first, since := l.first, *x.requestTrees.Summary(l.requests)
	rank := rules.RankOf(x.s, x.s.Request(first))
	if l.softWaits() {
		app := x.apps.At(l.app)
		app.topPriority = max(app.topPriority, rank.Priority)
	}
	// The lane's new first request, or its new claims, may be bound by fewer claims or able to take one over.
	if l.parked == CannotReserve {
		x.setParkReason(id, notParked)
	}
	for ; id != 0; id = x.lanes.At(id).twin {
		x.s.Effort++
		if x.lanes.At(id).stoppedFor != 0 {
			x.setAsleep(id, false)
		}
		x.lanes.At(id).first, x.lanes.At(id).since = first, since
		x.putInTree(id, rank)
	}
}

func (x *Index) summarize(l *lane) summary {
	shape := x.s.Shape(l.shape)
	sum := noLanes
	sum.awake, sum.since, sum.unheldSince = shape.Bound, l.since, l.since
	if r := x.s.Request(l.first); l.key.Reserver != 0 && len(r.Claims) > 0 {
		sum.owns = true
		if reservations := r.Claims[count(r.IsHeld()):]; len(reservations) > 0 {
			sum.reserver = x.s.Claim(reservations[0]).Standing()
		}
	}
	if l.asleep {
		sum.awake, sum.asleep, sum.tags = resource.Nothing, shape.Bound, shape.OwnTags
		sum.shortest, sum.senior, sum.junior = l.stoppedFor, l.standing, l.standing
	} else if l.app != 0 && !x.s.App(l.app).Started() && x.s.Queue(x.s.App(l.app).Queue).Policy.AppsLimited {
		sum.awake[resource.Apps] = 1 // so that a search skips it under a queue that is at its max_running_apps
	}
	x.leaveOut(l, &sum)
	return sum
}

// appChanged updates an app's lanes after one of its allocations has started or, if freed is true, ended.
func (x *Index) appChanged(id state.AppID, freed bool) {
	own := x.apps.At(id)
	if own.lanes.Len == 0 {
		return
	}
	app := x.s.App(id)
	leaf := x.s.Queue(app.Queue).Policy
	fair := leaf.SharesByApp
	// Every lane is filed again if the app may just have started or stopped, or if its share ranks each lane.
	all := leaf.AppsLimited && app.Running <= 1 || fair && !own.bundled
	own.bundled = own.bundled || fair && own.lanes.Len > mostUnbundled
	x.moveBundles(sharer{app: id})
	if !all && (!freed || own.wokenByApp == 0) {
		return
	}
	for laneID := range x.appLinks.All(own.lanes) {
		woken := freed && x.lanes.At(laneID).wokenByApp()
		for l := laneID; woken && l != 0; l = x.lanes.At(l).twin {
			x.setAsleep(l, false)
		}
		if all || woken {
			x.fileLane(laneID)
		}
	}
}

func count(one bool) int32 {
	if one {
		return 1
	}
	return 0
}
