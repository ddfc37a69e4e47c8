// Package state has the facts of the cluster: its nodes, queues, requests and allocations, and the totals that sum them up.
//
// It changes only through [State.Apply], which takes a decision as a fact and never checks it, and through
// [State.Advance], [State.Heard] and [State.CountTick], which take the time, a heartbeat and a tick from an input.
// Guarantees and maxes are updated at the next [State.Reshare]. Other packages read records and never write them.
//
// Records refer to each other by handle. Handles are reused, and differ between equal states, so no
// decision may depend on their values.
package state

import (
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// The handles of the records.
type (
	NodeID        int32
	PartitionID   int32
	QueueID       int32
	AccountID     int32
	UserAccountID int32
	AppID         int32
	ShapeID       int32
	RequestID     int32
	AllocationID  int32
	ClaimID       int32
)

// CheckEffort is the effort of checking one node, or of working out one queue's shares or rank.
const CheckEffort = 4

// State is the cluster at one moment.
type State struct {
	Seq uint64      // of the last input
	N   uint64      // of the last decision
	Now events.Time // never decreases

	Shift Shift

	// Version rises whenever anything that a check reads changes, so that answers can be cached against it.
	Version uint64
	// Effort counts the work done so far, in units of about one index lookup. Caches use it to tell when they would pay,
	// and tests bound it. It differs between equal states, so no decision may depend on it.
	Effort int64

	// Rules is the version that made the last decision, or 0 before the first.
	Rules int
	// Opened is true once the log has an opened or an upgraded decision.
	Opened bool

	// LearnsNothing is set only in a forecast's clone, while it ends work at a time that was a guess.
	LearnsNothing bool
	// These are set only in a trial: see [State.SupposePassing].
	Passing              *Request
	runningBeforePassing int64

	// config is exactly as it was recorded. Policy adds the defaults of any keys that are newer than it.
	config *events.Config
	Policy *Policy
	Names  resource.Names
	// Total and Used cover the whole cluster.
	Total, Used resource.Vector
	VetoCost    VetoCost
	Ticks       Ticks
	Pricing     Pricing

	nodes        flat.Table[NodeID, Node]
	nodesByName  map[string]NodeID
	nodesInOrder *btree.Map[string, NodeID]
	liveNodes    flat.List[NodeID] // the longest silent first
	nodeLinks    flat.Links[NodeID]

	lostNodes, lostInMaintenance *btree.BTreeG[lostNode]
	downNodes                    *btree.BTreeG[*DownNode]

	partitions       flat.Table[PartitionID, Partition]
	partitionsByName map[string]PartitionID
	withNodes        flat.List[PartitionID]
	partitionLinks   flat.Links[PartitionID]
	outdated         outdated

	queues       flat.Table[QueueID, Queue]
	queuesByPath map[string]QueueID

	accounts      flat.Table[AccountID, Account]
	accountsByKey map[accountKey]AccountID
	accountLinks  flat.Links[AccountID]

	userAccounts      flat.Table[UserAccountID, UserAccount]
	userAccountsByKey map[userAccountKey]UserAccountID
	userAccountLinks  flat.Links[UserAccountID]

	apps      flat.Table[AppID, App]
	appsByKey map[appKey]AppID
	spreads   map[spreadKey]int32
	shared    sharedValues

	shapes      flat.Table[ShapeID, Shape]
	shapesByKey map[string]ShapeID

	requests     flat.Table[RequestID, Request]
	requestsByID map[events.RequestID]RequestID
	lastFound    RequestID
	allRequests  flat.List[RequestID] // the oldest first
	requestLinks flat.Links[RequestID]
	appLinks     flat.Links[RequestID]

	allocations      flat.Table[AllocationID, Allocation]
	allocationsByKey map[allocationKey]AllocationID
	onNodeLinks      flat.Links[AllocationID]
	ofRequestLinks   flat.Links[AllocationID]
	inAccountLinks   flat.Links[AllocationID]
	endings          endings
	stopping         flat.List[AllocationID]
	stoppingLinks    flat.Links[AllocationID]

	claims                     flat.Table[ClaimID, Claim]
	allClaims                  flat.List[ClaimID]
	claimLinks, leafClaimLinks flat.Links[ClaimID]

	debts          map[string]events.Time // by user
	lastDebtPaidAt events.Time

	serials uint64 // the last serial number that was given out

	ended   endedRequests
	history history

	tasks          *btree.BTreeG[taskEntry]
	edges          *btree.BTreeG[edge]
	bookings       []*Booking
	bookingsByNode map[string][]*Booking
	// closings counts the windows and bookings that are ahead, by when they begin.
	closings  *btree.Map[events.Time, int]
	setAsides map[string]SetAsides // by user
	pasts     map[PastKey]*Past
	// nextFade is when the first of their periods ends, or 0.
	nextFade events.Time

	changes Changes
}

// New returns an empty cluster with the given config.
func New(config *events.Config) *State {
	return &State{
		config:            config,
		Policy:            NewPolicy(config),
		Names:             resource.CommonNames(),
		nodesByName:       map[string]NodeID{},
		nodesInOrder:      new(btree.Map[string, NodeID]),
		lostNodes:         newLostNodes(),
		lostInMaintenance: newLostNodes(),
		downNodes:         newDownNodes(),
		partitionsByName:  map[string]PartitionID{},
		queuesByPath:      map[string]QueueID{},
		accountsByKey:     map[accountKey]AccountID{},
		userAccountsByKey: map[userAccountKey]UserAccountID{},
		appsByKey:         map[appKey]AppID{},
		spreads:           map[spreadKey]int32{},
		shared:            newSharedValues(),
		shapesByKey:       map[string]ShapeID{},
		requestsByID:      map[events.RequestID]RequestID{},
		allocationsByKey:  map[allocationKey]AllocationID{},
		endings:           newEndings(),
		history:           newHistory(),
		tasks:             newTasks(),
		edges:             newEdges(),
		closings:          new(btree.Map[events.Time, int]),
		pasts:             map[PastKey]*Past{},
		setAsides:         map[string]SetAsides{},
		debts:             map[string]events.Time{},
		ended:             endedRequests{new(btree.Map[events.RequestID, *Ended]), new(btree.Map[uint64, *Ended])},
	}
}

// Clone returns a copy that shares only what never changes.
func (s *State) Clone() *State {
	c := *s
	c.nodes, c.nodeLinks = s.nodes.Clone(), s.nodeLinks.Clone()
	c.nodesByName, c.nodesInOrder = maps.Clone(s.nodesByName), s.nodesInOrder.Copy()
	c.lostNodes, c.lostInMaintenance = s.lostNodes.Copy(), s.lostInMaintenance.Copy()
	c.downNodes = s.downNodes.Copy()
	c.partitions, c.partitionsByName = s.partitions.Clone(), maps.Clone(s.partitionsByName)
	c.partitionLinks = s.partitionLinks.Clone()
	c.outdated.partitions, c.outdated.parents = slices.Clone(s.outdated.partitions), slices.Clone(s.outdated.parents)
	c.queues, c.queuesByPath = s.queues.Clone(), maps.Clone(s.queuesByPath)
	c.accounts, c.accountsByKey, c.accountLinks = s.accounts.Clone(), maps.Clone(s.accountsByKey), s.accountLinks.Clone()
	c.userAccounts, c.userAccountsByKey, c.userAccountLinks = s.userAccounts.Clone(), maps.Clone(s.userAccountsByKey), s.userAccountLinks.Clone()
	c.apps, c.appsByKey, c.spreads = s.apps.Clone(), maps.Clone(s.appsByKey), maps.Clone(s.spreads)
	c.shared = s.shared.clone()
	c.shapes, c.shapesByKey = s.shapes.Clone(), maps.Clone(s.shapesByKey)
	c.requests, c.requestsByID = s.requests.Clone(), maps.Clone(s.requestsByID)
	c.requestLinks, c.appLinks = s.requestLinks.Clone(), s.appLinks.Clone()
	c.allocations, c.allocationsByKey = s.allocations.Clone(), maps.Clone(s.allocationsByKey)
	c.onNodeLinks, c.ofRequestLinks = s.onNodeLinks.Clone(), s.ofRequestLinks.Clone()
	c.inAccountLinks, c.endings, c.stoppingLinks = s.inAccountLinks.Clone(), s.endings.clone(), s.stoppingLinks.Clone()
	c.claims, c.claimLinks, c.leafClaimLinks = s.claims.Clone(), s.claimLinks.Clone(), s.leafClaimLinks.Clone()
	c.debts, c.ended = maps.Clone(s.debts), s.ended.clone()
	c.Pricing.Classes, c.history = slices.Clone(s.Pricing.Classes), s.history.clone()
	c.tasks, c.edges, c.closings, c.pasts = s.tasks.Copy(), s.edges.Copy(), s.closings.Copy(), s.clonePasts()
	c.setAsides = maps.Clone(s.setAsides)
	return &c
}

// Advance moves on to an input, at a log time. It reports whether past use has faded, which changes the order at the next [State.Reshare].
func (s *State) Advance(seq uint64, at events.Time) (faded bool) {
	if len(s.debts) > 0 && at >= s.NextSecond() {
		maps.DeleteFunc(s.debts, func(_ string, paidAt events.Time) bool { return paidAt <= s.Now })
	}
	s.Seq, s.Now = seq, max(s.Now, at)
	s.Version++
	return s.fade()
}

// Objects counts the nodes, requests and allocations.
func (s *State) Objects() int { return s.nodes.Len() + s.requests.Len() + s.allocations.Len() }

// Share returns the largest ratio of part to whole, among the resources that the calculator counts.
func (s *State) Share(part, whole *resource.Vector) resource.Ratio {
	if s.Policy.Calculator != events.CalculatorMemory {
		return resource.Largest(part, whole)
	}
	if memory := whole.At(resource.Memory); memory > 0 {
		return resource.Ratio{Num: part.At(resource.Memory), Den: memory}
	}
	return resource.Zero
}

// nextSerial returns a number for a new record. Unlike a handle, it is never reused, so a cache may keep it.
func (s *State) nextSerial() uint64 {
	s.serials++
	return s.serials
}
