package events

import "encoding/json"

// Fix is a change that would start a waiting request. The server has tried it on a copy of the cluster's state, where it worked.
type Fix struct {
	Text string `json:"text"`
	// Request is the request that would start. It has a new id if the fix resubmits the request. For a blocked
	// request, it may be the one at the end of the [Chain].
	Request RequestID `json:"request"`
	// Starts counts the allocations that start.
	Starts int `json:"starts"`
	// ExpectedStart is set if the first of them starts later, and not at once: after a preemption, or by waiting.
	ExpectedStart Time `json:"expected_start,omitempty"`
	// Preempts counts the allocations that are stopped for the request.
	Preempts int `json:"preempts,omitempty"`
	// Inputs make the change, when sent in order. Waiting has none.
	// Commands are POSIX shell commands that send the same inputs, where possible.
	Inputs   []FixInput `json:"inputs"`
	Commands []string   `json:"commands"`
	// PayloadWithheld is true if the fix resubmits the request, and omits a payload that the caller may not see.
	PayloadWithheld bool `json:"payload_withheld,omitempty"`
}

// FixInput is an input to send.
type FixInput struct {
	Subject string          `json:"subject"`
	Body    json.RawMessage `json:"body"`
}

// Fixes is the result of a search for fixes.
type Fixes struct {
	// Fixes has those that keep the request first, and otherwise the least drastic first. It is empty if nothing that was tried works.
	Fixes []Fix `json:"fixes"`
	// Unfinished is true if the search stopped at its cost limit. There may then be other fixes, or smaller ones.
	Unfinished bool `json:"fixes_unfinished,omitempty"`
}
