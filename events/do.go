package events

import "strings"

// DoSubject is where a user sends an input to have it stored, and to be answered with a [DoReply].
func (c Cluster) DoSubject(kind InputKind, user string) string {
	return string(c) + ".do." + string(kind) + "." + user
}

// DoReply answers an input that was sent on a [Cluster.DoSubject].
type DoReply struct {
	// Seq is the input's sequence. It is 0 unless the input is known to be stored.
	Seq uint64 `json:"seq,omitempty"`
	// Decisions are those of the input's step that are about the input. They are nil if Error is set.
	Decisions Decisions `json:"decisions,omitzero"`
	// N is the decision to follow on from. More is true if the reply was full, and the step goes on after N.
	N    uint64 `json:"n,omitempty"`
	More bool   `json:"more,omitempty"`
	// Error says why there is no answer. A bad input is answered, with a [Rejected] decision.
	Error *Refusal `json:"error,omitempty"`
}

// DecodeDo returns the input to store for a message on a [Cluster.DoSubject]. It reads only the subject. Any error is an [*Error].
func DecodeDo(subject string, data []byte) (Message, error) {
	stored := strings.Replace(subject, ".do.", ".in.", 1)
	kind, _, err := splitInputSubject(stored)
	if err == nil && (kind.FromNode() || kind == InputTick) {
		err = failf(CodeBadSubject, "%s is not a user's input; send it on %s", kind, quote(stored))
	}
	return Message{Subject: stored, Data: data}, err.orNil()
}

// Request returns the request that a user's input is about, or "".
func (in Input) Request() (id RequestID) {
	switch body := in.Body.(type) {
	case *Request:
		id = NewRequestID(in.Sender, body.ID)
	case *Update:
		id = body.Request
	case *Cancel:
		id = body.Request
	case *AdminCancel:
		id = body.Request
	case *Release:
		id, _ = body.Allocation.Split()
	}
	return id
}
