package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// maxAlternatives is how many queues, or partitions, are tried.
const maxAlternatives = 4

// knob is one thing that a fix can change. It has numbered levels, and a higher level is a larger change.
type knob struct {
	name     string
	severity severity
	// levels is the highest level. The lowest is 1.
	levels int
	// alternatives is true if the levels are unrelated choices, such as queues. The search takes the first that starts anything.
	alternatives bool
	// set applies a level to a draft, and returns a description of the change.
	set func(d *draft, level int) string
	// helps is optional. Given the explanation after a trial, it reports whether a higher level is worth trying.
	helps func(*events.Why) bool
	// learn is optional. It extends the knob to further obstacles that a trial ran into, and reports whether there were any.
	learn func(*result) bool
}

func (k *knob) mayHelp(last *result) bool {
	return last.why.Findings != nil && (k.helps == nil || k.helps(&last.why))
}

// knobsFor returns the knobs that are relevant to why a request waits, the least drastic first. rival,
// if set, is another request that took the room made by earlier changes.
func knobsFor(state *allocator.Allocator, why *events.Why, hints *allocator.FixHints, rival events.RequestID) []knob {
	// The request's own conditions come first, or a fix that resubmits it would escape them without saying so.
	switch {
	case why.Verdict == events.VerdictBlocked:
		return []knob{unblocked(why.BlockedBy)}
	case atMaxRunning(why):
		return []knob{raisedMaxRunning(why, hints)}
	}
	closed := closedNodesOf(state, why, hints)
	knobs := slices.Concat(
		[]knob{smallerAsk(hints), smallerGang(why), shorterRun(closed, hints, state.Position().Time)},
		droppedConstraints(why, hints),
		[]knob{droppedPreference(why), higherPriority(state, why, hints, rival), otherQueue(why, hints), otherPartition(hints)},
		[]knob{endedMaintenance(state, why, closed), enabledPreemption(state, why), outweighedPast(state, why), restoredAccess(state, why)},
		raisedLimits(state, why),
		[]knob{submittedAgain(closed), cancelledWindows(closed), cancelledBookings(closed), repairedNodes(closed), returnedNodes(hints), addedNodes(state, why, hints)})
	return slices.DeleteFunc(knobs, func(k knob) bool { return k.levels == 0 })
}

// choiceKnob returns a knob with one level for each choice.
func choiceKnob[T any](name string, s severity, choices []T, set func(*draft, T) string) knob {
	return knob{name: name, severity: s, levels: min(len(choices), maxAlternatives), alternatives: true,
		set: func(d *draft, level int) string { return set(d, choices[level-1]) }}
}

func smallerAsk(hints *allocator.FixHints) knob {
	asked := hints.Request.Resources
	return choiceKnob("ask", askForLess, hints.SmallerAsks, func(d *draft, ask events.Resources) string {
		d.edit(func(r *events.Request) { r.Resources = ask })
		var cuts []string
		for _, name := range ask.Names() {
			if ask[name] < asked[name] {
				cuts = append(cuts, fmt.Sprintf("%s %s instead of %s", ask[name].Text(name), name, asked[name].Text(name)))
			}
		}
		return "ask for " + strings.Join(cuts, ", and ")
	})
}

func smallerGang(why *events.Why) knob {
	members := why.Pending
	for _, l := range why.Limits {
		if l.Code == events.LimitGang {
			members = min(members, int(l.Limit.Float64()))
		} else if l.Code == events.LimitQueueMax && why.Gang {
			members = min(members, int((l.Limit.Quantity(l.Key)-l.Used.Quantity(l.Key))/why.Resources[l.Key]))
		}
	}
	if members < 1 || members == why.Pending {
		return knob{}
	}
	return choiceKnob("gang", askForLess, []int{members}, func(d *draft, members int) string {
		d.edit(func(r *events.Request) { r.Count = members })
		return fmt.Sprintf("ask for a gang of %d instead of %d", members, why.Pending)
	})
}

func fails(why *events.Why, key string, codes ...events.Check) bool {
	return slices.ContainsFunc(why.Reasons, func(r events.ReasonCount) bool { return r.Key == key && slices.Contains(codes, r.Code) })
}

// droppedConstraints returns a knob for each attribute whose constraints rule out some node.
func droppedConstraints(why *events.Why, hints *allocator.FixHints) (knobs []knob) {
	for _, c := range hints.Request.Constraints {
		// A limit or a same constraint can block a gang while no member runs, and so while no node fails the check.
		binds := fails(why, c.Attribute, events.CheckConstraint, events.CheckSpread, events.CheckSame) || (c.Limit > 0 || c.Same) && why.Gang
		name := "constraint " + c.Attribute
		if !binds || slices.ContainsFunc(knobs, func(k knob) bool { return k.name == name }) {
			continue
		}
		knobs = append(knobs, choiceKnob(name, dropConstraint, []string{c.Attribute}, func(d *draft, attribute string) string {
			d.edit(func(r *events.Request) {
				r.Constraints = slices.DeleteFunc(slices.Clone(r.Constraints), func(c events.Constraint) bool { return c.Attribute == attribute })
			})
			return "drop the constraint on " + attribute
		}))
	}
	return knobs
}

func droppedPreference(why *events.Why) knob {
	if !fails(why, "", events.CheckLocality) {
		return knob{}
	}
	return knob{name: "prefer", severity: dropConstraint, levels: 1, set: func(d *draft, _ int) string {
		d.edit(func(r *events.Request) { r.Prefer = nil })
		return "drop its preferred places"
	}}
}

// higherPriority moves the request ahead of those in its own leaf that block it. It tries each
// blocker's priority, which is enough if the request is older, and then one more.
func higherPriority(state *allocator.Allocator, why *events.Why, hints *allocator.FixHints, rival events.RequestID) knob {
	blockers := []events.RequestID{rival}
	for _, l := range why.Limits {
		blockers = append(blockers, l.Behind)
	}
	for _, reservation := range why.ReservedBy {
		blockers = append(blockers, reservation.Request)
	}
	var priorities []int
	for _, id := range blockers {
		if blocker, _, found := state.Request(id); found && blocker.Queue == why.Queue {
			priorities = append(priorities, blocker.Priority, blocker.Priority+1)
		}
	}
	slices.Sort(priorities)
	priorities = slices.DeleteFunc(slices.Compact(priorities), func(p int) bool { return p <= hints.Request.Priority })
	return choiceKnob("priority", raisePriority, priorities, func(d *draft, priority int) string {
		d.priority = &priority
		return fmt.Sprintf("raise its priority from %d to %d", hints.Request.Priority, priority)
	})
}

// otherQueue helps only against obstacles that depend on the queue: limits and reservations.
func otherQueue(why *events.Why, hints *allocator.FixHints) knob {
	if len(why.Limits)+len(why.ReservedBy) == 0 {
		return knob{}
	}
	return choiceKnob("queue", goElsewhere, hints.Queues, func(d *draft, queue string) string {
		d.edit(func(r *events.Request) { r.Queue = queue })
		return "use the queue " + queue
	})
}

func otherPartition(hints *allocator.FixHints) knob {
	return choiceKnob("partition", goElsewhere, hints.Partitions, func(d *draft, partition string) string {
		d.edit(func(r *events.Request) { r.Partition = partition })
		return "use the partition " + partition
	})
}
