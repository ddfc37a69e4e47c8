package events

// StatusQuery asks how the servers and the logs are doing. It is answered even while nothing can be decided.
type StatusQuery struct {
	// At must be empty: only the present is known.
	At When `json:"at,omitempty"`
}

// StatusReply answers a [StatusQuery]. Its Moment is how far the server that answers has come.
type StatusReply struct {
	Moment
	AnsweredBy string `json:"answered_by"`
	// Active is the server that decides, or nil if none holds the lease.
	Active   *Server  `json:"active"`
	Standbys []Server `json:"standbys"`

	Inputs    LogStatus `json:"inputs"`
	Decisions LogStatus `json:"decisions"`
	// Decided is the last input that has been decided, and Lag counts those that are stored after it.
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

// ClockStatus says that the broker's clock went back, and that the log's ran on.
type ClockStatus struct {
	AheadMillis int64 `json:"ahead_ms"`
	// Input is the first that showed it.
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
	// Since is when it became active, or began to stand by, and Heard when it last said so.
	Since Time `json:"since"`
	Heard Time `json:"heard"`
	// Problems say what it cannot do just now.
	Problems []string `json:"problems,omitempty"`
}

// LogStatus is what the stream of a log holds.
type LogStatus struct {
	// First and Last are sequences in the stream. First is more than 1 once the log has been trimmed.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Bytes uint64 `json:"bytes"`
	// Limit is the most bytes that it takes, or 0 for any number. Full says that it may be refusing messages.
	Limit uint64 `json:"limit"`
	Full  bool   `json:"full"`
	// Current counts those of its Replicas that are up to date.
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
