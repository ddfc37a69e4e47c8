package events

// Ending says why a request has finished as it did. For one that completed, it has only an ExitCode of 0. Otherwise it describes
// the first allocation that failed and was not replaced, or else the first that was lost, or else preempted. It is empty if there is none.
type Ending struct {
	Allocation AllocationID `json:"allocation,omitempty"`
	Node       string       `json:"node,omitempty"`
	Reason     EndReason    `json:"reason,omitempty"`
	// ExitCode is set if the Reason is [EndExited] or [EndFailedToStart]. Message is the node's reason for the latter.
	ExitCode *int   `json:"exit_code,omitempty"`
	Message  string `json:"message,omitempty"`
}

// EndReason is how an allocation ended badly.
type EndReason string

// The reasons.
const (
	EndExited        EndReason = "exited" // with a code other than 0
	EndFailedToStart EndReason = "failed_to_start"
	EndMaxRun        EndReason = "max_run"
	EndLost          EndReason = "lost"
	EndMaxLosses     EndReason = "max_losses" // lost, and too often to be replaced
	EndPreempted     EndReason = "preempted"
)

// Outcome is the outcome that the reason gives a request.
func (r EndReason) Outcome() Outcome {
	switch r {
	case EndLost, EndMaxLosses:
		return OutcomeLost
	case EndPreempted:
		return OutcomePreempted
	default:
		return OutcomeFailed
	}
}
