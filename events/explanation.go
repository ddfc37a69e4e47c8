package events

// Verdict sums up why a request waits.
type Verdict string

// The verdicts. A request has the first that holds.
const (
	VerdictNeverFits  Verdict = "never_fits" // waiting cannot help
	VerdictLimit      Verdict = "limit"      // a limit stops it, whatever room there is
	VerdictPreempting Verdict = "preempting" // room is being cleared for it
	VerdictDelayed    Verdict = "delayed"    // only a soft wait, or the grant rate, stops it
	VerdictNoRoom     Verdict = "no_room"

	// VerdictQueued is that of a brief veto, published in a flood without a look at the nodes.
	VerdictQueued Verdict = "queued"
)

// Explanation says why a request waits.
type Explanation struct {
	Request   RequestID `json:"request"`
	Queue     string    `json:"queue"`
	Partition string    `json:"partition"`
	// Pending is how many allocations wait, each for Resources.
	Pending     int          `json:"pending"`
	Resources   Resources    `json:"resources"`
	Constraints []Constraint `json:"constraints"`
	Gang        bool         `json:"gang"`
	Verdict     Verdict      `json:"verdict,omitempty"`
	// Findings is nil in a brief veto.
	*Findings
}

// Findings come from running every check on every node.
type Findings struct {
	// MoreNodesHelp is false when a limit would hold however large the cluster grew.
	MoreNodesHelp bool `json:"more_nodes_help"`
	Nodes         int  `json:"nodes"`
	// Eligible counts the nodes that pass partition, dedicated and constraint.
	Eligible int `json:"eligible"`
	// Nearest is nil if there are no nodes.
	Nearest *Nearest `json:"nearest,omitempty"`
	// Reasons are in order of how many nodes fail them, most first.
	Reasons []ReasonCount `json:"reasons"`
	Limits  []Limit       `json:"limits"`
}

// Check is one of the checks that a node must pass.
type Check string

// The checks.
const (
	CheckPartition    Check = "partition"
	CheckDedicated    Check = "dedicated"
	CheckConstraint   Check = "constraint"
	CheckMaintenance  Check = "maintenance"
	CheckSpread       Check = "spread"
	CheckInsufficient Check = "insufficient"
	CheckReserved     Check = "reserved"
	CheckLocality     Check = "locality"
	CheckBorrowWait   Check = "borrow_wait"
)

// Nearest is the node that comes closest to taking the request, and all that it fails.
type Nearest struct {
	Node    string   `json:"node"`
	Reasons []Reason `json:"reasons"`
}

// Reason is a check that one node fails.
type Reason struct {
	Code Check `json:"code"`
	// Key is the attribute or resource, where there is one.
	Key string `json:"key,omitempty"`
	// Need and Have are set for insufficient. For gpu, Have is the largest ask that would fit.
	Need *Number `json:"need,omitempty"`
	Have *Number `json:"have,omitempty"`
	// Total is all that the node has, and is set only if even that is too little.
	Total *Number `json:"total,omitempty"`
}

// ReasonCount is a check that some nodes fail.
type ReasonCount struct {
	Code Check  `json:"code"`
	Key  string `json:"key,omitempty"`
	// Nodes counts those that fail it, and Only those that fail nothing else.
	Nodes int `json:"nodes"`
	Only  int `json:"only"`
	// Eligible counts the eligible nodes that fail it.
	Eligible int `json:"eligible"`
}

// LimitCode names a blocker that no node causes.
type LimitCode string

// The limits.
const (
	LimitQueueMax    LimitCode = "queue_max"
	LimitUser        LimitCode = "user_limit"
	LimitApps        LimitCode = "app_limit"
	LimitStrictOrder LimitCode = "strict_order"
	LimitGrantRate   LimitCode = "grant_rate"
	LimitGang        LimitCode = "gang"
)

// Limit is a blocker that no node causes. Its numbers are amounts of the
// resource Key or, if there is no Key, counts. For a gang, Need is its size and
// Limit is how many members fit: now or, if it never fits, in an empty cluster.
// For the grant rate, Need is in its units, and Limit is how many come each second.
type Limit struct {
	Code      LimitCode `json:"code"`
	Queue     string    `json:"queue"`
	Partition string    `json:"partition,omitempty"`
	Key       string    `json:"key,omitempty"`
	Used      Number    `json:"used"`
	Need      Number    `json:"need"`
	Limit     Number    `json:"limit"`
	// Reserved is the part of Used that is kept for other requests that wait, if any is.
	Reserved *Number `json:"reserved,omitempty"`
	// Behind is the request that goes first, for strict_order.
	Behind RequestID `json:"behind,omitempty"`
}
