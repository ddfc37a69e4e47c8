// Package agent makes a Linux machine a node that runs commands. It detects the machine's resources, starts and
// kills processes, and serves their output. Package client does what every node must do, such as sending heartbeats.
package agent

import (
	"errors"
	"log/slog"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/agent/spool"
)

// DefaultOutput is how much output is kept, unless the options say otherwise.
var DefaultOutput = spool.Limits{Each: 64 << 20, Ended: 1 << 30}

// ErrRootWithLogins stops an agent from giving root to everyone who has a login, unless --run-as root accepts that.
var ErrRootWithLogins = errors.New("this agent is root and the cluster has logins, so everyone who has one could run commands here as root; " +
	"say whom to run them as, such as --run-as nobody, or accept that with --run-as root")

// Options configure [Run].
type Options struct {
	// Client has the node's name, and says how to reach the cluster.
	Client client.Options
	// Resources and Attributes override the detected ones.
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
