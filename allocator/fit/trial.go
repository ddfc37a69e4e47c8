package fit

import "github.com/allot/allot/allocator/state"

// Trial supposes decisions, so that the checks that place work can also say
// what would fit after them. It must be rewound to 0 before any is applied, or anything is explained.
type Trial struct {
	j     *Judge
	steps []supposition
}

type supposition struct {
	node state.NodeID
	undo func()
}

// Trial begins a trial.
func (j *Judge) Trial() *Trial { return &Trial{j: j} }

func (t *Trial) note(node state.NodeID, undo func()) {
	t.steps = append(t.steps, supposition{node, undo})
	t.follow(node)
}

// follow tells the judge of a change to a node or, with no node, to a reservation.
func (t *Trial) follow(node state.NodeID) {
	if node == 0 {
		t.j.bookings++
	} else {
		t.j.touch(node)
	}
}

// Grant supposes that a request has been granted room on a node that has it.
func (t *Trial) Grant(p *Probe, node state.NodeID) {
	t.note(node, t.j.s.SupposeGranted(t.j.s.FindRequest(p.request.ID), node, p.Devices(node)))
}

// SetGone supposes that an allocation has ended or, with gone false, that it has not after all.
func (t *Trial) SetGone(id state.AllocationID, gone bool) {
	t.note(t.j.s.Allocation(id).Node, t.j.s.SupposeGone(id, gone))
}

// SetReservation supposes that a request has another reservation, or none.
func (t *Trial) SetReservation(id state.RequestID, v *state.Reservation) {
	t.note(0, t.j.s.SupposeReserved(id, v))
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
