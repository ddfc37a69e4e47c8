package allocator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// shortage is what a waiting request lacks, on the nodes or under a max.
type shortage struct {
	s     *state.State
	r     *state.Request
	slots []resource.Slot
	// Under a max, only the work of the queue that has it is in the way. Otherwise probe tells which nodes matter.
	limited state.QueueID
	probe   *fit.Probe
}

// excess is a queue that is over its guarantee. It is preemptible if some leaf that puts it over is.
type excess struct {
	account     *state.Account
	by          resource.Ratio
	preemptible bool
}

// imbalance returns the queues that have what a request's own is guaranteed, or nil if there are none.
func (a *Allocator) imbalance(r *state.Request, e *events.Explanation) *events.Imbalance {
	lack := a.shortageOf(r, e)
	if len(lack.slots) == 0 {
		return nil
	}
	var found events.Imbalance
	var over []excess
	for own := a.s.Account(r.Account); own.Parent != 0 && own.Queue != lack.limited; own = a.s.Account(own.Parent) {
		under, owed := lack.standing(own)
		if !under || found.Owed && !owed {
			continue
		}
		siblings := lack.overUnder(a.s.Account(own.Parent), own)
		if len(siblings) > 0 && (len(over) == 0 || owed && !found.Owed) {
			found.Under, found.Owed, over = lack.ownUse(own), owed, nil
		}
		over = append(over, siblings...)
	}
	if len(over) == 0 {
		return nil
	}
	found.PreemptionOff = found.Owed && !a.s.Policy.Preemption.Enabled && slices.ContainsFunc(over, isPreemptible)
	found.Over, found.OverCount = lack.furthestOver(over), len(over)
	return &found
}

func isPreemptible(e excess) bool { return e.preemptible }

// shortageOf finds no shortage if anything but room or a max stops the request, since shares are then not the cause.
func (a *Allocator) shortageOf(r *state.Request, e *events.Explanation) shortage {
	lack := shortage{s: a.s, r: r}
	var names []string
	switch e.Verdict {
	case events.VerdictNoRoom, events.VerdictPreempting:
		names, lack.probe = lackedOnNodes(e.Findings), a.fit.Probe(r)
	case events.VerdictLimit:
		var queue string
		queue, names = lackedUnderMax(e)
		lack.limited = a.s.FindQueue(queue)
	}
	for _, name := range names {
		if slot := a.s.Names.Slot(name); slot != resource.NoSlot {
			lack.slots = append(lack.slots, slot)
		}
	}
	return lack
}

// lackedOnNodes returns what the nearest node is short of. That node may have room for one member of a gang, and the others then tell.
func lackedOnNodes(f *events.Findings) (names []string) {
	if f.Nearest == nil {
		return nil
	}
	for _, reason := range f.Nearest.Reasons {
		if reason.Code == events.CheckInsufficient {
			names = append(names, reason.Key)
		}
	}
	if len(names) > 0 {
		return names
	}
	for _, reason := range f.Reasons {
		if reason.Code == events.CheckInsufficient && reason.Eligible > 0 {
			names = append(names, reason.Key)
		}
	}
	return names
}

// lackedUnderMax returns the lowest queue whose max stops a request on its own partition, and the resources that it stops.
func lackedUnderMax(e *events.Explanation) (queue string, names []string) {
	for _, limit := range e.Limits {
		switch {
		case limit.Code == events.LimitGang || cmp.Or(limit.Partition, e.Partition) != e.Partition:
		case limit.Code != events.LimitQueueMax:
			return "", nil
		case len(limit.Queue) > len(queue):
			queue, names = limit.Queue, []string{limit.Key}
		case limit.Queue == queue:
			names = append(names, limit.Key)
		}
	}
	return queue, names
}

// standing reports whether a queue is under its guarantee in all that is lacking, and whether it stays within it with the request.
func (l *shortage) standing(own *state.Account) (under, owed bool) {
	guarantee, ask := &l.s.Entitlement(own).Guarantee, &l.s.Shape(l.r.Shape).Ask
	under, owed = true, true
	for _, slot := range l.slots {
		left := guarantee.At(slot) - own.Used.At(slot)
		under, owed = under && left > 0, owed && (left-l.clearing(own, slot))/int64(l.r.GangSize()) >= ask.At(slot)
	}
	return under, owed
}

// clearing returns what is being cleared for a queue's other requests. That cannot cost a request the room which is being cleared for it.
func (l *shortage) clearing(own *state.Account, slot resource.Slot) int64 {
	if l.r.IsHeld() {
		return 0
	}
	return own.Held.At(slot)
}

func (l *shortage) ownUse(own *state.Account) events.QueueUse {
	use := l.use(own, l.slots)
	use.Clearing = events.Resources{}
	for _, slot := range l.slots {
		if amount := l.clearing(own, slot); amount > 0 {
			use.Clearing[l.s.Names[slot]] = events.Quantity(amount)
		}
	}
	return use
}

// overUnder returns the queues under a parent, apart from one branch, that are over their guarantees with work that is in the way.
func (l *shortage) overUnder(parent, except *state.Account) (over []excess) {
	for id := range l.s.Children(parent) {
		child := l.s.Account(id)
		slots := l.slotsOver(child)
		if child == except || len(slots) == 0 {
			continue
		}
		below, policy := l.overUnder(child, nil), l.s.Queue(child.Queue).Policy
		if len(below) > 0 || policy.IsLeaf() && l.isInTheWay(child, slots) {
			preemptible := policy.IsLeaf() && *policy.Preemptible || slices.ContainsFunc(below, isPreemptible)
			over = append(append(over, excess{child, l.overBy(child, slots), preemptible}), below...)
		}
	}
	return over
}

func (l *shortage) slotsOver(a *state.Account) (slots []resource.Slot) {
	for _, slot := range l.slots {
		if a.Used.At(slot) > l.s.Entitlement(a).Guarantee.At(slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// overBy returns the largest share of the partition that a queue uses beyond its guarantee.
func (l *shortage) overBy(a *state.Account, slots []resource.Slot) resource.Ratio {
	var beyond resource.Vector
	for _, slot := range slots {
		beyond.Set(slot, a.Used.At(slot)-l.s.Entitlement(a).Guarantee.At(slot))
	}
	return resource.Largest(&beyond, &l.s.Partition(a.Partition).Total)
}

// isInTheWay reports whether a leaf holds any of some resources where the request could use them.
func (l *shortage) isInTheWay(leaf *state.Account, slots []resource.Slot) bool {
	if l.probe == nil {
		return true
	}
	for id := range l.s.Charged(leaf) {
		allocation := l.s.Allocation(id)
		holds := func(slot resource.Slot) bool { return l.s.AskOf(allocation).At(slot) > 0 }
		if n := l.s.Node(allocation.Node); !n.OutOfService && slices.ContainsFunc(slots, holds) && l.probe.FitsIfEmpty(n) {
			return true
		}
	}
	return false
}

func (l *shortage) furthestOver(over []excess) (uses []events.QueueUse) {
	slices.SortFunc(over, func(x, y excess) int {
		return cmp.Or(y.by.Compare(x.by), strings.Compare(l.s.Queue(x.account.Queue).Path, l.s.Queue(y.account.Queue).Path))
	})
	for _, e := range over[:min(len(over), mostListed)] {
		use := l.use(e.account, l.slotsOver(e.account))
		use.NotPreemptible = !e.preemptible
		uses = append(uses, use)
	}
	return uses
}

func (l *shortage) use(a *state.Account, slots []resource.Slot) events.QueueUse {
	use := events.QueueUse{Queue: l.s.Queue(a.Queue).Path, Used: events.Resources{}, Guarantee: events.Resources{}}
	for _, slot := range slots {
		name := l.s.Names[slot]
		use.Used[name], use.Guarantee[name] = events.Quantity(a.Used.At(slot)), events.Quantity(l.s.Entitlement(a).Guarantee.At(slot))
	}
	return use
}
