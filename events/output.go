package events

// OutputSubject is where a user asks a node for the output of an allocation.
// The node subscribes with ">" for the user, and answers only the allocation's owner.
func (c Cluster) OutputSubject(node, user string) string {
	return string(c) + ".output." + Token(node) + "." + user
}

// OutputInbox is the prefix, less its final dot, of the only reply subjects on which a node answers a user.
func OutputInbox(user, node string) string { return InboxPrefix(user) + ".output." + Token(node) }

// OutputQuery asks, as JSON, for what an allocation wrote from an offset on.
type OutputQuery struct {
	Allocation AllocationID `json:"allocation"`
	// Started, if it is set, is when the allocation was granted, and tells it from an older one with the same id.
	Started Time `json:"started,omitempty"`
	// Offset is 0, or the Next of an earlier reply.
	Offset int64 `json:"offset,omitempty"`
	// Wait holds the reply for up to 2 seconds, until there is more or the end.
	Wait bool `json:"wait,omitempty"`
	// Follower tells one reader that waits from another, so that a command is held back for the slowest.
	Follower uint32 `json:"follower,omitempty"`
}

// OutputChunk is a run of bytes from one of a command's two streams.
type OutputChunk struct {
	Stderr bool   `json:"stderr,omitempty"`
	Data   []byte `json:"data"`
}

// OutputReply answers an [OutputQuery], in at most 512 KiB of JSON.
type OutputReply struct {
	Chunks []OutputChunk `json:"chunks,omitempty"`
	Next   int64         `json:"next"`
	// Dropped counts the bytes before Chunks that were asked for, and are no longer kept.
	Dropped int64 `json:"dropped,omitempty"`
	// Ended says that the command has ended, and that nothing follows Next.
	Ended bool `json:"ended,omitempty"`
	// Error has [CodeNotFound] while the node has not heard of the allocation.
	Error *Refusal `json:"error,omitempty"`
}
