package fit

import (
	"math/bits"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// check numbers the checks on a node, in the order that reasons are given.
type check int

const (
	partition check = iota
	dedicated
	constraint
	maintenance
	spread
	insufficient
	reserved
	locality
	borrowWait
	checks
)

var checkCodes = [checks]events.Check{
	events.CheckPartition, events.CheckDedicated, events.CheckConstraint, events.CheckMaintenance,
	events.CheckSpread, events.CheckInsufficient, events.CheckReserved, events.CheckLocality, events.CheckBorrowWait,
}

// failures are the checks that a node fails. It is small enough to be passed in registers.
type failures struct {
	// plain has a bit for each check that has no key.
	plain uint64
	// These have a bit for each key that fails: the index of a rule, or of a need.
	constraint, spread, insufficient uint64
}

// keys returns a bit for each key that fails a check, or bit 0 for a check that has no key.
func (f failures) keys(c check) uint64 {
	switch c {
	case constraint:
		return f.constraint
	case spread:
		return f.spread
	case insufficient:
		return f.insufficient
	default:
		return f.plain >> c & 1
	}
}

func (f failures) none() bool     { return f.noneBut(0) }
func (f failures) eligible() bool { return f.plain&(1<<partition|1<<dedicated)|f.constraint == 0 }

// onlySoft reports whether the node would do, but for soft waits.
func (f failures) onlySoft() bool { return f.noneBut(1<<locality | 1<<borrowWait) }

func (f failures) noneBut(plain uint64) bool {
	return f.plain&^plain|f.constraint|f.spread|f.insufficient == 0
}

func (f failures) count() int {
	return bits.OnesCount64(f.plain) + bits.OnesCount64(f.constraint) + bits.OnesCount64(f.spread) + bits.OnesCount64(f.insufficient)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Probe is one waiting request, ready to be checked against nodes. It is good until the state changes.
type Probe struct {
	j       *Judge
	request *state.Request
	shape   *state.Shape
	home    state.PartitionID

	patience order.Patience
	places   *places  // nil with no preference
	matches  *matches // may be nil

	// unreserved makes any reservation fail a node, where one is wanted for a reservation of its own.
	unreserved bool
	// metReservation is set once a node has failed for a reservation and nothing else.
	metReservation bool
	// unlucky is set once a gang has failed that some other arrangement might have seated.
	unlucky bool
}

// Probe gets a request ready to be checked.
func (j *Judge) Probe(r *state.Request) Probe {
	p := j.bareProbe(r)
	p.patience, _ = order.PatienceOf(j.s, r)
	if p.shape.Prefer != nil {
		p.findPlaces()
	}
	return p
}

// bareProbe is enough for the checks that do not depend on time.
func (j *Judge) bareProbe(r *state.Request) Probe {
	return Probe{j: j, request: r, shape: j.s.Shape(r.Shape), home: j.s.Account(r.Account).Partition, matches: j.matchesOf(r.Shape)}
}

// StopWaiting ends the probe's soft waits. It still likes its preferred places best.
func (p *Probe) StopWaiting() {
	p.patience = order.Patience{Reach: order.Anywhere, Borrowing: order.MayBorrow}
}

// Fits reports whether a node passes every check.
func (p *Probe) Fits(n *state.Node) bool {
	f := p.check(n)
	if f.none() {
		return true
	}
	p.metReservation = p.metReservation || f.noneBut(1<<reserved)
	return false
}

// MetReservation reports whether any node that did not fit would have, but for a reservation.
func (p *Probe) MetReservation() bool { return p.metReservation }

// NeedsMoreRoom reports whether a Find that failed will go on failing until a node gains room, or the app's work ends.
func (p *Probe) NeedsMoreRoom() bool { return !p.metReservation && !p.unlucky }

// LacksOnlyRoom reports whether a node of the request's own partition would take it once other work had gone.
func (p *Probe) LacksOnlyRoom(n *state.Node) bool {
	if n.PartitionID != p.home || !n.Tags.Meet(p.shape.Tags) || p.lacking(&n.RoomIfEmpty) != 0 {
		return false
	}
	return p.checkAllButRoom(n).none()
}

// check runs every check on a live node.
func (p *Probe) check(n *state.Node) failures {
	f := p.checkAllButRoom(n)
	f.insufficient = p.lacking(&n.Room)
	f.plain |= bit(n.Holder != 0 && (p.unreserved || p.wouldDelayHolder(n))) << reserved
	return f
}

func (p *Probe) checkAllButRoom(n *state.Node) failures {
	f := p.checkAllButSpreadAndRoom(n)
	if p.shape.Spreads {
		f.spread = p.crowded(n)
	}
	return f
}

func (p *Probe) checkAllButSpreadAndRoom(n *state.Node) failures {
	f := p.eligibility(n)
	f.plain |= bit(n.Closed) << maintenance
	f.plain |= bit(p.patience.Reach != order.Anywhere && !p.within(p.patience.Reach, n)) << locality
	f.plain |= bit(p.patience.Borrowing == order.WaitsToBorrow && n.PartitionID != p.home && f.keys(partition) == 0) << borrowWait
	return f
}

// eligibility runs the checks that only a new description of the node can change.
func (p *Probe) eligibility(n *state.Node) (f failures) {
	p.j.s.Effort += state.CheckEffort
	m := match{othersOnly: n.Dedicated}
	if len(p.shape.Rules) > 0 {
		m = p.match(n)
	}
	f.constraint = m.broken
	f.plain = bit(n.PartitionID != p.home && !p.j.s.Borrowed(p.request, n))<<partition | bit(m.othersOnly)<<dedicated
	return f
}

// couldHold reports whether the node could take the request if it were empty.
func (p *Probe) couldHold(n *state.Node) bool {
	return n.Live && p.lacking(&n.RoomIfEmpty) == 0 && p.eligibility(n).eligible()
}

func (p *Probe) lacking(room *resource.Vector) (lacked uint64) {
	needs := p.shape.Needs
	for i := range needs {
		lacked |= bit(needs[i].Amount > room.At(needs[i].Slot)) << i
	}
	return lacked
}

func (p *Probe) crowded(n *state.Node) (rules uint64) {
	app := p.j.s.App(p.request.App)
	for i := 0; i < len(p.shape.Rules) && app.Running > 0; i++ {
		if rule := &p.shape.Rules[i]; rule.Limit > 0 {
			for _, value := range n.Values(rule.Attribute) {
				rules |= bit(p.j.s.Spread(app, rule.Attribute, value) >= rule.Limit) << i
			}
		}
	}
	return rules
}

// HasRoom reports whether a node has enough of every resource.
func (p *Probe) HasRoom(n *state.Node) bool { return p.lacking(&n.Room) == 0 }

// Lacks reports whether a node is short of any resource of which freed has some.
func (p *Probe) Lacks(n *state.Node, freed *resource.Vector) bool {
	for _, need := range p.shape.Needs {
		if need.Amount > n.Room.At(need.Slot) && freed.At(need.Slot) > 0 {
			return true
		}
	}
	return false
}

// Overdrawn reports whether a trial has put more on a node than it has, of what the request needs.
func (p *Probe) Overdrawn(n *state.Node) bool {
	for _, need := range p.shape.Needs {
		if p.j.s.Blocks(need.Slot) && n.Used.At(need.Slot) > n.Capacity.At(need.Slot) {
			return true
		}
	}
	for device := range n.Devices {
		if n.Devices.Free(device) < 0 {
			return true
		}
	}
	return false
}
