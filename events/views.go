package events

// QueueView is one queue on one partition.
type QueueView struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition"`
	Leaf      bool   `json:"leaf"`
	// Access is true if the queue, or one under it, may name the partition.
	Access bool `json:"access"`
	// Stopped is true if the queue takes no new requests, by its own state or that of a queue above it.
	Stopped   bool      `json:"stopped,omitempty"`
	Guarantee Resources `json:"guarantee"`
	// Max is the limit that is enforced. It is 0 where the queue can run nothing.
	Max  Resources `json:"max"`
	Used Resources `json:"used"`
	// Reserved is what is kept for requests that wait.
	Reserved Resources `json:"reserved,omitempty"`
	// Running and Pending count allocations.
	Running int `json:"running"`
	Pending int `json:"pending"`
	// Blocked counts the allocations of blocked requests, which are not in Pending.
	Blocked int `json:"blocked,omitempty"`
	// PastUse is set if a half_life orders the queue among its siblings. It is as in [PastUse.Past].
	PastUse Resources `json:"past_use,omitempty"`
	// Users has the first few users of a fair leaf with a half_life, among those with work there. The most past use comes first.
	Users []PastUse `json:"users,omitempty"`
}

// NodeView is one node.
type NodeView struct {
	NodeDescription
	Lost bool `json:"lost,omitempty"`
	// DownSince is when it was lost, or withdrew its resources, as in [DownNode]. Withdrawn is what it had offered until then.
	DownSince Time      `json:"down_since,omitempty"`
	Withdrawn Resources `json:"withdrawn,omitempty"`
	Used      Resources `json:"used"`
	// Free is never negative. Any use beyond Resources is in Overcommitted.
	Free          Resources `json:"free"`
	Overcommitted Resources `json:"overcommitted"`
	// Devices gives how much of each GPU is in use.
	Devices []Number `json:"devices,omitempty"`
	// Running counts its allocations.
	Running int `json:"running"`
	// ReservedFor is the request that has the most senior reservation on the node.
	ReservedFor RequestID `json:"reserved_for,omitempty"`
	// Bookings has the bookings of the node, the earliest first, without their lists of nodes.
	Bookings []BookingView `json:"bookings,omitempty"`
}

// AllocationView is an allocation that runs.
type AllocationView struct {
	Allocated
	Started Time `json:"started"`
	// Stopping and Deadline are set once it has been told to stop.
	Stopping StopReason `json:"stopping,omitempty"`
	Deadline Time       `json:"deadline,omitempty"`
	// AtMostOnce is true if its request has requeue: false.
	AtMostOnce bool `json:"at_most_once,omitempty"`
	// Grace is how long it gets to stop, once it has been told to.
	Grace Duration `json:"grace,omitempty"`
	// In a gang, GangSize counts the members, and LeaderAddress is the leader's [AddressAttribute], if it has one.
	GangSize      int    `json:"gang_size,omitempty"`
	LeaderAddress string `json:"leader_address,omitempty"`
	// GangN is the N of the decision that allocated rank 0. Those of the other ranks follow it, in order.
	GangN uint64 `json:"gang_n,omitempty"`
}

// Phase is how far along a request is.
type Phase string

// The phases of a request.
const (
	PhaseWaiting  Phase = "waiting" // at least one allocation waits, and others may run
	PhaseRunning  Phase = "running"
	PhaseFinished Phase = "finished"
)

// RequestView is one request. A finished one has its Indexes, MaxRunning and Labels only in the list of requests.
type RequestView struct {
	Request   RequestID `json:"request"`
	State     Phase     `json:"state"`
	Outcome   Outcome   `json:"outcome,omitempty"`
	Queue     string    `json:"queue"`
	App       string    `json:"app,omitempty"`
	Partition string    `json:"partition,omitempty"`
	Resources Resources `json:"resources,omitempty"`
	Priority  int       `json:"priority"`
	// Count is the sum of Pending, Running and Ended. In a finished request it also has those that were cancelled, dropped or skipped while they waited.
	Count     int  `json:"count"`
	Pending   int  `json:"pending"`
	Running   int  `json:"running"`
	Ended     int  `json:"ended"`
	Submitted Time `json:"submitted"`
	// Started is the time of its first allocation, if it has had one.
	Started  *Time `json:"started,omitempty"`
	Finished Time  `json:"finished,omitempty"`
	// WaitingSince and Verdict are set while the request waits. Verdict is worked out afresh, so it may be ahead of the last veto.
	WaitingSince Time    `json:"waiting_since,omitempty"`
	Verdict      Verdict `json:"verdict,omitempty"`
	// DownCount is as in [Findings].
	DownCount int `json:"down_count,omitempty"`
	// Tally, Because and Ending are as in [Finished].
	Tally   *Tally    `json:"tally,omitempty"`
	Because RequestID `json:"because,omitempty"`
	Ending
	Indexes    string      `json:"indexes,omitempty"`
	MaxRunning int         `json:"max_running,omitempty"`
	Labels     Map[string] `json:"labels,omitempty"`
	// Cancelling is true once it has been cancelled, while its work stops.
	Cancelling bool `json:"cancelling,omitempty"`
	// Command is shown only to the owner, and only in the list of requests.
	Command *CommandView `json:"command,omitempty"`
}

// Why is the full and current answer to why a request waits. If it does not
// wait, State says so, and there is neither a verdict nor findings.
type Why struct {
	Explanation
	State        Phase   `json:"state"`
	Outcome      Outcome `json:"outcome,omitempty"`
	Running      int     `json:"running"`
	WaitingSince Time    `json:"waiting_since,omitempty"`
	// Tally, Because and Ending are as in [Finished].
	Tally   *Tally    `json:"tally,omitempty"`
	Because RequestID `json:"because,omitempty"`
	Ending
	// Command is shown only to the owner.
	Command *CommandView `json:"command,omitempty"`
	// Chain is set if the request waits for another.
	Chain *Chain `json:"chain,omitempty"`
	// WouldNeverFit is true if the request is blocked, and would not fit the cluster as it is now even if that were empty.
	WouldNeverFit bool `json:"would_never_fit,omitempty"`
	// Closed has the first few reasons why nodes that could otherwise take the request are closed to it.
	Closed []Closure `json:"closed,omitempty"`
	// PutBehind is set if past use has put the request behind other work that waits.
	PutBehind *PutBehind `json:"put_behind,omitempty"`
	// Stopping has the allocations that have been told to stop and still run, by reason.
	Stopping []StopView `json:"stopping,omitempty"`
	// SoftWaitEnds is when the request's next wait for locality or for borrowing ends, if it has one.
	SoftWaitEnds Time `json:"soft_wait_ends,omitempty"`
	// InTheWay are the users who use the most under the first limit or, if there is no limit, on the nearest node.
	InTheWay []Occupant `json:"in_the_way,omitempty"`
	// TooSmall is set if the request never fits. For each resource, it counts the eligible nodes that have too little even when empty.
	TooSmall map[string]int `json:"too_small,omitempty"`
	// Reservation is the request's own most senior reservation.
	Reservation *ReservationView `json:"reservation,omitempty"`
	// ReservedBy are the first few reservations of other requests that keep this one from a node or from headroom.
	ReservedBy []ReservationView `json:"reserved_by,omitempty"`
	// Preemption is set if preemption is on, and no room is being cleared for the request.
	Preemption *PreemptionOutlook `json:"preemption,omitempty"`
	// Imbalance is set if other queues have what the request's own is guaranteed.
	Imbalance *Imbalance `json:"imbalance,omitempty"`
	// ExpectedStart is when the request's next allocation should start. Forecast says what that rests on, or why it is 0.
	ExpectedStart Time      `json:"expected_start,omitempty"`
	Forecast      *Forecast `json:"forecast,omitempty"`
	// OlderRules is the version of the rules in force at the moment asked about, if that is
	// older than the server's. The explanation uses the server's rules.
	OlderRules int `json:"older_rules,omitempty"`
}

// StopView is the allocations of a request that have been told to stop for one reason.
type StopView struct {
	Reason      StopReason `json:"reason"`
	Allocations int        `json:"allocations"`
	// Deadline is when the last of them must be gone.
	Deadline Time `json:"deadline"`
	// Requeues is true if they will wait to run again. A gang does so whole.
	Requeues bool `json:"requeues"`
	// For has the first few requests that they are preempted for, and ForCount counts them all. Both are left out if the history cannot be read.
	For      []RequestID `json:"for,omitempty"`
	ForCount int         `json:"for_count,omitempty"`
}

// ReservationView is a reservation, with at most its first few nodes.
type ReservationView struct {
	Reservation
	// NodeCount counts all its nodes, and MemberCount the allocations that it keeps room for on them.
	NodeCount   int  `json:"node_count"`
	MemberCount int  `json:"member_count,omitempty"`
	Since       Time `json:"since"`
	// ExpectedStart is when the request should start, by the expected run times of the work in its way. It is 0 if that is never.
	// For another request's reservation, it comes from the forecast where that has an answer, as does DroppedAt.
	ExpectedStart Time `json:"expected_start,omitempty"`
	// DroppedAt is set if the request's max_wait is expected to end first.
	DroppedAt Time `json:"dropped_at,omitempty"`
}

// Prospect says whether preemption will help a request, or why not.
type Prospect string

// The prospects.
const (
	ProspectPlanned       Prospect = "planned"         // preemption starts at the first tick at or after At
	ProspectNeverFits     Prospect = "never_fits"      // it would not fit its own partition even if that were empty
	ProspectLimit         Prospect = "limit"           // a user or app limit, or strict order, stops it
	ProspectOverGuarantee Prospect = "over_guarantee"  // its queue would pass its guarantee, and it outranks no work there
	ProspectNothingToTake Prospect = "nothing_to_take" // other work is within its guarantee, or protected
	ProspectNotEnough     Prospect = "not_enough"      // it would not fit even if all possible victims stopped
	ProspectBehindTurn    Prospect = "behind_turn"     // another request's turn is in its way
	ProspectWouldOwe      Prospect = "would_owe"       // its priority would take room that it would then owe to a request which waits
	ProspectAlreadyEnding Prospect = "already_ending"  // work that has been told to stop will make room

	// Only a forecast gives these, where preemption could make room as things stand, and is not expected to.
	ProspectWaitEndsFirst Prospect = "wait_ends_first" // it starts, or is dropped, before preemption may act
	ProspectOthersFirst   Prospect = "others_first"    // by then, other requests have taken the room or the right to it
)

// PreemptionOutlook is what preemption can do for a request.
type PreemptionOutlook struct {
	Prospect Prospect `json:"prospect"`
	At       Time     `json:"at,omitempty"`
	// Victims counts the allocations that would be stopped.
	Victims int `json:"victims,omitempty"`
	// Within is how long the room should take to come free, once preemption acts. It is 0 if only reservations keep the request from it.
	Within Duration `json:"within,omitempty"`
	// Ahead is a request of the same leaf that goes first, for [ProspectOthersFirst].
	Ahead RequestID `json:"ahead,omitempty"`
	// Later is set if no preemption is planned, and the forecast has one all the same, once things have changed.
	Later *LaterPreemption `json:"later,omitempty"`
	// Behind has the first few turns of other requests that are in the way.
	Behind []TurnView `json:"behind,omitempty"`
	// NotPreemptible has the first few leaves with preemptible: false, if stopping their work would make room.
	NotPreemptible []string `json:"not_preemptible,omitempty"`
	// Turn is set if the request earns turns.
	Turn *TurnOutlook `json:"turn,omitempty"`
}

// LaterPreemption is a preemption that a request's expected start rests on.
type LaterPreemption struct {
	At      Time `json:"at"`
	Victims int  `json:"victims"`
}

// TurnView is the turn of a request that runs, or has a reservation.
type TurnView struct {
	Request RequestID `json:"request"`
	Running bool      `json:"running"`
	// Until is when its protection ends, unless it finishes first. If it does not yet run, that rests on its expected start, and is 0 if it has none.
	Until Time `json:"until,omitempty"`
}

// TurnOutlook is how near a request is to a turn, on which it is protected from preemption.
type TurnOutlook struct {
	// Earned is the running time that its wait has earned. Its turn cannot come before that covers Needs, its expected run.
	Earned Duration `json:"earned"`
	Needs  Duration `json:"needs"`
	// EarnedAt is when it will, or 0 if its expected run is longer than max_turn.
	EarnedAt Time `json:"earned_at,omitempty"`
}

// Occupant is what one user uses on a node or in a queue.
type Occupant struct {
	User        string    `json:"user"`
	Node        string    `json:"node,omitempty"`
	Queue       string    `json:"queue,omitempty"`
	Used        Resources `json:"used"`
	Allocations int       `json:"allocations"`
}
