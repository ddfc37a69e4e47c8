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
	// Digest is that of the request as it was sent. With a payload, a query shows it only to the owner.
	Digest string `json:"digest"`
}

// Updated gives a request's count and priority after an [Update].
type Updated struct {
	Request  RequestID `json:"request"`
	Count    int       `json:"count"`
	Priority int       `json:"priority"`
	// PacedTo is as in [Allocated].
	PacedTo Time `json:"paced_to,omitempty"`
}

// Dropped says that Count allocations still waited at max_wait, and were given up.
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

// The outcomes. A request has the first that holds.
const (
	OutcomeCancelled Outcome = "cancelled"
	OutcomeTimedOut  Outcome = "timed_out"
	OutcomeFailed    Outcome = "failed"
	OutcomeLost      Outcome = "lost"
	OutcomePreempted Outcome = "preempted"
	OutcomeCompleted Outcome = "completed"
)

// Finished says that nothing of a request waits or runs, nor will again.
type Finished struct {
	Request RequestID `json:"request"`
	Outcome Outcome   `json:"outcome"`
	// PacedTo is as in [Allocated].
	PacedTo Time `json:"paced_to,omitempty"`
}

// Rejected answers a bad input, which changed nothing.
type Rejected struct {
	// User or Node is the sender. Both are empty if there was no valid one.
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
	// GPUs are the numbers of its devices, from 0.
	GPUs    []int  `json:"gpus,omitempty"`
	Payload string `json:"payload,omitempty"`
	// Borrowed is true of a request for the default partition that runs on a shared one.
	Borrowed bool `json:"borrowed"`
	// Rank counts the members of a gang from 0, and Leader is the node of the first.
	Rank   *int   `json:"rank,omitempty"`
	Leader string `json:"leader,omitempty"`
	// PacedTo is set if the grant rate charges the user: it is when their debt will be paid.
	PacedTo Time `json:"paced_to,omitempty"`
}

// StopReason is why an allocation is told to stop.
type StopReason string

// The reasons to stop.
const (
	StopPreemption StopReason = "preemption"
	StopDrain      StopReason = "drain"
	StopMaxRun     StopReason = "max_run"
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
	// Requeued is true if the request waits for a replacement.
	Requeued bool `json:"requeued,omitempty"`
	// Overran is true if it was stopped at max_run, which makes its request fail.
	Overran bool `json:"overran,omitempty"`
}

// Reservation is room that is kept for a request that waits.
type Reservation struct {
	Request RequestID `json:"request"`
	// Nodes is empty if only headroom under a queue's max is kept.
	Nodes []string `json:"nodes"`
	// Members gives, for each node, how many allocations it keeps room for.
	Members []int `json:"members"`
	// Held is true of room that preemption is clearing.
	Held bool `json:"held"`
}

// Reserved begins a reservation. A held one shrinks as its allocations start.
type Reserved struct {
	Reservation
	// Seniority orders reservations, the oldest lowest. One that moves keeps its own.
	Seniority uint64 `json:"seniority"`
	// Deadline is when held room will be clear.
	Deadline Time `json:"deadline,omitempty"`
}

// Stalled says that a reservation has lasted long with no start in sight or, if false, that one is in sight again.
type Stalled struct {
	Request RequestID `json:"request"`
	Stalled bool      `json:"stalled"`
}

// Unreserved ends a reservation.
type Unreserved struct {
	Reservation
}

// Priced gives what the placement defrag takes room to be worth, for each class of GPU request seen.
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

// VetoCleared says that a request was vetoed, and that nothing of it waits any more.
type VetoCleared struct {
	Request RequestID `json:"request"`
}

// NodeDescription is a node as its heartbeats and its maintenance describe it.
type NodeDescription struct {
	Node        string      `json:"node"`
	Partition   string      `json:"partition"`
	Resources   Resources   `json:"resources"`
	Attributes  Map[Values] `json:"attributes,omitempty"`
	Maintenance Mode        `json:"maintenance"`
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

// NodeLost says that a node fell silent or, if its Maintenance is
// [ModeRemove], that it is forgotten. Its allocations are released first.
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

// Marked ends the step of a [Tick] that asked for it. A checkpoint is the state at a mark.
type Marked struct{}

// Resumed ends a step that a crash cut short under other rules, when the
// present rules have nothing to add to it.
type Resumed struct{}

// Opened is stored once in a new log, so that a release with rules 1, which does not look at [RulesHeader], stops there.
type Opened struct{}

// Upgraded is the first decision of newer rules, in a log that older ones have written.
type Upgraded struct {
	Rules int `json:"rules,omitempty"`
}

// ClockShifted says how far the log's clock is ahead of the broker's from here on.
// The log's never goes back, so this is how timers run on when the broker's does.
type ClockShifted struct {
	AheadMillis int64 `json:"ahead_ms"`
}
