package rules

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// MoreNodesHelp reports whether a request could start on an account if nodes of any kind joined, and no work ended.
func (c *Cluster) MoreNodesHelp(r *state.Request, account state.AccountID) bool {
	return !c.limitSurvivesMoreNodes(r, account) && c.Index.SeatsWithMoreNodes(r, c.Account(account).Partition) >= r.GangSize()
}

// SeatsWithMoreNodes is an upper bound on the allocations that the request's constraints would let start on a partition,
// if nodes of any kind joined. It is NoLimit unless they contradict each other, or confine the request to a few places.
func (p *Probe) SeatsWithMoreNodes(partition state.PartitionID) int {
	seats := state.NoLimit
	for i := range p.Shape.Requirements {
		switch q := &p.Shape.Requirements[i]; {
		case q.Absent && (q.Present || len(q.In) > 0 || q.Attribute == events.HostAttribute):
			return 0
		case q.Attribute == events.HostAttribute:
			seats = min(seats, p.seatsOnHosts(q, partition))
		default:
			seats = min(seats, p.seatsByValue(q))
		}
	}
	return seats
}

// seatsByValue takes each "in" by itself. Two that share no value do not contradict, since a node may have a value from each.
func (p *Probe) seatsByValue(q *state.Requirement) int {
	seats := state.NoLimit
	if q.Same && q.Limit > 0 {
		seats = max(0, q.Limit-int(p.Request.Running))
	}
	for _, values := range q.In {
		seats = min(seats, p.sumSeats(q, values, func(value string) int {
			if q.Limit == 0 {
				return state.NoLimit
			}
			return max(0, q.Limit-p.running(q.Attribute, value))
		}))
	}
	return seats
}

func (p *Probe) seatsOnHosts(q *state.Requirement, partition state.PartitionID) int {
	seatsOn := func(host string) int {
		if slices.ContainsFunc(q.In, func(hosts events.Values) bool { return !Overlap(hosts, events.Values{host}) }) {
			return 0
		}
		return p.seatsOnHost(host, partition)
	}
	switch c := p.Cluster; {
	case q.Same && p.Request.Running > 0:
		return seatsOn(c.Node(c.Allocation(p.Request.Allocations.First).Node).Node)
	case len(q.In) > 0:
		return p.sumSeats(q, q.In[0], seatsOn)
	case q.Same:
		return p.Shape.MostOnANode()
	}
	return state.NoLimit
}

// seatsOnHost takes a host that is down, or has never joined, to come at any size. One that is here offers its free room, claimed
// or not: more nodes can lift a max that keeps the request from that room, or take the work that has claimed it.
func (p *Probe) seatsOnHost(host string, partition state.PartitionID) int {
	n := p.Cluster.Node(p.Cluster.FindNode(host))
	switch {
	case events.CheckName(host) != nil:
		return 0
	case !n.Live || n.Down != nil:
		return p.Shape.MostOnANode()
	case n.PartitionID != partition:
		return 0
	}
	for _, check := range (p.Checks & (EligibilityChecks | BlockingChecks)).All() {
		if check.Fails(p, n) != 0 {
			return 0
		}
	}
	return min(p.Cluster.Seats(p.Shape, n, &n.Usage), p.Shape.MostOnANode(), p.LeftOnHost(n))
}

// sumSeats adds up the seats of those of some sorted values that no "not_in" excludes. Under "same", only the best one counts.
func (p *Probe) sumSeats(q *state.Requirement, values events.Values, seatsOf func(string) int) (sum int) {
	for i := 0; i < len(values) && sum < state.NoLimit; i++ {
		p.Cluster.Effort++
		switch {
		case i > 0 && values[i] == values[i-1], Overlap(values[i:i+1], q.NotIn):
		case q.Same:
			sum = max(sum, seatsOf(values[i]))
		default:
			sum += min(seatsOf(values[i]), state.NoLimit-sum)
		}
	}
	return sum
}
