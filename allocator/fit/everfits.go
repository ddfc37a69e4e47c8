package fit

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// accounts yields the accounts that a request could be charged to: its own, then those that it may borrow through.
func (j *Judge) accounts(r *state.Request) iter.Seq[state.AccountID] {
	return func(yield func(state.AccountID) bool) {
		if !yield(r.Account) {
			return
		}
		for _, id := range j.s.Account(r.Account).Borrows {
			if !yield(id) {
				return
			}
		}
	}
}

// EverFits reports whether waiting could help a request.
func (j *Judge) EverFits(r *state.Request) bool {
	for account := range j.accounts(r) {
		if j.everFitsOn(r, account) {
			return true
		}
	}
	return false
}

// everFitsOn reports whether a request would fit if the account's partition were empty.
func (j *Judge) everFitsOn(r *state.Request, account state.AccountID) bool {
	for id := account; id != 0; id = j.s.Account(id).Parent {
		for _, need := range j.s.Shape(r.Shape).Needs {
			if need.Amount > j.limitOf(j.s.Account(id), need) {
				return false
			}
		}
	}
	return j.hasHolder(r, j.s.Account(account).Partition)
}

// holders remembers, for each shape, a node that could hold it, or that there
// was none. Either answer is checked again cheaply, so neither goes stale.
type holders struct {
	known map[holderKey]holder
	// recent has the last few nodes to be described, of the described so far.
	recent    [64]state.NodeID
	described int
}

type holderKey struct {
	terms     *state.Terms
	partition string
	borrowing bool
}

type holder struct {
	node state.NodeID
	// asOf is, with no node, how many nodes had been described when none was found.
	asOf int
}

func (h *holders) note(node state.NodeID) {
	h.recent[h.described%len(h.recent)] = node
	h.described++
}

// hasHolder reports whether any node of a partition could hold a request if it were empty.
func (j *Judge) hasHolder(r *state.Request, partition state.PartitionID) bool {
	h, p := &j.holders, j.bareProbe(r)
	holds := func(id state.NodeID) bool { return j.s.Node(id).PartitionID == partition && p.couldHold(j.s.Node(id)) }
	key := holderKey{p.shape.Terms, j.s.Partition(partition).Name, partition != p.home}
	was, asked := h.known[key]
	if was.node != 0 && holds(was.node) {
		return true
	}
	candidates := j.candidates(p.shape.Hosts)
	if asked && was.node == 0 && h.described-was.asOf <= len(h.recent) {
		candidates = h.describedSince(was.asOf)
	}
	found := holder{asOf: h.described}
	for id := range candidates {
		if holds(id) {
			found.node = id
			break
		}
	}
	// Entries outlive their shapes, so all are dropped when there are too many to be in use.
	if h.known == nil || len(h.known) > 4*j.s.ShapeCount()+1024 {
		h.known = map[holderKey]holder{}
	}
	h.known[key] = found
	return found.node != 0
}

func (h *holders) describedSince(asOf int) iter.Seq[state.NodeID] {
	return func(yield func(state.NodeID) bool) {
		for i := asOf; i < h.described && yield(h.recent[i%len(h.recent)]); i++ {
		}
	}
}

// candidates yields the nodes with the given names or, with none given, all that are live.
func (j *Judge) candidates(hosts events.Values) iter.Seq[state.NodeID] {
	if hosts == nil {
		return j.s.LiveNodes()
	}
	return func(yield func(state.NodeID) bool) {
		for _, host := range hosts {
			if !yield(j.s.FindNode(host)) {
				return
			}
		}
	}
}
