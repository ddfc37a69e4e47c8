package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// mostAlternatives is how many queues, or partitions, are tried.
const mostAlternatives = 4

// knob is one thing that can be changed, by more the higher its level.
type knob struct {
	name     string
	severity severity
	// levels counts from 1.
	levels int
	// alternatives is true if the levels are other ways, and not more of the same. The first that starts anything will do.
	alternatives bool
	// set turns the knob in a draft, and says what that does.
	set func(d *draft, level int) string
	// helps, if it is set, says from the explanation after one level whether a higher is worth trying.
	helps func(*events.Why) bool
	// learn, if it is set, takes in what else a trial ran into, and reports whether the knob now does more.
	learn func(*result) bool
}

func (k *knob) mayHelp(last *result) bool {
	return last.why.Findings != nil && (k.helps == nil || k.helps(&last.why))
}

// knobsFor returns the changes that bear on why a request waits, the least drastic first.
// A rival, if there is one, took the room that earlier changes made.
func knobsFor(state *allocator.Allocator, why *events.Why, leeway *allocator.Leeway, rival events.RequestID) []knob {
	knobs := slices.Concat(
		[]knob{smallerAsk(leeway), smallerGang(why)},
		droppedConstraints(why, leeway),
		[]knob{droppedPreference(why), higherPriority(state, why, leeway, rival), otherQueue(why, leeway), otherPartition(leeway), reopenedNodes(state, why, leeway)},
		raisedLimits(state, why),
		[]knob{addedNodes(state, why, leeway)})
	return slices.DeleteFunc(knobs, func(k knob) bool { return k.levels == 0 })
}

// either returns a knob whose levels are the choices.
func either[T any](name string, s severity, choices []T, set func(*draft, T) string) knob {
	return knob{name: name, severity: s, levels: min(len(choices), mostAlternatives), alternatives: true,
		set: func(d *draft, level int) string { return set(d, choices[level-1]) }}
}

func smallerAsk(leeway *allocator.Leeway) knob {
	asked := leeway.Request.Resources
	return either("ask", askForLess, leeway.SmallerAsks, func(d *draft, ask events.Resources) string {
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
	return either("gang", askForLess, []int{members}, func(d *draft, members int) string {
		d.edit(func(r *events.Request) { r.Count = members })
		return fmt.Sprintf("ask for a gang of %d instead of %d", members, why.Pending)
	})
}

func fails(why *events.Why, key string, codes ...events.Check) bool {
	return slices.ContainsFunc(why.Reasons, func(r events.ReasonCount) bool { return r.Key == key && slices.Contains(codes, r.Code) })
}

// droppedConstraints has a knob for each attribute whose constraints rule out some node.
func droppedConstraints(why *events.Why, leeway *allocator.Leeway) (knobs []knob) {
	var attributes []string
	for _, c := range leeway.Request.Constraints {
		// A gang's limit can bind before any member is there to fail a node.
		binds := fails(why, c.Attribute, events.CheckConstraint, events.CheckSpread) || c.Limit > 0 && why.Gang
		if binds && !slices.Contains(attributes, c.Attribute) {
			attributes = append(attributes, c.Attribute)
		}
	}
	for _, attribute := range attributes {
		knobs = append(knobs, either("constraint "+attribute, dropConstraint, []string{attribute}, func(d *draft, attribute string) string {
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

// higherPriority goes ahead of the requests of its own leaf that hold it back: by age if it can, and else by one more.
func higherPriority(state *allocator.Allocator, why *events.Why, leeway *allocator.Leeway, rival events.RequestID) knob {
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
	priorities = slices.DeleteFunc(slices.Compact(priorities), func(p int) bool { return p <= leeway.Request.Priority })
	return either("priority", raisePriority, priorities, func(d *draft, priority int) string {
		d.priority = &priority
		return fmt.Sprintf("raise its priority from %d to %d", leeway.Request.Priority, priority)
	})
}

// otherQueue can help only against what is particular to a queue: its limits, and the reservations that bind it.
func otherQueue(why *events.Why, leeway *allocator.Leeway) knob {
	if len(why.Limits)+len(why.ReservedBy) == 0 {
		return knob{}
	}
	return either("queue", goElsewhere, leeway.Queues, func(d *draft, queue string) string {
		d.edit(func(r *events.Request) { r.Queue = queue })
		return "use the queue " + queue
	})
}

func otherPartition(leeway *allocator.Leeway) knob {
	return either("partition", goElsewhere, leeway.Partitions, func(d *draft, partition string) string {
		d.edit(func(r *events.Request) { r.Partition = partition })
		return "use the partition " + partition
	})
}
