package events

// Accepted is a request as it will be scheduled, with its defaults filled in.
type Accepted struct {
	Request     RequestID    `json:"request"`
	Queue       string       `json:"queue"`
	App         string       `json:"app"`
	Partition   string       `json:"partition"`
	Resources   Resources    `json:"resources"`
	Count       int          `json:"count"`
	Priority    int          `json:"priority"`
	Constraints []Constraint `json:"constraints,omitempty"`
	Prefer      *Preference  `json:"prefer,omitempty"`
	Gang        bool         `json:"gang"`
	Estimate    Duration     `json:"estimate,omitempty"`
	MaxWait     *Duration    `json:"max_wait,omitempty"`
	Requeue     bool         `json:"requeue"`
	Payload     string       `json:"payload,omitempty"`
	// Digest is the [Request.Digest] of the request as sent. If there is a payload, queries show the digest only to the owner.
	Digest string `json:"digest"`

	// These are as in [Request]. Indexes is in order, and each dependency has its user and its condition.
	Indexes         string       `json:"indexes,omitempty"`
	MaxRunning      int          `json:"max_running,omitempty"`
	After           []Dependency `json:"after,omitempty"`
	NotBefore       Time         `json:"not_before,omitempty"`
	Retries         int          `json:"retries,omitempty"`
	MaxRun          Duration     `json:"max_run,omitempty"`
	RequeueAtMaxRun bool         `json:"requeue_at_max_run,omitempty"`
	Grace           *Duration    `json:"grace,omitempty"`
	Labels          Map[string]  `json:"labels,omitempty"`
	// Blocked is true if After or NotBefore is not met yet. It cannot start until [Unblocked].
	Blocked bool `json:"blocked,omitempty"`
}

// Terms returns a request that asks for the same again. It has no id, count, indexes, payload, after or not_before.
func (f *Accepted) Terms() Request {
	terms := Request{
		Resources: f.Resources, Queue: f.Queue, App: f.App, Priority: f.Priority, Partition: f.Partition, Constraints: f.Constraints,
		Prefer: f.Prefer, Gang: f.Gang, Estimate: f.Estimate, MaxWait: f.MaxWait, MaxRunning: f.MaxRunning, Retries: f.Retries,
		MaxRun: f.MaxRun, RequeueAtMaxRun: f.RequeueAtMaxRun, Grace: f.Grace, Labels: f.Labels,
	}
	if !f.Requeue {
		terms.Requeue = new(false)
	}
	return terms
}

// Unblocked says that a request's after and not_before are met or, if By is set, that this user has dropped them. It now begins to wait for room.
type Unblocked struct {
	Request RequestID `json:"request"`
	By      string    `json:"by,omitempty"`
}

// Cancelling answers a graceful [Cancel] of a request that runs. Nothing more of it starts, and it finishes when its work has stopped.
type Cancelling struct {
	Request RequestID `json:"request"`
	// PacedTo has the same meaning as [Allocated.PacedTo].
	PacedTo Time `json:"paced_to,omitempty"`
}

// KeptOff says that a request stays off a node until some time, because its work keeps failing there at once.
type KeptOff struct {
	Request RequestID `json:"request"`
	Node    string    `json:"node"`
	Until   Time      `json:"until"`
	// Trial is true if the request has just started one allocation there again, and waits to see whether that fails too.
	Trial bool `json:"trial,omitempty"`
}

// Updated gives a request's count and priority after an [Update].
type Updated struct {
	Request  RequestID `json:"request"`
	Count    int       `json:"count"`
	Priority int       `json:"priority"`
	// PacedTo has the same meaning as [Allocated.PacedTo].
	PacedTo Time `json:"paced_to,omitempty"`
	// MaxRunning is set if that has changed. 0 means no limit.
	MaxRunning *int `json:"max_running,omitempty"`
}

// Dropped says that Count allocations were still waiting when the request's max_wait passed, and will not start.
type Dropped struct {
	Request RequestID `json:"request"`
	Count   int       `json:"count"`
}

// Duplicate answers a user's input that changed nothing.
type Duplicate struct {
	// User is the sender.
	User    string    `json:"user"`
	Request RequestID `json:"request,omitempty"`
	// Outcome is set if the request has ended.
	Outcome Outcome `json:"outcome,omitempty"`
}

// Outcome is how a request ended.
type Outcome string

// The outcomes. A request has the first that applies.
const (
	OutcomeCancelled Outcome = "cancelled"
	OutcomeSkipped   Outcome = "skipped" // its after can no longer come true
	OutcomeTimedOut  Outcome = "timed_out"
	OutcomeFailed    Outcome = "failed"
	OutcomeLost      Outcome = "lost"
	OutcomePreempted Outcome = "preempted"
	OutcomeCompleted Outcome = "completed"
)

// Finished says that a request has ended: none of its allocations waits or runs, and none will.
type Finished struct {
	Request RequestID `json:"request"`
	Outcome Outcome   `json:"outcome"`
	// PacedTo has the same meaning as [Allocated.PacedTo].
	PacedTo Time `json:"paced_to,omitempty"`
	// Tally is set if the request is an array: it has indexes, or a count above 1.
	Tally *Tally `json:"tally,omitempty"`
	// Because is the dependency that a skipped request needed to end otherwise.
	Because RequestID `json:"because,omitempty"`
	Ending
}

// Rejected answers a bad input, which changed nothing.
type Rejected struct {
	// User or Node is the sender. Both are empty if the subject named no valid sender.
	User    string    `json:"user,omitempty"`
	Node    string    `json:"node,omitempty"`
	Request RequestID `json:"request,omitempty"`
	Code    Code      `json:"code"`
	Message string    `json:"message"`
}

// Grant is an allocation: some resources on one node, charged to a queue on the node's partition.
type Grant struct {
	Allocation AllocationID `json:"allocation"`
	Request    RequestID    `json:"request"`
	Queue      string       `json:"queue"`
	Partition  string       `json:"partition"`
	Node       string       `json:"node"`
	Resources  Resources    `json:"resources"`
}

// Allocated tells a node to start an allocation.
type Allocated struct {
	Grant
	// GPUs are the indexes of the allocation's devices on the node, from 0.
	GPUs    []int  `json:"gpus,omitempty"`
	Payload string `json:"payload,omitempty"`
	// Borrowed is true if the request is for the default partition, and the node is in a shared partition.
	Borrowed bool `json:"borrowed"`
	// Rank is the allocation's place in its gang, from 0. Leader is the node of rank 0.
	Rank   *int   `json:"rank,omitempty"`
	Leader string `json:"leader,omitempty"`
	// ExpectedRun is how long it should run, by its estimate or by past runs. It is 0 if there is neither.
	ExpectedRun Duration `json:"expected_run,omitempty"`
	// DueUntil is set if it runs in room that a late reservation has lent. If it overruns, it is taken to be about to end until then.
	DueUntil Time `json:"due_until,omitempty"`
	// ProtectedUntil is set if it starts on a turn. No other queue can preempt it before then.
	ProtectedUntil Time `json:"protected_until,omitempty"`
	// PacedTo is set if the decision adds to the user's debt under the grant rate. It is when the debt will have fallen to zero.
	PacedTo Time `json:"paced_to,omitempty"`
	// Index is the allocation's index in its request. A replacement keeps it. It is nil only under rules version 1.
	Index *int `json:"index,omitempty"`
	// Attempt counts the earlier allocations of that index.
	Attempt int `json:"attempt,omitempty"`
}

// RunBasis says what an expected run time rests on.
type RunBasis string

// The bases, the most reliable first.
const (
	BasisEstimate RunBasis = "estimate" // the request's own estimate
	BasisLearned  RunBasis = "learned"  // its user's past runs
	BasisGuess    RunBasis = "guess"    // nothing is known, or the work has overrun
)

// StopReason is why an allocation is told to stop.
type StopReason string

// The reasons to stop.
const (
	StopPreemption StopReason = "preemption"
	StopDrain      StopReason = "drain"
	StopMaxRun     StopReason = "max_run"
	StopCancel     StopReason = "cancel"
	StopBooking    StopReason = "booking" // its node is booked for other users
)

// Preempting warns that an allocation will be released at Deadline, or as soon
// as its node reports that it has stopped. The warning is never taken back.
type Preempting struct {
	Allocation AllocationID `json:"allocation"`
	Request    RequestID    `json:"request"`
	Node       string       `json:"node"`
	Deadline   Time         `json:"deadline"`
	Reason     StopReason   `json:"reason"`
	// For is the request that the room is cleared for.
	For RequestID `json:"for,omitempty"`
}

// ReleaseReason is why an allocation ended.
type ReleaseReason string

// The reasons for a release.
const (
	ReleaseCompleted ReleaseReason = "completed"
	ReleaseReleased  ReleaseReason = "released"
	ReleaseCancelled ReleaseReason = "cancelled"
	ReleasePreempted ReleaseReason = "preempted"
	ReleaseLost      ReleaseReason = "lost"
)

// Released says that an allocation has ended. Its node kills it, if it still runs.
type Released struct {
	Grant
	Started  Time          `json:"started"`
	ExitCode int           `json:"exit_code"`
	Reason   ReleaseReason `json:"reason"`
	// Requeued is true if another allocation is to replace this one. A gang waits for that once its last member has gone.
	Requeued bool `json:"requeued,omitempty"`
	// Overran is true if the allocation was stopped at max_run, and has failed by that.
	Overran bool `json:"overran,omitempty"`
	// LeastRun is set if it was preempted after its expected run had passed. Its request is now expected to run at least this long.
	LeastRun Duration `json:"least_run,omitempty"`
	// Index is as in [Allocated].
	Index *int `json:"index,omitempty"`
	// Retry is set if it has failed, and is replaced by using one of its index's retries. It counts those from 1.
	Retry int `json:"retry,omitempty"`
	// FailedToStart is true if the node could not start it, and Message is the reason that the node gave. ExitCode is then never 0.
	FailedToStart bool   `json:"failed_to_start,omitempty"`
	Message       string `json:"message,omitempty"`
	// AvoidUntil is set if it has failed and is replaced. Until then its index waits for a node on which it has not failed.
	AvoidUntil Time `json:"avoid_until,omitempty"`
	// Losses is set if its node was lost soon after its start. It counts how many times running that has happened to its index.
	Losses int `json:"losses,omitempty"`
	// Strikes is set if it failed at once. It counts how many times running that has happened to its request on this node.
	Strikes int `json:"strikes,omitempty"`
}

// Reservation is room on nodes, or headroom under a queue's max, that is kept for a waiting request.
// A request may have several: one for each allocation that waits.
type Reservation struct {
	Request RequestID `json:"request"`
	// Nodes is empty if only headroom under a queue's max is kept.
	Nodes []string `json:"nodes"`
	// Members gives, for each node, how many allocations it keeps room for.
	Members []int `json:"members"`
	// Held is true for a clearing: room that is held for the request while the work in its way stops.
	Held bool `json:"held"`
	// Turn is true if the request is on a turn. Preemption then leaves the reservation alone.
	Turn bool `json:"turn,omitempty"`
}

// Reserved begins a reservation. A clearing shrinks as the request's allocations start.
type Reserved struct {
	Reservation
	// Seniority orders reservations: the oldest has the lowest. No two share one, and a reservation keeps its own when it moves.
	Seniority uint64 `json:"seniority"`
	// Deadline is when the room of a clearing should be free. The clearing lapses then.
	Deadline Time `json:"deadline,omitempty"`
	// Trusts is true if a clearing counts on work that is expected to end by itself.
	Trusts bool `json:"trusts,omitempty"`
	// ExpectedRun is how long the request should use the room.
	ExpectedRun Duration `json:"expected_run,omitempty"`
	// FirstStart is the earliest start that has been expected in this wait. After it, the reservation is late.
	FirstStart Time `json:"first_start,omitempty"`
}

// Stalled says that a reservation has lasted long and has no expected start time. If the field Stalled is false, the stall is over.
// It is found only in logs of rules version 1.
type Stalled struct {
	Request RequestID `json:"request"`
	Stalled bool      `json:"stalled"`
}

// Unreserved ends a reservation.
type Unreserved struct {
	Reservation
	// Seniority says which of the request's reservations it is. Rules version 1 allowed only one, and left this out.
	Seniority uint64 `json:"seniority,omitempty"`
}

// Yielded says that a request, or its reservation, has given way to work that was owed the room. The request now earns turns.
type Yielded struct {
	Request RequestID `json:"request"`
}

// TurnEnded says that a request's work is no longer protected by its turn.
type TurnEnded struct {
	Request RequestID `json:"request"`
	// Paid is the waiting time that paid for the turn. The request loses that much credit, as do later requests of its leaf.
	Paid Duration `json:"paid"`
}

// Priced gives the prices that [PlacementDefrag] puts on free resources, for each class of GPU request seen so far.
type Priced struct {
	Classes []ClassPrice `json:"classes"`
}

// ClassPrice is the mean request of a class, and the price of room for it.
type ClassPrice struct {
	Mean  Resources `json:"mean"`
	Price int64     `json:"price"`
}

// Vetoed says why a request waits.
type Vetoed struct {
	Explanation
}

// VetoCleared says that a vetoed request no longer has any allocation waiting.
type VetoCleared struct {
	Request RequestID `json:"request"`
}

// NodeDescription is a node as its heartbeats, its maintenance and its failures describe it.
type NodeDescription struct {
	Node        string      `json:"node"`
	Partition   string      `json:"partition"`
	Resources   Resources   `json:"resources"`
	Attributes  Map[Values] `json:"attributes,omitempty"`
	Maintenance Mode        `json:"maintenance"`
	// MaintenanceUntil is 0 unless the maintenance ends by itself.
	MaintenanceReason string `json:"maintenance_reason,omitempty"`
	MaintenanceUntil  Time   `json:"maintenance_until,omitempty"`
	// Windows has the earliest first.
	Windows   []Window   `json:"windows,omitempty"`
	Unhealthy *Unhealthy `json:"unhealthy,omitempty"`
	SetAside  *SetAside  `json:"set_aside,omitempty"`
}

// NodeJoined says that a node is new, or is back after it was lost.
type NodeJoined struct {
	NodeDescription
}

// NodeChanged gives a node's new description. It does not bring a lost node back.
type NodeChanged struct {
	NodeDescription
	// By is the user who changed its maintenance.
	By string `json:"by,omitempty"`
}

// NodeLost says that a node missed its timeout or, if Maintenance is [ModeRemove], that a
// user removed it. The releases of its allocations come before this decision.
type NodeLost struct {
	NodeDescription
	// By is the user who removed it.
	By string `json:"by,omitempty"`
}

// NodeForgotten says that a node that was lost is no longer listed. It may still join again.
type NodeForgotten struct {
	Node string `json:"node"`
}

// Configured gives the configuration that is now in force.
type Configured struct {
	Config *Config `json:"config"`
	By     string  `json:"by"`
}

// Marked ends the step of a [Tick] with Mark set. Servers take a checkpoint of the state at each mark.
type Marked struct{}

// Resumed ends a step that a crash interrupted under another version of the rules, if the current rules add no decision to that step.
type Resumed struct{}

// Opened is stored once in a new log. The release with rules version 1 ignores [RulesHeader],
// but stops at this unknown kind, and so cannot go on with a log of newer rules.
type Opened struct{}

// Upgraded is the first decision that a newer version of the rules makes in an existing log.
type Upgraded struct {
	Rules int `json:"rules,omitempty"`
}

// ClockShifted says how far the log's clock is ahead of the broker's from this decision on.
// The log's clock never goes back. When the broker's does, this offset keeps timers running.
type ClockShifted struct {
	AheadMillis int64 `json:"ahead_ms"`
}
