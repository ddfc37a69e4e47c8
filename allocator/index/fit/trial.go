package fit

import "github.com/allot/allot/allocator/state"

// Trial supposes decisions, so that the checks can say what would fit after them. It must be rewound
// to 0 before any decision is applied, and before anything is explained.
type Trial struct {
	x     *Index
	steps []supposition
}

type supposition struct {
	node state.NodeID
	undo func()
}

// Trial begins a trial.
func (x *Index) Trial() *Trial { return &Trial{x: x} }

func (t *Trial) note(node state.NodeID, undo func()) {
	t.steps = append(t.steps, supposition{node, undo})
	t.follow(node)
}

// follow tells the index of a change to a node or, with node 0, to a reservation.
func (t *Trial) follow(node state.NodeID) {
	if node == 0 {
		t.x.forecastChanges++
	} else {
		t.x.touch(node)
	}
}

// Grant supposes that a request has been granted room on a node that has it.
func (t *Trial) Grant(r *state.Request, node state.NodeID) {
	t.note(node, t.x.s.SupposeGranted(t.x.s.FindRequest(r.ID), node, t.x.Devices(r, node)))
}

// SetGone supposes that an allocation has ended or, with gone false, that it has not after all.
func (t *Trial) SetGone(id state.AllocationID, gone bool) {
	t.note(t.x.s.Allocation(id).Node, t.x.s.SupposeGone(id, gone))
}

// SetReservation supposes that a request has another reservation, or none.
func (t *Trial) SetReservation(id state.RequestID, v *state.Reservation) {
	t.note(0, t.x.s.SupposeReserved(id, v))
}

// Len counts what has been supposed.
func (t *Trial) Len() int { return len(t.steps) }

// Rewind undoes all but the first n suppositions.
func (t *Trial) Rewind(n int) {
	for i := len(t.steps) - 1; i >= n; i-- {
		t.steps[i].undo()
		t.follow(t.steps[i].node)
	}
	t.steps = t.steps[:n]
}
