package events

// StatusQuery asks how the servers and the logs are doing. It is answered even while nothing can be decided.
type StatusQuery struct {
	// At must be empty: only the present is known.
	At When `json:"at,omitempty"`
}

// StatusReply answers a [StatusQuery]. Its Moment is how far the answering server has read the logs.
type StatusReply struct {
	Moment
	AnsweredBy string `json:"answered_by"`
	// Active is the server that decides, or nil if none holds the lease.
	Active   *Server  `json:"active"`
	Standbys []Server `json:"standbys"`

	Inputs    LogStatus `json:"inputs"`
	Decisions LogStatus `json:"decisions"`
	// Decided is the last input that has been decided, and Lag counts the inputs stored after it.
	Decided uint64 `json:"decided"`
	Lag     uint64 `json:"lag"`

	// Checkpoint is the newest in the object store, or nil if there is none.
	Checkpoint *CheckpointStatus `json:"checkpoint"`
	// Checkpoints counts them all, and CheckpointBytes is their size.
	Checkpoints     int    `json:"checkpoints"`
	CheckpointBytes uint64 `json:"checkpoint_bytes"`

	// Clock is nil unless the log's clock is ahead of the broker's.
	Clock *ClockStatus `json:"clock,omitempty"`
}

// ClockStatus says that the broker's clock went back, so that the log's clock is now ahead of it. See [ClockShifted].
type ClockStatus struct {
	AheadMillis int64 `json:"ahead_ms"`
	// Input is the first input whose time showed the jump.
	Input uint64 `json:"input"`
}

// Server is one `allot serve`, as it last described itself.
type Server struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
	// HTTP is the root of its HTTP API.
	HTTP string `json:"http"`
	// Rules is the version of its scheduling rules.
	Rules int `json:"rules"`
	// Since is when the server became active or began to stand by. Heard is when it last reported.
	Since Time `json:"since"`
	Heard Time `json:"heard"`
	// Problems describe what the server cannot do at present.
	Problems []string `json:"problems,omitempty"`
}

// LogStatus describes the JetStream stream that stores a log.
type LogStatus struct {
	// First and Last are sequences in the stream. First is more than 1 once the log has been trimmed.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Bytes uint64 `json:"bytes"`
	// Limit is the stream's size limit in bytes, or 0 for none. Full is true if the stream may be refusing messages.
	Limit uint64 `json:"limit"`
	Full  bool   `json:"full"`
	// Replicas counts the stream's replicas, and Current those that are up to date.
	Replicas int `json:"replicas"`
	Current  int `json:"current"`
}

// CheckpointStatus is where a checkpoint was taken.
type CheckpointStatus struct {
	Input uint64 `json:"input"`
	N     uint64 `json:"n"`
	Time  Time   `json:"time"`
}

// Name implements [Query].
func (*StatusQuery) Name() QueryName { return QueryStatus }

// NewReply implements [Query].
func (*StatusQuery) NewReply() Reply { return new(StatusReply) }

func (q *StatusQuery) check() *Error {
	if q.At != "" {
		return invalidf("status is known only for the present").at("at")
	}
	return nil
}
