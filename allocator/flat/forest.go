package flat

import "slices"

// Forest holds any number of ordered trees, each known by the handle of its
// root. A handle is in at most one of them.
//
// Each member has a key K, which orders it, and a summary S. Every subtree
// keeps the merge of its members' summaries, so a search can pass over all of
// them at once. The trees are treaps, balanced by a hash of the handle: their
// shape varies with history, and the order that they give never does.
type Forest[H Handle, K any, S comparable] struct {
	members Column[H, member[H, K, S]]
	compare func(a, b *K) int
	merge   func(into, from *S)
	// before is scratch space for Move. A local variable would escape to the heap through compare.
	before K
}

type member[H Handle, K any, S comparable] struct {
	parent   H
	children [2]H
	key      K
	own, all S
}

const left, right = 0, 1

// NewForest returns an empty forest. Keys must never compare as equal, and
// merging must not depend on order, as with a minimum or a union.
func NewForest[H Handle, K any, S comparable](compare func(a, b *K) int, merge func(into, from *S)) Forest[H, K, S] {
	return Forest[H, K, S]{compare: compare, merge: merge}
}

// NewPlainForest returns an empty forest whose members have no summaries.
func NewPlainForest[H Handle, K any](compare func(a, b *K) int) Forest[H, K, struct{}] {
	return NewForest[H](compare, func(_, _ *struct{}) {})
}

// Clone copies the forest.
func (f *Forest[H, K, S]) Clone() Forest[H, K, S] {
	return Forest[H, K, S]{members: f.members.Clone(), compare: f.compare, merge: f.merge}
}

// Key returns the key that h was inserted with.
func (f *Forest[H, K, S]) Key(h H) *K { return &f.members.At(h).key }

// Summary returns the merged summary of the tree with the given root, which is not empty.
func (f *Forest[H, K, S]) Summary(root H) *S { return &f.members.At(root).all }

// Own returns the summary of h alone.
func (f *Forest[H, K, S]) Own(h H) *S { return &f.members.At(h).own }

// IsAlone reports whether h is the only member of its tree.
func (f *Forest[H, K, S]) IsAlone(h H) bool {
	m := f.members.At(h)
	return m.parent == 0 && m.children == [2]H{}
}

// Insert puts h into a tree.
func (f *Forest[H, K, S]) Insert(root *H, h H, key K, summary S) {
	m := f.members.At(h)
	*m = member[H, K, S]{key: key, own: summary, all: summary}
	link := root
	for *link != 0 {
		m.parent = *link
		above := f.members.At(m.parent)
		f.merge(&above.all, &m.own)
		link = &above.children[right]
		if f.compare(&m.key, &above.key) < 0 {
			link = &above.children[left]
		}
	}
	*link = h
	for m.parent != 0 && heapOrder(h) > heapOrder(m.parent) {
		f.rotateUp(root, h)
	}
}

// Remove takes h out of the tree that it is in.
func (f *Forest[H, K, S]) Remove(root *H, h H) {
	m := f.members.At(h)
	for m.children[left] != 0 && m.children[right] != 0 {
		if heapOrder(m.children[left]) > heapOrder(m.children[right]) {
			f.rotateUp(root, m.children[left])
		} else {
			f.rotateUp(root, m.children[right])
		}
	}
	child := m.children[left] + m.children[right]
	*f.linkTo(root, h) = child
	if child != 0 {
		f.members.At(child).parent = m.parent
	}
	f.resummarize(m.parent)
}

// Move gives h, which is in a tree, another key and summary. That costs little if it keeps its place.
func (f *Forest[H, K, S]) Move(root *H, h H, key K, summary S) {
	m := f.members.At(h)
	f.before, m.key = m.key, key
	if f.passesNeighbour(h, f.compare(&m.key, &f.before)) {
		f.Remove(root, h)
		f.Insert(root, h, key, summary)
	} else if summary != m.own {
		f.SetSummary(h, summary)
	}
}

// passesNeighbour reports whether the key of h has gone past the next member's, in the direction that it has moved.
func (f *Forest[H, K, S]) passesNeighbour(h H, direction int) bool {
	if direction == 0 {
		return false
	}
	side := right
	if direction < 0 {
		side = left
	}
	next := f.neighbour(h, side)
	return next != 0 && f.compare(f.Key(h), f.Key(next))*direction > 0
}

// neighbour returns the member just before or just after h, or 0.
func (f *Forest[H, K, S]) neighbour(h H, side int) H {
	m := f.members.At(h)
	if next := m.children[side]; next != 0 {
		for f.members.At(next).children[1-side] != 0 {
			next = f.members.At(next).children[1-side]
		}
		return next
	}
	for m.parent != 0 && f.members.At(m.parent).children[side] == h {
		h, m = m.parent, f.members.At(m.parent)
	}
	return m.parent
}

// Revise lets change edit the key and the summary of every member of a tree, and then rebuilds the tree.
func (f *Forest[H, K, S]) Revise(root *H, change func(H, *K, *S)) {
	members := make([]H, 0, 16)
	for h := f.First(*root, nil); h != 0; h = f.Next(h, nil) {
		members = append(members, h)
		change(h, f.Key(h), f.Own(h))
	}
	slices.SortFunc(members, func(a, b H) int { return f.compare(f.Key(a), f.Key(b)) })
	*root = f.build(members, 0)
}

// build makes a subtree of members that are in order, and returns its root.
func (f *Forest[H, K, S]) build(members []H, parent H) H {
	if len(members) == 0 {
		return 0
	}
	top, highest := 0, uint32(0)
	for i, h := range members {
		if order := heapOrder(h); order >= highest {
			top, highest = i, order
		}
	}
	h := members[top]
	m := f.members.At(h)
	m.parent, m.children = parent, [2]H{f.build(members[:top], h), f.build(members[top+1:], h)}
	f.summarize(m)
	return h
}

// SetSummary changes the summary of h. It moves nothing, so a search may go on.
func (f *Forest[H, K, S]) SetSummary(h H, summary S) {
	f.members.At(h).own = summary
	f.resummarize(h)
}

// resummarize works upwards from h, until a subtree's summary stays the same.
func (f *Forest[H, K, S]) resummarize(h H) {
	for h != 0 {
		m := f.members.At(h)
		before := m.all
		f.summarize(m)
		if m.all == before {
			return
		}
		h = m.parent
	}
}

func (f *Forest[H, K, S]) summarize(m *member[H, K, S]) {
	m.all = m.own
	for _, child := range m.children {
		if child != 0 {
			f.merge(&m.all, &f.members.At(child).all)
		}
	}
}

// linkTo returns the field that points to h.
func (f *Forest[H, K, S]) linkTo(root *H, h H) *H {
	parent := f.members.At(h).parent
	if parent == 0 {
		return root
	}
	children := &f.members.At(parent).children
	if children[left] == h {
		return &children[left]
	}
	return &children[right]
}

// rotateUp swaps h with its parent, and keeps the order.
func (f *Forest[H, K, S]) rotateUp(root *H, h H) {
	m := f.members.At(h)
	parent := m.parent
	p := f.members.At(parent)
	side := right
	if p.children[left] == h {
		side = left
	}
	*f.linkTo(root, parent) = h
	inner := m.children[1-side]
	p.children[side] = inner
	if inner != 0 {
		f.members.At(inner).parent = parent
	}
	m.children[1-side], m.parent, p.parent = parent, p.parent, h
	m.all = p.all
	f.summarize(p)
}

// heapOrder scatters handles, with the finalizer of MurmurHash3.
func heapOrder[H Handle](h H) uint32 {
	x := uint32(h)
	x = (x ^ x>>16) * 0x85ebca6b
	x = (x ^ x>>13) * 0xc2b2ae35
	return x ^ x>>16
}

// First returns the first member of a tree whose summary is wanted, or 0. If wanted is nil, every member is. If
// wanted is true of a summary, it must also be true of any merge that includes it.
func (f *Forest[H, K, S]) First(root H, wanted func(*S) bool) H {
	for root != 0 {
		m := f.members.At(root)
		if wanted != nil && !wanted(&m.all) {
			break
		}
		if found := f.First(m.children[left], wanted); found != 0 {
			return found
		}
		if wanted == nil || wanted(&m.own) {
			return root
		}
		root = m.children[right]
	}
	return 0
}

// Next is like First, among the members that come after h.
func (f *Forest[H, K, S]) Next(h H, wanted func(*S) bool) H {
	if wanted == nil {
		return f.neighbour(h, right)
	}
	m := f.members.At(h)
	for {
		if found := f.First(m.children[right], wanted); found != 0 {
			return found
		}
		for m.parent != 0 && f.members.At(m.parent).children[right] == h {
			h, m = m.parent, f.members.At(m.parent)
		}
		if m.parent == 0 {
			return 0
		}
		h, m = m.parent, f.members.At(m.parent)
		if wanted(&m.own) {
			return h
		}
	}
}

// Seek returns the first member of a tree whose key is not before the given one, or 0.
func (f *Forest[H, K, S]) Seek(root H, key *K) (found H) {
	for root != 0 {
		if m := f.members.At(root); f.compare(&m.key, key) < 0 {
			root = m.children[right]
		} else {
			found, root = root, m.children[left]
		}
	}
	return found
}
