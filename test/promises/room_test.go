package promises

import (
	"slices"
)

// The most that a story has.
const mostNodes, mostDevices, mostQueues, mostTasks = 5, 4, 9, 256

// room is what is in use at some real or supposed moment. It is a value, so a copy can be changed freely.
type room struct {
	*books
	onNode  [mostNodes]amounts
	devices [mostNodes][mostDevices]int64
	inQueue [mostQueues]amounts
	// gone marks the running tasks that are not counted.
	gone [mostTasks]bool
}

// roomWith counts the tasks that pass a test.
func (b *books) roomWith(counts func(*task) bool) room {
	m := room{books: b}
	for i, t := range b.running {
		if m.gone[i] = !counts(t); !m.gone[i] {
			m.add(t.request, t.node, t.gpus, 1)
		}
	}
	return m
}

func everything(*task) bool { return true }

func (m *room) add(r *request, node int, gpus []int, times int) {
	m.onNode[node] = m.onNode[node].plus(r.ask, times)
	for _, d := range gpus {
		m.devices[node][d] += min(device, r.ask[gpu]) * int64(times)
	}
	m.charge(r.leaf, amounts{}.plus(r.ask, times))
}

func (m *room) charge(leaf *queue, size amounts) {
	for q := leaf; q != nil; q = q.parent {
		m.inQueue[q.index] = m.inQueue[q.index].plus(size, 1)
	}
}

// devicesFor returns the fullest devices that have room for one allocation, and whether they are enough.
func (m *room) devicesFor(r *request, node int) (gpus []int, enough bool) {
	used, wanted := &m.devices[node], int((r.ask[gpu]+device-1)/device)
	for d := range int(m.nodes[node].size[gpu] / device) {
		if wanted > 0 && used[d]+min(device, r.ask[gpu]) <= device {
			gpus = append(gpus, d)
		}
	}
	slices.SortStableFunc(gpus, func(a, b int) int { return int(used[b] - used[a]) })
	return gpus[:min(wanted, len(gpus))], len(gpus) >= wanted
}

// seat adds one allocation, whether or not it fits.
func (m *room) seat(r *request, node int) {
	gpus, _ := m.devicesFor(r, node)
	m.add(r, node, gpus, 1)
}

// use supposes that a claim's owner has started.
func (m *room) use(c *claim) {
	if len(c.Nodes) == 0 {
		m.charge(c.owner.leaf, c.size())
	}
	for _, node := range c.nodes {
		m.seat(c.owner, node)
	}
}

// resourceSet has a flag for each resource.
type resourceSet [len(resourceNames)]bool

var nothing resourceSet

func (m *room) lacksOn(r *request, node int) (lacks resourceSet) {
	for i, amount := range r.ask {
		lacks[i] = amount > 0 && m.onNode[node][i]+amount > m.nodes[node].size[i]
	}
	_, enough := m.devicesFor(r, node)
	lacks[gpu] = lacks[gpu] || !enough
	return lacks
}

// lacksUnder is for some more allocations under one max. A max that covers the cluster limits nothing.
func (m *room) lacksUnder(r *request, q *queue, more int) (lacks resourceSet) {
	for i, amount := range r.ask {
		lacks[i] = amount > 0 && q.limit[i] < m.total[i] && m.inQueue[q.index][i]+amount*int64(more) > q.limit[i]
	}
	return lacks
}

// shortage returns what one more allocation lacks on a node or, if nothing, under the lowest max that stops it, and that queue.
func (m *room) shortage(r *request, node int) (resourceSet, *queue) {
	lacks := m.lacksOn(r, node)
	if lacks != nothing {
		return lacks, nil
	}
	for q := r.leaf; q != nil; q = q.parent {
		if lacks := m.lacksUnder(r, q, 1); lacks != nothing {
			return lacks, q
		}
	}
	return nothing, nil
}

func (m *room) fits(r *request, node int) bool {
	lacks, _ := m.shortage(r, node)
	return lacks == nothing
}

// nodesOf returns where a request runs.
func (b *books) nodesOf(r *request) (nodes []int) {
	for _, t := range b.running {
		if t.request == r {
			nodes = append(nodes, t.node)
		}
	}
	return nodes
}

// allows reports whether a request's constraints let it use a node, beside those that it has.
func (b *books) allows(r *request, node int, has []int) bool {
	rack := b.nodes[node].rack
	if r.sameRack && !r.gang && slices.ContainsFunc(b.claims, func(c *claim) bool { return c.Held && c.owner == r && b.nodes[c.nodes[0]].rack != rack }) {
		return false
	}
	return (r.rack == "" || r.rack == rack) && (!r.onePerHost || !slices.Contains(has, node)) && (!r.sameRack || len(has) == 0 || b.nodes[has[0]].rack == rack)
}

// arrange tries every way to seat a request's next allocation, or its whole gang, until one is accepted.
// MakeRoom returns the room in which a member fits on a node, if there is any.
func (m room) arrange(r *request, has []int, makeRoom func(room, int) (room, bool), accept func(nodes []int) bool) bool {
	var extend func(m room, nodes []int, from int) bool
	extend = func(m room, nodes []int, from int) bool {
		if len(nodes) == len(has)+r.members() {
			return accept(nodes[len(has):])
		}
		for node := from; node < len(m.nodes); node++ {
			if !m.allows(r, node, nodes) {
				continue
			}
			if next, made := makeRoom(m, node); made {
				next.seat(r, node)
				if extend(next, append(slices.Clip(nodes), node), node) {
					return true
				}
			}
		}
		return false
	}
	return extend(m, has, 0)
}

func anywhere([]int) bool { return true }

// holds reports whether a request fits as things are, on nodes that are accepted.
func (m room) holds(r *request, accept func(nodes []int) bool) bool {
	return m.arrange(r, m.nodesOf(r), func(m room, node int) (room, bool) { return m, m.fits(r, node) }, accept)
}

func (b *books) fitsEmpty(r *request) bool {
	return room{books: b}.arrange(r, nil, func(m room, node int) (room, bool) { return m, m.fits(r, node) }, anywhere)
}

// staysWithin reports whether a queue's guarantee covers a request, in some resources.
func (m *room) staysWithin(q *queue, r *request, judged resourceSet) bool {
	for i, amount := range r.size() {
		if judged[i] && m.inQueue[q.index][i]+amount > q.guarantee[i] {
			return false
		}
	}
	return true
}

// isOver reports whether every queue from a holder's leaf up to its branch is over its guarantee, in a lacking resource that it holds.
// Work that is already being stopped for a third request does not count.
func (m *room) isOver(holder, r *request, lacks resourceSet) bool {
	for q, branch := holder.leaf, holder.leaf.branch(r.leaf); q != branch.parent; q = q.parent {
		use, over := m.inQueue[q.index], false
		for i, t := range m.running {
			if t.isTakenFrom(r) && !m.gone[i] && t.leaf.isUnder(q) {
				use = use.plus(t.ask, -1)
			}
		}
		for i, amount := range holder.ask {
			over = over || lacks[i] && amount > 0 && use[i] > q.guarantee[i]
		}
		if !over {
			return false
		}
	}
	return true
}

func (t *task) isTakenFrom(r *request) bool { return t.stopping && t.stopsFor != r.id() }

// owes reports whether a holder in this room owes a request what it lacks. The request's own use is read from another room.
func (m *room) owes(holder, r *request, lacks resourceSet, before *room) bool {
	return holder.leaf != r.leaf && before.staysWithin(r.leaf.branch(holder.leaf), r, lacks) && m.isOver(holder, r, lacks)
}
