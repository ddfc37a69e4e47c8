package naive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

func (a *Allocator) veto(r *request, e events.Explanation) {
	r.veto = &e
	a.emit(&events.Vetoed{Explanation: e})
}

func (a *Allocator) publishFirstVetoes() {
	for _, r := range filter(a.requests, (*request).isQueued) {
		switch second := a.now / 1000; {
		case r.Blocked && !r.vetoedAsBlocked:
			r.vetoedAsBlocked = true
			a.emit(&events.Vetoed{Explanation: a.explainBlock(r)})
		case r.Blocked || r.veto != nil:
		case a.nodeChecks[second] < 2_000_000:
			a.nodeChecks[second] += len(a.liveNodes()) + a.downChecks()
			a.veto(r, a.explain(r))
		default:
			a.veto(r, r.brief())
		}
	}
}

func (a *Allocator) reviewVetoes() {
	vetoed := filter(a.waiting(), func(r *request) bool { return r.veto != nil })
	wrong := filter(vetoed, func(r *request) bool { return r.veto.Verdict != a.verdict(r) })
	changed := filter(a.turnOfFront(), func(r *request) bool { return r.veto != nil && gist(r.veto) != gist(new(a.explain(r))) })
	stale := filter(vetoed, func(r *request) bool { return slices.Contains(changed, r) || slices.Contains(wrong, r) })
	since := func(r *request) events.Time { return max(r.waitingSince, r.vetoChanged) }
	corrections, corrected := a.explanationsWithin(250_000), map[string]bool{}
	charged := filter(vetoed, func(r *request) bool {
		return r.vetoChanged != 0 && a.now-r.vetoChanged < events.Time(max(1000, r.vetoSize()*1000/8192))
	})
	for _, r := range sorted(stale, func(x, y *request) int { return cmp.Compare(since(x), since(y)) }) {
		spent, small, isWrong := 0, r.vetoSize() <= 1024, slices.Contains(wrong, r)
		for _, other := range charged {
			spent += other.vetoSize() * one(other.user() == r.user())
		}
		saved := spent < 65536*int(min(a.tickGap/1000, 30))
		overdue := a.now-since(r) >= 60_000 && !corrected[r.user()]
		inBudget := spent < 65536 || small && (r.vetoChanged == 0 || isWrong && (saved || overdue))
		if explained := slices.Contains(changed, r); inBudget && (explained || corrections > 0) {
			a.veto(r, a.explain(r))
			r.vetoChanged, charged, corrections = a.now, append(charged, r), corrections-one(!explained)
			corrected[r.user()] = corrected[r.user()] || isWrong
		}
	}
}

func (a *Allocator) explanationsWithin(checks int) int {
	return max(1, checks/max(len(a.liveNodes())+a.downChecks(), 50))
}

// turnOfFront returns the requests that this tick explains.
func (a *Allocator) turnOfFront() []*request {
	turns := slices.Collect(slices.Chunk(a.frontOfEachLeaf(), a.explanationsWithin(500_000)))
	if len(turns) == 0 {
		return nil
	}
	return turns[a.ticks%uint64(len(turns))]
}

func (r *request) vetoSize() int {
	size := 512
	for _, c := range r.Constraints {
		values := slices.Concat(c.In, c.NotIn)
		size += len(c.Attribute) + len(values) + len(strings.Join(values, ""))
	}
	return size
}

// frontOfEachLeaf goes by the names of the leaves, and then of the partitions.
func (a *Allocator) frontOfEachLeaf() (front []*request) {
	byLine := func(x, y *request) int {
		return cmp.Or(cmp.Compare(x.Queue, y.Queue), cmp.Compare(x.Partition, y.Partition))
	}
	for _, r := range slices.CompactFunc(sorted(a.waiting(), byLine), func(x, y *request) bool { return byLine(x, y) == 0 }) {
		front = append(front, a.front(r.Queue, r.Partition)...)
	}
	return front
}

// front returns the first 16 that wait in a leaf for a partition, and those among them that never fit.
func (a *Allocator) front(leaf, partition string) (front []*request) {
	left := 16
	for _, r := range a.line(leaf, partition) {
		if left > 0 {
			front, left = append(front, r), left-one(a.everFits(r))
		}
	}
	return front
}

// gist is what must change for a veto to be published again.
func gist(e *events.Explanation) string {
	var names []string
	found := cmp.Or(e.Findings, &events.Findings{})
	for _, limit := range found.Limits {
		names = append(names, fmt.Sprintln(limit.Code, limit.Queue, limit.Partition, limit.Key))
	}
	for _, reason := range cmp.Or(found.Nearest, &events.Nearest{}).Reasons {
		names = append(names, fmt.Sprintln(reason.Code, reason.Key))
	}
	return fmt.Sprintln(e.Verdict, e.Pending, distinct(names), found.DownCount > 0)
}

func (r *request) brief() events.Explanation {
	return events.Explanation{
		Request: r.Request, Queue: r.Queue, Partition: r.Partition, Pending: r.pending(), Resources: r.Resources,
		Constraints: append([]events.Constraint{}, r.Constraints...), Gang: r.Gang, Verdict: events.VerdictQueued,
	}
}

// Explain says why a request waits, or returns false if it does not.
func (a *Allocator) Explain(id events.RequestID) (events.Explanation, bool) {
	if r, live := a.find(id); live && r.waits() {
		return a.explain(r), true
	} else if live && r.Blocked {
		e := a.explainBlock(r)
		if !a.everFits(r) {
			e.Limits = append(e.Limits, a.lostAccess(r, r.Partition)...)
			a.noteDown(r, e.Findings)
		}
		return e, true
	}
	return events.Explanation{}, false
}

// verdict is that of the partition on which a request is nearest to starting.
func (a *Allocator) verdict(r *request) events.Verdict {
	if a.isHeld(r) {
		return events.VerdictPreempting
	}
	hopes, best := []events.Verdict{events.VerdictNeverFits, events.VerdictLimit, events.VerdictNoRoom, events.VerdictDelayed}, 0
	for _, partition := range a.partitionsFor(r) {
		best = max(best, slices.Index(hopes, a.verdictOn(r, partition)))
	}
	return hopes[best]
}

func (a *Allocator) explain(r *request) events.Explanation {
	e := r.brief()
	e.Verdict, e.Findings = a.verdict(r), a.survey(r)
	for _, partition := range a.partitionsFor(r) {
		matters := partition == r.Partition || len(a.couldHold(r, a.nodesOf(partition))) > 0
		for _, limit := range a.limits(r, partition) {
			if matters && len(e.Limits) < 32 && !slices.Contains(e.Limits, limit) {
				e.Limits = append(e.Limits, limit)
			}
		}
		e.MoreNodesHelp = e.MoreNodesHelp || a.moreNodesHelp(r, partition)
	}
	slices.SortStableFunc(e.Limits, func(x, y events.Limit) int { return trueFirst(!isGrantRate(x), !isGrantRate(y)) })
	if e.Verdict == events.VerdictNeverFits {
		a.noteDown(r, e.Findings)
	}
	e.Limits = append(e.Limits, a.gangLimit(r, e.Verdict)...)
	return e
}

// gangLimit says how many members fit on a gang's best partition, if that is too few.
func (a *Allocator) gangLimit(r *request, verdict events.Verdict) []events.Limit {
	if r.unit() == 1 {
		return nil
	}
	most := 0
	for _, partition := range a.partitionsFor(r) {
		if verdict == events.VerdictNeverFits {
			most = max(most, a.seatsIfEmpty(r, partition))
		} else {
			most = max(most, a.countSeated(r, partition, a.allChecks(r)))
		}
	}
	if most == r.unit() {
		return nil
	}
	return []events.Limit{{Code: events.LimitGang, Queue: r.Queue, Need: events.Whole(r.unit()), Limit: events.Whole(most)}}
}

func (a *Allocator) verdictOn(r *request, partition string) events.Verdict {
	switch {
	case !a.everFitsOn(r, partition):
		return events.VerdictNeverFits
	case len(a.limits(r, partition)) > one(slices.ContainsFunc(a.limits(r, partition), isGrantRate)):
		return events.VerdictLimit
	case a.seat(r, partition, a.hardChecks(r)) != nil:
		return events.VerdictDelayed
	}
	return events.VerdictNoRoom
}

// survey runs every check on every node.
func (a *Allocator) survey(r *request) *events.Findings {
	nodes, checks, eligibility := a.liveNodes(), a.allChecks(r), a.eligibility(r)
	found := &events.Findings{Nodes: len(nodes), Limits: []events.Limit{}}
	counts := make([]events.ReasonCount, len(checks))
	var least []amount
	for _, n := range nodes {
		failed, eligible := filter(checks, func(c check) bool { return c.fails(n) }), passes(n, eligibility)
		found.Eligible += one(eligible)
		for _, f := range failed {
			c := &counts[slices.IndexFunc(checks, func(c check) bool { return c.code == f.code && c.key == f.key })]
			c.Code, c.Key, c.Nodes, c.Only, c.Eligible = f.code, f.key, c.Nodes+1, c.Only+one(len(failed) == 1), c.Eligible+one(eligible)
		}
		if distance := a.distance(r, n, eligible, failed); least == nil || slices.Compare(distance, least) < 0 {
			least, found.Nearest = distance, nearest(r, n, failed)
		}
	}
	found.Reasons = slices.DeleteFunc(counts, func(c events.ReasonCount) bool { return c.Nodes == 0 })
	slices.SortStableFunc(found.Reasons, func(x, y events.ReasonCount) int { return y.Nodes - x.Nodes })
	return found
}

// distance returns what keeps a node from being the nearest, the weightiest first.
func (a *Allocator) distance(r *request, n *node, eligible bool, failed []check) []amount {
	fails := func(code events.Check) bool {
		return slices.ContainsFunc(failed, func(f check) bool { return f.code == code })
	}
	distance := []amount{amount(one(!eligible)), amount(one(a.tooSmall(r, n)))}
	for _, code := range []events.Check{
		events.CheckMaintenance, events.CheckUnhealthy, events.CheckSetAside, events.CheckBooked, events.CheckWindow, events.CheckFailedHere,
		events.CheckSpread, events.CheckSame,
	} {
		distance = append(distance, amount(one(fails(code))))
	}
	return append(distance, a.shortfall(r, n))
}

func nearest(r *request, n *node, failed []check) *events.Nearest {
	reasons := []events.Reason{}
	for _, f := range failed {
		reason := events.Reason{Code: f.code, Key: f.key}
		if f.code == events.CheckInsufficient {
			reason.Need, reason.Have = new(r.Resources[f.key].Number(f.key)), new(n.room(f.key).Number(f.key))
			if total := n.Resources[f.key]; total < r.Resources[f.key] {
				reason.Total = new(total.Number(f.key))
			}
		}
		reasons = append(reasons, reason)
	}
	return &events.Nearest{Node: n.Node, Reasons: reasons}
}
