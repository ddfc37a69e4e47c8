package events

// Forecast says what a request's expected start rests on, or why it has none. It comes from running a copy of
// the cluster forward, with all work ending when it is expected to, and nothing new arriving.
type Forecast struct {
	// AsOf is the log's time in the state that was copied. On a large cluster it may be some seconds before the reply's.
	AsOf Time `json:"as_of"`
	// NoStart is set if there is no expected start. DroppedAt goes with [NoStartDropped].
	NoStart   NoStart `json:"no_start,omitempty"`
	DroppedAt Time    `json:"dropped_at,omitempty"`
	RunCounts
	// Rough is true if the copy had fewer ticks than a server would send, to bound its cost. Preemption may then come sooner than forecast.
	Rough bool `json:"rough,omitempty"`
	// ProtectedUntil is set if the request starts on its turn. Otherwise Preemptible is true if
	// it starts as a borrower or takes its leaf past its guarantee, so that other queues may stop it.
	ProtectedUntil Time `json:"protected_until,omitempty"`
	Preemptible    bool `json:"preemptible,omitempty"`
}

// RunCounts counts the allocations that end before a request starts, by where their expected ends come from.
type RunCounts struct {
	Estimates int `json:"estimates,omitempty"`
	Learned   int `json:"learned,omitempty"`
	Guesses   int `json:"guesses,omitempty"`
}

// NoStart says why a waiting request has no expected start.
type NoStart string

// The reasons for having no expected start.
const (
	NoStartNeverFits NoStart = "never_fits"
	NoStartDropped   NoStart = "dropped" // its max_wait ends first
	NoStartBlocked   NoStart = "blocked" // it would still wait after all other work had ended
	NoStartSkipped   NoStart = "skipped" // its after would not come true if all work succeeded
	NoStartTooFar    NoStart = "too_far" // more happens before it starts than a forecast may work through
	NoStartBusy      NoStart = "busy"    // the server ran out of time: ask again
)
