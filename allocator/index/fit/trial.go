package fit

import (
	"slices"

	"github.com/allot/allot/allocator/state"
)

// Trial supposes decisions, so that the checks can say what would fit after them. It must be rewound
// to 0 before any decision is applied, and before anything is explained.
type Trial struct {
	x     *Index
	steps []supposition
}

// supposition is about a node, or else a claim.
type supposition struct {
	node  state.NodeID
	claim state.ClaimID
	undo  func()
}

// Trial begins a trial.
func (x *Index) Trial() *Trial { return &Trial{x: x} }

func (t *Trial) note(step supposition) {
	t.steps = append(t.steps, step)
	t.follow(step)
}

func (t *Trial) follow(step supposition) {
	if step.node != 0 {
		t.x.touch(step.node)
		return
	}
	t.x.claimChanges++
	for _, spot := range t.x.s.Claim(step.claim).Spots {
		t.x.touch(spot.Node)
	}
}

// Grant supposes that a request has been granted room on a node that has it.
func (t *Trial) Grant(r *state.Request, node state.NodeID) {
	t.note(supposition{node: node, undo: t.x.s.SupposeGranted(t.x.s.FindRequest(r.ID), node, t.x.Devices(r, node))})
}

// Waive supposes that a claim binds nobody.
func (t *Trial) Waive(id state.ClaimID) {
	t.note(supposition{claim: id, undo: t.x.s.SupposeWaived(id)})
}

// Len counts what has been supposed.
func (t *Trial) Len() int { return len(t.steps) }

// Rewind undoes all but the first n suppositions.
func (t *Trial) Rewind(n int) {
	for _, step := range slices.Backward(t.steps[n:]) {
		step.undo()
		t.follow(step)
	}
	t.steps = t.steps[:n]
}
