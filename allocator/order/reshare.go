package order

import "github.com/allot/allot/events"

// Reshare follows a change of totals, which moves every share.
func (x *Index) Reshare() { x.reseatAll(&x.passes) }

func (x *Index) reseatAll(tree *seatID) {
	x.seatTrees.Revise(tree, func(id seatID, standing *Standing, sum *summary) {
		st, account := x.seats.At(id), x.s.Account(id.account())
		if st.seats != 0 {
			x.reseatAll(&st.seats)
		} else if x.s.Queue(account.Queue).Policy.Ordering == events.OrderingFair {
			x.rerank(&st.lanes)
		}
		*standing, *sum = x.standing(id, account), x.summarizeSeat(st, account)
	})
}

// rerank moves the lanes of a fair leaf. Those of the apps that run nothing come first, and stay where they are.
func (x *Index) rerank(tree *LaneID) {
	var moved []LaneID
	for id := x.laneTrees.Seek(*tree, &afterIdleApps, nil); id != 0; id = x.laneTrees.Next(id, nil) {
		moved = append(moved, id)
	}
	for _, id := range moved {
		x.laneTrees.Move(tree, id, RankOf(x.s, x.s.Request(x.lanes.At(id).first)), *x.laneTrees.Own(id))
	}
}
