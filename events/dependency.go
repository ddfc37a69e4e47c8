package events

import "strings"

// Dependency makes a request wait until another has finished.
type Dependency struct {
	// Request is "<user>/<id>". In an input, a bare id names one of the sender's own requests.
	Request string `json:"request"`
	// On defaults to [OnSuccess].
	On Condition `json:"on,omitempty"`
}

// Condition says how the other request must have finished.
type Condition string

// The conditions.
const (
	OnSuccess Condition = "success" // with the outcome completed
	OnFailure Condition = "failure" // with any other outcome
	OnAny     Condition = "any"
)

func (Condition) choices() []string { return []string{"success", "failure", "any"} }

// Accepts reports whether an outcome meets the condition.
func (c Condition) Accepts(outcome Outcome) bool {
	return c == OnAny || (c == OnFailure) != (outcome == OutcomeCompleted)
}

// Of returns the request that a user's dependency names.
func (d Dependency) Of(user string) RequestID {
	if strings.Contains(d.Request, "/") {
		return RequestID(d.Request)
	}
	return NewRequestID(user, d.Request)
}

func checkDependencies(after []Dependency) *Error {
	if len(after) > MaxDependencies {
		return failf(CodeTooLarge, "%d dependencies are more than the limit of %d", len(after), MaxDependencies)
	}
	return checkEach(after, func(d Dependency) *Error { return d.Of("u").check().at("request") })
}

// BlockedBy is what a blocked request still waits for.
type BlockedBy struct {
	// NotBefore is set while that time is still ahead.
	NotBefore Time `json:"not_before,omitempty"`
	// After has the first few dependencies that have not finished, and AfterCount counts them all.
	After      []Dependency `json:"after,omitempty"`
	AfterCount int          `json:"after_count,omitempty"`
}

// Chain follows a blocked request's first unfinished dependency, then that one's, and so on to a request that waits for no other.
type Chain struct {
	// Through has the first few blocked requests on the way, the nearest first. ThroughCount counts them all.
	Through      []RequestID `json:"through,omitempty"`
	ThroughCount int         `json:"through_count,omitempty"`
	// End explains the last request. It runs, waits for room, or waits for its own not_before.
	End *Why `json:"end"`
}
