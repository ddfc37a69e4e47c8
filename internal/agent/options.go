// Package agent makes a Linux machine a node that runs commands: it finds what the
// machine has, starts and kills processes, and serves their output. The duties
// of any node are the client's. It is no promise to other programs.
package agent

import (
	"log/slog"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/agent/spool"
)

// DefaultOutput is how much output is kept, unless the options say otherwise.
var DefaultOutput = spool.Limits{Each: 64 << 20, Ended: 1 << 30}

// Options configure [Run].
type Options struct {
	// Client has the node's name, and the way to the cluster.
	Client client.Options
	// Resources and Attributes go before those that are found.
	Resources  events.Resources
	Attributes events.Map[events.Values]
	Partition  string
	// RunAs is the name or number of the user that commands run as. Left empty, it is the agent's own.
	RunAs string
	// DataDir holds output. Only one agent may use it at a time.
	DataDir string
	Output  spool.Limits
	Logger  *slog.Logger
}
