package projector

import (
	"context"
	"fmt"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

// Asker is the projector as one user or node sees it.
type Asker struct {
	projector *Projector
	name      string
	cluster   events.Cluster
}

// As returns the projector as seen by a user or a node, who is shown only
// their own payloads. With no name, it shows none.
func (p *Projector) As(name string) Asker { return Asker{p, name, events.DefaultCluster} }

// On returns the asker for a cluster of another name, which the subjects in fixes begin with.
func (a Asker) On(cluster events.Cluster) Asker { return Asker{a.projector, a.name, cluster} }

// Ask answers a query with one page, from the state as it is: waiting for
// anything is the caller's job. A refusal is an [*events.Error].
func (a Asker) Ask(ctx context.Context, q events.Query) (events.Reply, error) {
	if err := events.CheckQuery(q); err != nil {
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
		return p.requests(q)
	case *events.RequestQuery:
		return p.request(q, a.name)
	case *events.DecisionsQuery:
		return p.decisions(ctx, q, a.name)
	case *events.WhyQuery:
		if q.Fix {
			return p.onTrial(ctx, func(trial *allocator.Allocator) (events.Reply, error) {
				return whyWithFixes(trial, q, fix.Asker{Cluster: a.cluster, Name: a.name})
			})
		}
		return p.why(q)
	case *events.PlanQuery:
		return p.onTrial(ctx, func(trial *allocator.Allocator) (events.Reply, error) { return plan(trial, q, a.name) })
	case *events.ConfigQuery:
		return p.config(), nil
	case *events.DryRunQuery:
		return p.onTrial(ctx, func(trial *allocator.Allocator) (events.Reply, error) { return dryRun(trial, q), nil })
	case *events.HistoryQuery:
		return p.history(ctx, q, a.name)
	case *events.UsageQuery:
		return p.usage(ctx, q)
	case *events.DemandQuery:
		return p.demand(q)
	}
	return nil, refuse(events.CodeUnsupported, "this release does not answer the query %s", q.Name())
}

func (p *Projector) config() events.Reply {
	p.mu.Lock()
	reply := &events.ConfigReply{Moment: p.moment(), Config: p.state.Config()}
	p.mu.Unlock()
	reply.Version = reply.Config.Version()
	return reply
}

// subtree returns a test for a queue and those under it. With no name, every queue passes.
func (p *Projector) subtree(name string) (func(path string) bool, error) {
	top, known := events.RootQueue, true
	if name != "" {
		top, known = p.state.ResolveQueue(name)
	}
	if !known {
		return nil, refuse(events.CodeNotFound, "there is no queue %.300q, or several leaves have that name and it needs its path", name)
	}
	return func(path string) bool {
		rest, found := strings.CutPrefix(path, top)
		return found && (rest == "" || rest[0] == '.')
	}, nil
}

// passes reports whether a value passes a filter, which is empty to pass all.
func passes[T ~string](filter, value T) bool { return filter == "" || filter == value }

func refuse(code events.Code, format string, args ...any) error {
	return &events.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func noSuchRequest(id events.RequestID) error {
	return refuse(events.CodeNotFound, "there is no request %s that is live, or that ended in the last hour", id)
}
