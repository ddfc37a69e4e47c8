package promises

import (
	"cmp"
	"slices"
	"testing"

	"github.com/allot/allot/events"
)

func crowdedWithPreemption(seed uint64) *story {
	s := crowded(seed)
	s.preempts = true
	return s
}

// No request stays owed room for longer than preemption.after, two graces and two ticks.
func TestOwedRoomComes(t *testing.T) {
	checkOwedRoomComes(t, crowdedWithPreemption, "owed and started", "owed by work", "owed as a gang")
}

func TestOwedRoomComesInRacks(t *testing.T) {
	checkOwedRoomComes(t, racked, "owed and started", "owed as a gang")
}

func checkOwedRoomComes(t *testing.T, generate func(uint64) *story, cases ...string) {
	check(t, generate, func(w *world) judge {
		owedSince, bound := map[*request]events.Time{}, w.after+2*w.grace+2*w.tickLength()
		checkAll := func() {
			for _, r := range w.requests {
				w.checkOwedSince(r, owedSince, bound)
			}
		}
		return judge{
			before: func(step []events.Decision) {
				checkAll()
				if f, clears := step[0].Fact.(*events.Reserved); clears && f.Trusts {
					w.allowForSlowTicks(w.request(f.Request), owedSince)
				}
				if f, starts := step[0].Fact.(*events.Allocated); starts && owedSince[w.request(f.Request)] != 0 {
					w.judged["owed and started"]++
					delete(owedSince, w.request(f.Request))
				}
			},
			after: func(changed bool) {
				checkAll()
				if changed {
					owedSince = w.stillOwed(owedSince)
				}
			},
		}
	}, cases...)
}

// A request that needs no victims, since only reservations that owe it room are in its way, starts by the next tick.
func TestReservationsDoNotKeepOwedRoomIdle(t *testing.T) {
	check(t, hogged, func(w *world) judge {
		idleSince := map[*request]events.Time{}
		return judge{
			before: func(step []events.Decision) {
				if f, starts := step[0].Fact.(*events.Allocated); starts {
					r, nodes := w.request(f.Request), []int{w.node(f.Node)}
					if slices.ContainsFunc(w.claims, func(c *claim) bool { return w.contests(c, r, nodes) }) && w.roomWith(everything).reservationsOwe(r, nodes) {
						w.judged["start in owed room"]++
					}
					delete(idleSince, r)
				}
			},
			after: func(bool) {
				now, before := w.roomWith(everything), idleSince
				idleSince = map[*request]events.Time{}
				for _, r := range w.candidates() {
					if !now.holds(r, func(nodes []int) bool { return now.reservationsOwe(r, nodes) }) {
						continue
					}
					if idleSince[r] = cmp.Or(before[r], w.now); w.now > idleSince[r]+w.tickLength() {
						w.fail("owed room stays idle", "%s could have started since %v", r.id(), since(idleSince[r]))
					}
				}
			},
		}
	}, "start in owed room")
}

// allowForSlowTicks adds a tick to a wait that has two graces, if fixed ticks see the end of each one late. A server's do not.
func (w *world) allowForSlowTicks(r *request, owedSince map[*request]events.Time) {
	if from := owedSince[r]; from != 0 && w.tick > 0 && w.grace%w.tick != 0 {
		owedSince[r] += w.tick
	}
}

func (w *world) checkOwedSince(r *request, owedSince map[*request]events.Time, bound events.Time) {
	from := owedSince[r]
	if from == 0 || w.now <= from+bound {
		return
	}
	w.fail("owed room does not come", "%s has been owed room since %v", r.id(), since(from))
}

func (w *world) stillOwed(before map[*request]events.Time) map[*request]events.Time {
	owedSince, now := map[*request]events.Time{}, w.roomWith(everything)
	for _, r := range w.candidates() {
		name := "owed by work"
		switch {
		case now.holds(r, anywhere):
			if name = "owed by a reservation"; !now.holds(r, func(nodes []int) bool { return now.reservationsOwe(r, nodes) }) {
				continue
			}
		case !now.isOwedByWork(r):
			continue
		case r.gang:
			name = "owed as a gang"
		}
		if owedSince[r] = before[r]; before[r] == 0 {
			owedSince[r] = w.now
			w.judged[name]++
		}
	}
	return owedSince
}

// isOwedByWork reports whether a request would fit without some work that owes it room, and no turn is in its way there.
func (m room) isOwedByWork(r *request) bool {
	var made room
	return m.arrange(r, m.nodesOf(r), func(seated room, node int) (_ room, found bool) {
		seated.eachClearing(r, node, &m, func(cleared room, _ []*task) bool {
			made, found = cleared, true
			return false
		})
		return made, found
	}, func(nodes []int) bool {
		for i, t := range m.running {
			// One member's victim may free what another lacks. That is judged too.
			if made.gone[i] && !m.staysWithin(r.leaf.branch(t.leaf), r, m.lacksFor(r, nodes)) {
				return false
			}
		}
		return !slices.ContainsFunc(m.claims, func(c *claim) bool { return c.Turn && m.contests(c, r, nodes) })
	})
}

// contests reports whether another request's claim is on one of some nodes, or under one of a request's maxes.
func (b *books) contests(c *claim, r *request, nodes []int) bool {
	for q := r.leaf; q != nil; q = q.parent {
		if c.owner != r && q.max != "" && c.owner.leaf.isUnder(q) {
			return true
		}
	}
	return c.owner != r && slices.ContainsFunc(c.nodes, func(node int) bool { return slices.Contains(nodes, node) })
}

// reservationsOwe reports whether all that keeps a request from some free room is reservations whose owners would owe it that room.
func (m room) reservationsOwe(r *request, nodes []int) bool {
	contested, inUse := slices.DeleteFunc(slices.Clone(m.claims), func(c *claim) bool { return !m.contests(c, r, nodes) }), m
	for _, c := range contested {
		inUse.use(c)
	}
	for _, c := range contested {
		if c.owner.leaf != r.leaf && !m.staysWithin(r.leaf.branch(c.owner.leaf), r, inUse.lacksFor(r, nodes)) {
			return false
		}
		then := m
		then.use(c)
		for i, amount := range r.ask {
			var lacks resourceSet
			lacks[i] = true
			if amount > 0 && c.owner.ask[i] > 0 && (c.Held || c.Turn || !then.owes(c.owner, r, lacks, &m)) {
				return false
			}
		}
	}
	return true
}

// eachClearing yields each set of victims that owe a request room and would let one more of its allocations fit on a node,
// with the room once they have gone. A gang is named by one member.
func (m room) eachClearing(r *request, node int, before *room, yield func(room, []*task) bool) {
	var extend func(m room, victims []*task, from int, lacked resourceSet, under *queue) bool
	extend = func(m room, victims []*task, from int, lacked resourceSet, under *queue) bool {
		lacks, q := m.shortage(r, node)
		if lacks == nothing {
			return yield(m, victims)
		}
		if q != under || lacked == nothing {
			from, lacked = 0, lacks
		}
		for i, t := range m.running[from:] {
			helps := q == nil && t.node == node || q != nil && t.leaf.isUnder(q)
			isProtected := t.leaf.unpreemptible || t.protectedUntil > m.now
			if !helps || m.gone[from+i] || isProtected || t.isTakenFrom(r) || !m.owes(t.request, r, lacked, before) {
				continue
			}
			if !before.staysWithin(r.leaf.branch(t.leaf), r, m.lacksFor(r, []int{node})) {
				continue
			}
			if !extend(m.without(t), append(slices.Clip(victims), t), from+i+1, lacked, q) {
				return false
			}
		}
		return true
	}
	extend(m, nil, 0, nothing, nil)
}

// stopsWith reports whether stopping one task stops another.
func (t *task) stopsWith(victim *task) bool {
	return t == victim || t.gang && t.request == victim.request
}

// without takes away a victim, and the rest of its gang.
func (m room) without(victim *task) room {
	for i, t := range m.running {
		if t.stopsWith(victim) && !m.gone[i] {
			m.gone[i] = true
			m.add(t.request, t.node, t.gpus, -1)
		}
	}
	return m
}
