// Package order keeps the waiting requests in the order that they are served, and finds the first that
// might be placed without looking at the others.
//
// Requests that no rule can tell apart share a lane, and only the first of a lane is tried. Each leaf has a tree of
// its lanes, and each parent has a tree of entries for its children. Every subtree knows the smallest ask in it, so a
// search skips whatever is too large for the free room or for a queue's max.
//
// A lane that passes those bounds and still fits on no node is put to sleep. It is then compared only
// with the nodes that gain room. See [rules.Wakes].
//
// All of this is derived from the state, and none of it changes an answer.
package order

import (
	"maps"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Index is the order of one state's waiting requests.
type Index struct {
	s *state.State

	laneOf       flat.Column[state.RequestID, LaneID]
	requestTrees flat.Forest[state.RequestID, rules.RequestRank, events.Time] // a tree for each lane; the summary is the start of the longest wait

	lanes          flat.Table[LaneID, lane]
	lanesByKey     map[rules.Key]LaneID
	laneTrees      flat.Forest[LaneID, rules.RequestRank, summary]
	apps           flat.Column[state.AppID, appLanes]
	appLinks       flat.Links[LaneID]
	bundles        map[bundleKey]LaneID
	userBundles    flat.Column[state.UserAccountID, flat.List[LaneID]]
	parked         [parkReasons]flat.List[LaneID]
	parkedLinks    flat.Links[LaneID]
	overLimitLinks flat.Links[LaneID]

	entries       flat.Column[entryID, entry]
	entryTrees    flat.Forest[entryID, rules.QueueRank, summary]
	roots         entryID                     // the tree of root's entries
	stale         []entryID                   // entries whose rank or summary may be out of date
	templates     map[entryID]*templateLeaves // by parent
	templateTrees flat.Forest[entryID, templateRank, templateSummary]
	fair          flat.List[entryID]
	fairLinks     flat.Links[entryID]

	sleepers      flat.List[LaneID]
	sleeperLinks  flat.Links[LaneID]
	lightSleepers int
	// stoppedByClaims has, for each user, the sleeping lanes that a claim has stopped.
	stoppedByClaims map[string]flat.List[LaneID]
	lenders         []lender // scratch space for a search
	stoppedLinks    flat.Links[LaneID]
	// grown has the nodes that sleeping lanes are compared with, the latest last. For each, grownAt has the count of growths then.
	grown   []state.NodeID
	grownAt []uint64
	growths uint64
}

// New indexes a state.
func New(s *state.State) *Index {
	x := &Index{
		s:               s,
		requestTrees:    flat.NewForest[state.RequestID]((*rules.RequestRank).Compare, func(into, from *events.Time) { *into = min(*into, *from) }),
		lanesByKey:      map[rules.Key]LaneID{},
		stoppedByClaims: map[string]flat.List[LaneID]{},
		bundles:         map[bundleKey]LaneID{},
		laneTrees:       flat.NewForest[LaneID]((*rules.RequestRank).Compare, (*summary).merge),
		entryTrees:      flat.NewForest[entryID]((*rules.QueueRank).Compare, (*summary).merge),
		templates:       map[entryID]*templateLeaves{},
		templateTrees:   flat.NewForest[entryID]((*templateRank).compare, (*templateSummary).merge),
	}
	for id := range s.Requests() {
		if s.Request(id).Pending() > 0 {
			x.refile(id)
		}
	}
	x.refresh()
	return x
}

// Clone returns a copy of the index, for a clone of its state.
func (x *Index) Clone(s *state.State) *Index {
	c := *x
	c.s = s
	c.laneOf, c.requestTrees = x.laneOf.Clone(), x.requestTrees.Clone()
	c.lanes, c.lanesByKey, c.laneTrees = x.lanes.Clone(), maps.Clone(x.lanesByKey), x.laneTrees.Clone()
	c.apps, c.appLinks, c.userBundles = x.apps.Clone(), x.appLinks.Clone(), x.userBundles.Clone()
	c.bundles, c.parkedLinks, c.overLimitLinks = maps.Clone(x.bundles), x.parkedLinks.Clone(), x.overLimitLinks.Clone()
	c.entries, c.entryTrees, c.stale = x.entries.Clone(), x.entryTrees.Clone(), nil
	c.templates, c.templateTrees, c.fairLinks = make(map[entryID]*templateLeaves, len(x.templates)), x.templateTrees.Clone(), x.fairLinks.Clone()
	for parent, m := range x.templates {
		c.templates[parent] = &templateLeaves{slices.Clone(m.trees), m.limit}
	}
	c.sleeperLinks, c.grown, c.grownAt = x.sleeperLinks.Clone(), slices.Clone(x.grown), slices.Clone(x.grownAt)
	c.stoppedByClaims, c.stoppedLinks = maps.Clone(x.stoppedByClaims), x.stoppedLinks.Clone()
	c.lenders = nil
	return &c
}

// Observe updates the index after a decision.
func (x *Index) Observe(c *state.Changes) {
	if c.Request != 0 {
		x.refile(c.Request)
	}
	if c.ClaimsChanged {
		x.touchAccountsOf(x.s.Request(c.Request))
	}
	if c.Claim != 0 && x.s.Claim(c.Claim).Kind != state.Clearing || c.Reranked {
		x.unbindAhead(x.s.Request(c.Request))
	}
	if c.LearnedApp != 0 {
		x.separate(x.s.App(c.LearnedApp))
	}
	x.wakeShorter(&c.Relearned)
	if c.App != 0 {
		x.appChanged(c.App, c.Freed)
	}
	if c.Account != 0 && len(x.bundles) > 0 {
		x.userChanged(c.Account, x.s.Request(c.Request).ID.User())
	}
	if c.Account != 0 && x.roots != 0 {
		x.usersChanged(entryOf(c.Account, false))
		x.touch(entryOf(c.Account, false))
		x.touch(entryOf(c.Account, true))
	}
	if c.Freed || c.Described {
		x.noteGrowth(c.Node, c.Described)
	}
	if c.Described || c.Unclaimed != nil || c.Reranked {
		x.BringBack(CannotReserve)
	}
	if c.Described {
		x.BringBack(NeverFits)
		x.BringBack(overUserLimit)
	}
	x.refresh()
}

// touchAccountsOf follows a change in what a request has reserved, which counts in the order of queues.
func (x *Index) touchAccountsOf(r *state.Request) {
	for _, account := range x.s.AccountsOf(r) {
		x.touch(entryOf(account, false))
		x.touch(entryOf(account, true))
	}
}
