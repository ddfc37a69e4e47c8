package projector

import (
	"context"
	"fmt"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

// Asker answers queries on behalf of one user or node.
type Asker struct {
	projector *Projector
	name      string
	cluster   events.Cluster
}

// As returns an Asker for a user or a node, who is shown only their own payloads. An empty name is shown no payloads.
func (p *Projector) As(name string) Asker { return Asker{p, name, events.DefaultCluster} }

// On sets the cluster's name, which fixes need for their subjects and commands.
func (a Asker) On(cluster events.Cluster) Asker { return Asker{a.projector, a.name, cluster} }

// Ask answers a query with one page, from the current state. If the query awaits an input, the caller
// must do the waiting. A refusal is an [*events.Error].
func (a Asker) Ask(ctx context.Context, q events.Query) (events.Reply, error) {
	if err := events.CheckQuery(q); err != nil {
		return nil, err
	}
	if err := a.projector.checkTimes(q); err != nil {
		return nil, err
	}
	p, err := a.projector.At(ctx, events.WhenOf(q))
	if err != nil {
		return nil, err
	}
	switch q := q.(type) {
	case *events.QueuesQuery:
		return p.queues(q)
	case *events.NodesQuery:
		return p.nodes(q)
	case *events.NodeQuery:
		return p.node(q, a.name)
	case *events.RequestsQuery:
		if q.OfFinished() {
			return p.finishedRequests(ctx, q, a.name)
		}
		return p.requests(q, a.name)
	case *events.RequestQuery:
		return p.request(q, a.name)
	case *events.DecisionsQuery:
		return p.decisions(ctx, q, a.name)
	case *events.WhyQuery:
		return p.why(ctx, q, fix.Asker{Cluster: a.cluster, Name: a.name})
	case *events.PlanQuery:
		return p.onClone(ctx, func(trial *allocator.Allocator) (events.Reply, error) { return plan(ctx, trial, q, a.name) })
	case *events.ConfigQuery:
		return p.config(), nil
	case *events.DryRunQuery:
		return p.onClone(ctx, func(trial *allocator.Allocator) (events.Reply, error) { return dryRun(trial, q), nil })
	case *events.HistoryQuery:
		return p.history(ctx, q, a.name)
	case *events.AllocationsQuery:
		return p.allocations(ctx, q)
	case *events.UsageQuery:
		return p.usage(ctx, q)
	case *events.BookingsQuery:
		return p.bookings(q)
	case *events.DemandQuery:
		return p.demand(q)
	case *events.ScaleQuery:
		return p.onClone(ctx, func(trial *allocator.Allocator) (events.Reply, error) { return scale(ctx, trial, q) })
	}
	return nil, refuse(events.CodeUnsupported, "this release does not answer the query %s", q.Name())
}

// onClone runs answer on a clone of the allocator, so it needs the lock only to clone. It gives up when the context is done.
func (p *Projector) onClone(ctx context.Context, answer func(trial *allocator.Allocator) (events.Reply, error)) (reply events.Reply, err error) {
	trial, _ := p.Clone()
	if !trial.Attempt(func() bool { return ctx.Err() != nil }, func() { reply, err = answer(trial) }) {
		return nil, refuse(events.CodeUnavailable, "the trial could not be finished in time")
	}
	return reply, err
}

func (p *Projector) config() events.Reply {
	p.mu.Lock()
	reply := &events.ConfigReply{Moment: p.moment(), Config: p.state.Config()}
	p.mu.Unlock()
	reply.Version = reply.Config.Version()
	return reply
}

// subtree returns a filter that accepts the named queue and its descendants. An empty name accepts every queue.
func (p *Projector) subtree(name string) (func(path string) bool, error) {
	top, known := events.RootQueue, true
	if name != "" {
		top, known = p.state.ResolveQueue(name)
	}
	if !known {
		return nil, refuse(events.CodeNotFound, "there is no queue %.300q, or several leaves have that name and it needs its path", name)
	}
	return func(path string) bool { return isUnder(top, path) }, nil
}

// isUnder reports whether a queue is top, or one of its descendants.
func isUnder(top, path string) bool {
	rest, found := strings.CutPrefix(path, top)
	return found && (rest == "" || rest[0] == '.')
}

// passes reports whether a value matches a filter. An empty filter matches everything.
func passes[T ~string](filter, value T) bool { return filter == "" || filter == value }

func refuse(code events.Code, format string, args ...any) error {
	return &events.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func noSuchRequest(id events.RequestID) error {
	return refuse(events.CodeNotFound, "there is no request %s that is live, or that ended in the last hour", id)
}
