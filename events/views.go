package events

// QueueView is one queue on one partition.
type QueueView struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition"`
	Leaf      bool   `json:"leaf"`
	// Access is true if the queue, or one under it, may name the partition.
	Access    bool      `json:"access"`
	Guarantee Resources `json:"guarantee"`
	// Max is what is enforced, and so is 0 where the queue can run nothing.
	Max  Resources `json:"max"`
	Used Resources `json:"used"`
	// Running and Pending count allocations.
	Running int `json:"running"`
	Pending int `json:"pending"`
}

// NodeView is one node.
type NodeView struct {
	NodeDescription
	Lost bool      `json:"lost,omitempty"`
	Used Resources `json:"used"`
	// Free is never negative: what is used beyond Resources is Overcommitted.
	Free          Resources `json:"free"`
	Overcommitted Resources `json:"overcommitted"`
	// Devices gives how much of each GPU is in use.
	Devices []Number `json:"devices,omitempty"`
	// Running counts its allocations.
	Running int `json:"running"`
}

// AllocationView is an allocation that runs.
type AllocationView struct {
	Allocated
	Started Time `json:"started"`
	// AtMostOnce is true if its request has requeue: false.
	AtMostOnce bool `json:"at_most_once,omitempty"`
}

// Phase is how far along a request is.
type Phase string

// The phases of a request.
const (
	PhaseWaiting  Phase = "waiting" // some of it waits, though some may run
	PhaseRunning  Phase = "running"
	PhaseFinished Phase = "finished"
)

// RequestView is one request. Of a finished one, only Request, Queue, State and Outcome are set.
type RequestView struct {
	Request   RequestID `json:"request"`
	State     Phase     `json:"state"`
	Outcome   Outcome   `json:"outcome,omitempty"`
	Queue     string    `json:"queue"`
	App       string    `json:"app,omitempty"`
	Partition string    `json:"partition,omitempty"`
	Resources Resources `json:"resources,omitempty"`
	Priority  int       `json:"priority"`
	// Count is the sum of Pending, Running and Ended.
	Count     int  `json:"count"`
	Pending   int  `json:"pending"`
	Running   int  `json:"running"`
	Ended     int  `json:"ended"`
	Submitted Time `json:"submitted"`
	// WaitingSince and Verdict are set while it waits. The verdict is that of its last veto.
	WaitingSince Time    `json:"waiting_since,omitempty"`
	Verdict      Verdict `json:"verdict,omitempty"`
}

// Why is the full and current answer to why a request waits. If it does not
// wait, State says so, and there is neither a verdict nor findings.
type Why struct {
	Explanation
	State        Phase   `json:"state"`
	Outcome      Outcome `json:"outcome,omitempty"`
	Running      int     `json:"running"`
	WaitingSince Time    `json:"waiting_since,omitempty"`
	// SoftWaitEnds is when the next of its soft waits is over, if it has one.
	SoftWaitEnds Time `json:"soft_wait_ends,omitempty"`
	// InTheWay are the largest users of the first limit, or else of the nearest node.
	InTheWay []Occupant `json:"in_the_way,omitempty"`
}

// Occupant is what one user holds of a node or of a queue.
type Occupant struct {
	User        string    `json:"user"`
	Node        string    `json:"node,omitempty"`
	Queue       string    `json:"queue,omitempty"`
	Used        Resources `json:"used"`
	Allocations int       `json:"allocations"`
}
