//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/agent/spool"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/peer"
	"github.com/allot/allot/internal/text"
)

const (
	connectPause = 250 * time.Millisecond
	// Each command occupies two threads, and Go kills a process that passes its thread limit, which is 10,000 by default.
	maxThreads = 1 << 20
)

// agent is the state that all of a node's commands share.
type agent struct {
	logger      *slog.Logger
	account     account
	machine     machine
	cgroups     *cgroup // nil where nothing is enforced
	spool       *spool.Spool
	stopSignals sync.Map // a channel for each allocation
}

// Run acts as a node until the context ends. It then kills its commands, and reports their allocations as stopped.
func Run(ctx context.Context, options Options) (err error) {
	a := &agent{logger: options.Logger}
	a.account, err = findAccount(options.RunAs)
	if err != nil {
		return err
	}
	a.logger.Warn(fmt.Sprintf("whoever may submit to this cluster can run commands on this machine as the user %s; --run-as picks another", a.account.Username))
	// Commands of the same user could otherwise read the agent's login from its memory and environment.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot hide the agent's login from its commands: %w", err)
	}
	debug.SetMaxThreads(maxThreads)
	a.spool, err = spool.Open(options.DataDir, options.Output, a.logger, a.killOrphans)
	if errors.Is(err, spool.ErrInUse) {
		return fmt.Errorf("another agent is using %s; each on a machine needs its own --name, and its own --data if that is given", options.DataDir)
	} else if err != nil {
		return fmt.Errorf("cannot use the agent's folder: %w; choose another with --data", err)
	}
	defer a.spool.Close()
	a.machine, err = inspect(ctx, options)
	if err != nil {
		return err
	}
	a.cgroups, err = claimCgroup(cgroupRoot)
	if err != nil {
		a.logger.Warn("enforcing nothing: a command can use more cpu and memory than it asked for", "cause", err)
	} else {
		a.logger.Info("enforcing cpu and memory", "cgroup", a.cgroups.dir)
	}
	a.logger.Info("joining", "node", options.Client.Name, "resources", text.Resources(a.machine.resources), "address", a.machine.address(), "data", options.DataDir)
	return a.serve(ctx, options)
}

// serve joins the cluster. It keeps trying if no server is up yet, since machines start in any order.
func (a *agent) serve(ctx context.Context, options Options) error {
	node := client.Node{
		Resources: a.machine.resources, Attributes: a.machine.attributes, Partition: options.Partition,
		RunView: a.run, Preempting: a.preempt, Abandoned: a.spool.ExitCode, Output: a.spool.Read,
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Check at every connection, since the broker may have been given logins in the meantime.
	check := func() {
		if err := checkRoot(ctx, options); err != nil {
			stop(err)
		}
	}
	link := options.Client
	link.NATS = append(a.connectionHandlers(check), link.NATS...)
	throttled := rate.Sometimes{Interval: time.Minute}
	for {
		cluster, err := client.Connect(link)
		if err == nil {
			check()
			if ctx.Err() == nil {
				err = runIfUnique(ctx, cluster, node)
			}
			cluster.Close()
		}
		if cause := context.Cause(ctx); errors.Is(cause, ErrRootWithLogins) {
			return cause
		}
		if ctx.Err() != nil || !errors.Is(err, client.ErrNoServer) || errors.Is(err, nats.ErrPermissionViolation) {
			return err
		}
		throttled.Do(func() { a.logger.Warn("waiting for a server; --server and --cluster say which", "cause", err) })
		if err := ctxutil.Sleep(ctx, connectPause); err != nil {
			return err
		}
	}
}

// runIfUnique first sends an output query to its own name. An answer means that another agent has that name, and both would run every command.
func runIfUnique(ctx context.Context, cluster *client.Client, node client.Node) error {
	_, err := cluster.Output(ctx, cluster.Name(), events.OutputQuery{})
	if _, answered := errors.AsType[*events.Error](err); answered {
		return fmt.Errorf("another agent is running as the node %s; give this one its own --name", cluster.Name())
	}
	return cluster.RunNode(ctx, node)
}

func (a *agent) connectionHandlers(reconnected func()) []nats.Option {
	throttled := rate.Sometimes{Interval: time.Minute}
	return []nats.Option{
		nats.DisconnectErrHandler(func(conn *nats.Conn, err error) {
			if !conn.IsClosed() {
				a.logger.Warn("cut off from the broker; commands go on", "cause", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) {
			a.logger.Info("reconnected")
			reconnected()
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrAuthorization) {
				throttled.Do(func() {
					a.logger.Error("the broker refuses this agent, which goes on trying. "+peer.Advice, "cause", err)
				})
				return
			}
			if !errors.Is(err, nats.ErrBadHeaderMsg) { // Allot ignores the headers of queries
				a.logger.Warn("the connection to the broker reports an error", "cause", err)
			}
		}),
	}
}
