package events

// Imbalance says that a request's queue is under its guarantee in the resources that the request lacks, while
// queues whose work is in its way are over theirs.
type Imbalance struct {
	// Under is the request's leaf, or the queue above it that is a sibling of those that are over.
	Under QueueUse `json:"under"`
	// Owed is true if that queue would still be within its guarantee with the request's next allocation, or its whole gang.
	Owed bool `json:"owed"`
	// Over has the first few queues, the furthest over first. OverCount counts them all.
	Over      []QueueUse `json:"over"`
	OverCount int        `json:"over_count"`
	// PreemptionOff is true if preemption is off, and would otherwise be allowed to stop some of their work for the request.
	PreemptionOff bool `json:"preemption_off,omitempty"`
}

// QueueUse compares a queue's use of some resources with its guarantee.
type QueueUse struct {
	Queue     string    `json:"queue"`
	Used      Resources `json:"used"`
	Guarantee Resources `json:"guarantee"`
	// Clearing is what is being cleared for the queue's other requests. It is set only for the queue that is under, and counts against its guarantee.
	Clearing Resources `json:"clearing,omitempty"`
	// NotPreemptible is true for a queue that is over only by the work of leaves with preemptible: false.
	NotPreemptible bool `json:"not_preemptible,omitempty"`
}
