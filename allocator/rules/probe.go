package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Probe is a waiting request that is ready to be checked against nodes. It is valid until the state changes.
type Probe struct {
	Cluster *Cluster
	Request *state.Request
	Shape   *state.Shape
	// Home is the partition that the request asked for.
	Home state.PartitionID
	// Checks are those that apply to the request.
	Checks CheckSet

	// Reach and Racks are for locality. Racks is nil if the request has no preference.
	Reach Reach
	Racks PreferredRacks
	// Domain, if set, keeps a request with "same" constraints to the nodes with these values.
	Domain Domain
	// ifEmpty is set by [Probe.IfEmpty].
	ifEmpty bool
	// end and goneBy cache End and GoneBy.
	end, goneBy events.Time
	avoidance   *avoidance
}

// Probe prepares a request to be checked. If it has a preference, the caller must then call [Probe.Prefer].
func (c *Cluster) Probe(r *state.Request) Probe {
	return Probe{
		Cluster: c, Request: r, Shape: c.Shape(r.Shape), Home: c.Account(r.Account).Partition,
		Checks: AllChecks.ThatApply(c.State, r), Reach: Anywhere,
	}
}

// App returns the request's app.
func (p *Probe) App() *state.App { return p.Cluster.App(p.Request.App) }

// StopWaiting ends the probe's soft waits. It still likes its preferred places best.
func (p *Probe) StopWaiting() { p.Checks, p.Reach = p.Checks&^SoftWaits, Anywhere }

// Key returns the dependency key for those of some checks that apply.
func (p *Probe) Key(set CheckSet, more Reads) Key {
	key := KeyOf(p.Cluster.State, p.Request, set&p.Checks, 0, more)
	if p.Racks != nil && key.Checks.reads()&ReadsReach != 0 {
		key.Reach = p.Reach // which Prefer may have widened
	}
	return key
}

// Reason describes one way in which a node fails a check. With no node, it gives only the code and the key.
func (p *Probe) Reason(check int, n *state.Node, failure int) (reason events.Reason) {
	c := checks[check]
	if c.Explain != nil {
		reason = c.Explain(p, n, failure)
	}
	reason.Code = c.Code
	return reason
}
