package promises

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot/allot/events"
)

// Each preemption starts its request, sooner than waiting would have, with no victim to spare and none cheaper at hand.
func TestPreemptionIsNotWasted(t *testing.T) {
	check(t, crowdedWithPreemption, func(w *world) judge {
		// unpaid counts the starts that each request still owes for its victims. Misled are those whose clearing on trust has lapsed.
		unpaid, misled := map[*request]int{}, map[*request]bool{}
		return judge{before: func(step []events.Decision) {
			switch f := step[0].Fact.(type) {
			case *events.Allocated:
				unpaid[w.request(f.Request)]--
			case *events.Reserved:
				r, victims := w.request(f.Request), w.victimsIn(step[1:])
				if f.Held {
					unpaid[r] = 0
				}
				if f.Held && len(victims) > 0 {
					w.judgePlan(f, victims, misled[r])
					if !f.Trusts {
						unpaid[r] = len(w.nodesIn(f))
					}
				}
			case *events.Unreserved:
				if r := w.request(f.Request); f.Held && !startsIn(step, f.Request) && r.waits() {
					misled[r] = true
					if unpaid[r] > 0 {
						w.fail("a preemption starts nothing", "the room that was cleared for %s is given up", f.Request)
					}
				}
			}
		}}
	}, "plan", "plan with a choice of victims")
}

// racked has equal nodes in two racks. Two queues fill them with whole-node work of all ages, and then a third asks for a gang.
func racked(seed uint64) *story {
	g := newGenerator(seed)
	size := amounts{4 * device}
	g.preempts, g.nodes, g.queues = true, nil, nil
	for i := range mostNodes {
		g.nodes = append(g.nodes, nodeSpec{fmt.Sprint("n", i), pick(g, "r1", "r2"), size})
	}
	for _, name := range []string{"a", "b"} {
		g.queues = append(g.queues, queueSpec{name: name, capacity: pick(g, "0%", "0%", "20%")})
	}
	g.queues = append(g.queues, queueSpec{name: "c", capacity: "1w"})
	at := events.Time(0)
	for left := mostNodes - g.IntN(2); left > 0; at += g.between(second, pick(g, 10*second, 5*minute)) {
		count := min(left, pick(g, 1, 1, 2, 3))
		g.jobs = append(g.jobs, job{user: "ann", name: fmt.Sprint("j", left), queue: pick(g, "a", "b"), at: at, run: hour, ask: size, count: count, gang: count > 1})
		left -= count
	}
	gang := job{user: "bo", name: "gang", queue: "c", at: at, run: minute, ask: size, count: 2 + g.IntN(2), gang: true, sameRack: g.oneIn(2)}
	g.jobs = append(g.jobs, gang)
	return &g.story
}

// A plan for a gang loses no more than any other way to seat all of it. The search does not promise that in general, but finds it here.
func TestGangsTakeTheCheapestVictims(t *testing.T) {
	check(t, racked, func(w *world) judge {
		return judge{before: func(step []events.Decision) {
			if f, clears := step[0].Fact.(*events.Reserved); clears && f.Held && f.Request == "bo/gang" {
				w.judgeGangLoss(w.request(f.Request), w.lossOf(w.victimsIn(step[1:])))
			}
		}}
	}, "gang with a choice of victims")
}

func (w *world) judgeGangLoss(r *request, loss float64) {
	before := w.roomOnceCleared(func(*task) bool { return false })
	var losses []float64
	var extend func(m room, nodes []int, victims []*task)
	extend = func(m room, nodes []int, victims []*task) {
		if len(nodes) == r.members() {
			losses = append(losses, w.lossOf(victims))
			return
		}
		for node := range w.nodes {
			if w.allows(r, node, nodes) {
				m.eachClearing(r, node, &before, func(cleared room, more []*task) bool {
					cleared.seat(r, node)
					extend(cleared, append(slices.Clip(nodes), node), slices.Concat(victims, more))
					return true
				})
			}
		}
	}
	extend(before, nil, nil)
	if len(losses) == 0 || slices.Min(losses) == slices.Max(losses) {
		return
	}
	w.judged["gang with a choice of victims"]++
	if least := slices.Min(losses); loss > least*1.001 {
		w.fail("cheaper victims were at hand", "the plan for %s loses %.0f, and another %.0f", r.id(), loss, least)
	}
}

// startsIn reports whether the next grant of a step is to a request.
func startsIn(step []events.Decision, id events.RequestID) bool {
	for _, d := range step {
		if f, starts := d.Fact.(*events.Allocated); starts {
			return f.Request == id
		}
	}
	return false
}

func (w *world) victimsIn(step []events.Decision) (victims []*task) {
	for _, d := range step {
		f, stops := d.Fact.(*events.Preempting)
		if !stops {
			break
		}
		victims = append(victims, w.task(f.Allocation))
	}
	return victims
}

// roomOnceCleared supposes that stopping work, and some other, has gone, and that each clearing is in use.
func (w *world) roomOnceCleared(goes func(*task) bool) room {
	m := w.roomWith(func(t *task) bool { return !t.stopping })
	for _, c := range w.claims {
		if c.Held {
			m.use(c)
		}
	}
	for _, t := range w.running {
		if goes(t) {
			m = m.without(t)
		}
	}
	return m
}

func (w *world) judgePlan(f *events.Reserved, victims []*task, misled bool) {
	w.judged["plan"]++
	r, nodes := w.request(f.Request), w.nodesIn(f)
	endsSoon := func(t *task) bool {
		return !misled && t.expected > 0 && t.started+t.expected >= w.now && t.started+t.expected <= w.now+w.grace
	}
	noTurn := func(nodes []int) bool {
		return !slices.ContainsFunc(w.claims, func(c *claim) bool { return c.Turn && w.contests(c, r, nodes) })
	}
	if len(nodes) == r.members() && w.roomOnceCleared(endsSoon).holds(r, noTurn) {
		w.fail("a preemption gains nothing", "%s would have had room within the grace", r.id())
	}
	for _, spared := range victims {
		m := w.roomOnceCleared(func(t *task) bool { return slices.Contains(victims, t) && !t.stopsWith(spared) })
		if m.seatsAll(r, nodes) && !m.needsGoneForRight(r, spared, victims, len(nodes)) {
			w.fail("a victim is not needed", "%s would fit beside %s", r.id(), spared.allocation)
		}
	}
	if len(nodes) == 1 {
		// The rack that could hold more of the request comes before the cheaper one.
		keepsRack := r.sameRack && r.count-r.live-r.done > 1
		w.judgeLoss(r, w.lossOf(victims), func(other []int) bool {
			return noTurn(other) && (!keepsRack || w.nodes[other[0]].rack == w.nodes[nodes[0]].rack)
		})
	}
}

// needsGoneForRight reports whether, beside a spared task, the request's branch would be too full to be owed room by some other victim.
func (m room) needsGoneForRight(r *request, spared *task, victims []*task, seats int) bool {
	return slices.ContainsFunc(victims, func(t *task) bool {
		if t.leaf == r.leaf || !spared.leaf.isUnder(r.leaf.branch(t.leaf)) {
			return false
		}
		branch := r.leaf.branch(t.leaf)
		for i, amount := range r.ask {
			if amount > 0 && m.inQueue[branch.index].plus(r.ask, seats)[i] > branch.guarantee[i] {
				return true
			}
		}
		return false
	})
}

func (m room) seatsAll(r *request, nodes []int) bool {
	for _, node := range nodes {
		if !m.fits(r, node) {
			return false
		}
		m.seat(r, node)
	}
	return true
}

// judgeLoss compares a plan for one allocation with every other way to make room on a node, where no max is in the way.
func (w *world) judgeLoss(r *request, loss float64, mayUse func([]int) bool) {
	m, least, choices := w.roomOnceCleared(func(*task) bool { return false }), math.Inf(1), 0
	for q := r.leaf; q != nil; q = q.parent {
		if m.lacksUnder(r, q, 1) != nothing {
			return
		}
	}
	for node := range w.nodes {
		if w.allows(r, node, w.nodesOf(r)) && mayUse([]int{node}) {
			m.eachClearing(r, node, &m, func(_ room, victims []*task) bool {
				least, choices = min(least, w.lossOf(victims)), choices+1
				return choices < 1000
			})
		}
	}
	if choices > 1 {
		w.judged["plan with a choice of victims"]++
	}
	if loss > least*1.001 {
		w.fail("cheaper victims were at hand", "the plan for %s loses %.0f, and another %.0f", r.id(), loss, least)
	}
}

// lossOf is the dominant share times the time run, of some victims and the rest of their gangs.
func (w *world) lossOf(victims []*task) (loss float64) {
	for _, t := range w.running {
		share := 0.0
		for i, amount := range t.ask {
			share = max(share, float64(amount)/float64(max(1, w.total[i])))
		}
		if slices.ContainsFunc(victims, t.stopsWith) {
			loss += share * float64(max(1, w.now-t.started))
		}
	}
	return loss
}

// No work starts in room that it would owe to a request which could start there now, unless it has a turn or a clearing.
// Reservations that owe the request room do not count as in its way.
func TestNothingStartsInOwedRoom(t *testing.T) {
	crowdedOrHogged := func(seed uint64) *story { return []func(uint64) *story{crowdedWithPreemption, hogged}[seed%2](seed) }
	check(t, crowdedOrHogged, func(w *world) judge {
		var entitled, reserver events.RequestID
		return judge{before: func(step []events.Decision) {
			switch f := step[0].Fact.(type) {
			case *events.Unreserved:
				if (f.Held || f.Turn) && startsIn(step, f.Request) {
					entitled = f.Request
				}
				reserver = f.Request
			case *events.Allocated:
				held := slices.ContainsFunc(w.claims, func(c *claim) bool { return c.Held && c.Request == f.Request })
				if entitled != f.Request && !held && f.ProtectedUntil == 0 && (f.Rank == nil || *f.Rank == 0) {
					w.judgeStart(w.request(f.Request), step, reserver == f.Request)
				}
				entitled, reserver = "", ""
			}
		}}
	}, "start beside a request that fits", "start in another's last room")
}

// judgeStart is told whether the starter had reserved its room. A request's clearing counts as used if it has to pass that reservation.
func (w *world) judgeStart(starter *request, step []events.Decision, reserved bool) {
	before := w.roomWith(everything)
	after := before
	for _, d := range step[:starter.members()] {
		f := d.Fact.(*events.Allocated)
		after.add(starter, w.node(f.Node), f.GPUs, 1)
	}
	for _, r := range w.candidates() {
		var places [][]int
		before.holds(r, func(nodes []int) bool {
			if before.reservationsOwe(r, nodes) {
				places = append(places, nodes)
			}
			return false
		})
		if r.leaf == starter.leaf || places == nil {
			continue
		}
		w.judged["start beside a request that fits"]++
		if after.holds(r, anywhere) {
			continue
		}
		w.judged["start in another's last room"]++
		settled := after.onceSettled(r, reserved)
		owesNothing := func(nodes []int) bool { return !settled.owes(starter, r, after.lacksFor(r, nodes), &settled) }
		if !starter.leaf.unpreemptible && !slices.ContainsFunc(places, owesNothing) {
			w.fail("work starts in owed room", "%s takes the room of %s", starter.id(), r.id())
		}
	}
}

// onceSettled supposes that stopping work has gone, and that the clearings are in use, perhaps apart from a request's own.
func (m room) onceSettled(r *request, ownToo bool) room {
	for _, t := range m.running {
		if t.stopping {
			m = m.without(t)
		}
	}
	for _, c := range m.claims {
		if c.Held && (ownToo || c.owner != r) {
			m.use(c)
		}
	}
	return m
}

// lacksFor returns all that a request lacks to start on some nodes.
func (m room) lacksFor(r *request, nodes []int) (lacks resourceSet) {
	note := func(more resourceSet) {
		for i := range lacks {
			lacks[i] = lacks[i] || more[i]
		}
	}
	for q := r.leaf; q != nil; q = q.parent {
		note(m.lacksUnder(r, q, len(nodes)))
	}
	for _, node := range nodes {
		note(m.lacksOn(r, node))
		m.seat(r, node)
	}
	return lacks
}
