package events

// Verdict sums up why a request waits.
type Verdict string

// The verdicts. A request has the first that applies.
const (
	VerdictBlocked    Verdict = "blocked"    // it waits for its after or its not_before, and for no room
	VerdictNeverFits  Verdict = "never_fits" // it would not fit the nodes that are up, even if they were empty
	VerdictLimit      Verdict = "limit"      // a limit stops it, however much room the nodes have
	VerdictPreempting Verdict = "preempting" // other work is being stopped to make room for it
	VerdictDelayed    Verdict = "delayed"    // only a soft wait, or the grant rate, stops it
	VerdictNoRoom     Verdict = "no_room"

	// VerdictQueued marks a brief veto, which the allocator publishes under heavy load without checking the nodes.
	VerdictQueued Verdict = "queued"
)

// Explanation says why a request waits.
type Explanation struct {
	Request   RequestID `json:"request"`
	Queue     string    `json:"queue"`
	Partition string    `json:"partition"`
	// Pending is how many allocations wait. Each needs Resources.
	Pending     int          `json:"pending"`
	Resources   Resources    `json:"resources"`
	Constraints []Constraint `json:"constraints"`
	Gang        bool         `json:"gang"`
	Verdict     Verdict      `json:"verdict,omitempty"`
	// BlockedBy goes with [VerdictBlocked].
	BlockedBy *BlockedBy `json:"blocked_by,omitempty"`
	// Findings is nil in a brief veto. For a blocked request it is empty, since no node is checked.
	*Findings
}

// Findings come from running every check on every node.
type Findings struct {
	// MoreNodesHelp is false when a limit, or the request's own constraints, would stop it however large the cluster grew.
	MoreNodesHelp bool `json:"more_nodes_help"`
	Nodes         int  `json:"nodes"`
	// Eligible counts the nodes that pass the partition, dedicated and constraint checks.
	Eligible int `json:"eligible"`
	// Nearest is nil if there are no nodes.
	Nearest *Nearest `json:"nearest,omitempty"`
	// Reasons are the checks that nodes fail, the most often failed first.
	Reasons []ReasonCount `json:"reasons"`
	Limits  []Limit       `json:"limits"`
	// Down is set if the request never fits, and would fit if nodes that are down came back.
	// It has the first few of those nodes, the latest to go down first. DownCount counts them all.
	Down      []DownNode `json:"down,omitempty"`
	DownCount int        `json:"down_count,omitempty"`
}

// DownNode is a node that is lost or stopped.
type DownNode struct {
	Node string `json:"node"`
	// Since is 0 if it went down before the log was upgraded from rules version 1.
	Since Time `json:"since,omitempty"`
	// Stopped is true if it withdrew its resources, as an agent does when it exits. Otherwise it fell silent.
	Stopped bool `json:"stopped,omitempty"`
}

// Check is one of the checks that a node must pass.
type Check string

// The checks.
const (
	CheckPartition    Check = "partition"
	CheckDedicated    Check = "dedicated"
	CheckConstraint   Check = "constraint"
	CheckMaintenance  Check = "maintenance"
	CheckUnhealthy    Check = "unhealthy"
	CheckSetAside     Check = "set_aside"
	CheckWindow       Check = "window"
	CheckBooked       Check = "booked"
	CheckFailedHere   Check = "failed_here"
	CheckSpread       Check = "spread"
	CheckSame         Check = "same"
	CheckInsufficient Check = "insufficient"
	CheckReserved     Check = "reserved"
	CheckLocality     Check = "locality"
	CheckBorrowWait   Check = "borrow_wait"
)

// Nearest is the node that comes closest to fitting the request, with every check that it fails.
type Nearest struct {
	Node    string   `json:"node"`
	Reasons []Reason `json:"reasons"`
}

// Reason is a check that one node fails.
type Reason struct {
	Code Check `json:"code"`
	// Key is the attribute or resource that the check tested, if any.
	Key string `json:"key,omitempty"`
	// Need and Have are set for [CheckInsufficient]. For gpu, Have is the largest amount that would fit.
	Need *Number `json:"need,omitempty"`
	Have *Number `json:"have,omitempty"`
	// Total is the node's capacity. It is set only if even the empty node would be too small.
	Total *Number `json:"total,omitempty"`
}

// ReasonCount is a check that some nodes fail.
type ReasonCount struct {
	Code Check  `json:"code"`
	Key  string `json:"key,omitempty"`
	// Nodes counts the nodes that fail the check, and Only counts those that fail no other check.
	Nodes int `json:"nodes"`
	Only  int `json:"only"`
	// Eligible counts the eligible nodes that fail it.
	Eligible int `json:"eligible"`
}

// LimitCode says which kind of [Limit] stops a request.
type LimitCode string

// The limits.
const (
	LimitNoAccess    LimitCode = "no_access"
	LimitQueueMax    LimitCode = "queue_max"
	LimitUser        LimitCode = "user_limit"
	LimitApps        LimitCode = "app_limit"
	LimitStrictOrder LimitCode = "strict_order"
	LimitGrantRate   LimitCode = "grant_rate"
	LimitMaxRunning  LimitCode = "max_running"
	LimitGang        LimitCode = "gang"
)

// Limit is a rule that stops a request whatever the node. Used, Need and Limit are amounts
// of the resource Key, or counts if Key is empty.
//
// For [LimitGang], Need is the gang's size, and Limit is how many members fit now, or in an empty cluster if the
// gang never fits. For [LimitGrantRate], Need is in the rate's units, and Limit is the units allowed each second.
type Limit struct {
	Code      LimitCode `json:"code"`
	Queue     string    `json:"queue"`
	Partition string    `json:"partition,omitempty"`
	Key       string    `json:"key,omitempty"`
	Used      Number    `json:"used"`
	Need      Number    `json:"need"`
	Limit     Number    `json:"limit"`
	// Reserved is the part of Used that is reserved for other waiting requests, if any.
	Reserved *Number `json:"reserved,omitempty"`
	// Behind is the request that goes first, for strict_order.
	Behind RequestID `json:"behind,omitempty"`
}
