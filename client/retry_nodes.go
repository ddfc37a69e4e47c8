package client

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// avoidsLabel marks a request whose last constraint was added by a retry, so that the next retry can tell it from the user's own.
const avoidsLabel, avoidsValue = "allot-retry", "avoids-nodes"

// stopAvoiding takes out what an earlier retry added, and returns the nodes that it kept off.
func stopAvoiding(r *events.Request) (nodes []string) {
	last := len(r.Constraints) - 1
	if r.Labels[avoidsLabel] != avoidsValue || last < 0 || r.Constraints[last].Attribute != events.HostAttribute || r.Constraints[last].NotIn == nil {
		return nil
	}
	delete(r.Labels, avoidsLabel)
	nodes, r.Constraints = r.Constraints[last].NotIn, r.Constraints[:last]
	return nodes
}

func avoiding(r events.Request, nodes []string) events.Request {
	labels := events.Map[string]{}
	maps.Copy(labels, r.Labels)
	labels[avoidsLabel] = avoidsValue
	r.Labels, r.Constraints = labels, append(slices.Clip(r.Constraints), events.Constraint{Attribute: events.HostAttribute, NotIn: nodes})
	return r
}

// avoidFailedNodes keeps a retry off the suspects and the nodes that were avoided before. If it would then fit nowhere, it tries the suspects alone.
func (c *Client) avoidFailedNodes(ctx context.Context, retry *Retry, suspects, avoided []string) error {
	if len(suspects)+len(avoided) == 0 {
		return nil
	}
	closed, err := c.nodesOutOfService(ctx)
	if err != nil {
		return unlessRefused(err)
	}
	for _, nodes := range slices.CompactFunc([][]string{union(suspects, avoided), suspects}, slices.Equal) {
		if len(nodes) == 0 {
			break
		}
		fits, err := c.fitsSomewhere(ctx, avoiding(retry.Request, union(nodes, closed)))
		if err != nil {
			return unlessRefused(err)
		}
		if fits {
			retry.Request, retry.Avoids = avoiding(retry.Request, nodes), nodes
			break
		}
	}
	return nil
}

// nodesOutOfService lists the nodes that a plan counts as places to wait for, though they may never take work again.
func (c *Client) nodesOutOfService(ctx context.Context) (names []string, err error) {
	for n, err := range c.Nodes(ctx, events.NodesQuery{}) {
		if err != nil {
			return nil, err
		}
		if cmp.Or(n.Maintenance, events.ModeNone) != events.ModeNone || n.SetAside != nil || n.Unhealthy != nil && len(n.Unhealthy.GPUs) == 0 {
			names = append(names, n.Node)
		}
	}
	return names, nil
}

// fitsSomewhere reports whether a request, once unblocked, would start or would only have to wait its turn.
func (c *Client) fitsSomewhere(ctx context.Context, r events.Request) (bool, error) {
	nowOrNever := r.MaxWait != nil && *r.MaxWait == 0
	r.ID, r.After, r.NotBefore, r.MaxWait = "", nil, 0, nil
	plan, err := c.Plan(ctx, r)
	switch {
	case err != nil || plan.Rejected != nil:
		return false, err
	case plan.Starts > 0:
		return true, nil
	case nowOrNever || plan.Why == nil || plan.Why.Findings == nil || plan.Why.Verdict == events.VerdictNeverFits:
		return false, nil
	}
	closed := 0
	for _, reason := range plan.Why.Reasons {
		if slices.Contains([]events.Check{events.CheckMaintenance, events.CheckUnhealthy, events.CheckWindow, events.CheckBooked}, reason.Code) {
			closed += reason.Eligible
		}
	}
	return closed < plan.Why.Eligible, nil
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
