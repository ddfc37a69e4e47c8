package rules

import (
	"sort"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Growth counts the waiting work that could start if the cluster grew without end, and no work ended. [Cluster.MoreNodesHelp]
// takes each request alone. A Growth charges them together, on top of what runs, against the limits that more nodes do not lift.
// It changes nothing in the state.
type Growth struct {
	c       *Cluster
	started map[state.RequestID]int
	seated  map[seatsKey]int
	// underMax has only the resources of which an account has a ceiling.
	underMax map[accountResource]int64
	byUser   map[accountUser]resource.Vector
	formulas map[accountShape]*userFormula
	apps     map[state.AppID]bool
	appsIn   map[*state.Queue]int
	heads    map[state.AccountID]*state.Request
}

type (
	accountResource struct {
		account state.AccountID
		name    string
	}
	accountUser struct {
		account state.AccountID
		user    string
	}
	accountShape struct {
		account state.AccountID
		shape   state.ShapeID
	}
	// seatsKey is equal for requests that compete for the same few seats.
	seatsKey struct {
		Key
		partition state.PartitionID
	}
)

// NewGrowth returns a Growth in which nothing has started.
func (c *Cluster) NewGrowth() *Growth {
	return &Growth{
		c: c, started: map[state.RequestID]int{}, seated: map[seatsKey]int{}, underMax: map[accountResource]int64{},
		byUser: map[accountUser]resource.Vector{}, formulas: map[accountShape]*userFormula{},
		apps: map[state.AppID]bool{}, appsIn: map[*state.Queue]int{}, heads: map[state.AccountID]*state.Request{},
	}
}

// Started counts the allocations of a request that have been charged.
func (g *Growth) Started(r *state.Request) int { return g.started[r.Handle] }

// Headroom returns how many more of a request's allocations could be charged to an account. It may be more than the request wants.
// If that is too few for a start, it also returns the limits that say so.
func (g *Growth) Headroom(r *state.Request, account state.AccountID) (allocations int, stops []events.Limit) {
	if lost := g.c.LostAccess(r); lost != nil {
		return 0, lost
	}
	h := headroom{left: g.seatsLeft(r, account), unit: r.GangSize()}
	g.applyMaxRunning(&h, r)
	g.applyMaxes(&h, r, account)
	if userLimit.appliesTo(g.c.State, r) {
		g.applyUserLimit(&h, r, account)
	}
	if maxRunningApps.appliesTo(g.c.State, r) {
		g.applyAppLimits(&h, r)
	}
	if head := g.heads[r.Account]; head != nil && Ahead(g.c.State, head, r) {
		h.lower(0, func() events.Limit { return strictOrderReason(g.c, head) })
	}
	if h.left < h.unit {
		return 0, h.stops
	}
	return h.left, nil
}

// headroom is the least that any limit allows, and the limits that allow less than a unit, which is a whole gang or one allocation.
type headroom struct {
	left, unit int
	stops      []events.Limit
}

func (h *headroom) lower(left int64, reason func() events.Limit) {
	h.left = int(min(int64(h.left), left))
	if left < int64(h.unit) {
		h.stops = append(h.stops, reason())
	}
}

// Charge counts some allocations of a request as started.
func (g *Growth) Charge(r *state.Request, account state.AccountID, allocations int) {
	c := g.c
	g.started[r.Handle] += allocations
	if key, seats := g.seats(r, account); seats < state.NoLimit {
		g.seated[key] += allocations
	}
	for m := range c.ceilings(r, account) {
		g.underMax[accountResource{m.account, m.Name}] += m.Amount * int64(allocations)
	}
	if c.Leaf(r).Policy.LimitsUsers() {
		user := accountUser{account, r.ID.User()}
		g.byUser[user] = g.byUser[user].Plus(&c.Shape(r.Shape).Ask, int64(allocations))
	}
	if c.Leaf(r).Policy.AppsLimited && !g.hasStarted(r.App) {
		g.apps[r.App] = true
		for q := c.Leaf(r); q.Policy.AppsLimited; q = c.Queue(q.Parent) {
			g.appsIn[q]++
		}
	}
}

// Exhausted notes that no more of a request can start. In a strict leaf, it may then be the head, and stop those behind it.
func (g *Growth) Exhausted(r *state.Request) {
	if !InStrictLeaf(g.c.State, r) || g.heads[r.Account] != nil || g.Started(r) == r.Wanted() {
		return
	}
	apps := headroom{unit: 1}
	g.applyAppLimits(&apps, r)
	if len(apps.stops) == 0 && (g.c.Index.EverFits(r) || g.c.MoreNodesHelp(r, r.Account)) {
		g.heads[r.Account] = r
	}
}

func (g *Growth) seats(r *state.Request, account state.AccountID) (key seatsKey, seats int) {
	partition := g.c.Account(account).Partition
	if seats = g.c.Index.SeatsWithMoreNodes(r, partition); seats < state.NoLimit {
		key = seatsKey{KeyOf(g.c.State, r, ChecksWokenBy(AppFreed).ThatApply(g.c.State, r), 0, 0), partition}
	}
	return key, seats
}

func (g *Growth) seatsLeft(r *state.Request, account state.AccountID) int {
	key, seats := g.seats(r, account)
	return seats - g.seated[key]
}

func (g *Growth) applyMaxRunning(h *headroom, r *state.Request) {
	if running := int(r.Running) + g.Started(r); r.MaxRunning > 0 && running >= int(r.MaxRunning) {
		h.lower(0, func() events.Limit { return maxRunningReason(g.c, r, running) })
	}
}

func (g *Growth) applyMaxes(h *headroom, r *state.Request, leaf state.AccountID) {
	for m := range g.c.ceilings(r, leaf) {
		a := g.c.Account(m.account)
		used := a.Used.At(m.Slot) + g.underMax[accountResource{m.account, m.Name}]
		h.lower((m.limit-used)/m.Amount, func() events.Limit {
			m.Amount *= int64(h.unit)
			return maxReason(g.c, a, m.Need, used, m.limit)
		})
	}
}

// applyUserLimit allows the grant that takes the user past the limit, as the rule does.
func (g *Growth) applyUserLimit(h *headroom, r *state.Request, account state.AccountID) {
	f, ask, user := g.formula(r, account), &g.c.Shape(r.Shape).Ask, r.ID.User()
	used := g.byUser[accountUser{account, user}].Plus(&g.c.userAccountIn(r, account).Used, 1)
	limit, wanted := f.limit(user, 0, resource.Unlimited), r.Wanted()/h.unit
	grants := sort.Search(wanted+1, func(earlier int) bool { return f.shareOf(new(used.Plus(ask, int64(earlier*h.unit)))) > limit })
	if grants <= wanted {
		h.lower(int64(grants*h.unit), func() events.Limit { return f.reason(r, account, &used, limit) })
	}
}

// formula takes the new nodes to be like the present ones, and to bring whatever else the request needs.
func (g *Growth) formula(r *state.Request, account state.AccountID) *userFormula {
	key := accountShape{account, r.Shape}
	if g.formulas[key] == nil {
		total, ask := resource.Vector{}.Plus(&g.c.Partition(g.c.Account(account).Partition).Total, 1), &g.c.Shape(r.Shape).Ask
		for slot := range ask.Len() {
			total.Set(slot, max(total.At(slot), ask.At(slot)))
		}
		g.formulas[key] = new(g.c.vastUserFormula(r, account, &total))
	}
	return g.formulas[key]
}

func (g *Growth) applyAppLimits(h *headroom, r *state.Request) {
	for q := g.c.Leaf(r); q.Policy.AppsLimited && !g.hasStarted(r.App); q = g.c.Queue(q.Parent) {
		if running := int(q.RunningApps) + g.appsIn[q]; running >= q.Policy.MaxApps {
			h.lower(0, func() events.Limit { return appLimitReason(q, running) })
		}
	}
}

func (g *Growth) hasStarted(app state.AppID) bool { return g.apps[app] || g.c.App(app).Started() }
