package fit

import (
	"slices"

	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// In the invariants build, each answer that came from a cache or a pruned search is compared with that of a plain index.
// A plain index starts with empty caches, checks every node, and lists every waiting request.

// Plain returns a plain index of the same state.
func (x *Index) Plain() *Index { return New(x.s, nil) }

func (x *Index) isPlain() bool { return invariants.Enabled && x.order == nil }

func verify[T any](x *Index, what string, answer T, ask func(*Index) T) {
	if !x.isPlain() && invariants.Affordable(x.s.Objects()) {
		effort := x.s.Effort // which decides when to cache, and so must not count the comparison
		invariants.Equal(what, answer, ask(x.Plain()))
		x.s.Effort = effort
	}
}

func verifyProbe[T any](p *Probe, what string, answer T, ask func(*Probe) T) {
	verify(p.x, what+" for "+string(p.Request.ID), answer, func(x *Index) T {
		plain := x.Probe(p.Request)
		if p.Checks&rules.SoftWaits == 0 {
			plain.StopWaiting()
		}
		return ask(plain)
	})
}

// bestOfAll is [Probe.best] by a look at every node.
func (p *Probe) bestOfAll(partition state.PartitionID) (best state.NodeID) {
	s := p.x.s
	var least rules.NodeScore
	for id := range s.LiveNodes() {
		n := s.Node(id)
		if n.PartitionID != partition || !p.Passes(rules.AllChecks, n) {
			continue
		}
		score := rules.NodeScore{Reach: p.ReachOf(n), Rank: rules.NodeRankOf(s, n)}
		if rules.Defrags(s, p.Shape) {
			v := rules.VacancyOf(n, s.Pricing.Prices)
			score = rules.DefragScore(score.Reach, v.CostOf(&p.Shape.Ask, s.Pricing.Prices, v.Worth(s.Pricing.Prices)), &score.Rank)
		}
		if best == 0 || score.Compare(&least) < 0 {
			best, least = id, score
		}
	}
	return best
}

// allWaiting is [Index.Waiting] by a look at every request.
func (x *Index) allWaiting(account state.AccountID, borrowing bool) (waiting []state.RequestID) {
	for id := range x.s.Requests() {
		r := x.s.Request(id)
		borrows := slices.Contains(x.s.Account(r.Account).Borrows, account) && rules.MayBorrow(x.s, r)
		if r.Pending() > 0 && (borrowing && borrows || !borrowing && r.Account == account) {
			waiting = append(waiting, id)
		}
	}
	slices.SortFunc(waiting, func(a, b state.RequestID) int {
		return new(rules.RankOf(x.s, x.s.Request(a))).Compare(new(rules.RankOf(x.s, x.s.Request(b))))
	})
	return waiting
}
