package state

import (
	"fmt"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Totals writes out the sums that the state keeps up to date, by the name of each record.
// The invariants build compares them with those of a restored state, which has added them up afresh.
func (s *State) Totals() map[string]string {
	totals := map[string]string{}
	show := func(vectors ...resource.Vector) (shown []events.Resources) {
		for _, v := range vectors {
			shown = append(shown, s.Names.Resources(&v, &resource.Vector{}))
		}
		return shown
	}
	totals["cluster"] = fmt.Sprint(show(s.Total, s.Used), s.stopping.Len, s.tasks.Len(), s.edges.Len(), s.closings.Keys(), s.nextFade)
	for id := range s.LiveNodes() {
		n := s.Node(id)
		totals["node "+n.Node] = fmt.Sprint(show(n.Used, n.Room), len(n.Claims))
	}
	for _, id := range s.accountsByKey {
		a := s.Account(id)
		q, given := s.Queue(a.Queue), s.Entitlement(a)
		totals["account "+q.Path+" "+s.Partition(a.Partition).Name] = fmt.Sprint(
			show(a.Used, a.Past, a.Stopping, a.Reserved, a.Held, given.Guarantee, given.Max),
			a.Claims, a.HeldCount, a.HeadroomClaims, a.ReservedNodes, a.BorrowersNodes, a.Turns, a.Running, a.Pending, a.Blocked, q.RunningApps, q.Waiting, q.Blocked)
	}
	for _, id := range s.appsByKey {
		app := s.App(id)
		totals[fmt.Sprint("app ", app.Born)] = fmt.Sprint(show(app.Used), app.Running, app.Started())
	}
	return totals
}
