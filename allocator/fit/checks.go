package fit

import (
	"math/bits"
	"slices"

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

// failures has, for each check, a bit for each key that fails it: the index of
// a rule or of a need, or bit 0 for a check that has no key.
type failures [checks]uint64

func (f *failures) none() bool     { return *f == failures{} }
func (f *failures) eligible() bool { return f[partition]|f[dedicated]|f[constraint] == 0 }

// onlySoft reports whether the node would do, but for soft waits.
func (f *failures) onlySoft() bool {
	return f.eligible() && f[maintenance]|f[spread]|f[insufficient]|f[reserved] == 0
}

func (f *failures) count() int {
	total := 0
	for _, keys := range f {
		total += bits.OnesCount64(keys)
	}
	return total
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

	patience     order.Patience
	hosts, racks events.Values // preferred, and sorted

	// unreserved makes any reservation fail a node, where one is wanted for a reservation of its own.
	unreserved bool
	// metReservation is set once a node has failed for a reservation and nothing else.
	metReservation bool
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
	return Probe{j: j, request: r, shape: j.s.Shape(r.Shape), home: j.s.Account(r.Account).Partition}
}

// StopWaiting ends the probe's soft waits. It still likes its preferred places best.
func (p *Probe) StopWaiting() {
	p.patience = order.Patience{Reach: order.Anywhere, Borrowing: order.MayBorrow}
}

// Fits reports whether a node passes every check.
func (p *Probe) Fits(n *state.Node) bool {
	var f failures
	if p.check(n, &f); f.none() {
		return true
	}
	f[reserved] = 0
	p.metReservation = p.metReservation || f.none()
	return false
}

// MetReservation reports whether any node that did not fit would have, but for a reservation.
func (p *Probe) MetReservation() bool { return p.metReservation }

// LacksOnlyRoom reports whether a node of the request's own partition would take it once other work had gone.
func (p *Probe) LacksOnlyRoom(n *state.Node) bool {
	if n.PartitionID != p.home || n.Tags&p.shape.Tags == 0 || p.lacking(&n.RoomIfEmpty) != 0 {
		return false
	}
	return p.passesAllButRoom(n)
}

func (p *Probe) passesAllButRoom(n *state.Node) bool {
	var f failures
	p.checkAllButRoom(n, &f)
	return f.none()
}

// check runs every check on a live node. It and its parts fill in failures, which cost more to return than to find.
func (p *Probe) check(n *state.Node, f *failures) {
	p.checkAllButRoom(n, f)
	f[insufficient] = p.lacking(&n.Room)
	f[reserved] = bit(n.Holder != 0 && (p.unreserved || p.wouldDelayHolder(n)))
}

func (p *Probe) checkAllButRoom(n *state.Node, f *failures) {
	p.checkEligibility(n, f)
	f[maintenance] = bit(n.Closed)
	f[spread] = p.crowded(n)
	f[locality] = bit(p.patience.Reach != order.Anywhere && !p.within(p.patience.Reach, n))
	f[borrowWait] = bit(p.patience.Borrowing == order.WaitsToBorrow && n.PartitionID != p.home && f[partition] == 0)
}

// checkEligibility runs the checks that only a new description of the node can change.
func (p *Probe) checkEligibility(n *state.Node, f *failures) {
	f[partition] = bit(n.PartitionID != p.home && !p.j.s.Borrowed(p.request, n))
	f[dedicated], f[constraint] = bit(n.Dedicated), 0
	for i := range p.shape.Rules {
		rule := &p.shape.Rules[i]
		f[constraint] |= bit(!passes(n, rule)) << i
		if n.Dedicated && rule.Attribute == events.DedicatedAttribute {
			values := n.Values(rule.Attribute)
			f[dedicated] = bit(!slices.ContainsFunc(rule.In, func(wanted events.Values) bool { return overlaps(values, wanted) }))
		}
	}
}

func passes(n *state.Node, rule *state.Rule) bool {
	if n.Tags&rule.Tags == 0 {
		return false
	}
	values := n.Values(rule.Attribute)
	for _, wanted := range rule.In {
		if !overlaps(values, wanted) {
			return false
		}
	}
	return !overlaps(values, rule.NotIn) && (rule.Limit == 0 || len(values) > 0)
}

// couldHold reports whether the node could take the request if it were empty.
func (p *Probe) couldHold(n *state.Node) bool {
	if !n.Live || p.lacking(&n.RoomIfEmpty) != 0 {
		return false
	}
	var f failures
	p.checkEligibility(n, &f)
	return f.eligible()
}

func (p *Probe) lacking(room *resource.Vector) (needs uint64) {
	for i := range p.shape.Needs {
		needs |= bit(p.shape.Needs[i].Amount > room.At(p.shape.Needs[i].Slot)) << i
	}
	return needs
}

func (p *Probe) crowded(n *state.Node) (rules uint64) {
	if !p.shape.Spreads {
		return 0
	}
	app := p.j.s.App(p.request.App)
	for i := range p.shape.Rules {
		if rule := &p.shape.Rules[i]; rule.Limit > 0 {
			for _, value := range n.Values(rule.Attribute) {
				rules |= bit(p.j.s.Spread(app, rule.Attribute, value) >= rule.Limit) << i
			}
		}
	}
	return rules
}

func overlaps(values, sorted events.Values) bool {
	for _, value := range values {
		if _, found := slices.BinarySearch(sorted, value); found {
			return true
		}
	}
	return false
}
