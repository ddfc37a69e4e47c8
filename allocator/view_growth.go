package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// turnsPerLeaf is how finely leaves divide their headroom. More turns divide it more evenly, and take longer.
const turnsPerLeaf = 16

// grow works out how much of the waiting work, which is grouped by leaf, could start in an endless cluster.
// Each leaf serves its requests in order, and the leaves take turns, so that they divide a max that they share.
func (a *Allocator) grow(waiting []state.RequestID) *rules.Growth {
	var lines [][]state.RequestID
	for from, to := range runs(waiting, a.accountOf) {
		lines = append(lines, a.inOrder(waiting[from:to]))
	}
	growth := a.fit.Cluster.NewGrowth()
	for len(lines) > 0 {
		for i := range lines {
			lines[i] = a.growLine(growth, lines[i], 1+turnsPerLeaf*(len(lines)-1))
		}
		lines = slices.DeleteFunc(lines, func(line []state.RequestID) bool { return len(line) == 0 })
	}
	return growth
}

// inOrder returns some requests of one leaf, in the order that they are served.
func (a *Allocator) inOrder(requests []state.RequestID) []state.RequestID {
	return slices.SortedFunc(slices.Values(requests), func(x, y state.RequestID) int {
		return new(rules.RankOf(a.s, a.s.Request(x))).Compare(new(rules.RankOf(a.s, a.s.Request(y))))
	})
}

// growLine takes one leaf's turn, in which its first request that can start takes one part of its headroom. It returns the rest of the line.
func (a *Allocator) growLine(growth *rules.Growth, line []state.RequestID, parts int) []state.RequestID {
	for ; len(line) > 0; line = line[1:] {
		r := a.s.Request(line[0])
		if a.growRequest(growth, r, parts) {
			return line
		}
		growth.Exhausted(r)
	}
	return nil
}

func (a *Allocator) growRequest(growth *rules.Growth, r *state.Request, parts int) (started bool) {
	left := r.Wanted() - growth.Started(r)
	if left == 0 {
		return false
	}
	for _, account := range a.s.AccountsOf(r) {
		if headroom, _ := growth.Headroom(r, account); headroom > 0 && a.fit.Cluster.MoreNodesHelp(r, account) {
			growth.Charge(r, account, min(left, max(headroom/parts, r.GangSize())))
			return true
		}
	}
	return false
}
