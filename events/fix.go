package events

import "encoding/json"

// Fix is a change that starts a waiting request. It has been tried on a copy of
// the cluster as it was when it was offered, and started the request there.
type Fix struct {
	Text string `json:"text"`
	// Request is the one that starts. If the fix submits it afresh, it has a new id.
	Request RequestID `json:"request"`
	// Starts counts the allocations that start.
	Starts int `json:"starts"`
	// Inputs are to be sent in order. Commands send the same from a POSIX shell, if they can.
	Inputs   []FixInput `json:"inputs"`
	Commands []string   `json:"commands"`
	// PayloadWithheld is true if the request is submitted afresh, and its payload is not the asker's to see.
	PayloadWithheld bool `json:"payload_withheld,omitempty"`
}

// FixInput is an input to send.
type FixInput struct {
	Subject string          `json:"subject"`
	Body    json.RawMessage `json:"body"`
}

// Fixes is the result of a search for fixes.
type Fixes struct {
	// Fixes has the least drastic first. It is empty if nothing that was tried works.
	Fixes []Fix `json:"fixes"`
	// Unfinished is true if the search was cut short to bound its cost, so that there may be others, or smaller ones.
	Unfinished bool `json:"fixes_unfinished,omitempty"`
}
