package order

import (
	"math"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// LaneID is the handle of a lane.
type LaneID int32

// laneKey has all that a check may depend on. Tenant and app are 0 where no check asks for them.
type laneKey struct {
	account   state.AccountID
	shape     state.ShapeID
	tenant    state.TenantID
	app       state.AppID
	patience  Patience
	debtLimit state.DebtLimit
	gang      int32           // its size
	holder    state.RequestID // a request with a reservation has a lane to itself
	estimate  events.Duration
}

// lane is the waiting requests of a leaf that can all be placed if one can. A
// lane that may borrow has a twin, with no members of its own, at the leaf's
// seat on each shared partition.
type lane struct {
	laneKey
	seat    seatID
	twin    LaneID
	members state.RequestID // the root of their tree
	first   state.RequestID
	since   events.Time // when the member that has waited longest began to
	spreads bool
	posted  bool // in its seat's tree
	asleep  bool
	// bundle is the one that it is in. Only a bundle has an inner tree.
	bundle, inner LaneID

	obstacle Obstacle
	visits   int8
}

// appLanes is the lanes that belong to one app alone.
type appLanes struct {
	lanes     flat.List[LaneID]
	spreading int32
	bundled   bool
	bundles   flat.List[LaneID]
	// declining counts those in a soft wait. None of them has a priority above urgent.
	declining, urgent int32
}

// place is where a waiting request is filed.
type place struct {
	lane              LaneID
	softWait, maxWait timer
}

// filing works out where a request belongs. The key is zero if nothing of it waits.
func (x *Index) filing(id state.RequestID) (key laneKey, softWait, maxWait timer) {
	r := x.s.Request(id)
	if r.Pending() == 0 {
		return key, softWait, maxWait
	}
	patience, changes := PatienceOf(x.s, r)
	if changes != 0 {
		softWait = timer{changes, r.Born, id}
	}
	if r.MaxWait != nil {
		maxWait = timer{r.WaitingSince.Add(*r.MaxWait), r.Born, id}
	}
	key = laneKey{account: r.Account, shape: r.Shape, patience: patience, gang: int32(r.Unit()), estimate: r.Estimate}
	if r.Reservation != nil {
		key.holder = id
	}
	leaf := x.s.Leaf(r).Policy
	if key.debtLimit = r.DebtLimit(); key.debtLimit != 0 || leaf.LimitsUsers() {
		key.tenant = r.Tenant
	}
	if leaf.Ordering == events.OrderingFair || leaf.AppsLimited || patience.declines() || x.s.Shape(r.Shape).Spreads {
		key.app = r.App
	}
	return key, softWait, maxWait
}

// refile moves a request to where it now belongs, which may be nowhere.
func (x *Index) refile(id state.RequestID) {
	key, softWait, maxWait := x.filing(id)
	p := x.places.At(id)
	x.softWaits.replace(p.softWait, softWait)
	x.maxWaits.replace(p.maxWait, maxWait)
	p.softWait, p.maxWait = softWait, maxWait

	r := x.s.Request(id)
	if p.lane != 0 {
		l := x.lanes.At(p.lane)
		if l.laneKey == key && x.members.Key(id).priority == r.Priority {
			return
		}
		x.members.Remove(&l.members, id)
		x.findFirst(p.lane, id)
		p.lane = 0
	}
	if key.account != 0 {
		p.lane = x.laneFor(key)
		x.members.Insert(&x.lanes.At(p.lane).members, id, rankInApp(x.s, r), r.WaitingSince)
		x.findFirst(p.lane, id)
	}
}

// findFirst brings a lane up to date after a member has come or gone.
func (x *Index) findFirst(id LaneID, member state.RequestID) {
	l := x.lanes.At(id)
	first := x.members.First(l.members, nil)
	switch {
	case first == 0:
		x.closeLane(id)
	case first == member || l.first == member || *x.members.Summary(l.members) != l.since:
		l.first = first
		x.post(id)
	}
}

func (x *Index) laneFor(key laneKey) LaneID {
	id := x.lanesByKey[key]
	if id != 0 {
		return id
	}
	var twin LaneID
	if key.patience.Borrowing == MayBorrow {
		for _, account := range x.s.Account(key.account).Borrows {
			twin = x.lanes.Add(lane{laneKey: key, seat: seatOf(account, true), twin: twin})
		}
	}
	id = x.lanes.Add(lane{laneKey: key, seat: seatOf(key.account, false), twin: twin, spreads: x.s.Shape(key.shape).Spreads})
	x.lanesByKey[key] = id
	if app := x.apps.At(key.app); key.app != 0 {
		x.appLinks.Append(&app.lanes, id)
		app.spreading += count(x.lanes.At(id).spreads)
		if app.declining == 0 {
			app.urgent = math.MinInt32
		}
		app.declining += count(key.patience.declines())
	}
	return id
}

func (x *Index) closeLane(id LaneID) {
	l := x.lanes.At(id)
	delete(x.lanesByKey, l.laneKey)
	if app := x.apps.At(l.app); l.app != 0 {
		x.appLinks.Remove(&app.lanes, id)
		app.spreading -= count(l.spreads)
		app.declining -= count(l.patience.declines())
		app.bundled = app.bundled && app.lanes.Len > 0
	}
	x.setObstacle(id, noObstacle)
	for id != 0 {
		l = x.lanes.At(id)
		x.setAsleep(id, false)
		x.takeFromTree(id)
		x.touch(l.seat)
		twin := l.twin
		x.lanes.Remove(id)
		id = twin
	}
}

// post puts a lane and its twins in their trees, at the rank of the first member.
func (x *Index) post(id LaneID) {
	first, since := x.lanes.At(id).first, *x.members.Summary(x.lanes.At(id).members)
	rank := rankOf(x.s, x.s.Request(first))
	if l := x.lanes.At(id); l.patience.declines() {
		app := x.apps.At(l.app)
		app.urgent = max(app.urgent, rank.priority)
	}
	for ; id != 0; id = x.lanes.At(id).twin {
		x.s.Effort++
		x.lanes.At(id).first, x.lanes.At(id).since = first, since
		x.putInTree(id, rank)
	}
}

func (x *Index) summarize(l *lane) summary {
	shape := x.s.Shape(l.shape)
	sum := summary{awake: shape.Bound, asleep: resource.Nothing, since: l.since}
	if l.asleep {
		sum.awake, sum.asleep, sum.tags = resource.Nothing, shape.Bound, shape.OwnTags
	} else if l.app != 0 && !x.s.App(l.app).Started() && x.s.Queue(x.s.App(l.app).Queue).Policy.AppsLimited {
		sum.awake[resource.Apps] = 1
	}
	x.leaveOut(l, &sum)
	return sum
}

// recharge follows a change in what an app runs.
func (x *Index) recharge(id state.AppID, freed bool) {
	own := x.apps.At(id)
	if own.lanes.Len == 0 {
		return
	}
	app := x.s.App(id)
	leaf := x.s.Queue(app.Queue).Policy
	fair := leaf.Ordering == events.OrderingFair
	all := leaf.AppsLimited && app.Running <= 1 || fair && !own.bundled
	own.bundled = own.bundled || fair && own.lanes.Len > mostUnbundled
	for bundle := range x.appLinks.All(own.bundles) {
		x.moveToShare(bundle)
		x.touch(x.lanes.At(bundle).seat)
	}
	if !all && (!freed || own.spreading == 0) {
		return
	}
	for laneID := range x.appLinks.All(own.lanes) {
		// A release can make way on other nodes than its own: any in the same rack, say.
		unspread := freed && x.lanes.At(laneID).spreads
		for l := laneID; unspread && l != 0; l = x.lanes.At(l).twin {
			x.setAsleep(l, false)
		}
		if all || unspread {
			x.post(laneID)
		}
	}
}

func count(one bool) int32 {
	if one {
		return 1
	}
	return 0
}
