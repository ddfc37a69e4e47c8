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
	last := &j.everFit
	if last.version == j.s.Version && last.shape == r.Shape && last.account == r.Account && last.unit == r.Unit() {
		return last.fits
	}
	*last = everFit{version: j.s.Version, shape: r.Shape, account: r.Account, unit: r.Unit()}
	for account := range j.accounts(r) {
		last.fits = last.fits || j.EverFitsOn(r, account)
	}
	return last.fits
}

// everFit is the last answer of EverFits, since the requests of a leaf mostly come in runs that ask the same.
type everFit struct {
	version uint64
	shape   state.ShapeID
	account state.AccountID
	unit    int
	fits    bool
}

// EverFitsOn reports whether a request would fit if the account's partition were empty.
func (j *Judge) EverFitsOn(r *state.Request, account state.AccountID) bool {
	j.s.Effort++
	for id := account; id != 0; id = j.s.Account(id).Parent {
		for _, need := range j.s.Shape(r.Shape).Needs {
			if need.Amount > j.limitOf(j.s.Account(id), need)/int64(r.Unit()) {
				return false
			}
		}
	}
	partition := j.s.Account(account).Partition
	return j.hasHolder(r, partition) && (r.Unit() == 1 || !j.staysShort(r, partition) && j.seatsIfEmpty(r, partition) >= r.Unit())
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
	gang      int
}

type holder struct {
	node state.NodeID
	// asOf is, with no node, how many nodes had been described when none was found.
	asOf int
	// seats is, for a gang, how many members fitted then.
	seats int
	// most bounds the members of a gang that did not fit, as of mostAsOf descriptions.
	most, mostAsOf int
}

func (h *holders) note(node state.NodeID) {
	h.recent[h.described%len(h.recent)] = node
	h.described++
}

// hasHolder reports whether any node of a partition could hold a request if it were empty.
func (j *Judge) hasHolder(r *state.Request, partition state.PartitionID) bool {
	h, p := &j.holders, j.bareProbe(r)
	holds := func(id state.NodeID) bool { return j.s.Node(id).PartitionID == partition && p.couldHold(j.s.Node(id)) }
	key := p.holderKey(partition, 0)
	was, asked := h.known[key]
	if was.node != 0 && holds(was.node) {
		return true
	}
	candidates := j.candidates(p.shape.Hosts)
	if asked && was.node == 0 && h.recalls(was.asOf) {
		candidates = h.describedSince(was.asOf)
	}
	found := holder{asOf: h.described}
	for id := range candidates {
		if holds(id) {
			found.node = id
			break
		}
	}
	if h.known == nil || j.outnumbersShapes(len(h.known)) {
		h.known = map[holderKey]holder{}
	}
	h.known[key] = found
	return found.node != 0
}

// outnumbersShapes reports whether a cache has too many entries for most to be in use. They outlive their shapes.
func (j *Judge) outnumbersShapes(entries int) bool { return entries > 4*j.s.ShapeCount()+1024 }

func (p *Probe) holderKey(partition state.PartitionID, gang int) holderKey {
	return holderKey{p.shape.Terms, p.j.s.Partition(partition).Name, partition != p.home, gang}
}

// seatsIfEmpty counts the members of a gang that a partition with a holder could take if it were empty.
func (j *Judge) seatsIfEmpty(r *state.Request, partition state.PartitionID) int {
	h, p := &j.holders, j.bareProbe(r)
	key := p.holderKey(partition, r.Unit())
	if was, asked := h.known[key]; asked && was.asOf == h.described {
		return was.seats
	}
	seats, most, limits := 0, 0, spreadTally{rules: p.shape.Rules}
	for id := range j.s.NodesFrom("") {
		alone := p.seatsAloneOn(j.s.Node(id), partition)
		if most += alone; alone > 0 && p.shape.SpreadsWidely {
			alone = limits.admit(j.s.Node(id), alone)
		}
		if seats = min(seats+alone, r.Unit()); seats == r.Unit() {
			break
		}
	}
	h.known[key] = holder{asOf: h.described, seats: seats, most: most, mostAsOf: h.described}
	return seats
}

// seatsAloneOn counts the members of a gang that an empty node could take, if no other node took any.
func (p *Probe) seatsAloneOn(n *state.Node, partition state.PartitionID) int {
	if n.PartitionID != partition || !p.couldHold(n) {
		return 0
	}
	return min(p.request.Unit(), p.shape.MostOnANode(), p.j.seats(p.shape, n, &sketch{}))
}

// staysShort reports whether a gang had too few seats, and the nodes described since cannot have made up for that.
func (j *Judge) staysShort(r *state.Request, partition state.PartitionID) bool {
	h, p := &j.holders, j.bareProbe(r)
	key := p.holderKey(partition, r.Unit())
	was, asked := h.known[key]
	if !asked || was.most >= r.Unit() || !h.recalls(was.mostAsOf) {
		return false
	}
	for id := range h.describedSince(was.mostAsOf) {
		was.most += p.seatsAloneOn(j.s.Node(id), partition)
	}
	was.mostAsOf = h.described
	h.known[key] = was
	return was.most < r.Unit()
}

// recalls reports whether recent has all the nodes that were described after so many.
func (h *holders) recalls(asOf int) bool { return h.described-asOf <= len(h.recent) }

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
	return j.named(hosts)
}

// named yields the nodes with some names, and 0 for a name that none has.
func (j *Judge) named(hosts events.Values) iter.Seq[state.NodeID] {
	return func(yield func(state.NodeID) bool) {
		for _, host := range hosts {
			if !yield(j.s.FindNode(host)) {
				return
			}
		}
	}
}
