package web

import (
	"context"
	"net/http"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// Backend is what the dashboard needs of its server.
type Backend interface {
	Look(*http.Request, Look) Answer
	// Pulse answers even while the server cannot reach its logs.
	Pulse(context.Context) Pulse
	Broker() Broker
}

// Look is a read of the projector that is not a public query.
type Look struct {
	Name string
	At   events.When
	// Trial says that it tries changes on a copy of the state, and so takes turns with plans and dry runs.
	Trial bool
	Read  func(context.Context, *projector.Projector) (any, error)
}

// Answer has either a reply or an error.
type Answer struct {
	Reply any
	Error *events.Refusal
	// Cost is how long the server worked on it. A page that costs more is polled less often.
	Cost time.Duration
}

// Pulse tells an open page whether what it shows is still current.
type Pulse struct {
	// Cluster differs between two clusters that have the same name and address.
	Cluster string      `json:"cluster"`
	Seq     uint64      `json:"seq"`
	Now     events.Time `json:"now"`
	// Problem says why the cluster may not be deciding, or this server may be behind.
	Problem string `json:"problem,omitempty"`
	Others  []Peer `json:"others,omitempty"`
}

// Peer is another server of the cluster, and the URL of its dashboard.
type Peer struct {
	Name string `json:"name"`
	HTTP string `json:"http"`
}

// Broker is how a command reaches the cluster.
type Broker struct {
	URL     string
	Cluster events.Cluster
	// Logins is true if a command needs one.
	Logins bool
}

// Present returns the time that the log would give an input now. The log's own clock stands still between inputs.
func Present(p *projector.Projector) events.Time {
	clock := p.Clock()
	return max(clock.Now, events.Time(time.Now().UnixMilli())+clock.Ahead)
}
