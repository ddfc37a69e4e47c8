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
	// Digest is that of the request as it was sent.
	Digest string `json:"digest"`
}

// Updated gives a request's count and priority after an [Update].
type Updated struct {
	Request  RequestID `json:"request"`
	Count    int       `json:"count"`
	Priority int       `json:"priority"`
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
