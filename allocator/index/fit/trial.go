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

// supposition is a grant on a node.
type supposition struct {
	node state.NodeID
	undo func()
}

// Trial begins a trial.
func (x *Index) Trial() *Trial { return &Trial{x: x} }

// Grant supposes that a request has been granted room on a node that has it.
func (t *Trial) Grant(r *state.Request, node state.NodeID) {
	t.steps = append(t.steps, supposition{node, t.x.s.SupposeGranted(r.Handle, node, t.x.Devices(r, node))})
	t.x.touch(node)
}

// Len counts what has been supposed.
func (t *Trial) Len() int { return len(t.steps) }

// Rewind undoes all but the first n suppositions.
func (t *Trial) Rewind(n int) {
	for _, step := range slices.Backward(t.steps[n:]) {
		step.undo()
		t.x.touch(step.node)
	}
	t.steps = t.steps[:n]
}
