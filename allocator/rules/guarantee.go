package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// Guarantees judges who is owed room. Only the resources that a request lacks are judged, where the queue has a guarantee of them.
type Guarantees struct {
	*state.State
	// Change has what a plan would add to each account's use. It may be negative.
	// It counts against holders, and not for or against the request that is owed.
	Change map[state.AccountID]resource.Vector
	// Freed has what a plan's victims hold in each account. It counts for the request that is owed.
	Freed map[state.AccountID]resource.Vector
}

// Want is what a waiting request would add to its leaf's account. Lacking has some of each resource that it cannot get.
type Want struct {
	Leaf            state.AccountID
	Amount, Lacking resource.Vector
}

// Holder is some work, or a reservation, that has what a request lacks.
type Holder struct {
	Leaf state.AccountID
	Ask  *resource.Vector
	// Reserves is true for a reservation. All reservations then count towards its queues' use.
	Reserves bool
}

// Use is what runs and has not been told to stop, and what is being cleared. A reservation must not cost a queue its work.
func (g Guarantees) Use(id state.AccountID) resource.Vector {
	a := g.Account(id)
	use := a.Used.Plus(&a.Stopping, -1).Plus(&a.Held, 1)
	if g.Change != nil {
		use.Add(new(g.Change[id]), 1)
	}
	return use
}

// ownUse is the use of an account on the side of the request that is owed.
func (g Guarantees) ownUse(id state.AccountID) resource.Vector {
	use := Guarantees{State: g.State}.Use(id)
	if len(g.Freed) > 0 {
		use.Add(new(g.Freed[id]), -1)
	}
	return use
}

// Branch returns the account just below the common parent of two leaves, on the side of the first. It is 0 if they are the same.
func (g Guarantees) Branch(leaf, other state.AccountID) (branch state.AccountID) {
	for id := leaf; !g.IsUnder(other, id); id = g.Account(id).Parent {
		branch = id
	}
	return branch
}

// Owes reports whether a holder in another leaf owes a request room. The request's branch must stay within its guarantee,
// and every queue from the holder's branch down to its leaf must be over.
func (g Guarantees) Owes(h Holder, w *Want) bool {
	branch := g.Branch(w.Leaf, h.Leaf)
	return branch != 0 && g.StaysWithin(branch, w) && g.allOver(h, branch, &w.Lacking)
}

// ReservationOwes is like [Guarantees.Owes], for the room that a claim keeps. Only a reservation that is not on a turn can owe it.
func (g Guarantees) ReservationOwes(c *state.Claim, w *Want) bool {
	return c.Kind == state.Reservation && g.Owes(Holder{Leaf: c.Account, Ask: &g.Shape(g.Request(c.Owner).Shape).Ask, Reserves: true}, w)
}

// MightOwe is false only if the holder owes the request no room, whatever it lacks.
func (g Guarantees) MightOwe(h Holder, leaf state.AccountID, amount *resource.Vector) bool {
	branch := g.Branch(leaf, h.Leaf)
	return branch != 0 && g.allOver(h, branch, new(g.Unspent(branch, amount)))
}

// Unspent returns the part of an amount that would not take an account past a guarantee, or nothing if it has no guarantee of any.
func (g Guarantees) Unspent(id state.AccountID, amount *resource.Vector) resource.Vector {
	unspent, guaranteed := *amount, false
	guarantee, use := &g.Entitlement(g.Account(id)).Guarantee, g.ownUse(id)
	for slot := range amount.Slots() {
		switch given := guarantee.At(slot); {
		case !g.Blocks(slot) || given > 0 && use.At(slot)+amount.At(slot) > given:
			unspent.Set(slot, 0)
		case given > 0:
			guaranteed = true
		}
	}
	if !guaranteed {
		return resource.Vector{}
	}
	return unspent
}

// AnyUnspent is false only if no queue could owe a leaf's request some amount.
func (g Guarantees) AnyUnspent(leaf state.AccountID, amount *resource.Vector) bool {
	for id := leaf; g.Account(id).Parent != 0; id = g.Account(id).Parent {
		if !new(g.Unspent(id, amount)).IsZero() {
			return true
		}
	}
	return false
}

// StaysWithin reports whether an account would stay within its guarantee in all that a request lacks.
// If it has no guarantee of any of that, all that the request wants is judged instead.
func (g Guarantees) StaysWithin(id state.AccountID, w *Want) bool {
	guarantee, judged := &g.Entitlement(g.Account(id)).Guarantee, &w.Lacking
	if !judged.Overlaps(guarantee) {
		judged = &w.Amount
	}
	use, within := g.ownUse(id), false
	for slot := range judged.Slots() {
		if given := guarantee.At(slot); given > 0 && g.Blocks(slot) {
			if use.At(slot)+w.Amount.At(slot) > given {
				return false
			}
			within = true
		}
	}
	return within
}

func (g Guarantees) allOver(h Holder, branch state.AccountID, lacking *resource.Vector) bool {
	for id := h.Leaf; id != g.Account(branch).Parent; id = g.Account(id).Parent {
		if !g.isOver(id, h, &g.Entitlement(g.Account(branch)).Guarantee, lacking) {
			return false
		}
	}
	return true
}

// isOver reports whether an account is over its guarantee in a lacking resource that the holder has. If neither the account nor
// the request's branch has a guarantee of that resource, it must be over in any other, or have no guarantee at all.
func (g Guarantees) isOver(id state.AccountID, h Holder, theirs, lacking *resource.Vector) bool {
	a, use := g.Account(id), g.Use(id)
	guarantee := &g.Entitlement(a).Guarantee
	if h.Reserves {
		use = use.Plus(&a.Reserved, 1).Plus(&a.Held, -1)
	}
	for slot := range lacking.Slots() {
		if h.Ask.At(slot) == 0 || use.At(slot) <= guarantee.At(slot) {
			continue
		}
		if share := resource.Largest(&use, guarantee); guarantee.At(slot)+theirs.At(slot) > 0 || share.Num > share.Den || guarantee.IsZero() {
			return true
		}
	}
	return false
}
